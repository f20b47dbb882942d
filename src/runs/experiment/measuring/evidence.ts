import jStat from "jstat";
import { OUTLIER_DEVIATIONS } from "./noise.ts";

const FOUND = 3.9;
const ABSENT = -2;
const CLIP = 1.5;
/** At the default target. */
const MOST_PAIRS = 16;
const USUAL_PAIRS = 4;
/** The finest target is half of one run's noise, a quarter of the default one. */
const FINEST = 4;

/** A sequential probability ratio test: is the mean of the pairs `from`, or is it `to`? */
export interface Question {
  from: number;
  to: number;
  /** The standard deviation of one pair. */
  noise: number;
}

export interface Evidence {
  answer: "found" | "absent" | "open";
  /** The log-likelihood ratio of `to` against `from`. */
  weight: number;
  halfway: boolean;
}

/** Twice one run's noise, and finer as far as `sparePairs` would cover the longest test. */
export function defaultTarget(noise: number, sparePairs = 0): number {
  return (Math.SQRT2 * noise) / Math.min(FINEST, Math.sqrt(Math.max(1, sparePairs / MOST_PAIRS)));
}

export function lookFor(target: number, noise: number): Question {
  const to = Math.max(target, defaultTarget(noise, Number.POSITIVE_INFINITY));
  // A precise metric can tell its target from a change that falls short, and not only from none.
  return { from: Math.max(0, to - 3 * noise), to, noise };
}

/** How many times finer than the default the question is. */
function fineness({ from, to, noise }: Question): number {
  return Math.max(1, defaultTarget(noise) / (to - from));
}

export function pairsNeeded(question: Question): { usual: number; most: number } {
  const effort = fineness(question) ** 2;
  return { usual: Math.round(USUAL_PAIRS * effort), most: Math.round(MOST_PAIRS * effort) };
}

export function weigh(values: number[], question: Question): Evidence {
  const { from, to, noise } = question;
  // The clip shrinks with the steps, or a few outliers would outweigh all the pairs of a fine test.
  const clip = CLIP / fineness(question);
  const steps = values.map((value) => ((to - from) / noise) * ((value - (from + to) / 2) / noise));
  const weight = steps.reduce((sum, step) => sum + clamp(step, -clip, clip), 0);
  const found = weight > FOUND && (!scattered(values, noise) || from < meanOf(values, 0.9975).low);
  return { answer: found ? "found" : weight < ABSENT ? "absent" : "open", weight, halfway: weight >= FOUND / 2 };
}

export interface Estimate {
  mean: number;
  low: number;
  high: number;
}

/** The mean of the pairs, with outliers pulled in, and its 95% confidence interval. */
export function estimate(values: number[], noise: number): Estimate {
  if (scattered(values, noise)) return meanOf(values, 0.975);
  const middle = jStat.median(values);
  const reach = OUTLIER_DEVIATIONS * noise;
  const mean = jStat.mean(values.map((value) => clamp(value, middle - reach, middle + reach)));
  const margin = (1.96 * noise) / Math.sqrt(values.length);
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
function meanOf(values: number[], probability: number): Estimate {
  const mean = jStat.mean(values);
  const error = jStat.stdev(values, true) / Math.sqrt(values.length);
  const margin = jStat.studentt.inv(probability, values.length - 1) * error;
  return { mean, low: mean - margin, high: mean + margin };
}

function clamp(value: number, low: number, high: number): number {
  return Math.min(high, Math.max(low, value));
}
