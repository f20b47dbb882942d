import type { TraceEvent } from "../core/trace.ts";
import type { Feedback, Status } from "../core/verdict.ts";

/** Lessons out before an attempt; its trace and verdict in afterwards. */
export interface Learner {
  /** How it learns and who pays, for the run's first lines. */
  readonly description: string;
  /** The lessons most relevant to a task, within a fixed budget. */
  recall(task: string): Recall;
  /** A reflection that fails is reported, not thrown. Only the signal's reason is. */
  learn(episode: Episode, signal: AbortSignal): Promise<Learned>;
  close(): void;
}

export interface Recall {
  /** A section for the prompt, heading included; empty without lessons. */
  text: string;
  ids: string[];
}

/** One judged attempt. It holds nothing that the agent may not know, since lessons reach later prompts. */
export interface Episode {
  run: string;
  attempt: number;
  agent: string;
  task: string;
  trace: TraceEvent[];
  status: Status;
  feedback: Feedback;
  /** The ids of the lessons that were in its prompt. */
  lessons: string[];
}

export interface Learned {
  costUsd: number | null;
  /** False if a subscription paid, which makes the cost notional. */
  billed: boolean;
}
