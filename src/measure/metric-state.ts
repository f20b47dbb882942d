// What is known of each metric at the incumbent. It is stored with the run, so its keys stay as they are.

import { z } from "zod";
import { MINUTE } from "../core/duration.ts";
import { isBenchmark, type Metric } from "../core/metric.ts";
import { type Comparison, METHODS } from "../core/verdict.ts";
import { reportSchema } from "./instruments/instrument.ts";
import { noiseSchema, onPlainScale } from "./statistics.ts";

export const curveSchema = z.array(z.tuple([z.number(), z.number()]));

const metricStateSchema = z.object({
  name: z.string(),
  command: z.string(),
  /** The other settings that calibration depends on. */
  settings: z.string(),
  /** The settings that give the score its meaning, besides the command. `start` holds only while they are the same. */
  source: z.string().optional(),
  /** Set when the metric no longer behaves as it was calibrated. */
  stale: z.boolean().optional(),
  /** Which way of reading commands and reports it was calibrated with. See `READING`. */
  reading: z.number().optional(),
  start: z.number(),
  /** The incumbent's score, and its latest single runs. */
  current: z.number(),
  recent: z.array(z.number()).min(1),
  /** Where `delta` counts from. For a stable metric, that is the baseline. */
  best: z.object({ commit: z.string(), score: z.number() }),
  /** How long a run takes, and whether it reports a cost. */
  ms: z.number(),
  costly: z.boolean(),
  /** Absent for an exact metric. */
  noise: noiseSchema.optional(),
  /** How many pairs in a row of a noisy metric have shown no noise. */
  steadyPairs: z.number().optional(),
  /** The latest flake, in words. */
  flaky: z.string().optional(),
  /** The commands in its pipelines that fail on the baseline too. */
  failedStages: z.array(z.string()).optional(),
  unit: z.string().optional(),
  /** For a metric that Pawl times: how its pairs are run, and why. */
  timing: z.object({ method: z.enum(METHODS), reason: z.string() }).optional(),
  /** By benchmark, what keeps have lost since its best, as a logarithm, so that small losses cannot add up. */
  suiteLosses: z.record(z.string(), z.number()).optional(),
  /** For a benchmark tool: what it reported on the baseline. */
  report: reportSchema.optional(),
  /** For an expensive metric: how many candidates were judged since the incumbent last ran, and what it printed. */
  sinceRun: z.number().optional(),
  output: z.object({ metric: z.string(), curve: curveSchema, log: z.string().optional() }).optional(),
  startCurve: curveSchema.optional(),
});

const commitStateSchema = z.object({ commit: z.string(), tracks: z.array(metricStateSchema) });

export const stateSchema = z.object({
  incumbent: commitStateSchema,
  /** Saved before a keep is announced, so that a kill right after the keep is recorded loses nothing. */
  proposed: commitStateSchema.optional(),
});

export type MetricState = z.infer<typeof metricStateSchema>;
export type State = z.infer<typeof stateSchema>;

export interface CalibratedMetric {
  metric: Metric;
  state: MetricState;
}

/** How a candidate did on one metric. */
export interface MetricResult extends CalibratedMetric {
  /** "leaning" is a gain too small to tell or to count. "worse" is a veto, also by a stable metric that moved. */
  outcome: "better" | "leaning" | "same" | "worse";
  /** Against the incumbent, unless `sinceBest`. */
  comparison: Comparison;
  sinceBest?: boolean;
  /** No gain was found, but the interval still allows one that is worth keeping. */
  inconclusive?: boolean;
  /** Says which benchmarks of its suite got worse, if that is the veto. */
  slower?: string;
  /** Says which of its limits it breaks, if that is the veto. */
  beyond?: string;
  suiteLosses?: MetricState["suiteLosses"];
  /** Set if this candidate called for another method than the baseline's. */
  timing?: MetricState["timing"];
  /** Whether `delta` counts from the candidate if it is kept. */
  newBest: boolean;
  /** The candidate's single runs, and how long one takes. */
  scores: number[];
  ms: number;
}

/** Raised when benchmarks get other names or more failures are seen, so that a resumed run is calibrated again. */
export const READING = 1;

export const RECENT_RUNS = 7;

/** A printed score whose run takes longer is expensive, and a benchmark tool's is screened by a single run. */
export const SLOW_MS = MINUTE;

/** How much of the end of an expensive run's output is stored. */
export const LOG_LIMIT = 8000;

/** Whether it is judged by few runs. A time drifts too much for that. */
export function isExpensive(metric: Metric, state: Pick<MetricState, "ms" | "costly"> | undefined): boolean {
  if (metric.measure) return false;
  return metric.expensive ?? (!isBenchmark(metric) && state !== undefined && (state.costly || state.ms > SLOW_MS));
}

/** The metrics that have a state, each with the direction that its benchmark tool reported. */
export function withStates(metrics: Metric[], states: MetricState[] = []): CalibratedMetric[] {
  return metrics.flatMap((metric) => {
    const state = states.find(({ name }) => name === metric.name);
    return state ? { metric: withDirection(metric, state.report), state } : [];
  });
}

export function withDirection(metric: Metric, report: MetricState["report"]): Metric {
  return metric.directionFromTool && report ? { ...metric, direction: report.direction } : metric;
}

/** A metric's state at a new incumbent. */
export function withScore(state: MetricState, current: number, recent: number[], best = state.best): MetricState {
  const noise = state.noise && current <= 0 ? onPlainScale(state.noise, state.current) : state.noise;
  return { ...state, current, recent: recent.slice(-RECENT_RUNS), best, noise };
}

/** The start's score at the machine's present speed, at which the incumbent scores `now`. Else a gain could look like a loss. */
export function startAt(metric: Metric, { start, current }: MetricState, now: number): number {
  return isBenchmark(metric) && current > 0 ? (start * now) / current : start;
}

/** 1 if the metric should go up, −1 if down. */
export function signOf(metric: Pick<Metric, "direction">): number {
  return metric.direction === "minimize" ? -1 : 1;
}
