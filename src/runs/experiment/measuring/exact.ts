import type { Candidate } from "../../job.ts";
import type { Amount } from "../experiment.ts";
import { turnNoisy } from "./calibration.ts";
import type { Finding } from "./finding.ts";
import { absolute } from "./noise.ts";
import type { Rig } from "./rig.ts";
import { Series } from "./series.ts";
import { type Tracked, wayOf } from "./track.ts";

/** In floating point 0.4 − 0.3 exceeds 0.1, which must not put a move of exactly `delta` beyond it. */
const ROUNDING = 1e-9;

/** One run of the candidate, against the scores on record. */
export async function tryExact(rig: Rig, { metric, track }: Tracked, candidate: Candidate): Promise<Finding> {
  rig.context.report.activity(`measuring ${metric.name}`);
  const [, seat] = rig.seats(candidate.base, candidate.commit);
  const { score, ms } = await rig.run(metric, candidate.commit, seat);

  const stable = metric.direction === "stable";
  const gain = stable ? 0 : wayOf(metric) * (score - track.current);
  const loss = stable ? Math.abs(score - track.best.score) : wayOf(metric) * (track.best.score - score);
  const worse = loss > size(metric.delta, track.best.score) * (1 + ROUNDING);
  const enough = gain >= size(metric.minGain, track.current) * (1 - ROUNDING);
  const before = worse ? track.best.score : track.current;
  return {
    metric,
    track,
    outcome: worse ? "worse" : gain <= 0 ? "same" : enough ? "better" : "leaning",
    comparison: { metric: metric.name, before, after: score, pairs: 1 },
    sinceBest: before !== track.current,
    newBest: loss < 0,
    scores: [score],
    ms,
  };
}

/** Whether a fresh pair gives the same two scores again. If not, the metric is noisy from here on. */
export async function confirmExact(rig: Rig, finding: Finding, { base, commit }: Candidate): Promise<boolean> {
  const { before, after } = finding.comparison;
  const fresh = await new Series(rig, finding.metric, base, commit).measure();
  if (fresh.before === before && fresh.after === after) return true;
  await turnNoisy(rig, finding, base, rig.seats(base, commit)[0], [
    { before, after: fresh.before },
    { before: after, after: fresh.after },
  ]);
  return false;
}

function size(amount: Amount | undefined, level: number): number {
  return amount ? absolute(amount, level) : 0;
}
