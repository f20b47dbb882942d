// Finds a large loss that the main test would miss: in one benchmark of a suite, or when there was no time for that test.
import jStat from "jstat";
import type { Metric } from "../core/metric.ts";
import { oneLine, percentChange } from "../core/text.ts";
import { type Measurement, scoreOf } from "./instruments/instrument.ts";
import { signOf } from "./metric-state.ts";
import type { PairedRuns } from "./paired-runs.ts";
import { absolute, change, meanOf } from "./statistics.ts";

/** A smaller loss in one benchmark may be the price of a gain in the others. */
const TOLERATED = 0.1;
const FEWEST_PAIRS = 3;
const MOST_PAIRS = 16;
/** The chance of a false alarm at each look, for all of a suite's benchmarks together. */
const FALSE_ALARM = 0.0007;

/** One of the values that each run gives. */
interface Series {
  name: string;
  /** 1 if it should go up, −1 if down. */
  sign: number;
  scoreIn(run: Measurement): number;
}

/** In words, the benchmarks of a suite that lost more than is tolerated. It measures more pairs while one is in doubt. */
export async function slowerBenchmarks(metric: Metric, paired: PairedRuns, exact = false): Promise<string | undefined> {
  if (!metric.format) return undefined;
  if (paired.runs.length === 0) await paired.measure();
  const suite = benchmarksOf(metric, paired);
  const lost = exact ? suspects(metric, paired, suite) : await provenLosses(metric, paired, suite, true);
  if (lost.length === 0) return undefined;
  const named = lost
    .slice(0, 5)
    .map(({ name, sign, mean }) => `${oneLine(name, 120)} (${percentChange(1, Math.exp(-sign * mean))})`);
  const more = lost.length > named.length ? ` and ${lost.length - named.length} more` : "";
  return `the ${lost.length > 1 ? "benchmarks" : "benchmark"} ${named.join(", ")}${more} got worse`;
}

/** Whether the pairs so far leave a benchmark in doubt. */
export function mayHaveSlowerBenchmark(metric: Metric, paired: PairedRuns): boolean {
  return suspects(metric, paired, benchmarksOf(metric, paired)).length > 0;
}

/** Whether the score as a whole lost more than is tolerated. It takes no pair unless those so far suggest so. */
export async function isPlainlyWorse(metric: Metric, paired: PairedRuns): Promise<boolean> {
  const signs = metric.direction === "stable" ? [1, -1] : [signOf(metric)];
  const whole = signs.map((sign) => ({ name: metric.name, sign, scoreIn: (run: Measurement) => scoreOf(metric, run) }));
  const bounded = { ...metric, delta: metric.delta ?? metric.minGain };
  return (await provenLosses(bounded, paired, whole, false)).length > 0;
}

/** None for a single benchmark, which is the score itself. Those that are new do not count. */
function benchmarksOf(metric: Metric, { runs }: PairedRuns): Series[] {
  const reportOf = (run?: Measurement) => run?.reports?.[metric.name];
  const report = reportOf(runs[0]?.[0]);
  const direction = metric.direction === "stable" ? report?.direction : metric.direction;
  const suite = Object.keys(report?.benchmarks ?? {})
    .filter((name) => runs.flat().every((run) => reportOf(run)?.benchmarks[name]))
    .map((name) => ({
      name,
      sign: direction === "maximize" ? 1 : -1,
      scoreIn: (run: Measurement) => reportOf(run)?.benchmarks[name] ?? Number.NaN,
    }));
  return suite.length > 1 ? suite : [];
}

/** With `swap`, a loss must show with the commits in both checkouts, since a path alone can slow a tiny benchmark. */
async function provenLosses(metric: Metric, paired: PairedRuns, all: Series[], swap: boolean) {
  for (;;) {
    const { length } = paired.runs;
    // So few pairs may understate a loss.
    const suspected = suspects(metric, paired, all, length < FEWEST_PAIRS ? 0.5 : 1);
    if (suspected.length === 0) return [];
    const proven = suspected.filter(
      ({ losses }) => length >= FEWEST_PAIRS && meanOf(losses, 1 - FALSE_ALARM / all.length).low > 0,
    );
    if (length >= MOST_PAIRS && proven.length === 0) return [];
    const hasJustSwapped = swap && proven.length > 0 && paired.swap();
    if (proven.length > 0 && !hasJustSwapped) return proven;
    await paired.measure();
  }
}

/** Those whose mean loss exceeds this `share` of what is tolerated, the worst first. */
function suspects({ delta }: Metric, { runs, plainPair }: PairedRuns, all: Series[], share = 1) {
  const pairs = runs.length === 0 && plainPair ? [plainPair] : runs;
  return all
    .flatMap(({ name, sign, scoreIn }) => {
      const values = pairs.map(([before, after]) => ({ before: scoreIn(before), after: scoreIn(after) }));
      const losses = values.map((pair) => -sign * change(pair, "log"));
      const level = values[0]?.before ?? 0;
      const allowed = Math.abs(change({ before: level, after: level - sign * absolute(delta, level) }, "log"));
      const mean = jStat.mean(losses);
      return mean > share * Math.max(Math.log1p(TOLERATED), allowed) * (1 + 1e-9) ? { name, sign, losses, mean } : [];
    })
    .sort((a, b) => b.mean - a.mean);
}
