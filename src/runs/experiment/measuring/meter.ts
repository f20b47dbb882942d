import { formatDuration } from "../../../core/duration.ts";
import { runShell } from "../../../platform/output.ts";
import { describeExit } from "../../../platform/process.ts";
import type { CommandFailure, JudgeContext } from "../../job.ts";
import type { Metric } from "../experiment.ts";
import { ScoreReader } from "./score.ts";

/** One of the two measuring checkouts. */
export type Seat = 0 | 1;

export interface Reading {
  score: number;
  ms: number;
  costUsd: number;
}

export interface Failure extends CommandFailure {
  cure: string;
  /** Absent if it was the set-up or the build that failed. */
  metric?: Metric;
}

/** All that the keep rule asks of the machine. */
export interface Meter {
  holds(seat: Seat): string | undefined;
  run(metric: Metric, commit: string, seat: Seat, seed: number): Promise<Reading | Failure>;
}

const CHECKOUT_CURE =
  "It runs in a clean checkout, so commit what it needs, or provide that with copy, link, setup or build in the doc.";

export function checkoutMeter(context: JudgeContext): Meter {
  const paid = new Set<Metric>();
  return {
    holds: (seat) => context.checkouts[seat].commit,

    async run(metric, commit, seat, seed) {
      if (paid.has(metric)) context.requireBudget();
      const checkout = context.checkouts[seat];
      const unprepared = await checkout.prepare(commit, context.signal);
      if (unprepared) return { ...unprepared, cure: CHECKOUT_CURE };

      const reader = new ScoreReader(metric.name);
      const env = { ...context.env, PAWL_SEED: String(seed) };
      const options = { cwd: checkout.dir, env, timeoutMs: metric.timeoutMs, signal: context.signal };
      const finished = await runShell(metric.command, options, (line) => reader.read(line)).finally(() => {
        if (reader.costUsd === 0) return;
        paid.add(metric);
        context.spend(reader.costUsd);
      });

      const failure = (problem: string, cure: string): Failure => {
        return { reason: `metric ${metric.name} ${problem}`, output: finished.output, cure, metric };
      };
      if (finished.timedOut) {
        const problem = `ran out of time after ${formatDuration(metric.timeoutMs)}`;
        return failure(problem, "Raise its timeout in the doc, or make it faster.");
      }
      if (finished.code !== 0) return failure(describeExit(finished), `Make it exit 0. ${CHECKOUT_CURE}`);
      const result = reader.result();
      if ("score" in result) return { score: result.score, ms: finished.ms, costUsd: reader.costUsd };
      const cure = `Print a bare number as the last line of stdout, or a line "METRIC ${metric.name}=<number>".`;
      return failure(result.problem, cure);
    },
  };
}
