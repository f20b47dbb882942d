import { z } from "zod";
import type { Metric } from "../experiment.ts";
import { noiseSchema } from "./noise.ts";

const trackSchema = z.object({
  name: z.string(),
  command: z.string(),
  /** The other settings that calibration depends on. */
  settings: z.string(),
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
});

const positionSchema = z.object({ commit: z.string(), tracks: z.array(trackSchema) });

export const stateSchema = z.object({
  incumbent: positionSchema,
  /** Saved before a keep is announced, so that a kill right after the keep is recorded loses nothing. */
  proposed: positionSchema.optional(),
});

/** What is known of one metric. */
export type Track = z.infer<typeof trackSchema>;
export type State = z.infer<typeof stateSchema>;

export interface Tracked {
  metric: Metric;
  track: Track;
}

export const RECENT_RUNS = 7;

export function settingsOf(metric: Metric): string {
  return JSON.stringify([metric.direction, metric.noise?.value, metric.noise?.relative]);
}

/** 1 if the metric should go up, −1 if down. */
export function wayOf(metric: Metric): number {
  return metric.direction === "minimize" ? -1 : 1;
}
