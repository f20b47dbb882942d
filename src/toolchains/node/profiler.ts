import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { z } from "zod";
import { parseJson } from "../../core/json.ts";
import { memoize } from "../../core/memoize.ts";
import { realPathOf } from "../../platform/paths.ts";
import { readJsonIfValid } from "../../platform/text-file.ts";
import type { Frame, Profiler, ProfilerContext, Sample } from "../profiler.ts";

const PROFILERS = {
  time: { domain: "Profiler", start: "start", stop: "stop", options: {} },
  allocations: {
    domain: "HeapProfiler",
    start: "startSampling",
    stop: "stopSampling",
    options: {
      samplingInterval: 128 * 1024,
      includeObjectsCollectedByMajorGC: true,
      includeObjectsCollectedByMinorGC: true,
    },
  },
};

/** What `--cpu-prof` does, which Node 20 does not take from NODE_OPTIONS. So it reaches processes behind npm too. */
const preloadFor = ({ domain, start, stop, options }: (typeof PROFILERS)[keyof typeof PROFILERS]) => `
const { isMainThread, threadId } = require("node:worker_threads");
const startupMs = isMainThread ? performance.now() : 0;
const session = new (require("node:inspector").Session)();
session.connect();
session.post("${domain}.enable");
session.post("${domain}.${start}", ${JSON.stringify(options)});
const file = __dirname + "/" + process.pid + "-" + threadId + ".${domain}";
const save = () =>
  session.post("${domain}.${stop}", (error, result) => {
    if (!error) require("node:fs").writeFileSync(file, JSON.stringify({ ...result.profile, startupMs, entry: process.argv[1] }));
  });
process.on("exit", save);
// Test runners end their workers so, and Pawl a server. The signal may come twice, so listen until the profile is saved.
process.on("SIGTERM", function onSignal() {
  save();
  process.off("SIGTERM", onSignal);
  if (process.listenerCount("SIGTERM") === 0) process.kill(process.pid, "SIGTERM");
});
`;

const DEEPEST_STACK = 100;
const LONGEST_LINE = 200;

const callFrameSchema = z.object({
  functionName: z.string(),
  url: z.string(),
  lineNumber: z.number(),
  columnNumber: z.number(),
});

type CallFrame = z.infer<typeof callFrameSchema>;

const cpuProfileSchema = z.object({
  nodes: z.array(
    z.object({
      id: z.number(),
      callFrame: callFrameSchema,
      hitCount: z.number().default(0),
      positionTicks: z.array(z.object({ line: z.number(), ticks: z.number() })).optional(),
      children: z.array(z.number()).default([]),
    }),
  ),
  /** In microseconds. */
  startTime: z.number(),
  endTime: z.number(),
  /** The preload adds these two. */
  startupMs: z.number(),
  entry: z.string().default(""),
});

const heapNodeSchema = z.object({
  callFrame: callFrameSchema,
  selfSize: z.number(),
  get children() {
    return z.array(heapNodeSchema);
  },
});

const sourceMapSchema = z.object({
  version: z.number(),
  mappings: z.string(),
  sources: z.array(z.string()),
  names: z.array(z.string()).default([]),
  file: z.string().default(""),
  sourceRoot: z.string().default(""),
});

export const v8Profiler: Profiler = {
  name: "V8's profiler",
  async sample(command, context) {
    const frameOf = frameFinder(context);
    return (await profile("time", command, context)).flatMap((text) => readCpuProfile(text, frameOf));
  },
  // In a run of its own, since it slows allocation down.
  async allocations(command, context) {
    const frameOf = frameFinder(context);
    const below = (node: z.infer<typeof heapNodeSchema>, callers: Frame[]): Sample[] => {
      const stack = [frameOf(node.callFrame), ...callers.slice(0, DEEPEST_STACK)];
      return [{ weight: node.selfSize, stack }, ...node.children.flatMap((child) => below(child, stack))];
    };
    const profiles = await profile("allocations", command, context);
    return profiles
      .flatMap((text) => parseJson(z.object({ head: heapNodeSchema }), text)?.head ?? [])
      .flatMap((head) => below(head, []));
  },
};

/** One profile for each process and thread. */
async function profile(what: keyof typeof PROFILERS, command: string, { scratch, env, run }: ProfilerContext) {
  const preload = join(scratch, "preload.cjs");
  writeFileSync(preload, preloadFor(PROFILERS[what]));
  await run(command, { NODE_OPTIONS: `${env.NODE_OPTIONS ?? ""} --require ${JSON.stringify(preload)}`.trim() });
  return readdirSync(scratch)
    .filter((name) => name.endsWith(`.${PROFILERS[what].domain}`))
    .map((name) => readFileSync(join(scratch, name), "utf8"));
}

