// The statistics of noisy metrics: an estimate of the noise, a sequential test, and a confidence interval.
import jStat from "jstat";
import { z } from "zod";
import type { Amount, Measure, Metric } from "../core/metric.ts";

/** A machine's noise changes, so only the latest samples count. */
const WINDOW = 40;
/** How many samples a doc's `noise:` is worth, until measured ones replace them. */
const DECLARED_SAMPLES = 20;
const MEDIAN_TO_DEVIATION = 1.4826;
const OUTLIER_DEVIATIONS = 2.5;

/** The least noise of a pair that Pawl measures. A few pairs that happen to agree must not make it sure. */
const NOISE_FLOORS: Record<Measure, number> = { time: 0.004, cpu: 0.004, memory: 0.002, instructions: 0.00001 };

export const noiseSchema = z.object({
  /** Changes are log ratios, or plain differences for a metric that can be zero or negative. */
  scale: z.enum(["log", "plain"]),
  /** Each has a mean of zero and the spread of one pair's change. */
  samples: z.array(z.number()).min(1),
  /** The smallest change seen, other than none. */
  step: z.number().positive(),
  /** The noise is never taken to be less than this. */
  floor: z.number().optional(),
});

export type Noise = z.infer<typeof noiseSchema>;
type Scale = Noise["scale"];

/** The scores of two commits, measured with the same seed. */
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
export function absolute(amount: Amount | undefined, level: number): number {
  return amount?.relative ? amount.value * Math.abs(level) : (amount?.value ?? 0);
}

/** How large a change it is to move from `level` by `amount`, upward (1) or downward (−1). */
export function sizeOf(amount: Amount, level: number, sign: number, scale: Scale): number {
  return Math.abs(change({ before: level, after: level + sign * absolute(amount, level) }, scale));
}

/** From runs of one commit and any `others` that should have agreed. Undefined if all did: the metric is exact. */
export function observedNoise(scores: number[], others: Pair[] = []): Noise | undefined {
  const pairs = [...neighbours(scores).map(([before, after]) => ({ before, after })), ...others];
  const scale = pairs.every(({ before, after }) => before > 0 && after > 0) ? "log" : "plain";
  const samples = pairs.map((pair) => change(pair, scale));
  return samples.some((sample) => sample !== 0) ? { scale, samples, step: smallestStep(samples) } : undefined;
}

/** From pairs with the same commit on both sides, of a metric that Pawl measures. */
export function noiseBetweenCopies(pairs: Pair[], metric: Metric): Noise {
  return noiseOf(
    pairs.map((pair) => change(pair, "log")),
    "log",
    metric,
  );
}

/** From the pairs of one comparison. The true change is in each of them, and so drops out of their spread. */
export function noiseWithin(pairs: Pair[], metric: Metric): Noise {
  const scale = pairs.every(({ before, after }) => before > 0 && after > 0) ? "log" : "plain";
  const changes = pairs.map((pair) => change(pair, scale));
  const [mean, stretch] = [jStat.mean(changes), Math.sqrt(changes.length / Math.max(1, changes.length - 1))];
  return noiseOf(
    changes.map((value) => (value - mean) * stretch),
    scale,
    metric,
  );
}

function noiseOf(samples: number[], scale: Scale, { measure }: Metric): Noise {
  const floor = measure ? NOISE_FLOORS[measure] : 1e-12;
  return { scale, samples, step: floor, floor };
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
    ...noise,
    samples: [...noise.samples, ...samples].slice(-WINDOW),
    step: smallestStep([noise.step, ...changes]),
  };
}

/** Adds what one more run of a commit shows. An outlier is pulled in, or it would hide gains for dozens of attempts. */
export function withRun(noise: Noise, earlier: number[], score: number): Noise {
  const gap = change({ before: jStat.mean(earlier), after: score }, noise.scale);
  const reach = noise.samples.length < 4 ? Number.POSITIVE_INFINITY : 4 * Math.SQRT2 * runNoise(noise);
  const sample = clamp(gap * Math.sqrt((2 * earlier.length) / (earlier.length + 1)), -reach, reach);
  return { ...noise, samples: [...noise.samples, sample].slice(-WINDOW) };
}

