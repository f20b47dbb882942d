import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import jStat from "jstat";
import type { Format, Metric } from "../../core/metric.ts";
import { oneLine, twoDigits } from "../../core/text.ts";
import type { Scores } from "../../core/verdict.ts";
import { withTempDir } from "../../platform/paths.ts";
import { MEGABYTE } from "../../platform/text-file.ts";
import type { Benchmark } from "../../toolchains/formats/benchmark.ts";
import { FORMATS } from "../../toolchains/formats/benchmark-reports.ts";
import {
  type BenchmarkScores,
  exitFailure,
  type Failure,
  failureOf,
  type Instrument,
  measurementOf,
} from "./instrument.ts";

const LARGEST_REPORT = 256 * MEGABYTE;
const NAMES_LISTED = 40;
/** The share of requests that may fail, if they do on the baseline too. */
const MOST_FAILED = 0.01;

/** The instrument for a benchmark tool. Its report is read from `$PAWL_REPORT` if it wrote that, else from stdout. */
export function benchmarkReport(format: Format): Instrument {
  return {
    run: (metrics, options) =>
      withTempDir("output", async (folder) => {
        const [first] = metrics;
        const file = join(folder, "report.json");
        let stdout = "";
        const env = { ...options.env, PAWL_REPORT: file };
        const finished = await options.checkout.run(first.command, { ...options, env }, (line) => {
          if (stdout.length <= LARGEST_REPORT) stdout += `${line}\n`;
        });
        const failure = exitFailure(first, finished);
        if (failure) return failure;

        const written = statSync(file, { throwIfNoEntry: false });
        const unusable = (problem: string, cure = `Let it finish a report, as in: ${FORMATS[format].example}`) =>
          failureOf(first, `${written ? "wrote to $PAWL_REPORT" : "printed"} ${problem}`, cure, finished.output);
        if ((written?.size ?? stdout.length) > LARGEST_REPORT) {
          return unusable("a report of over 256 MB", "Run fewer benchmarks or rounds.");
        }
        const text = stripVTControlCharacters(written ? readFileSync(file, "utf8") : stdout).trim();
        if (!text) return unusable(`nothing, where a ${format} report was expected`);
        // A name may hold the checkout's path, which differs between the two sides of a pair.
        const benchmarks = FORMATS[format].read(text.replaceAll(options.checkout.dir, "."));
        if (!benchmarks) return unusable(`something that is not a whole ${format} report`);
        if (benchmarks.length === 0) return unusable(`a ${format} report without any benchmark`);

        const failed = Math.max(...benchmarks.map((each) => each.failed ?? 0));
        if (failed > MOST_FAILED) return requestsFailed(first, failed, finished.output);

        const [scores, reports]: [Scores, Record<string, BenchmarkScores>] = [{}, {}];
        for (const metric of metrics) {
          const report = select(metric, withUniqueNames(benchmarks));
          if ("reason" in report) return report;
          reports[metric.name] = failed > 0 ? { ...report, failed } : report;
          scores[metric.name] = geometricMean(Object.values(report.benchmarks));
        }
        return { ...measurementOf(finished, scores), reports };
      }),
  };
}

export function requestsFailed(metric: Metric, share: number, output?: string): Failure {
  const problem = `had errors or non-2xx answers for ${twoDigits(100 * share)}% of its requests`;
  return { ...failureOf(metric, problem, "Make every request succeed, or lower the load.", output), kind: "exit" };
}

export function geometricMean(values: number[]): number {
  const [only] = values;
  return values.length === 1 && only ? only : Math.exp(jStat.mean(values.map(Math.log)));
}

/** Benchmarks that share a name, and are not repetitions of one, are numbered in their order. */
function withUniqueNames(benchmarks: Benchmark[]): Benchmark[] {
  const namesakes = new Map<string, Set<string | number>>();
  for (const [index, { name, series = index }] of benchmarks.entries())
    namesakes.set(name, (namesakes.get(name) ?? new Set()).add(series));
  return benchmarks.map((benchmark, index) => {
    const { name, aliases = [], series = index } = benchmark;
    const all = [...(namesakes.get(name) ?? [])];
    if (all.length === 1) return benchmark;
    return { ...benchmark, name: `${name} #${all.indexOf(series) + 1}`, aliases: [name, ...aliases] };
  });
}

function select(metric: Metric, benchmarks: Benchmark[]): BenchmarkScores | Failure {
  const matches = globMatcher(metric.select ?? defaultSelection(metric, benchmarks));
  const chosen = benchmarks.filter(({ name, aliases = [] }) => [name, ...aliases].some(matches));
  const [first] = chosen;
  if (!first) {
    const problem = `selects "${metric.select ?? defaultSelection(metric, benchmarks)}", which matches none of its benchmarks: ${listNames(benchmarks)}`;
    return failureOf(metric, problem, "Change select to a glob on those names.");
  }
  if (chosen.some(({ unit }) => unit !== first.unit)) {
    const problem = `selects both times and throughputs: ${listNames(chosen)}`;
    return failureOf(metric, problem, "Select one kind, and give the other a metric of its own.");
  }
  const empty = chosen.filter(({ value }) => !(value > 0 && Number.isFinite(value)));
  if (empty.length > 0) {
    return failureOf(
      metric,
      `reports no time for ${listNames(empty)}`,
      "Mend that benchmark, or leave it out with select.",
    );
  }
  // A name comes several times when the tool was asked to repeat.
  const repeats = new Map<string, number[]>();
  for (const { name, value } of chosen) repeats.set(name, [...(repeats.get(name) ?? []), value]);
  return {
    benchmarks: Object.fromEntries([...repeats].map(([name, values]) => [name, jStat.median(values)])),
    unit: first.unit,
    direction: first.unit === "ops/s" ? "maximize" : "minimize",
  };
}

/** A load generator's figures are not averaged. The metric's name or direction says which is meant. */
function defaultSelection({ name, direction, directionFromTool }: Metric, benchmarks: Benchmark[]): string {
  if (benchmarks.every(({ failed }) => failed === undefined)) return "*";
  const named = /throughput|(?<![a-z])p\d\d/i.exec(name)?.[0].toLowerCase();
  return (
    named ?? (/latency/i.test(name) || (direction === "minimize" && !directionFromTool) ? "latency" : "throughput")
  );
}

/** Only `*` and `?` are special, and they match `/` too: names are not paths, and often hold brackets. */
function globMatcher(glob: string): (name: string) => boolean {
  const source = glob
    .replace(/[\\^$.+()[\]{}|]/g, "\\$&")
    .replace(/\*+/g, ".*")
    .replaceAll("?", ".");
  const pattern = new RegExp(`^${source}$`, "s");
  return (name) => pattern.test(name);
}

function listNames(benchmarks: Benchmark[]): string {
  const names = [...new Set(benchmarks.map(({ name }) => oneLine(name, 120)))];
  const more = names.length > NAMES_LISTED ? ` and ${names.length - NAMES_LISTED} more` : "";
  return names.slice(0, NAMES_LISTED).join(", ") + more;
}
