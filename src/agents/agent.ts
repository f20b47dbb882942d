import type { AskPermission, Mode } from "../core/permission.ts";
import type { TraceEvent, Usage } from "../core/trace.ts";
import type { Env } from "../platform/paths.ts";
import type { Workspace } from "../platform/workspace.ts";

/** Prompt and directory in, a stream of events out. */
export interface Agent {
  /** As the journal shows it: `codex`, `claude-code:anthropic/claude-opus-4.7`. */
  readonly name: string;
  /** Set on a library caller's own agent, which is none of Pawl's programs whatever its name. */
  readonly isCallers?: true;
  /** Whether it can run here, and how it is paid for. Calls no model. */
  check(env: Env, workspace?: Workspace): Promise<Readiness>;
  /**
   * One turn. A fault of the agent is an ending, not an exception. The last event is `end`, and by then
   * nothing that the turn started is left running.
   */
  run(turn: Turn): AsyncIterable<TraceEvent>;
  /** One reply from its model, with no tools and nothing of any project. It ends as a turn does. */
  answer?(question: AnswerRequest): AsyncIterable<TraceEvent>;
}

/** The job of a turn, which its agent or command finds in `PAWL_ROLE`. */
export type Role = "attempt" | "mend" | "review" | "audit" | "benchmark" | "generator" | "finish" | "plan";

export interface AnswerRequest extends Pick<Turn, "prompt" | "env" | "signal"> {
  /** Takes the place of the agent's own instructions. */
  system: string;
}

export interface Turn {
  prompt: string;
  /** What the user asked for, where the prompt adds rules, history and lessons to it. */
  goal?: string;
  /**
   * Set if the conversation may be taken up again, by a later turn with the same `id` and `cwd`. That turn has a
   * `followUp`, which an agent that still has the conversation sends in place of `prompt`.
   */
  conversation?: { id: string; followUp?: string };
  cwd: string;
  env: Env;
  /** Ends the turn as `interrupted`. The caller keeps the time limit, and aborts when it is up. */
  signal: AbortSignal;
  /** Folders outside `cwd` that the prompt refers to. */
  readable: string[];
  /** Real paths outside `cwd` that its commands may write in. */
  writable?: string[];
  /** A program and arguments that start the agent's own process, and keep it from changing the user's linked files. */
  launcher?: string[];
  /** False under `--no-sandbox`. */
  sandbox: boolean;
  /** What is left of the run's budget, for an agent that can stop itself. */
  maxCostUsd?: number;
  /** Whose config applies, when `cwd` is a checkout of it. */
  workspace?: Workspace;
  /** Set when `cwd` is the user's own folder. Default: `auto-accept`, as in a run. */
  mode?: Mode;
  /** Without it, a question is a denial. */
  ask?: AskPermission;
  /** Only an agent whose tools Pawl runs can use it. */
  remind?: Remind;
}

/** Takes a call and its result, and gives the lessons to add to that result, if any. */
export type Remind = (call: TraceEvent[]) => Promise<string>;

export type Readiness =
  | { ready: true; billing: Billing }
  /** The problem, and its cure. */
  | { ready: false; problem: string };

export interface Billing {
  /** A subscription's cost is notional: it is shown, and only extra usage counts toward `--max-cost`. */
  kind: "per-token" | "subscription" | "unknown";
  /** For the run's first lines: "per token, through ANTHROPIC_API_KEY". */
  description: string;
  /** Why `--max-cost` may not hold, with the cure. */
  warning?: string;
}

/** Whether the usage counts toward `--max-cost`. */
export function isBilled(billing: Billing, usage?: Pick<Usage, "extraUsage">): boolean {
  return billing.kind !== "subscription" || usage?.extraUsage === true;
}