function readCpuProfile(text: string, frameOf: ReturnType<typeof frameFinder>): Sample[] {
  const profile = parseJson(cpuProfileSchema, text);
  if (!profile) return [];
  const { nodes, startTime, endTime, startupMs, entry } = profile;
  const parents = new Map(nodes.flatMap((node) => node.children.map((child) => [child, node] as const)));
  const frames = new Map(nodes.map(({ callFrame }) => [callFrame, frameOf(callFrame)]));
  const tickMs = (endTime - startTime) / 1000 / nodes.reduce((sum, { hitCount }) => sum + hitCount, 0);
  const samples = nodes
    .filter(({ hitCount, callFrame }) => hitCount > 0 && callFrame.functionName !== "(idle)")
    .flatMap((leaf): Sample[] => {
      const calls: CallFrame[] = [];
      for (let node: typeof leaf | undefined = leaf; node && calls.length < DEEPEST_STACK; node = parents.get(node.id))
        calls.push(node.callFrame);
      const callers = calls.slice(1).flatMap((call) => frames.get(call) ?? []);
      const [kind, isStartup] = [kindOf(leaf.callFrame), isLoading(calls, entry)];
      return (leaf.positionTicks ?? [{ line: undefined, ticks: leaf.hitCount }]).map(({ line, ticks }) => ({
        weight: ticks * tickMs,
        stack: [frameOf(leaf.callFrame, line), ...callers],
        kind,
        isStartup,
      }));
    });
  return [...samples, { weight: startupMs, stack: [{ name: "Node's start" }], isStartup: true }];
}

/** V8 counts most of its built-in functions as part of their callers. Regular expressions are among the others. */
function kindOf({ functionName, url }: CallFrame): Sample["kind"] {
  if (functionName === "(garbage collector)") return "memory";
  return url === "" && /^[^(]/.test(functionName) ? "native" : undefined;
}

/** Whether a stack is that of the module loader, or of the top level of any script but the one that was started. */
function isLoading(calls: CallFrame[], entry: string): boolean {
  const isLoader = ({ url }: CallFrame) => url.startsWith("node:internal/modules/");
  const script = calls.findLast(({ url }) => url !== "" && !url.startsWith("node:"));
  if (!calls.some(isLoader)) return false;
  if (!script || calls.some((call) => isLoader(call) && call.functionName === "require")) return true;
  return isTopLevel(script) && script.url.startsWith("file:") && !pathOf(script).startsWith(realPathOf(entry) ?? entry);
}

const isTopLevel = (call: CallFrame) => call.functionName === "" && call.lineNumber + call.columnNumber === 0;
const pathOf = ({ url }: CallFrame) => (url.startsWith("file:///") ? fileURLToPath(url) : url);

/** An agent edits the sources, and not what the build made of them. `at` is the line that was running. */
function frameFinder({ isProjectFile }: ProfilerContext) {
  const mapOf = memoize(sourceMapOf);
  return (call: CallFrame, at?: number): Frame => {
    const [name, file] = [call.functionName || (isTopLevel(call) ? "(top level)" : "(anonymous)"), pathOf(call)];
    if (!isProjectFile(file)) return { name };
    const original = (line: number, column: number) => {
      const entry = mapOf(file)?.findEntry(line, column);
      return entry && "originalSource" in entry ? entry : undefined;
    };
    const start = original(call.lineNumber, call.columnNumber);
    if (!start) return { name, file, line: call.lineNumber + 1, at };
    // V8 gives no column, so a line that a minifier has filled with many leads nowhere.
    const end = at ? original(at - 1, Number.MAX_SAFE_INTEGER) : undefined;
    const isOneLine = end && end.generatedColumn < LONGEST_LINE && end.originalSource === start.originalSource;
    const source = resolve(dirname(file), start.originalSource);
    const isRenamed = start.generatedColumn + name.length === call.columnNumber && "name" in start && start.name;
    return {
      name: isRenamed ? String(start.name) : name,
      file: source,
      line: start.originalLine + 1,
      at: isOneLine ? end.originalLine + 1 : undefined,
    };
  };
}

function sourceMapOf(file: string): SourceMap | undefined {
  const payload = readJsonIfValid(`${file}.map`, sourceMapSchema);
  return payload ? new SourceMap({ ...payload, sourcesContent: [] }) : undefined;
}
