import { z } from "zod";
import type { MeasuringCheckout } from "../../checkouts/checkout.ts";
import type { CommandOptions, CommandResult } from "../../checkouts/executor.ts";
import { formatDuration } from "../../core/duration.ts";
import type { Metric } from "../../core/metric.ts";
import type { CommandFailure, Curve, Scores } from "../../core/verdict.ts";
import { describeExit } from "../../platform/process.ts";

/** Metrics with one command and one instrument. A single run scores them all. */
export type MetricGroup = [Metric, ...Metric[]];

/** A commit in one of the two measuring checkouts. */
export interface Side {
  commit: string;
  checkout: 0 | 1;
}

/** A way to measure: it runs a command and returns named scores. The keep rule sees only the scores. */
export interface Instrument {
  run(metrics: MetricGroup, options: InstrumentOptions): Promise<Measurement | Failure>;
  /** Runs the command in two checkouts at once, taking turns. With `core`, both stay on that one. */
  runSliced?(metrics: MetricGroup, sides: InstrumentOptions[], core?: number): Promise<(Measurement | Failure)[]>;
}

export interface InstrumentOptions extends CommandOptions {
  checkout: MeasuringCheckout;
  /** Told what the command says it cost, even if it then fails or is interrupted. */
  spend(usd: number): void;
  /** By metric. */
  cuts?: Record<string, Cut>;
}

/** Ends a run that has not reached `bound` after so many values and so much time. */
export interface Cut {
  step: number;
  ms: number;
  bound: number;
  /** The incumbent's value at that step. */
  incumbent: number;
  /** 1 if the score should go up, −1 if down. */
  sign: number;
}

export interface Measurement extends Partial<Pick<CommandResult, "output" | "failedStages" | "suspended">> {
  /** By metric. */
  scores: Scores;
  /** How long the run took. */
  ms: number;
  costUsd: number;
  unit?: string;
  /** By metric, what a benchmark tool reported. */
  reports?: Record<string, BenchmarkScores>;
  usage?: Usage;
  /** By metric, for a command that prints its scores. */
  curves?: Record<string, Curve>;
}

export const reportSchema = z.object({
  /** The selected benchmarks. The score is their geometric mean. */
  benchmarks: z.record(z.string(), z.number()),
  unit: z.string(),
  direction: z.enum(["maximize", "minimize"]),
  /** The share of a load generator's requests that failed, if any did. */
  failed: z.number().optional(),
});

export type BenchmarkScores = z.infer<typeof reportSchema>;

/** How a timed command used the machine. */
export interface Usage {
  /** Its time without what it spent waiting for a free core. */
  netMs: number;
  /** The time in which none of its threads had work to do. */
  idleMs: number;
  /** How many of its threads had work to do, on average, when any had. */
  cores: number;
  peakBytes: number;
}

export interface Failure extends CommandFailure, Pick<Measurement, "curves"> {
  cure: string;
  /** Absent if it was the set-up or the build that failed. */
  metric?: Metric;
  /** "exit" is a command that was found, ran, and reported a failure. Pawl itself ends one that prints "nan" or is "behind". */
  kind?: "exit" | "timeout" | "nan" | "behind";
  /** How long it ran. */
  ms?: number;
}

export const CHECKOUT_CURE =
  "It runs in a clean checkout, so commit what it needs, or provide that with copy, link, setup or build in the doc.";

export function failureOf(metric: Metric, problem: string, cure: string, output = ""): Failure {
  return { reason: `metric ${metric.name} ${problem}`, output, cure, metric };
}

/** Undefined if the command ended well. */
export function exitFailure(metric: Metric, finished: CommandResult): Failure | undefined {
  const { timedOut, code, output } = finished;
  if (timedOut) {
    const problem = `ran out of time after ${formatDuration(metric.timeoutMs)}`;
    return {
      ...failureOf(metric, problem, "Raise its timeout in the doc, or make it faster.", output),
      kind: "timeout",
    };
  }
  if (code === 0) return undefined;
  const failure = failureOf(metric, describeExit(finished), `Make it exit 0. ${CHECKOUT_CURE}`, output);
  return code === 126 || code === 127 ? failure : { ...failure, kind: "exit", ms: finished.ms };
}

export function measurementOf({ ms, output, failedStages, suspended }: CommandResult, scores: Scores): Measurement {
  return { scores, ms, costUsd: 0, output, failedStages, suspended };
}

export function scoreOf(metric: Metric, { scores }: Measurement): number {
  return scores[metric.name] ?? Number.NaN;
}

/** For an instrument that gives every metric of a group the same score. */
export function scoreForAll(metrics: MetricGroup, score: number): Scores {
  return Object.fromEntries(metrics.map(({ name }) => [name, score]));
}
