// Judges a metric whose runs agree, and tells its flakes from real changes and from noise.
import jStat from "jstat";
import type { Candidate } from "../core/judge.ts";
import { formatScore } from "../core/text.ts";
import { describeOdd, runAgain, usualScore } from "./baseline.ts";
import { failureOf, type Measurement, type Side, scoreOf } from "./instruments/instrument.ts";
import { CandidateFailed, type MetricRunner } from "./metric-runner.ts";
import { type CalibratedMetric, type MetricResult, RECENT_RUNS, signOf } from "./metric-state.ts";
import { absolute, observedNoise } from "./statistics.ts";
import { describeSensitivity } from "./verdict.ts";

/** In floating point 0.4 − 0.3 exceeds 0.1, which must not put a move of exactly `delta` beyond it. */
const ROUNDING = 1e-9;
const TRIES = 3;

/** One run of the candidate, against the scores on record. A guard, which stands in the way of a gain, gets more. */
export async function measureExact(
  runner: MetricRunner,
  calibrated: CalibratedMetric,
  { base, commit }: Candidate,
  isGuard: boolean,
): Promise<MetricResult> {
  const { metric } = calibrated;
  runner.context.report.activity(`measuring ${metric.name}`);
  const [, side] = runner.assign(base, commit);
  const run = async () => resultOf(calibrated, await runner.next(metric, side));
  const first = await run();
  const most = runner.isFlaky(metric) ? TRIES : isGuard ? 2 : 1;
  const result = await runner.retry(side, first, run, ({ outcome }, tries) => tries < most && outcome === "worse");
  if (result.outcome !== first.outcome) {
    runner.noteFlake(metric, commit, describeOdd(metric, first.comparison.after, result.comparison.after));
  }
  return result;
}

/** How an exact score compares with the incumbent's, and with the best on record. */
export function exactOutcome({ metric, state }: ExactReference, score: number) {
  const stable = metric.direction === "stable";
  const gain = stable ? 0 : signOf(metric) * (score - state.current);
  const loss = stable ? Math.abs(score - state.best.score) : signOf(metric) * (state.best.score - score);
  const worse = loss > absolute(metric.delta, state.best.score) * (1 + ROUNDING);
  const enough = gain >= absolute(metric.minGain, state.current) * (1 - ROUNDING);
  const outcome: MetricResult["outcome"] = worse ? "worse" : gain <= 0 ? "same" : enough ? "better" : "leaning";
  return { outcome, newBest: loss < 0 };
}

type ExactReference = Pick<CalibratedMetric, "metric"> & { state: { current: number; best: { score: number } } };

function resultOf({ metric, state }: CalibratedMetric, run: Measurement): MetricResult {
  const score = scoreOf(metric, run);
  const { outcome, newBest } = exactOutcome({ metric, state }, score);
  const before = outcome === "worse" ? state.best.score : state.current;
  const comparison = { metric: metric.name, before, after: score, pairs: 1, unit: state.unit };
  return {
    metric,
    state,
    outcome,
    comparison,
    sinceBest: before !== state.current,
    newBest,
    scores: [score],
    ms: run.ms,
  };
}

/**
 * Whether a fresh pair gives the same two scores again. If not, the state is corrected and the candidate must be judged
 * anew. `isSecondTime` says that this has happened before to this metric and candidate.
 */
export async function confirmExact(
  runner: MetricRunner,
  result: MetricResult,
  { base, commit }: Candidate,
  isSecondTime: boolean,
): Promise<boolean> {
  const { metric, state, comparison } = result;
  const paired = runner.pairedRuns(metric, base, commit);
  const [beforeRun, afterRun] = (!isSecondTime && paired.runs[0]) || (await paired.measure());
  const [before, after] = [scoreOf(metric, beforeRun), scoreOf(metric, afterRun)];
  if (before === comparison.before && after === comparison.after) return true;

  // A guard need only get back to its score. A gain that does not repeat may have been luck.
  if (result.outcome !== "better") {
    const [baseSide, candidateSide] = runner.assign(base, commit);
    const held = await returnsTo(runner, result, baseSide, before, comparison.before);
    if (held && (await returnsTo(runner, result, candidateSide, after, comparison.after))) return true;
  }

  const scores = await runAgain(runner, metric, base, commit);
  const usual = usualScore(metric, [before, ...scores]);
  if (usual !== undefined && !isSecondTime) {
    const changed = usual !== state.current;
    const [odd, right] =
      after === comparison.after || changed ? [changed ? state.current : before, usual] : [comparison.after, after];
    runner.noteFlake(metric, base, describeOdd(metric, odd, right));
    if (changed) Object.assign(state, { current: usual, recent: [usual], best: { commit: base, score: usual } });
    return false;
  }
  if (usual !== undefined && metric.direction === "stable") {
    if (exactOutcome(result, after).outcome !== "worse") return true;
    const problem = `varies on this change (${formatScore(comparison.after)}, then ${formatScore(after)}), but not on the incumbent`;
    throw new CandidateFailed(failureOf(metric, problem, ""));
  }

  const all = [state.current, ...scores];
  state.noise = observedNoise(all, [
    { before: comparison.before, after: before },
    { before: comparison.after, after },
  ]);
  state.current = jStat.median(all);
  state.recent = all.slice(-RECENT_RUNS);
  const turned = `${metric.name} did not repeat its score, so it is now measured in pairs`;
  runner.context.report.say(`${turned}: ${describeSensitivity(result)}.`);
  return false;
}

async function returnsTo(
  runner: MetricRunner,
  { metric }: CalibratedMetric,
  side: Side,
  seen: number,
  expected: number,
) {
  const run = async () => scoreOf(metric, await runner.run(metric, side));
  const score = await runner.retry(side, seen, run, (last, tries) => tries < TRIES && last !== expected);
  if (seen !== expected && score === expected) runner.noteFlake(metric, side.commit, describeOdd(metric, seen, score));
  return score === expected;
}
