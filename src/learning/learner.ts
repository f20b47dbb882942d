import type { Agent, Billing } from "../agents/agent.ts";
import type { Statement } from "../core/lesson.ts";
import type { Messages } from "../core/reporter.ts";
import type { Ending, TraceEvent } from "../core/trace.ts";
import type { Feedback, Status } from "../core/verdict.ts";
import type { Model } from "../models/model.ts";
import type { Env } from "../platform/paths.ts";
import type { Workspace } from "../platform/workspace.ts";
import type { Assignment } from "./trials/trial-store.ts";

export interface LearnerOptions {
  /** Its environment may hold keys that are for learning only. */
  workspace: Workspace;
  agents: { agent: Agent; billing: Billing }[];
  /** All that an agent's program gets when it reflects. */
  agentEnv: Env;
  /** `--learn-model`. */
  model?: string;
  /** False for `--no-trials`: no lesson is withheld. */
  trials?: boolean;
  report: Messages;
}

/** One judged attempt. It holds nothing that the agent may not know, since lessons reach later prompts. */
export interface Episode {
  /** Unique in the workspace. */
  id: string;
  run: string;
  attempt: number;
  agent: string;
  task: string;
  trace: TraceEvent[];
  /** What it changed, as git prints it. */
  diff?: string;
  status: Status;
  /** The gate that stopped it, if one did. */
  gate?: string;
  feedback: Feedback;
  /** The ids of the lessons that were in its prompt. */
  lessons: string[];
  trials: Assignment[];
}

/** What answers in a chat: a model, or a subscription's program. It is also asked to reflect. */
export type Backend = { provider: string; model: string } & ({ builtIn: Model } | { agent: Agent });

export interface ChatTurn {
  /** Marks its line in the journal, if it can be undone. */
  id?: string;
  agent: string;
  backend: Backend;
  said: Statement[];
  trace: TraceEvent[];
  ending: Ending;
  /** The ids of the lessons that were recalled for it. */
  lessons: string[];
}

/** An attempt, or a turn of a chat, which nobody judges. */
export type Reflectable = Omit<Episode, "id" | "trials" | "status"> & { status: Status | "unjudged" };

export interface Learned {
  costUsd: number | null;
  /** False if a subscription paid, which makes the cost notional. */
  billed: boolean;
}

export type ChatReport = Messages & { spent?(costUsd: number | null): void };
