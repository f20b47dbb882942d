import jStat from "jstat";
import { MINUTE } from "../../../core/duration.ts";
import type { Comparison } from "../../../core/verdict.ts";
import type { Candidate } from "../../job.ts";
import type { Amount } from "../experiment.ts";
import { defaultTarget, lookFor, type Question } from "./evidence.ts";
import type { Finding } from "./finding.ts";
import { type Noise, pairNoise, sizeOf, updatedNoise } from "./noise.ts";
import type { Rig } from "./rig.ts";
import { Series } from "./series.ts";
import { RECENT_RUNS, type Tracked, wayOf } from "./track.ts";

/** A metric whose run takes longer is screened by a single run. */
export const SLOW_MS = MINUTE;

/** The test for a move of `amount` in one direction, or of the default target if the doc gives no amount. */
export function questionFor(amount: Amount | undefined, way: number, level: number, noise: Noise, sparePairs = 0) {
  const spread = pairNoise(noise);
  return lookFor(amount ? sizeOf(amount, level, way, noise.scale) : defaultTarget(spread, sparePairs), spread);
}

/** One noisy metric's measurements of one candidate. The noise, and so each target, is fixed before the first. */
export class NoisyTrial {
  private readonly direct: Series;
  private finding: Finding | undefined;

  constructor(
    private readonly rig: Rig,
    private readonly tracked: Tracked,
    private readonly noise: Noise,
    private readonly candidate: Candidate,
    private readonly sparePairs: number,
  ) {
    this.direct = new Series(rig, tracked.metric, candidate.base, candidate.commit);
  }

  /** Is it better than the incumbent? Undefined for a stable metric, which cannot be. */
  async seekGain(): Promise<Finding | undefined> {
    const { metric, track } = this.tracked;
    if (metric.direction === "stable") return undefined;
    this.finding = track.ms > SLOW_MS ? await this.screen() : undefined;
    if (this.finding) return this.finding;

    const way = wayOf(metric);
    const answer = await this.direct.ask(this.question(metric.minGain, way), way, this.noise);
    const comparison = this.direct.comparison(this.noise);
    const outcome = answer === "found" ? "better" : leans(comparison, way) ? "leaning" : "same";
    this.finding = this.found(outcome, comparison, this.direct);
    return this.finding;
  }

  /** Has it lost more than `delta` since its best commit? Asked only of a candidate that would otherwise be kept. */
  async guard(): Promise<Finding> {
    const { metric, track } = this.tracked;
    const sinceBest = track.best.commit !== this.candidate.base;
    const better = this.finding?.outcome === "better";
    if (this.finding && better && !sinceBest) return { ...this.finding, newBest: true };

    const series = sinceBest ? new Series(this.rig, metric, track.best.commit, this.candidate.commit) : this.direct;
    for (const way of metric.direction === "stable" ? [1, -1] : [-wayOf(metric)]) {
      const answer = await series.ask(this.question(metric.delta ?? metric.minGain, way), way, this.noise);
      if (answer === "found" || answer === "likely") {
        return { ...this.found("worse", series.comparison(this.noise), series), sinceBest };
      }
    }
    const comparison = series.comparison(this.noise);
    if (!this.finding || !better) return { ...this.found("same", comparison, series), sinceBest };
    return { ...this.finding, newBest: wayOf(metric) * (comparison.after - comparison.before) > 0 };
  }

  /** Whatever the verdict, the pairs tell how noisy and how fast the machine is now. */
  learn(): void {
    const { track } = this.tracked;
    const { pairs, times } = this.direct;
    if (pairs.length === 0) return;
    track.noise = updatedNoise(this.noise, pairs, track.current);
    track.recent = [...track.recent, ...pairs.map(({ before }) => before)].slice(-RECENT_RUNS);
    track.ms = jStat.median(times.before);
  }

  /** A finding if one run is enough to give up. The run is never evidence for a keep, as it was picked for its luck. */
  private async screen(): Promise<Finding | undefined> {
    const { metric, track } = this.tracked;
    const { base, commit } = this.candidate;
    this.rig.context.report.activity(`screening ${metric.name}`);
    const { score, ms } = await this.rig.run(metric, commit, this.rig.seats(base, commit)[1]);
    const before = jStat.median(track.recent);
    if (wayOf(metric) * (score - before) > 0) return undefined;
    const comparison = { metric: metric.name, before, after: score, pairs: 0 };
    return { metric, track, outcome: "same", comparison, newBest: false, scores: [score], ms };
  }

  private question(amount: Amount | undefined, way: number): Question {
    const { track } = this.tracked;
    return questionFor(amount, way, track.current, this.noise, track.costly ? 0 : this.sparePairs);
  }

  private found(outcome: Finding["outcome"], comparison: Comparison, series: Series): Finding {
    const scores = series.pairs.map(({ after }) => after);
    return { ...this.tracked, outcome, comparison, newBest: false, scores, ms: jStat.median(series.times.after) };
  }
}

/** By half a standard error, an eighth of the interval: less is what most changes without effect would show. */
function leans({ before, after, interval = [after, after] }: Comparison, way: number): boolean {
  return way * (after - before) > (interval[1] - interval[0]) / 8;
}
