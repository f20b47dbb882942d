// Judges a noisy metric whose runs are expensive. The incumbent's scores are used again and the noise is pooled over
// all attempts, so that one run discards most ideas. Only a would-be keep runs again, and has the incumbent run again.
import jStat from "jstat";
import type { Candidate } from "../core/judge.ts";
import { formatScore } from "../core/text.ts";
import type { Comparison } from "../core/verdict.ts";
import { scoreOf } from "./instruments/instrument.ts";
import type { MetricRunner } from "./metric-runner.ts";
import { type CalibratedMetric, type MetricResult, signOf } from "./metric-state.ts";
import { allowsGain } from "./noisy.ts";
import { absolute, change, type Noise, observedNoise, runNoise, sizeOf, withRun } from "./statistics.ts";

/** After each of a candidate's runs, the gain that is worth another, in standard errors. */
const WORTH_ANOTHER = [1.0, 1.5, 1.75, 1.95, 2.15];
export const MOST_RUNS = WORTH_ANOTHER.length + 1;
/** How sure a gain or a loss must be. */
const CONFIDENCE = 0.994;
/** A machine that has got worse makes no would-be keep, so the incumbent also runs after so many candidates. */
const RUN_EVERY = 12;
/** How sure it must be that a score of the incumbent does not belong with its earlier ones. */
const DRIFT = 0.998;
const POOLED_RUNS = 12;
/** So many runs of the incumbent, with at most this share of the pooled noise, replace it. */
const CALM = { runs: 5, share: 1 / 3 };
/** Runs are made only to find that out while the pool is this small. The first keeps change a training most. */
const SMALL_POOL = 6;

/** One expensive metric's measurements of one candidate. */
export class ExpensiveComparison {
  private scores: number[] = [];
  private ms = 0;
  /** The incumbent's runs for this candidate. */
  private fresh: number[] = [];
  private result: MetricResult | undefined;

  constructor(
    private readonly runner: MetricRunner,
    private readonly calibrated: CalibratedMetric,
    private readonly candidate: Candidate,
    private noise: Noise,
  ) {}

  /** Is it better than the incumbent? Undefined for a metric that cannot be. */
  async testForGain(): Promise<MetricResult | undefined> {
    const { metric, state } = this.calibrated;
    if (metric.direction === "stable") return undefined;
    const sign = signOf(metric);
    await this.reviewNoise();
    await this.runCandidate();
    for (;;) {
      const least = metric.minGain ? sizeOf(metric.minGain, state.current, sign, this.noise.scale) : 0;
      const { move, error } = this.against(state.recent);
      const [gain, runs] = [sign * move, this.scores.length];
      // The incumbent's older scores may be those of a slightly different machine.
      const fresh = this.fresh.length > 0 ? this.against(this.fresh) : undefined;
      const isConfirmed = runs > 1 && fresh !== undefined && sign * fresh.move > fresh.error;
      const isSure = gain > this.bound(CONFIDENCE) * error && gain >= least;
      if (isSure && isConfirmed) return this.settle("better");

      const isWorthMore = gain > (WORTH_ANOTHER[runs - 1] ?? Number.POSITIVE_INFINITY) * error && gain + error >= least;
      const isDue = (state.sinceRun ?? 0) >= RUN_EVERY;
      const needsIncumbent =
        runs > 1 && this.fresh.length < runs && (isSure || (isWorthMore && state.recent.length < runs + 2));
      if (needsIncumbent || isDue) await this.runIncumbent();
      else if (isWorthMore) await this.runCandidate();
      else return this.settle(gain > error / 2 ? "leaning" : "same");
    }
  }

  /** Has it lost more than `delta` since its best commit? Asked only of a candidate that would otherwise be kept. */
  async testForLoss(): Promise<MetricResult> {
    const { metric, state } = this.calibrated;
    const sinceBest = state.best.commit !== this.candidate.base;
    const better = this.result?.outcome === "better" ? this.result : undefined;
    if (better && !sinceBest) return { ...better, newBest: true };
    if (this.scores.length === 0) await this.runCandidate();
    for (;;) {
      const reference = sinceBest ? [state.best.score] : state.recent;
      const { move, error } = this.against(reference);
      const loss = metric.direction === "stable" ? Math.abs(move) : -signOf(metric) * move;
      const { after } = this.comparison(reference);
      const isTolerated = Math.abs(after - state.best.score) <= absolute(metric.delta, state.best.score);
      if (isTolerated || loss < 2 * error)
        return { ...(better ?? this.resultOf("same", state.recent)), newBest: better !== undefined && loss < 0 };
      if (this.fresh.length === 0 && !sinceBest) await this.runIncumbent();
      else if (this.scores.length < 3 && loss < this.bound(CONFIDENCE) * error) await this.runCandidate();
      else return { ...this.resultOf("worse", reference), sinceBest };
    }
  }

  updateState(): void {
    const { state } = this.calibrated;
    state.sinceRun = (state.sinceRun ?? 0) + 1;
  }

