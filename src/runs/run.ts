import type { Agent } from "../agents/agent.ts";
import { HOUR, MINUTE } from "../core/duration.ts";
import type { Learner } from "../learning/learner.ts";
import type { Env } from "../platform/paths.ts";
import type { Repository } from "../platform/repository.ts";
import type { Workspace } from "../platform/workspace.ts";
import type { Branch } from "./branch.ts";
import type { CheckoutSource } from "./checkouts/checkout.ts";
import type { Handout } from "./handout.ts";
import type { Job, Judge } from "./job.ts";
import type { Journal, LineListener } from "./journal.ts";
import type { Limits } from "./records.ts";
import type { Roster } from "./roster.ts";
import type { RunStore } from "./run-store.ts";

export const DEFAULT_LIMITS: Limits = { maxTimeMs: 8 * HOUR, maxCostUsd: 20, agentTimeoutMs: 30 * MINUTE };

export interface RunOptions {
  job: Job;
  repository: Repository;
  /** Holds the config and the lessons. Its environment may have keys that are for learning only, unlike `env`. */
  workspace: Workspace;
  store: RunStore;
  env: Env;
  agents: Agent[];
  limits: Limits;
  sandbox: boolean;
  /** Ends the run as `interrupted`. */
  signal: AbortSignal;
  onLine: LineListener;
  /** `model` is the one that draws the lessons. Without this, nothing is learned or recalled. */
  learning?: { model?: string };
  /** Asked between attempts. A no ends the run. */
  proceed?(signal: AbortSignal): Promise<boolean>;
}

/** An invocation under way: what the steps of an attempt share. */
export interface Run extends RunOptions {
  journal: Journal;
  branch: Branch;
  roster: Roster;
  judge: Judge;
  handout: Handout;
  learner: Learner | undefined;
  checkouts: CheckoutSource;
  /** When `--max-time` is up, in epoch milliseconds. */
  deadline: number;
}

export function budgetLeft({ limits, journal }: Run): number {
  return limits.maxCostUsd - (journal.record.invocation.spend.billed ?? 0);
}
