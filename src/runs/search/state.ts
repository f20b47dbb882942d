import type { Metric } from "../../core/metric.ts";
import type { Standing } from "../../core/verdict.ts";
import type { Journal } from "../record/journal.ts";
import type { FinishedAttempt } from "../record/records.ts";

/** What a strategy decides by. */
export interface SearchState {
  incumbent: string;
  /** The latest attempts since the branch started, oldest first. */
  readonly attempts: FinishedAttempt[];
  /** When this invocation began. */
  startedAt: number;
  standing: Standing[];
  metrics: Pick<Metric, "name" | "minGain">[];
}

/** Older attempts have no say, so that attempt 5,000 is planned as fast as attempt 200. */
const RECENT = 200;

export function searchState(journal: Journal, metrics: Metric[]): SearchState {
  const { incumbent, standing, invocation } = journal.record;
  let attempts: FinishedAttempt[] | undefined;
  return {
    incumbent,
    startedAt: invocation.startedAt,
    standing,
    metrics,
    get attempts() {
      attempts ??= journal.sinceStart({ last: RECENT });
      return attempts;
    },
  };
}

/** What a change gained on one metric, in the metric's own units. A loss is negative. */
export interface Gain {
  metric: Standing;
  size: number;
  /** The standard error, which is 0 for an exact metric. */
  error: number;
}

/** Against the incumbent. Holdouts are left out, or what agents are given to build on would tell of their scores. */
export function gainsOf({ verdict }: FinishedAttempt, { standing }: SearchState): Gain[] {
  return (verdict.comparisons ?? []).flatMap((comparison) => {
    const metric = standing.find((each) => each.metric === comparison.metric);
    if (!metric || metric.holdout || metric.direction === "stable") return [];
    const { before, after, interval: [low, high] = [after, after] } = comparison;
    const size = metric.direction === "maximize" ? after - before : before - after;
    return { metric, size, error: (high - low) / (2 * 1.96) };
  });
}

/** What a step of a side line gained over the step that it built on. Empty unless that is more than its error. */
export function gainsOverParent(step: FinishedAttempt, state: SearchState): Gain[] {
  const parent = state.attempts.find(({ n }) => n === step.parent);
  const earlier = parent && step.side?.from !== step.side?.root ? gainsOf(parent, state) : [];
  const gains = gainsOf(step, state).flatMap(({ metric, size, error }) => {
    const before = earlier.find((gain) => gain.metric === metric);
    return before ? { metric, size: size - before.size, error: Math.hypot(error, before.error) } : [];
  });
  return gains.some(({ size, error }) => size > error) ? gains : [];
}

/** Whether a discard passed the gates, was measured, and broke no `stable` metric or holdout. It may be slower. */
export function isSound({ verdict }: FinishedAttempt, { standing }: SearchState): boolean {
  if (verdict.status !== "discarded" || verdict.comparisons.length === 0) return false;
  const veto = standing.find(({ metric }) => metric === verdict.vetoedBy);
  return !veto || (veto.direction !== "stable" && !veto.holdout);
}