  /** A keep can calm a training, as a lower learning rate does. The noise from before would hide the later gains. */
  private async reviewNoise(): Promise<void> {
    const { metric, state } = this.calibrated;
    const limit = CALM.share * runNoise(this.noise);
    const isCalm = () => new Set(state.recent).size > 1 && this.spreadOf(state.recent) < limit;
    if (metric.noise) return;
    const isWorthRuns = this.noise.samples.length <= SMALL_POOL;
    while (isWorthRuns && state.recent.length < CALM.runs && isCalm()) await this.runIncumbent();
    if (state.recent.length >= CALM.runs && isCalm())
      this.noise = state.noise = observedNoise(state.recent) ?? this.noise;
  }

  private spreadOf(scores: number[]): number {
    const moves = scores.map((after) => change({ before: jStat.mean(scores), after }, this.noise.scale));
    return jStat.stdev(moves, true);
  }

  /** How far the candidate is from these scores, on the scale of the noise, and the standard error of that. */
  private against(reference: number[]) {
    const { scores, noise } = this;
    const move = change({ before: jStat.mean(reference), after: jStat.mean(scores) }, noise.scale);
    const pooled = runNoise(noise);
    const spread = scores.length > 1 ? this.spreadOf(scores) : pooled;
    // A change may add noise of its own.
    const own = spread > 2 * pooled ? spread : pooled;
    const draws = this.hasFixedSeed() ? 1 : scores.length;
    return { move, error: Math.sqrt(own ** 2 / draws + pooled ** 2 / reference.length) };
  }

  /** Runs that agree, where those of no other commit have, are one roll of the dice. */
  private hasFixedSeed(): boolean {
    return new Set(this.scores).size === 1 && !this.noise.samples.includes(0);
  }

  private bound(probability: number): number {
    return jStat.studentt.inv(probability, this.noise.samples.length);
  }

  private async runCandidate(): Promise<void> {
    const run = await this.run(1);
    const score = scoreOf(this.calibrated.metric, run);
    this.scores.push(score);
    // The first run was picked for its luck, and would overstate the noise.
    if (this.scores.length > 2 && !this.hasFixedSeed()) this.pool(this.scores.slice(1, -1), score);
    this.ms = run.ms;
  }

  private async runIncumbent(): Promise<void> {
    const { metric, state } = this.calibrated;
    state.sinceRun = 0;
    const score = scoreOf(metric, await this.run(0));
    const before = jStat.mean(state.recent);
    const error = runNoise(this.noise) * Math.sqrt(1 + 1 / state.recent.length);
    const hasDrifted = Math.abs(change({ before, after: score }, this.noise.scale)) > this.bound(DRIFT) * error;
    if (hasDrifted) {
      const scores = metric.holdout ? "" : ` (${formatScore(score)} instead of ${formatScore(before)})`;
      const news = `The machine has drifted: the best commit's ${metric.name} has moved${scores}.`;
      this.runner.context.report.warn(`${news} Its earlier scores no longer count.`);
      state.best = { ...state.best, score: state.best.score + score - before };
      [state.recent, this.fresh] = [[], []];
    } else this.pool(state.recent, score);
    this.fresh.push(score);
    state.recent = [...state.recent, score].slice(-POOLED_RUNS);
    state.current = jStat.mean(state.recent);
    if (state.best.commit === this.candidate.base) state.best = { ...state.best, score: state.current };
    if (!hasDrifted || this.scores.length === 0) return;
    // Nothing says on which side of the drift its runs were.
    this.scores = [];
    await this.runCandidate();
  }

  private run(side: 0 | 1) {
    const { runner, candidate } = this;
    const { metric } = this.calibrated;
    const which = side === 0 ? " of the best commit" : `, run ${this.scores.length + 1}`;
    runner.context.report.activity(`measuring ${metric.name}${which}`);
    return runner.next(metric, runner.assign(candidate.base, candidate.commit)[side]);
  }

  private pool(earlier: number[], score: number): void {
    const { state } = this.calibrated;
    this.noise = state.noise = withRun(state.noise ?? this.noise, earlier, score);
  }

  private settle(outcome: MetricResult["outcome"]): MetricResult {
    const { metric, state } = this.calibrated;
    const result = this.resultOf(outcome, state.recent);
    this.result = { ...result, inconclusive: outcome === "leaning" && allowsGain(metric, result.comparison) };
    return this.result;
  }

  private resultOf(outcome: MetricResult["outcome"], reference: number[]): MetricResult {
    const { scores, ms } = this;
    return { ...this.calibrated, outcome, comparison: this.comparison(reference), newBest: false, scores, ms };
  }

  private comparison(reference: number[]): Comparison {
    const { metric, state } = this.calibrated;
    const [before, after] = [jStat.mean(reference), jStat.mean(this.scores)];
    const margin = 1.96 * this.against(reference).error * (this.noise.scale === "log" ? Math.abs(before) : 1);
    const counts = { pairs: this.fresh.length, runs: this.scores.length };
    return {
      metric: metric.name,
      before,
      after,
      interval: [after - margin, after + margin],
      ...counts,
      unit: state.unit,
    };
  }
}
