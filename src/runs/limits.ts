import { setMaxListeners } from "node:events";
import { formatDuration, HOUR, MINUTE } from "../core/duration.ts";
import { RunStopped, type Stop } from "../core/stop.ts";
import { formatCost } from "../core/text.ts";
import { describeEnding } from "../core/trace.ts";
import type { FinishedAttempt, Limits } from "./records.ts";
import type { RunBase } from "./run.ts";

export const DEFAULT_LIMITS: Limits = { maxTimeMs: 8 * HOUR, maxCostUsd: 20, agentTimeoutMs: 30 * MINUTE };

const FAILURES_IN_A_ROW = 3;

/** What this invocation has done so far. */
export class Tally {
  attempts = 0;
  kept = 0;
  inFlight = 0;
  /** The attempt that made it three turns in a row in which the agent failed and left nothing. */
  lastStraw: FinishedAttempt | undefined;
  private failures = 0;

  add(attempt: FinishedAttempt): void {
    const { verdict, changed, ending } = attempt;
    this.attempts++;
    if (verdict.status === "kept") this.kept++;
    const failed = ending.reason === "interrupted" || (changed.length === 0 && ending.reason !== "completed");
    this.failures = failed ? this.failures + 1 : 0;
    if (this.failures >= FAILURES_IN_A_ROW) this.lastStraw ??= attempt;
  }
}

/** Why no further attempt may start, if none may. */
export function stopRule(run: RunBase, { attempts, inFlight, lastStraw }: Tally): Stop | undefined {
  const { job, store } = run;
  run.signal.throwIfAborted();
  const finished = Object.values(store.tally(job.name)).reduce((sum, n) => sum + n, 0);
  const own = job.stopRule({
    attempts: attempts + inFlight,
    total: finished + inFlight,
    sinceKept: run.journal.record.sinceKept,
  });
  if (own?.reason === "done") return own;
  if (Date.now() >= run.deadline) return timeIsUp(run.limits);
  if (lastStraw) {
    const last = `The last, by ${lastStraw.agent}, ${describeEnding(lastStraw.ending)}`;
    const transcript = store.transcriptOf(job.name, lastStraw.n);
    return {
      reason: "agent-failed",
      message: `${FAILURES_IN_A_ROW} turns in a row left nothing. ${last}\nIts transcript: ${transcript}`,
    };
  }
  return own ?? (budgetLeft(run) > 0 ? undefined : budgetIsSpent(run.limits));
}

export function budgetLeft({ limits, journal }: RunBase): number {
  return limits.maxCostUsd - (journal.record.invocation.spend.billed ?? 0);
}

export function requireBudget(run: RunBase): void {
  if (budgetLeft(run) <= 0) throw budgetIsSpent(run.limits);
}

/** `--max-time` ends the agent's turn on the dot. Judging what it left may take a little longer, but not for ever. */
export function stopController(interruption: AbortSignal, limits: Limits): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  const interrupt = () =>
    controller.abort(new RunStopped("interrupted", "asked to stop; all that was done is on record"));
  if (interruption.aborted) interrupt();
  interruption.addEventListener("abort", interrupt, { once: true });
  const overtime = Math.min(15 * MINUTE, Math.max(MINUTE / 2, limits.maxTimeMs / 10));
  setTimeout(() => controller.abort(timeIsUp(limits)), limits.maxTimeMs + overtime).unref();
  return controller;
}

function timeIsUp({ maxTimeMs }: Limits): RunStopped {
  return new RunStopped("max-time", `the limit of ${formatDuration(maxTimeMs)} is reached`);
}

export function budgetIsSpent({ maxCostUsd }: Limits): RunStopped {
  return new RunStopped("max-cost", `the budget of ${formatCost(maxCostUsd)} is spent`);
}
