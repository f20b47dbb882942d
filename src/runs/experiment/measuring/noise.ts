import jStat from "jstat";
import { z } from "zod";
import type { Amount } from "../experiment.ts";

/** A machine's noise changes, so only the latest samples count. */
const WINDOW = 40;
/** How many samples a doc's `noise:` is worth, until measured ones replace them. */
const DECLARED_SAMPLES = 20;
const MEDIAN_TO_DEVIATION = 1.4826;
export const OUTLIER_DEVIATIONS = 2.5;

export const noiseSchema = z.object({
  /** Changes are log ratios, or plain differences for a metric that can be zero or negative. */
  scale: z.enum(["log", "plain"]),
  /** Each has a mean of zero and the spread of one pair's change. */
  samples: z.array(z.number()).min(1),
  /** The smallest change seen, other than none. */
  step: z.number().positive(),
});

export type Noise = z.infer<typeof noiseSchema>;
export type Scale = Noise["scale"];

/** The same seed on two commits. */
export interface Pair {
  before: number;
  after: number;
}

export function change({ before, after }: Pair, scale: Scale): number {
  if (before === after) return 0;
  if (scale === "plain") return after - before;
  if (before > 0 && after > 0) return Math.log(after / before);
  // One broken candidate that scores 0 is no reason to give up ratios for good.
  return (after - before) / Math.max(Math.abs(before), Math.abs(after));
}

/** An amount in the units of a score that is near `level`. */
export function absolute(amount: Amount, level: number): number {
  return amount.relative ? amount.value * Math.abs(level) : amount.value;
}

/** How large a change it is to move from `level` by `amount`, upward (1) or downward (−1). */
export function sizeOf(amount: Amount, level: number, way: number, scale: Scale): number {
  return Math.abs(change({ before: level, after: level + way * absolute(amount, level) }, scale));
}

/** From runs of one commit and any `others` that should have agreed. Undefined if all did: the metric is exact. */
export function observedNoise(scores: number[], others: Pair[] = []): Noise | undefined {
  const pairs = [...neighbours(scores).map(([before, after]) => ({ before, after })), ...others];
  const scale = pairs.every(({ before, after }) => before > 0 && after > 0) ? "log" : "plain";
  const samples = pairs.map((pair) => change(pair, scale));
  return samples.some((sample) => sample !== 0) ? { scale, samples, step: smallestStep(samples) } : undefined;
}

export function declaredNoise(amount: Amount, level: number): Noise | undefined {
  const scale = level > 0 ? "log" : "plain";
  const spread = (Math.SQRT2 * absolute(amount, level)) / (scale === "log" ? level : 1);
  return spread > 0 ? { scale, samples: Array(DECLARED_SAMPLES).fill(spread), step: spread } : undefined;
}

/** Adds what one attempt's pairs show. Its true gain is in each of them, and so drops out of their differences. */
export function updatedNoise(known: Noise, pairs: Pair[], level: number): Noise {
  const noise = pairs.every(({ before }) => before > 0) ? known : onPlainScale(known, level);
  const changes = pairs.map((pair) => change(pair, noise.scale));
  const samples = neighbours(changes).map(([first, second]) => (second - first) / Math.SQRT2);
  // Pairs that all agree show only that the shared seed cancelled, which it may not do for the next change.
  if (samples.every((sample) => Math.abs(sample) < noise.step * 1e-6)) return noise;
  return {
    scale: noise.scale,
    samples: [...noise.samples, ...samples].slice(-WINDOW),
    step: smallestStep([noise.step, ...changes]),
  };
}

export function onPlainScale(noise: Noise, level: number): Noise {
  if (noise.scale === "plain") return noise;
  return { scale: "plain", samples: noise.samples.map((sample) => sample * level), step: noise.step * level };
}

/** The standard deviation of one pair's change. */
export function pairNoise({ samples, step }: Noise): number {
  const sizes = samples.map(Math.abs);
  // An estimate from few samples is often too low, which is the side that causes false keeps.
  const caution = 1 + 2 / sizes.length;
  // Among discrete scores the rare steps are the noise itself, not outliers.
  const discrete = sizes.filter((size) => size === 0).length >= sizes.length / 4;
  if (discrete) return caution * Math.max(rootMeanSquare(sizes), step / 2);
  const limit = OUTLIER_DEVIATIONS * MEDIAN_TO_DEVIATION * jStat.median(sizes);
  return caution * rootMeanSquare(sizes.filter((size) => size <= limit));
}

function rootMeanSquare(values: number[]): number {
  return Math.hypot(...values) / Math.sqrt(values.length);
}

function smallestStep(changes: number[]): number {
  return Math.min(...changes.map(Math.abs).filter((size) => size > 0));
}

function neighbours(values: number[]): [number, number][] {
  return values.slice(1).map((value, i) => [values[i] ?? value, value]);
}
