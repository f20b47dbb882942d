import type { Direction } from "./verdict.ts";

export const MEASURES = ["time", "cpu", "instructions", "memory"] as const;

export type Measure = (typeof MEASURES)[number];

export const LOAD_FORMATS = ["wrk", "autocannon", "k6"] as const;

export const REPORT_FORMATS = [
  "pytest-benchmark",
  "hyperfine",
  "vitest",
  "benchmark-js",
  "go",
  "criterion",
  "google-benchmark",
  "jmh",
  ...LOAD_FORMATS,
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
  /** The server that is up while the command runs. */
  serve?: Service;
  timeoutMs: number;
  /** Set on an expensive metric whose doc gives no limit. It then follows from the time that the baseline took. */
  timeoutIsDefault?: boolean;
  /** Whether it is judged by few runs, and a turn is one idea. By default, the baseline shows that. */
  expensive?: boolean;
  /** The share of a run after which one that is clearly behind is ended. */
  earlyStop?: number;
  /** The smallest gain worth keeping. */
  minGain?: Amount;
  /** One run's standard deviation. Giving it skips calibration; zero declares the metric exact. */
  noise?: Amount;
  /** The worsening that is tolerated; for a stable metric, the move either way. */
  delta?: Amount;
  /** No keep may score above `max` or below `min`. A metric that is only such a limit counts as stable, and may move. */
  max?: number;
  min?: number;
  onlyLimit?: boolean;
  /** The run is done once the incumbent scores this well. */
  target?: number;
  holdout: boolean;
  /** For a metric that Pawl adds by itself: it can stop a keep, and never earns one. */
  vetoOnly?: boolean;
}

export interface Service {
  run: string;
  /** Exits 0 once the server is ready. Without it, that is when its port takes a connection. */
  ready?: string;
  /** How long it may take to get ready. */
  timeoutMs: number;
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

/** Whether some score to improve is one that the project's own code prints, as a training script does. */
export function improvesPrintedScore(metrics: Metric[]): boolean {
  return metrics.some((metric) => !isBenchmark(metric) && metric.direction !== "stable");
}
