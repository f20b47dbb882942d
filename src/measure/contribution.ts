import type { Contribution } from "../core/judge.ts";
import type { Metric } from "../core/metric.ts";
import type { Comparison, Standing } from "../core/verdict.ts";
import { scoreOf } from "./instruments/instrument.ts";
import { CandidateFailed, CannotMeasure, type MetricRunner } from "./metric-runner.ts";
import { type CalibratedMetric, signOf } from "./metric-state.ts";
import { change } from "./statistics.ts";

const FEWEST_PAIRS = 3;
const MOST_PAIRS = 8;

type Goal = Standing | Metric;

/** Holdouts have no part in it, since each commit's figure is shown to agents. */
function isGoal({ direction, holdout }: Goal): boolean {
  return direction !== "stable" && !holdout;
}

/** Measures until `isClear`. Undefined if either commit fails. */
export async function measureContribution(
  runner: MetricRunner,
  chain: CalibratedMetric[],
  [before, after]: [string, string],
  isClear: (found: Contribution) => boolean,
): Promise<Contribution | undefined> {
  const goals = chain.filter(({ metric }) => isGoal(metric) && !metric.vetoOnly);
  const metrics = goals.map(({ metric }) => metric);
  const isNoisy = goals.some(({ state }) => state.noise);
  if (isNoisy) await runner.context.quiet();

  async function compare({ metric, state }: CalibratedMetric, pairs: number): Promise<Comparison> {
    if (state.noise) {
      const paired = runner.pairedRuns(metric, before, after);
      await paired.measureUpTo(pairs);
      return paired.comparison(metric);
    }
    const [beforeSide, afterSide] = runner.assign(before, after);
    const scores = [await runner.next(metric, beforeSide), await runner.next(metric, afterSide)];
    const [was = 0, is = 0] = scores.map((run) => scoreOf(metric, run));
    return { metric: metric.name, before: was, after: is, pairs: 1 };
  }

  try {
    for (let pairs = FEWEST_PAIRS; ; pairs++) {
      const comparisons: Comparison[] = [];
      for (const goal of goals) comparisons.push(await compare(goal, pairs));
      const found = contributionOf(metrics, comparisons);
      if (!found || !isNoisy || pairs === MOST_PAIRS || isClear(found)) return found;
    }
  } catch (error) {
    if (error instanceof CandidateFailed || error instanceof CannotMeasure) return undefined;
    throw error;
  }
}

/** The gains on several metrics add up. Undefined if there is no metric to improve. */
export function contributionOf(metrics: Goal[], all: Comparison[]): Contribution | undefined {
  const parts = metrics.filter(isGoal).flatMap((goal) => {
    const metric = "name" in goal ? goal.name : goal.metric;
    const comparison = all.find((each) => each.metric === metric);
    if (!comparison) return [];
    const { before, after, interval: [low, high] = [after, after] } = comparison;
    return {
      metric,
      change: before === 0 ? Math.sign(after) : (after - before) / Math.abs(before),
      gain: signOf(goal) * change({ before, after }, "log"),
      margin: Math.abs(change({ before: low, after: high }, "log")) / 2,
    };
  });
  const [first] = parts;
  const gain = parts.reduce((sum, part) => sum + part.gain, 0);
  return first && { ...first, gain, margin: Math.hypot(...parts.map(({ margin }) => margin)) };
}