/** The standard deviation of one run. Student's t, with a degree of freedom for each sample, allows for its error. */
export function runNoise({ samples, step }: Noise): number {
  return Math.max(rootMeanSquare(samples), step / 2) / Math.SQRT2;
}

export function onPlainScale(noise: Noise, level: number): Noise {
  if (noise.scale === "plain") return noise;
  return { scale: "plain", samples: noise.samples.map((sample) => sample * level), step: noise.step * level };
}

/** The standard deviation of one pair's change. */
export function pairNoise({ samples, step, floor = 0 }: Noise): number {
  const sizes = samples.map(Math.abs);
  // An estimate from few samples is often too low, which is the side that causes false keeps.
  const caution = 1 + 2 / sizes.length;
  // Among discrete scores the rare steps are the noise itself, not outliers.
  const discrete = sizes.filter((size) => size === 0).length >= sizes.length / 4;
  if (discrete) return Math.max(floor, caution * Math.max(rootMeanSquare(sizes), step / 2));
  const limit = OUTLIER_DEVIATIONS * MEDIAN_TO_DEVIATION * jStat.median(sizes);
  return Math.max(floor, caution * rootMeanSquare(sizes.filter((size) => size <= limit)));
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

/** Bounds on the log-likelihood ratio, and the most that one pair may add to it. */
const ACCEPT_ABOVE = 3.9;
const REJECT_BELOW = -2;
const CLIP = 1.5;
/** For what Pawl or a benchmark tool measures: at most 1% of false keeps, and at most 10% of missed gains. */
const STRICT = { acceptAbove: 4.4, rejectBelow: -2.9 };
/** What a second look, for a far larger move, adds to the bound, so that it adds little to the false keeps. */
const SECOND_LOOK = 1.5;
/** How many pairs a test takes at the default target. */
const MOST_PAIRS = 16;
const USUAL_PAIRS = 4;
/** The finest target is half of one run's noise, a quarter of the default one. */
const FINEST = 4;

/** What a sequential probability ratio test decides between: the mean of the pairs is `from`, or it is `to`. */
export interface Hypotheses {
  from: number;
  to: number;
  /** The standard deviation of one pair. */
  noise: number;
  strict: boolean;
}

/** Twice one run's noise, and finer as far as `affordablePairs` would cover the longest test. */
function defaultTarget(noise: number, affordablePairs = 0): number {
  return (Math.SQRT2 * noise) / Math.min(FINEST, Math.sqrt(Math.max(1, affordablePairs / MOST_PAIRS)));
}

/** The gain that counts if the doc names none. Below 1%, where code and data happen to lie in memory decides a time. */
export function finestGain({ measure }: Metric): Amount {
  return { value: measure === "instructions" ? 0.001 : 0.01, relative: true };
}

/** The hypotheses for a move of `amount` in one direction, or of the default target if the doc gives no amount. */
export function hypothesesFor(
  metric: Metric,
  amount: Amount | undefined,
  sign: number,
  level: number,
  known: Noise,
  sparePairs = 0,
): Hypotheses {
  const noise = pairNoise(known);
  const strict = Boolean(metric.measure ?? metric.format);
  const finest = strict ? sizeOf(finestGain(metric), level, sign, known.scale) : 0;
  const target = amount ? sizeOf(amount, level, sign, known.scale) : Math.max(finest, defaultTarget(noise, sparePairs));
  return hypothesesAt(Math.max(target, defaultTarget(noise, Number.POSITIVE_INFINITY)), noise, strict);
}

export function hypothesesAt(to: number, measuredNoise: number, strict: boolean): Hypotheses {
  // A gain of just the target's size must pass, also when the noise is next to none.
  const noise = strict ? Math.max(measuredNoise, to / 6) : measuredNoise;
  // A precise metric can tell its target from a change that falls short, and not only from none.
  return { from: Math.max(0, to - 3 * noise), to, noise, strict };
}

/** How many times finer than the default target the hypotheses are. */
function fineness({ from, to, noise }: Hypotheses): number {
  return Math.max(1, defaultTarget(noise) / (to - from));
}

export function pairsNeeded(hypotheses: Hypotheses): { usual: number; most: number } {
  const effort = fineness(hypotheses) ** 2;
  return { usual: Math.round(USUAL_PAIRS * effort), most: Math.round(MOST_PAIRS * effort) };
}

/** `calibrated` says that the noise was known before these values, rather than estimated from them. */
export function sequentialTest(values: number[], hypotheses: Hypotheses, calibrated: boolean) {
  const { from, to, noise, strict } = hypotheses;
  const { acceptAbove, rejectBelow } = strict ? STRICT : { acceptAbove: ACCEPT_ABOVE, rejectBelow: REJECT_BELOW };
  // A fine test takes small steps, and would be slow to see a move that is plain to the eye.
  const coarse = { ...hypotheses, to: Math.max(to, from + defaultTarget(noise)) };
  const secondLook = (moves: number[]) => (strict ? logLikelihoodRatio(moves, coarse) - SECOND_LOOK : -Infinity);
  const ratio = logLikelihoodRatio(values, hypotheses);
  const evidence = Math.max(ratio, secondLook(values));
  const trustsNoise = calibrated && !scattered(values, noise);
  const found = evidence > acceptAbove && (trustsNoise || meanOf(values, 0.9975).low > (strict ? 0 : from));
  const absent = ratio < rejectBelow || secondLook(values.map((value) => -value)) > acceptAbove;
  const answer: "found" | "absent" | "open" = found ? "found" : absent ? "absent" : "open";
  return { answer, leaning: ratio > 0, halfway: evidence >= acceptAbove / 2 };
}

function logLikelihoodRatio(values: number[], hypotheses: Hypotheses): number {
  const { from, to, noise } = hypotheses;
  // The clip shrinks with the steps, or a few outliers would outweigh all the pairs of a fine test.
  const clip = CLIP / fineness(hypotheses);
  const steps = values.map((value) => ((to - from) / noise) * ((value - (from + to) / 2) / noise));
  return steps.reduce((sum, step) => sum + clamp(step, -clip, clip), 0);
}

/** The mean of the pairs, with outliers pulled in, and its 95% confidence interval. */
export function estimate(values: number[], noise: number, calibrated: boolean) {
  if (scattered(values, noise)) return meanOf(values, 0.975);
  const middle = jStat.median(values);
  const reach = OUTLIER_DEVIATIONS * noise;
  const mean = jStat.mean(values.map((value) => clamp(value, middle - reach, middle + reach)));
  // A noise that comes from these same values is too low just when the test stops early.
  const margin = ((calibrated ? 1.96 : 2.2) * noise) / Math.sqrt(values.length);
  return { mean, low: mean - margin, high: mean + margin };
}

/**
 * Whether the pairs disagree far more than the known noise allows, so that only their own spread can be trusted.
 * The machine got busy, or the change uses random numbers differently and a shared seed no longer cancels.
 */
function scattered(values: number[], noise: number): boolean {
  const recent = values.slice(-MOST_PAIRS);
  const gaps = recent.flatMap((value, i) => recent.slice(0, i).map((other) => Math.abs(value - other)));
  return gaps.length > 0 && jStat.median(gaps) > 2 * noise;
}

/** By Student's t. Each bound holds with the given probability. */
export function meanOf(values: number[], probability: number) {
  const mean = jStat.mean(values);
  const error = jStat.stdev(values, true) / Math.sqrt(values.length);
  const margin = jStat.studentt.inv(probability, values.length - 1) * error;
  return { mean, low: mean - margin, high: mean + margin };
}

function clamp(value: number, low: number, high: number): number {
  return Math.min(high, Math.max(low, value));
}
