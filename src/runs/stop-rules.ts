import { setMaxListeners } from "node:events";
import { formatDuration, HOUR, MINUTE } from "../core/duration.ts";
import { RunStopped, type Stop } from "../core/stop.ts";
import { formatCost } from "../core/text.ts";
import { describeEnding } from "../core/trace.ts";
import type { Job } from "./job.ts";
import type { Journal } from "./record/journal.ts";
import { type FinishedAttempt, hadTurn, type Limits } from "./record/records.ts";

export const DEFAULT_LIMITS: Limits = { maxTimeMs: 8 * HOUR, maxCostUsd: 20, agentTimeoutMs: 30 * MINUTE };

const FAILURES_IN_A_ROW = 3;

/** What this invocation has done so far. */
export class AttemptCounts {
  /** Those of agents. One that Pawl composed costs no turn, and counts toward no limit on attempts. */
  attempts = 0;
  readonly composed: FinishedAttempt[] = [];
  readonly numbers = new Set<number>();
  inFlight = 0;
  /** Whether some slot is composing an attempt, or judging one that it composed. */
  composing = false;
  /** The last of three turns in a row in which the agent failed and left nothing. */
  repeatedFailure: FinishedAttempt | undefined;
  private failures = 0;

  add(attempt: FinishedAttempt): void {
    const { changed, ending } = attempt;
    this.numbers.add(attempt.n);
    if (!hadTurn(attempt)) {
      this.composed.push(attempt);
      return;
    }
    this.attempts++;
    const failed = ending.reason === "interrupted" || (changed.length === 0 && ending.reason !== "completed");
    this.failures = failed ? this.failures + 1 : 0;
    if (this.failures >= FAILURES_IN_A_ROW) this.repeatedFailure ??= attempt;
  }
}

/** Why no further attempt may start, if none may. The first rule that applies gives the reason. */
export function stopRule(job: Job, journal: Journal, counts: AttemptCounts): Stop | undefined {
  const { sinceKept, standing, invocation } = journal.record;
  const { attempts, inFlight, repeatedFailure } = counts;
  const turns = journal.store.turns(job.name);
  const own = job.stopRule({ attempts: attempts + inFlight, total: turns + inFlight, sinceKept, standing });
  if (own?.reason === "done") return own;
  if (Date.now() >= journal.deadline) return timeIsUp(invocation.limits);
  // The budget ends the turns of all agents at once, which is no fault of theirs.
  const outOfBudget = repeatedFailure?.ending.reason === "out-of-budget" && journal.budgetLeft <= 0;
  if (repeatedFailure && !outOfBudget) return agentKeepsFailing(repeatedFailure, journal);
  return own ?? (journal.budgetLeft > 0 ? undefined : budgetIsSpent(invocation.limits));
}

function agentKeepsFailing({ n, agent, ending }: FinishedAttempt, journal: Journal): Stop {
  const last = `The last, by ${agent}, ${describeEnding(ending)}`;
  const transcript = journal.store.transcriptOf(journal.name, n);
  const message = `${FAILURES_IN_A_ROW} turns in a row left nothing. ${last}\nIts transcript: ${transcript}`;
  return { reason: "agent-failed", message };
}

/** `--max-time` ends the agent's turn at once. Evaluating what it left may take a little longer, but not for ever. */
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
