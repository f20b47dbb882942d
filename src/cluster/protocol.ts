import type { Readiness } from "../agents/agent.ts";
import type { TurnOutcome } from "../agents/take-turn.ts";
import type { Snapshot } from "../checkouts/snapshot.ts";
import type { Criteria } from "../core/criteria.ts";
import type { Candidate } from "../core/judge.ts";
import type { Reasoning } from "../core/reasoning.ts";
import type { Stop } from "../core/stop.ts";
import type { TraceEvent } from "../core/trace.ts";
import type { CheckResult, Verdict } from "../core/verdict.ts";
import type { State } from "../measure/metric-state.ts";
import type { TurnRequest } from "../runs/host.ts";
import type { LogLine } from "../runs/record/records.ts";

// What a coordinator and its workers say to each other. Both run one version of Pawl, so none of it is a stored format.
// Requests, results and heartbeats pass through Temporal and stay small. Large JSON passes through the git remote, as
// a payload commit.

export const ROLES = ["agent", "measure"] as const;
export type Role = (typeof ROLES)[number];

/** A role's long activities wait for a free worker on its "steps" queue. On "calls", even a busy worker answers. */
export function taskQueue(queue: string, role: Role, kind: "steps" | "calls"): string {
  return `${queue}.${role}.${kind}`;
}

export interface Requests {
  /** Is a worker there, and can it run these agents? */
  ping: { agents: AgentSpec[] };
  turn: RemoteTurn;
  evaluate: RemoteEvaluation;
  /** A reflection through the agent's own program, which is logged in only on the workers. */
  answer: { agent: AgentSpec; system: string; prompt: string; reasoning?: Reasoning };
}

export interface Results {
  ping: Readiness[];
  /** `delivery` is a payload commit with the `TurnOutput`. */
  turn: Omit<TurnOutcome, "ending"> & { delivery: string };
  evaluate: EvaluationResult;
  answer: TraceEvent[];
}

export type Activity = keyof Requests;

export interface VersionedRequest<A extends Activity> {
  version: string;
  request: Requests[A];
}

/** A `stop` is a fault that no retry would cure. */
export type ActivityReply<A extends Activity> = { progress: Heartbeat } & ({ result: Results[A] } | { stop: Stop });

/** The costs are totals over all tries of the activity. */
export interface Heartbeat {
  worker: string;
  billed: number | null;
  notional: number | null;
  activity?: string;
  /** The agent's first and latest words. */
  idea?: string;
  latest?: string;
}

export type AgentSpec = { name: string } | { command: string };

export interface RemoteRun {
  /** Tells the run from others of the same name, in workflow ids and on the remote. */
  id: string;
  name: string;
  /** When the invocation started. */
  since: number;
  criteria: Criteria;
  /** If the run has this setting, it wins over the worker's own. */
  reasoning?: Reasoning;
}

export interface RemoteTurn extends Omit<TurnRequest, "prompt" | "goal" | "conversation"> {
  run: RemoteRun;
  agent: AgentSpec;
  base: string;
  /** A payload commit with the `TurnInput`. */
  input: string;
  /** When `--max-time` is up, however long the request has waited for a worker. */
  deadline: number;
  budgetUsd: number;
}

export interface TurnInput extends Pick<TurnRequest, "prompt" | "goal" | "conversation"> {
  /** The folder that the prompt names, on the coordinator, and its files by name. */
  historyDir: string;
  history: Record<string, string>;
  refs: [name: string, commit: string][];
  /** The agent's instructions and task lists that git does not have, by path. None holds a secret. */
  inputs?: Record<string, string>;
}

export interface TurnOutput extends Pick<TurnOutcome, "ending"> {
  snapshot: Omit<Snapshot, "changed">;
  trace: TraceEvent[];
}

export interface RemoteEvaluation {
  run: RemoteRun;
  incumbent: string;
  /** By metric, the kept commit from which `delta` counts. */
  bests: Record<string, string>;
  budgetUsd: number;
  task:
    | { kind: "baseline" }
    | ({ kind: "judge"; agentMs: number } & Omit<Candidate, "base" | "changed">)
    | { kind: "conclude"; start: string };
}

export interface EvaluationResult {
  state: State | undefined;
  lines: Pick<LogLine, "level" | "text">[];
  /** Of the incumbent. */
  checks: CheckResult[];
  verdict?: Verdict;
  conclusion?: string[];
}
