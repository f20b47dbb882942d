// Judges a metric whose runs differ, by sequential tests on pairs.
import jStat from "jstat";
import type { Candidate } from "../core/judge.ts";
import type { Amount, Metric } from "../core/metric.ts";
import type { Comparison } from "../core/verdict.ts";
import { scoreOf } from "./instruments/instrument.ts";
import type { MetricRunner } from "./metric-runner.ts";
import { type CalibratedMetric, type MetricResult, RECENT_RUNS, SLOW_MS, signOf } from "./metric-state.ts";
import type { PairedRuns } from "./paired-runs.ts";
import { absolute, finestGain, hypothesesFor, type Noise, pairNoise, updatedNoise } from "./statistics.ts";

/** After this many pairs without any noise, the metric is calibrated again, and may prove exact. */
const STEADY_PAIRS = 12;

/** One noisy metric's measurements of one candidate. */
export class NoisyComparison {
  private readonly direct: PairedRuns;
  private result: MetricResult | undefined;

  constructor(
    private readonly runner: MetricRunner,
    private readonly calibrated: CalibratedMetric,
    private readonly candidate: Candidate,
    private readonly affordablePairs: number,
  ) {
    this.direct = runner.pairedRuns(calibrated.metric, candidate.base, candidate.commit);
  }

  /** Is it better than the incumbent? Undefined for a metric that cannot be. */
  async testForGain(): Promise<MetricResult | undefined> {
    const { metric, state } = this.calibrated;
    if (metric.direction === "stable" || metric.vetoOnly) return undefined;
    this.result = state.ms > SLOW_MS && metric.format ? await this.screen() : undefined;
    if (this.result) return this.result;

    const sign = signOf(metric);
    const answer = await this.test(this.direct, metric.minGain, sign);
    const comparison = this.direct.comparison(metric);
    const outcome = answer === "found" ? "better" : leans(comparison, sign) ? "leaning" : "same";
    this.result = {
      ...this.resultOf(outcome, comparison, this.direct),
      inconclusive: answer !== "found" && allowsGain(metric, comparison),
    };
    return this.result;
  }

  /** Has it lost more than `delta` since its best commit? Asked only of a candidate that would otherwise be kept. */
  async testForLoss(): Promise<MetricResult> {
    const { metric, state } = this.calibrated;
    const { base, commit } = this.candidate;
    const sinceBest = state.best.commit !== base && !metric.vetoOnly;
    const better = this.result?.outcome === "better";
    if (this.result && better && !sinceBest) return { ...this.result, newBest: true };

    const runs = sinceBest ? this.runner.pairedRuns(metric, state.best.commit, commit) : this.direct;
    for (const sign of metric.direction === "stable" ? [1, -1] : [-signOf(metric)]) {
      const answer = await this.test(runs, metric.delta ?? metric.minGain, sign);
      if (answer === "found" || answer === "likely") {
        return { ...this.resultOf("worse", runs.comparison(metric), runs), sinceBest };
      }
    }
    const comparison = runs.comparison(metric);
    if (!this.result || !better)
      return { ...this.resultOf("same", comparison, runs), sinceBest, newBest: Boolean(metric.vetoOnly) };
    return { ...this.result, newBest: signOf(metric) * (comparison.after - comparison.before) > 0 };
  }

  /** Whatever the verdict, the pairs tell how noisy and how fast the machine is now. */
  updateState(): void {
    const { metric, state } = this.calibrated;
    const pairs = this.direct.pairs(metric);
    if (!state.noise || pairs.length === 0 || !this.direct.followsBaseline(metric)) return;
    state.noise = updatedNoise(state.noise, pairs, state.current);
    state.recent = [...state.recent, ...pairs.map(({ before }) => before)].slice(-RECENT_RUNS);
    state.ms = jStat.median(this.direct.runs.map(([before]) => before.ms));

    const steady = new Set(pairs.map(({ before, after }) => `${before} ${after}`)).size === 1;
    state.steadyPairs = steady && !metric.noise && !metric.measure ? (state.steadyPairs ?? 0) + pairs.length : 0;
    if (state.steadyPairs >= STEADY_PAIRS) state.stale = true;
  }

  /** A result if one run is enough to give up. The run is never evidence for a keep, as it was picked for its luck. */
  private async screen(): Promise<MetricResult | undefined> {
    const { metric, state } = this.calibrated;
    this.runner.context.report.activity(`screening ${metric.name}`);
    const run = await this.runner.next(metric, this.runner.assign(this.candidate.base, this.candidate.commit)[1]);
    const [before, after] = [jStat.median(state.recent), scoreOf(metric, run)];
    if (signOf(metric) * (after - before) > 0) return undefined;
    const comparison = { metric: metric.name, before, after, pairs: 0, unit: state.unit };
    const noise = this.direct.noise(metric);
    const margin = 1.96 * pairNoise(noise) * (noise.scale === "log" ? before : 1);
    const inconclusive = allowsGain(metric, { ...comparison, interval: [after - margin, after + margin] });
    return { metric, state, outcome: "same", comparison, inconclusive, newBest: false, scores: [after], ms: run.ms };
  }

  private test(runs: PairedRuns, amount: Amount | undefined, sign: number) {
    const { metric, state } = this.calibrated;
    const affordable = state.costly ? 0 : this.affordablePairs;
    return runs.test(metric, sign, (noise: Noise) =>
      hypothesesFor(metric, amount, sign, state.current, noise, affordable),
    );
  }

  private resultOf(outcome: MetricResult["outcome"], comparison: Comparison, runs: PairedRuns): MetricResult {
    const { metric } = this.calibrated;
    const scores = runs.pairs(metric).map(({ after }) => after);
    const ms = jStat.median(runs.runs.map(([, after]) => after.ms));
    const timing = runs.followsBaseline(metric) ? undefined : { method: runs.method, reason: runs.reason };
    return { ...this.calibrated, outcome, comparison, newBest: false, scores, ms, timing };
  }
}

/** Whether the interval reaches a move in direction `sign` that would be worth keeping. */
export function allowsGain(metric: Metric, { before, interval }: Comparison, sign = signOf(metric)): boolean {
  const worthwhile = absolute(metric.minGain ?? finestGain(metric), before);
  return interval?.some((bound) => sign * (bound - before) > worthwhile) ?? false;
}

/** By half a standard error, an eighth of the interval: less is what most changes without effect would show. */
function leans({ before, after, interval = [after, after] }: Comparison, sign: number): boolean {
  return sign * (after - before) > (interval[1] - interval[0]) / 8;
}
