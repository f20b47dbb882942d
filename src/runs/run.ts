import type { AgentPool } from "../agents/pool.ts";
import type { Protection } from "../gates/protection/paths.ts";
import type { Repository } from "../platform/repository.ts";
import type { Secrets } from "../platform/secrets.ts";
import type { Workspace } from "../platform/workspace.ts";
import type { Branch } from "./git/branch.ts";
import type { Job } from "./job.ts";
import type { RunLearning } from "./learning.ts";
import type { Journal } from "./record/journal.ts";
import type { RunLog } from "./record/run-log.ts";
import type { AttemptRunner } from "./runner.ts";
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
