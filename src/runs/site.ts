import type { TraceEvent } from "../core/trace.ts";
import type { Snapshot } from "./checkouts/snapshot.ts";
import type { Judge } from "./job.ts";
import type { TurnOutcome, WorkedAttempt, WorkingAttempt } from "./records.ts";
import type { Member } from "./roster.ts";

/** Where attempts are made and judged: this machine, or a cluster. The record and the branch stay with the engine. */
export interface Site {
  readonly onWorkers?: true;
  readonly judge: Judge;
  /** Readies a slot for a turn on top of `base`. */
  prepare(slot: number, base: string): Promise<void>;
  takeTurn(attempt: WorkingAttempt, order: TurnOrder): Promise<TurnOutcome>;
  /** What became of a turn whose invocation was killed. */
  rejoin(attempt: WorkingAttempt): Promise<TurnOutcome>;
  /** Brings what the agent left into the repository. It can be done again after a kill. */
  snapshot(attempt: WorkedAttempt): Promise<Snapshot>;
  /** Runs the work of an agent, when that disturbs no measurement. */
  working<T>(task: () => Promise<T>): Promise<T>;
  /** Runs the judging and recording of one attempt, when there is room for it. */
  judging<T>(task: () => Promise<T>): Promise<T>;
  close?(): Promise<void>;
}

export interface TurnOrder {
  member: Member;
  prompt: string;
  timeoutMs: number;
  /** What is left of the budget, if the agent's cost counts toward it. It falls as `onEvent` is told of usage. */
  budgetLeft?(): number;
  /** Keeps the transcript, the spend and the live views. A site that gets the trace only at the end does that itself. */
  onEvent(event: TraceEvent): void;
}
