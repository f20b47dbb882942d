import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { shellQuote } from "../../core/text.ts";
import type { Frame, Profiler, Sample } from "../profiler.ts";
import { SAMPLER } from "./sampler.ts";

/** What stands for the part of a sample that is not Python code. */
const LEAVES: Record<string, string> = {
  native: "native code",
  gc: "garbage collection",
  wait: "waiting",
  start: "Python's start",
};

export const sampler: Profiler = {
  name: "Pawl's sampler for Python",
  async sample(command, { scratch, env, run }) {
    writeFileSync(join(scratch, "sitecustomize.py"), SAMPLER);
    const hooked = command.replace(/\bPYTHONPATH=/g, (name) => `${name}${shellQuote(scratch)}${delimiter}`);
    await run(hooked, { PYTHONPATH: [scratch, env.PYTHONPATH].filter(Boolean).join(delimiter) });
    return samplesIn(scratch);
  },
  // Most collections start when some hundreds of objects have been made, so each is a sample of where that happens.
  allocations: async (_command, { scratch }) =>
    samplesIn(scratch).flatMap(({ kind, stack }) => (kind === "memory" ? { weight: 1, stack } : [])),
};

function samplesIn(folder: string): Sample[] {
  const files = readdirSync(folder).filter((name) => name.endsWith(".samples"));
  const samples = files.flatMap((name) => readSamples(readFileSync(join(folder, name), "utf8")));
  // pytest-benchmark's own set-up can take far longer than the calls that it times.
  const timed = samples.filter(({ stack }) =>
    stack.some(({ name, file }) => /\brunner$/.test(name) && file?.endsWith("/pytest_benchmark/fixture.py")),
  );
  return timed.length > 0 ? timed : samples;
}

/** Each line describes a function, or is a sample: its kind, its seconds, a stack of `function:line`, and any native callee. */
function readSamples(text: string): Sample[] {
  const functions = new Map<string, Frame>();
  return text.split("\n").flatMap((row): Sample[] => {
    const [kind = "", first = "", second, name = "", file] = row.split("\t");
    if (kind === "code") functions.set(first, { name, file, line: Number(second) });
    if (kind === "code" || second === undefined) return [];
    const frames = second.split(" ").flatMap((entry) => {
      const [id = "", at] = entry.split(":");
      const frame = functions.get(id);
      return frame ? { ...frame, at: Number(at) } : [];
    });
    // What ran before a function returned may be on any of its lines.
    if (kind === "return" && frames[0]) frames[0].at = 0;
    const leaf = name || LEAVES[kind];
    return [
      {
        weight: Number(first),
        stack: leaf ? [{ name: leaf }, ...frames] : frames,
        kind: kind === "gc" ? "memory" : kind === "native" ? kind : undefined,
        isStartup: kind === "start" || frames.some(({ file }) => file?.startsWith("<frozen importlib")),
      },
    ];
  });
}
