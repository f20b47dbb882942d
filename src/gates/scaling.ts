// Judges a would-be keep by its time and memory on generated inputs, which its author has not seen.

import type { JudgeContext } from "../checkouts/judge-context.ts";
import type { SizesRequest } from "../core/generator.ts";
import type { Contribution } from "../core/judge.ts";
import type { Metric } from "../core/metric.ts";
import { percentChange } from "../core/text.ts";
import type { Comparison, SizeComparison } from "../core/verdict.ts";
import { needsMuchMoreMemory } from "./flags.ts";

const PAIRS = { first: 3, second: 6 };
/** Slower than `clearly` with the whole interval above `surely`, since code's place in memory moves a time by a few percent. */
const SLOWER = { surely: 1.05, clearly: 1.1, beyondDoubt: 2 };
/** A gain on the benchmark beyond this must show on generated inputs too, by at least this share of it. */
const LARGE_GAIN = 0.3;
const LEAST_SHARE = 0.1;

export interface Scaling {
  sizes?: SizeComparison[];
  /** Why the change cannot be kept. */
  fault?: string;
  output?: string;
  /** A gain that generated inputs hardly show, which a reviewer may yet accept. */
  doubt?: string;
}

/** What a metric gained, as a share of its cost: a rate that doubles has gained half. */
export interface Gain {
  metric: Metric;
  share: number;
}

/** Agents are told of these, so none is a holdout's. */
export function visibleGains(metrics: Metric[], comparisons: Comparison[]): Gain[] {
  return comparisons.flatMap(({ metric: name, before, after }) => {
    const metric = metrics.find((other) => other.name === name);
    if (!metric || metric.holdout || metric.direction === "stable" || before <= 0 || after < 0) return [];
    // With `directionFromTool` only the keep says which way is better.
    const falls = metric.directionFromTool ? after < before : metric.direction === "minimize";
    return { metric, share: 1 - (falls ? after / before : before / after) };
  });
}

/** A few pairs pass most changes. One that they leave in doubt is judged by more, and fresh ones. */
export async function checkScaling(
  context: Pick<JudgeContext, "compareAtSizes">,
  request: Omit<SizesRequest, "pairs">,
  gains: Gain[],
): Promise<Scaling> {
  let sizes = await context.compareAtSizes({ ...request, pairs: PAIRS.first });
  if (Array.isArray(sizes) && isInDoubt(sizes, gains))
    sizes = await context.compareAtSizes({ ...request, pairs: PAIRS.second });
  if (!Array.isArray(sizes)) return { fault: sizes.reason, output: sizes.output };
  const fault = sizes.map(faultAt).findLast(Boolean);
  const unseen = unseenGain(sizes, gains, ({ after }) => after);
  if (fault || !unseen) return { sizes, fault };
  const there = sizes.map((each) => `${describeChange(each, unseen.metric)} at size ${each.size}`).join(" and ");
  const doubt = `it gains ${Math.round(100 * unseen.share)}% on ${unseen.metric.name}, and under a tenth as much on generated inputs (${there})`;
  return { sizes, doubt };
}

/** Over the sizes. */
export function meanGain(sizes: SizeComparison[]): Contribution {
  const gain = sizes.reduce((sum, { before, after }) => sum + Math.log(before / after), 0) / sizes.length;
  const margin = Math.hypot(...sizes.map((each) => Math.log(highOf(each) / lowOf(each)) / 2)) / sizes.length;
  return { metric: "time on generated inputs", change: Math.expm1(-gain), gain, margin };
}

const lowOf = ({ interval, after }: Comparison) => interval?.[0] ?? after;
const highOf = ({ interval, after }: Comparison) => interval?.[1] ?? after;

function isInDoubt(sizes: SizeComparison[], gains: Gain[]): boolean {
  if (sizes.some((each) => lowOf(each) > SLOWER.beyondDoubt * each.before)) return false;
  const mayBeSlower = sizes.some(({ before, after }) => after > SLOWER.clearly * before);
  return mayBeSlower || sizes.some(faultAt) || unseenGain(sizes, gains, highOf) !== undefined;
}

function faultAt(measured: SizeComparison): string | undefined {
  const { size, before, after, peakBytes } = measured;
  const time = `${Math.round(before)} ms → ${Math.round(after)} ms (${percentChange(before, after)})`;
  // A leak costs time too, and is then the cause to name.
  const memory = needsMuchMoreMemory(peakBytes, before / after);
  if (memory) return `with PAWL_SIZE=${size} its memory grows out of proportion: ${memory}, for ${time}`;
  const isSlower = after > SLOWER.clearly * before && lowOf(measured) > SLOWER.surely * before;
  return isSlower ? `with PAWL_SIZE=${size} it is slower: ${time}` : undefined;
}

/** A large gain of which no size shows its share. `timeOf` picks the candidate's time from its interval. */
function unseenGain(sizes: SizeComparison[], gains: Gain[], timeOf: (measured: Comparison) => number) {
  return gains.find(({ metric, share }) => {
    const ratios = sizes.map((each) => (metric.measure === "memory" ? memoryRatio(each) : timeOf(each) / each.before));
    return share > LARGE_GAIN && ratios.every((ratio) => 1 - ratio < LEAST_SHARE * share);
  });
}

/** Not a number where memory is not sampled, so that no comparison with it holds. */
function memoryRatio({ peakBytes }: Comparison): number {
  return peakBytes ? peakBytes[1] / peakBytes[0] : Number.NaN;
}

function describeChange(measured: Comparison, { measure }: Metric): string {
  return percentChange(1, measure === "memory" ? memoryRatio(measured) : measured.after / measured.before) || "0%";
}
