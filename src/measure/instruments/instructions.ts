import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Env, which, withTempDir } from "../../platform/paths.ts";
import { exitFailure, failureOf, type Instrument, measurementOf, scoreForAll } from "./instrument.ts";

export const COUNTER_CURE =
  "Install valgrind (apt install valgrind, or dnf, pacman), or perf on a machine with hardware counters (apt install linux-perf). Both need Linux.";

/** A program that counts the instructions of a command and its descendants, and writes files into a folder. */
interface Counter {
  name: string;
  launcher(folder: string): string[];
  count(file: string): number;
}

export const instructionCount: Instrument = {
  run(metrics, options) {
    const [metric] = metrics;
    return withTempDir("output", async (folder) => {
      const counter = findCounter(options.checkout.env);
      if (!counter)
        return failureOf(metric, "counts instructions, and this machine has no program for it", COUNTER_CURE);
      const finished = await options.checkout.run(metric.command, { ...options, launcher: counter.launcher(folder) });
      const failure = exitFailure(metric, finished);
      if (failure) return failure;
      const files = readdirSync(folder).map((name) => readFileSync(join(folder, name), "utf8"));
      const total = files.reduce((sum, file) => sum + counter.count(file), 0);
      if (total > 0) return measurementOf(finished, scoreForAll(metrics, total));
      return failureOf(metric, `got no count from ${counter.name}`, 'Use "measure: cpu" instead.', finished.output);
    });
  },
};

const perfWorks = new Map<string, boolean>();

/** perf costs almost no time, but many virtual machines have no counters for it. valgrind is tens of times slower. */
export function findCounter(env: Env): Counter | undefined {
  const perf = which("perf", env);
  if (perf) {
    const stat = ["stat", "--no-scale", "-x,", "-e", "instructions:u"];
    if (!perfWorks.has(perf)) {
      const { stderr } = spawnSync(perf, [...stat, "--", "/bin/sh", "-c", ":"], { encoding: "utf8", env });
      perfWorks.set(perf, perfCount(stderr ?? "") > 0);
    }
    const launcher = (folder: string) => [perf, ...stat, "-o", join(folder, "count"), "--"];
    if (perfWorks.get(perf)) return { name: "perf", launcher, count: perfCount };
  }
  const valgrind = which("valgrind", env);
  if (!valgrind) return undefined;
  const flags = ["--tool=cachegrind", "--cache-sim=no", "--trace-children=yes", "--quiet"];
  return {
    name: "valgrind",
    launcher: (folder) => [valgrind, ...flags, `--cachegrind-out-file=${join(folder.replaceAll("%", "%%"), "%p")}`],
    count: (file) => Number(/^summary: (\d+)/m.exec(file)?.[1] ?? 0),
  };
}

/** A processor with two kinds of core has a line for each. */
function perfCount(text: string): number {
  return [...text.matchAll(/^(\d+),[^,]*,[^,]*instructions/gm)].reduce((sum, [, count]) => sum + Number(count), 0);
}
