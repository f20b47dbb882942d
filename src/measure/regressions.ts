// Finds a large loss that the main test would miss: in one benchmark of a suite, or when there was no time for that test.

import jStat from "jstat";
import type { Metric } from "../core/metric.ts";
import { oneLine, percentChange } from "../core/text.ts";
import type { Scores } from "../core/verdict.ts";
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
  /** What earlier keeps have lost of it. */
  lost?: number;
  scoreIn(run: Measurement): number;
}

/** In words, the benchmarks of a suite that lost more than is tolerated. It measures more pairs while one is in doubt. */
export async function slowerBenchmarks(
  metric: Metric,
  paired: PairedRuns,
  exact = false,
  earlier: Scores = {},
): Promise<string | undefined> {
  if (!metric.format) return undefined;
  await paired.measureUpTo(1);
  const suite = benchmarksOf(metric, paired).map((each) => ({ ...each, lost: earlier[each.name] }));
  const lost = exact ? suspects(metric, paired, suite) : await provenLosses(metric, paired, suite, true);
  if (lost.length === 0) return undefined;
  const named = lost
    .slice(0, 5)
    .map(({ name, sign, mean }) => `${oneLine(name, 120)} (${percentChange(1, Math.exp(-sign * mean))})`);
  const more = lost.length > named.length ? ` and ${lost.length - named.length} more` : "";
  const again = lost.some(({ name }) => earlier[name]) ? " again" : "";
  return `the ${lost.length > 1 ? "benchmarks" : "benchmark"} ${named.join(", ")}${more} got worse${again}`;
}

/** By benchmark, what it has lost since its best once this change is kept. Only moves beyond the noise count. */
export function lossesSinceBest(metric: Metric, paired: PairedRuns, earlier: Scores = {}): Scores {
  const all = benchmarksOf(metric, paired).map((series): [string, number] => {
    const losses = lossesOf(series, paired);
    const [only = 0] = losses;
    const { mean, low, high } = losses.length > 1 ? meanOf(losses, 0.995) : { mean: only, low: only, high: only };
    return [series.name, (earlier[series.name] ?? 0) + (low > 0 || high < 0 ? mean : 0)];
  });
  return Object.fromEntries(all.filter(([, lost]) => lost > 0));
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

/** Those that lost something, and in all more than this `share` of what is tolerated, the worst first. */
function suspects({ delta }: Metric, paired: PairedRuns, all: Series[], share = 1) {
  const [first] = paired.runs[0] ?? paired.plainPair ?? [];
  return all
    .flatMap((series) => {
      const { name, sign, lost = 0 } = series;
      const level = first ? series.scoreIn(first) : 0;
      const allowed = Math.abs(change({ before: level, after: level - sign * absolute(delta, level) }, "log"));
      const limit = share * Math.max(Math.log1p(TOLERATED), allowed) * (1 + 1e-9);
      const losses = lossesOf(series, paired);
      const mean = jStat.mean(losses);
      return mean > 0 && mean + lost > limit ? { name, sign, losses, mean } : [];
    })
    .sort((a, b) => b.mean - a.mean);
}

function lossesOf({ sign, scoreIn }: Series, { runs, plainPair }: PairedRuns): number[] {
  const pairs = runs.length === 0 && plainPair ? [plainPair] : runs;
  return pairs.map(([before, after]) => -sign * change({ before: scoreIn(before), after: scoreIn(after) }, "log"));
}
