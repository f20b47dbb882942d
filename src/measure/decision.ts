// Decides whether a candidate is kept: exact metrics first, then noisy ones, and then the checks that only a keep needs.

import jStat from "jstat";
import type { Candidate } from "../core/judge.ts";
import { confirmExact, exactOutcome, measureExact } from "./exact.ts";
import { ExpensiveComparison } from "./expensive.ts";
import { failureOf, type Side, scoreOf } from "./instruments/instrument.ts";
import { CandidateFailed, type MetricRunner } from "./metric-runner.ts";
import { type CalibratedMetric, isExpensive, type MetricResult } from "./metric-state.ts";
import { NoisyComparison } from "./noisy.ts";
import { lossesSinceBest, slowerBenchmarks } from "./regressions.ts";
import { type Decision, limitBroken } from "./verdict.ts";

/** A candidate that flaked where the incumbent never has is run this many more times, and may fail one of them. */
const FLAKE_RUNS = 5;

/** Runs a chain of metrics on a candidate: none may get worse, and one must get better unless all are stable. */
export async function decide(
  runner: MetricRunner,
  chain: CalibratedMetric[],
  candidate: Candidate,
  agentMs: number,
  unrepeated: string[] = [],
): Promise<Decision> {
  const results = new Map<string, MetricResult>();
  const decision = (keep: boolean) => ({
    keep,
    results: chain.flatMap(({ metric }) => results.get(metric.name) ?? []),
  });
  const vetoes = (result: MetricResult) => {
    results.set(result.metric.name, result);
    return result.outcome === "worse";
  };
  const directed = chain.filter(({ metric }) => metric.direction !== "stable" && !metric.vetoOnly);

  // Holdouts go last, since each verdict that turns on one tells the agent a little about it.
  const all = chain.toSorted((a, b) => Number(a.metric.holdout) - Number(b.metric.holdout));
  const ordered = all.filter(({ metric }) => !metric.onlyLimit);
  for (const exact of ordered.filter(({ state }) => !state.noise)) {
    const isGuard = exact.metric.direction === "stable" || directed.length > 1;
    if (vetoes(await measureExact(runner, exact, candidate, isGuard))) return decision(false);
  }
  const unconfirmed = [...results.values()];

  const noisyMetrics = ordered.filter(({ state }) => state.noise);
  const pairMs = noisyMetrics.reduce((sum, { state }) => sum + 2 * state.ms, 0);
  const noisy = noisyMetrics.map((each) =>
    each.state.noise && isExpensive(each.metric, each.state)
      ? new ExpensiveComparison(runner, each, candidate, each.state.noise)
      : new NoisyComparison(runner, each, candidate, agentMs / Math.max(1, pairMs)),
  );
  if (noisy.length > 0) await runner.context.quiet();
  try {
    for (const comparison of noisy) {
      const result = await comparison.testForGain();
      if (result) results.set(result.metric.name, result);
    }
    const gained = [...results.values()].some(({ outcome }) => outcome === "better");
    if (!gained && directed.length > 0) return decision(false);
    for (const comparison of noisy) {
      if (vetoes(await comparison.testForLoss())) return decision(false);
    }
  } finally {
    for (const comparison of noisy) comparison.updateState();
  }

  for (const limited of all.filter(({ metric }) => (metric.max ?? metric.min) !== undefined)) {
    const result = results.get(limited.metric.name) ?? (await measureLimit(runner, limited, candidate));
    const beyond = limitBroken(limited.metric, result.comparison.after);
    if (vetoes(beyond ? { ...result, outcome: "worse", beyond } : result)) return decision(false);
  }

  // A test could otherwise pass by reaching the server of an agent that is still at work.
  await runner.context.quiet();
  for (const result of unconfirmed) {
    const { metric } = result;
    if (!(await confirmExact(runner, result, candidate, unrepeated.includes(metric.name)))) {
      return decide(runner, chain, candidate, agentMs, [...unrepeated, metric.name]);
    }
  }
  for (const result of [...results.values()]) {
    const { metric, state } = result;
    if (!metric.format || metric.onlyLimit) continue;
    const paired = runner.pairedRuns(metric, candidate.base, candidate.commit);
    const slower = await slowerBenchmarks(metric, paired, !state.noise, state.suiteLosses);
    if (slower && vetoes({ ...result, outcome: "worse", slower })) return decision(false);
    result.suiteLosses = lossesSinceBest(metric, paired, state.suiteLosses);
  }
  for (const calibrated of chain) await refuseNewFlakiness(runner, calibrated, candidate);
  return decision(true);
}

/** The mean of the candidate's runs so far, or else of a single one. */
async function measureLimit(
  runner: MetricRunner,
  calibrated: CalibratedMetric,
  { base, commit }: Candidate,
): Promise<MetricResult> {
  const { metric, state } = calibrated;
  const { ms } = await runner.next(metric, runner.assign(base, commit)[1]);
  const scores = runner.runsOf(metric, commit).map((run) => scoreOf(metric, run));
  const comparison = {
    metric: metric.name,
    before: state.current,
    after: jStat.mean(scores),
    pairs: 1,
    unit: state.unit,
  };
  return { ...calibrated, outcome: "same", comparison, newBest: true, scores, ms };
}

/** Adds to a discard the `stable` metrics that it was decided without, if one of them moved. */
export async function withStableMetrics(
  discard: Decision,
  runner: MetricRunner,
  chain: CalibratedMetric[],
  candidate: Candidate,
): Promise<Decision> {
  const wasRun = new Set(discard.results.map(({ metric }) => metric.name));
  const skipped = chain.filter(({ metric }) => metric.direction === "stable" && !wasRun.has(metric.name));
  if (skipped.length === 0) return discard;
  const { keep, results } = await decide(runner, skipped, candidate, 0);
  return keep ? discard : { keep, results: [...results, ...discard.results] };
}

/** Second tries would otherwise excuse a change that makes a metric fail half of the time. */
async function refuseNewFlakiness(runner: MetricRunner, calibrated: CalibratedMetric, { base, commit }: Candidate) {
  const { metric, state } = calibrated;
  if (!runner.flakes.some((flake) => flake.metric.name === metric.name && flake.onCandidate)) return;
  const [baseSide, candidateSide] = runner.assign(base, commit);
  const goesWrong = async (side: Side) => {
    const run = await runner.runOnce(metric, side);
    return (
      "reason" in run ||
      (!state.noise && !metric.onlyLimit && exactOutcome(calibrated, scoreOf(metric, run)).outcome === "worse")
    );
  };
  let failures = 0;
  for (let round = 0; round < FLAKE_RUNS && !runner.isFlaky(metric); round++) {
    if (await goesWrong(candidateSide)) failures++;
    // The incumbent need be run only once the candidate is in doubt.
    for (let i = 0; failures === 2 && i < 2 * FLAKE_RUNS && !runner.isFlaky(metric); i++) {
      if (await goesWrong(baseSide)) runner.noteFlake(metric, base, `metric ${metric.name} went wrong`);
    }
    if (failures === 2 && !runner.isFlaky(metric)) {
      throw new CandidateFailed(failureOf(metric, "fails now and then on this change, and never on the incumbent", ""));
    }
  }
}
