import type { AgentPool, PooledAgent } from "../agents/pool.ts";
import type { TurnOutcome } from "../agents/take-turn.ts";
import type { CheckoutSource } from "../checkouts/checkout.ts";
import type { Snapshot } from "../checkouts/snapshot.ts";
import type { Protection } from "../gates/protection/rules.ts";
import type { Profiles } from "../measure/profile/profile.ts";
import type { Repository } from "../platform/repository.ts";
import type { Secrets } from "../platform/secrets.ts";
import type { Workspace } from "../platform/workspace.ts";
import type { Evaluator } from "./evaluator.ts";
import type { Branch } from "./git/branch.ts";
import type { TurnRequest } from "./host.ts";
import type { Job } from "./job.ts";
import type { RunLearning } from "./learning.ts";
import type { Journal } from "./record/journal.ts";
import type { WorkedAttempt, WorkingAttempt } from "./record/records.ts";
import type { RunLog } from "./record/run-log.ts";
import type { Scheduler } from "./scheduler.ts";
import type { Search } from "./search/search.ts";
import type { HistoryFiles } from "./turn/history-files.ts";

/** What the steps of an attempt share. Only they and the engine see all of it. */
export interface Run {
  job: Job;
  repository: Repository;
  /** With the agents' environment. */
  workspace: Workspace;
  secrets: Secrets;
  journal: Journal;
  log: RunLog;
  branch: Branch;
  agents: AgentPool;
  history: HistoryFiles;
  search: Search;
  runner: AttemptRunner;
  learning: RunLearning | undefined;
  protectionAt(base: string): Promise<Protection>;
  parallel: number;
  sandbox: boolean;
  signal: AbortSignal;
  proceed?(signal: AbortSignal): Promise<boolean>;
}

/** Where attempts are made and evaluated: this machine, or workers. The record and the branch stay with the engine. */
export interface AttemptRunner extends Pick<Scheduler, "working" | "evaluating"> {
  readonly onWorkers?: true;
  readonly evaluator: Evaluator;
  /** Absent if the job asks for none, and on workers. */
  readonly profiles?: Profiles;
  /** Readies a slot for a turn on top of `base`. */
  prepare(slot: number, base: string): Promise<void>;
  /** Also keeps the turn's transcript, its spend and the live views. */
  takeTurn(attempt: WorkingAttempt, agent: PooledAgent, request: TurnRequest): Promise<TurnOutcome>;
  /** What became of a turn whose invocation was killed. */
  rejoin(attempt: WorkingAttempt): Promise<TurnOutcome>;
  /** Brings what the agent left into the repository. It can be done again after a kill. */
  snapshot(attempt: WorkedAttempt): Promise<Snapshot>;
  close?(): Promise<void>;
}

export interface RunnerContext extends Pick<Run, "job" | "workspace" | "journal" | "log" | "history" | "signal"> {
  source: CheckoutSource;
  /** Aborts `signal`, and so all that is in flight. */
  abort(reason: unknown): void;
}
