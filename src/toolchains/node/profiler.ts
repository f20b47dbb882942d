import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { z } from "zod";
import { parseJson } from "../../core/json.ts";
import type { Frame, Profiler, Sample } from "../profiler.ts";

/** What `--cpu-prof` does, which Node 20 does not take from NODE_OPTIONS. So it reaches processes behind npm too. */
const PRELOAD = `
const session = new (require("node:inspector").Session)();
session.connect();
session.post("Profiler.enable");
session.post("Profiler.start");
const file = __dirname + "/" + process.pid + "-" + require("node:worker_threads").threadId + ".cpuprofile";
const save = () =>
  session.post("Profiler.stop", (error, result) => error || require("node:fs").writeFileSync(file, JSON.stringify(result.profile)));
process.on("exit", save);
// Test runners end their workers so.
process.once("SIGTERM", () => {
  save();
  if (process.listenerCount("SIGTERM") === 0) process.kill(process.pid, "SIGTERM");
});
`;

const DEEPEST_STACK = 100;

const callFrameSchema = z.object({
  functionName: z.string(),
  url: z.string(),
  lineNumber: z.number(),
  columnNumber: z.number(),
});

const profileSchema = z.object({
  nodes: z.array(
    z.object({
      id: z.number(),
      callFrame: callFrameSchema,
      hitCount: z.number().default(0),
      children: z.array(z.number()).default([]),
    }),
  ),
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
  async sample(command, { scratch, env, run, isProjectFile }) {
    const preload = join(scratch, "preload.cjs");
    writeFileSync(preload, PRELOAD);
    await run(command, { NODE_OPTIONS: `${env.NODE_OPTIONS ?? ""} --require ${JSON.stringify(preload)}`.trim() });
    return readdirSync(scratch)
      .filter((name) => name.endsWith(".cpuprofile"))
      .flatMap((name) => readCpuProfile(readFileSync(join(scratch, name), "utf8"), isProjectFile));
  },
};

export function readCpuProfile(text: string, isProjectFile: (file: string) => boolean): Sample[] {
  const nodes = parseJson(profileSchema, text)?.nodes ?? [];
  const parents = new Map(nodes.flatMap((node) => node.children.map((child) => [child, node] as const)));
  const maps = new Map<string, SourceMap | undefined>();

  function frameOf({ functionName, url, lineNumber, columnNumber }: z.infer<typeof callFrameSchema>): Frame {
    const name = functionName || (lineNumber + columnNumber === 0 ? "(top level)" : "(anonymous)");
    const file = url.startsWith("file:///") ? fileURLToPath(url) : url;
    if (!isProjectFile(file)) return { name };
    if (!maps.has(file)) maps.set(file, sourceMapOf(file));
    const entry = maps.get(file)?.findEntry(lineNumber, columnNumber);
    if (!entry || !("originalSource" in entry)) return { name, file, line: lineNumber + 1 };
    return { name, file: resolve(dirname(file), entry.originalSource), line: entry.originalLine + 1 };
  }

  const frames = new Map(nodes.map(({ id, callFrame }) => [id, frameOf(callFrame)]));
  return nodes
    .filter(({ hitCount, callFrame }) => hitCount > 0 && callFrame.functionName !== "(idle)")
    .map((leaf) => {
      const stack: Frame[] = [];
      for (let node: typeof leaf | undefined = leaf; node && stack.length < DEEPEST_STACK; node = parents.get(node.id))
        stack.push(frames.get(node.id) ?? { name: "" });
      return { weight: leaf.hitCount, stack };
    });
}

/** An agent edits the sources, and not what the build made of them. */
function sourceMapOf(file: string): SourceMap | undefined {
  const payload = existsSync(`${file}.map`) && parseJson(sourceMapSchema, readFileSync(`${file}.map`, "utf8"));
  return payload ? new SourceMap({ ...payload, sourcesContent: [] }) : undefined;
}
