import type { Direction } from "./verdict.ts";

export const MEASURES = ["time", "cpu", "instructions", "memory"] as const;

export type Measure = (typeof MEASURES)[number];

export const REPORT_FORMATS = [
  "pytest-benchmark",
  "hyperfine",
  "vitest",
  "benchmark-js",
  "go",
  "criterion",
  "google-benchmark",
  "jmh",
] as const;

export type Format = (typeof REPORT_FORMATS)[number];

export interface Metric {
  name: string;
  /** A shell command, run at the root of a checkout. */
  command: string;
  direction: Direction;
  /** Set if the doc leaves the direction to the benchmark tool. Until the baseline is known, it is "minimize". */
  directionFromTool?: boolean;
  /** What Pawl measures of the command. With neither this nor `format`, the command prints its score. */
  measure?: Measure;
  /** The benchmark tool whose report holds the score, and a glob on the names of the benchmarks that count. */
  format?: Format;
  select?: string;
  timeoutMs: number;
  /** The smallest gain worth keeping. */
  minGain?: Amount;
  /** One run's standard deviation. Giving it skips calibration; zero declares the metric exact. */
  noise?: Amount;
  /** The worsening that is tolerated; for a stable metric, the move either way. */
  delta?: Amount;
  holdout: boolean;
  /** For a metric that Pawl adds by itself: it can stop a keep, and never earns one. */
  vetoOnly?: boolean;
}

/** `3%` is `{ value: 0.03, relative: true }`. A bare number is in the metric's own units. */
export interface Amount {
  value: number;
  relative: boolean;
}

/** Whether Pawl measures the metric itself, or reads it from a benchmark tool. */
export function isBenchmark({ measure, format }: Metric): boolean {
  return Boolean(measure || format);
}
