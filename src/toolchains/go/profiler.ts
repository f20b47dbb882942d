import { join } from "node:path";
import { shellQuote } from "../../core/text.ts";
import { perf } from "../perf.ts";
import type { Frame, Profiler, ProfilerContext, Sample } from "../profiler.ts";

const GO_TEST = /\bgo test\b/;
const MEMORY = /^runtime\.(mallocgc|gcBgMarkWorker|bgsweep|bgscavenge)/;

export const pprof: Profiler = {
  name: "pprof",
  command: GO_TEST,
  async sample(command, { scratch, run }) {
    const [cpu, memory, program] = ["cpu.prof", "memory.prof", "program"].map((name) =>
      shellQuote(join(scratch, name)),
    );
    // At a hundred samples a second, less than the default of a second for each benchmark shows little.
    const longer = command.replace(/ -benchtime[= ]\d+ms\b/, "");
    await run(longer.replace(GO_TEST, () => `go test -cpuprofile ${cpu} -memprofile ${memory} -o ${program}`));
    return samplesOf(join(scratch, "cpu.prof"), run);
  },
  allocations: (_command, { scratch, run }) => samplesOf(join(scratch, "memory.prof"), run),
};

/** `go run` strips its program of symbols, and deletes it before perf can read it. */
export const perfOfGo: Profiler = {
  name: perf.name,
  sample: (command, context) =>
    perf.sample(command.replaceAll(/\bgo run\b/g, "go run -work -ldflags='-s=false -w=false'"), {
      ...context,
      run: (line, env, onLine) => context.run(line, { ...env, GOTMPDIR: context.scratch }, onLine),
    }),
};

async function samplesOf(profile: string, run: ProfilerContext["run"]): Promise<Sample[]> {
  const lines: string[] = [];
  await run(`go tool pprof -raw ${shellQuote(profile)}`, {}, (line) => lines.push(line));
  return readPprof(lines);
}

/** The output of `pprof -raw`: samples as lists of locations, and then each location with the calls inlined in it. */
export function readPprof(lines: string[]): Sample[] {
  const locations = new Map<string, Frame[]>();
  let frames: Frame[] = [];
  const starts = new Map<string, number>();
  for (const line of lines) {
    const [, id, name, file, at, start] =
      /^\s*(?:(\d+): 0x\w+ (?:M=\d+ )?|\s{8})(\S+) (.+?):(\d+)(?::\d+)? s=(\d+)/.exec(line) ?? [];
    if (!name) continue;
    if (id) {
      frames = [];
      locations.set(id, frames);
    }
    // Before Go 1.20, a profile does not say where a function starts.
    if (!starts.has(name)) starts.set(name, Number(start) || Number(at));
    frames.push({ name: name.replace(/^[^[(]*\//, ""), file, line: starts.get(name), at: Number(at) });
  }
  return lines.flatMap((line): Sample[] => {
    // The second figure is nanoseconds or, in a profile of memory, the bytes that were allocated.
    const [, weight, ids] = /^\s*\d+\s+(\d+)[\d ]*: ([\d ]+)$/.exec(line) ?? [];
    if (!ids) return [];
    const stack = ids.split(" ").flatMap((id) => locations.get(id) ?? []);
    const runs = (pattern: RegExp) => stack.some(({ name }) => pattern.test(name));
    const kind = runs(MEMORY) ? "memory" : runs(/^runtime\.cgocall$/) ? "native" : undefined;
    return [{ weight: Number(weight), stack, kind, isStartup: runs(/^runtime\.doInit/) }];
  });
}
