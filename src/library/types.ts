import type { JournalRow, RunSummary } from "../core/results.ts";
import type { TraceEvent } from "../core/trace.ts";

/** An agent of your own. Pawl judges what it leaves in `turn.cwd`, never what it says. */
export interface Agent {
  /** As the journal shows it. */
  name: string;
  /** One turn. Returning completes it, throwing fails it, and an `end` event gives any other ending. */
  run(turn: Turn): AsyncIterable<TraceEvent>;
}

export interface Turn {
  prompt: string;
  /** A private checkout of the last kept commit. */
  cwd: string;
  /** The run's environment, plus `PAWL_ATTEMPT` and `PAWL_ROLE`. */
  env: Record<string, string | undefined>;
  /** Aborts when a limit is reached or the run is stopped. The agent must then stop, and end what it started. */
  signal: AbortSignal;
}

/** The defaults are those of the command line. */
export interface RunOptions {
  /** A folder in the repository. Default: the process's. */
  cwd?: string;
  /** For agents, metrics and models, and for `PAWL_HOME`. Default: the process's. */
  env?: Record<string, string | undefined>;
  /** They take turns. A string reads as in `--agent`. */
  agents?: (string | Agent)[];
  maxTimeMs?: number;
  maxCostUsd?: number;
  agentTimeoutMs?: number;
  /** False lets measured code and the commands of Pawl's own adapters run outside a sandbox. */
  sandbox?: boolean;
  /** Who reviews each change before it is kept: an agent as in `--review`, true for one of `agents` (the default), or false. */
  review?: boolean | string;
  /** A shell command as the reviewer, as in `--review-command`. */
  reviewCommand?: string;
  /** False neither draws lessons nor gives any to the agent. */
  learn?: boolean;
  /** `provider/model`. */
  learnModel?: string;
  /** False never withholds a lesson to test whether it does harm. */
  trials?: boolean;
  /** How much models think before they answer. Default: the config's, else what suits each model. */
  reasoning?: "off" | "low" | "medium" | "high";
  /** Ends the run as `interrupted`. The same call resumes it. */
  signal?: AbortSignal;
  /** Gets each line of progress. Without it, a run prints nothing. */
  onLine?: (level: "info" | "warning", text: string) => void;
}

export interface ExperimentOptions extends RunOptions {
  maxExperiments?: number;
  parallel?: number;
}

export interface LoopOptions extends RunOptions {
  maxIterations?: number;
  stall?: number;
  check?: string;
  until?: string;
  tests?: string;
  /** The path of a Markdown checklist or a `prd.json`. */
  plan?: string;
  /** The run is done when `sameOutput` prints what `reference` prints on the starting commit, for any `PAWL_SEED`. */
  reference?: string;
  sameOutput?: string;
  /** A shell command that splits an item which stalls, as in `--assist-command`. */
  assistCommand?: string;
  /** Globs of files to open that would be protected. */
  edit?: string[];
  copy?: string[];
  link?: string[];
  linkWritable?: string[];
  checkTimeoutMs?: number;
  protect?: string[];
  setup?: string;
}

export interface RunResult extends RunSummary {
  /** The attempts of all invocations, oldest first. */
  journal: JournalRow[];
}
