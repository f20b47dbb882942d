import type { Stop } from "../core/stop.ts";
import type { Direction, Scores, Verdict } from "../core/verdict.ts";
import type { Env } from "../platform/paths.ts";
import type { Repository } from "../platform/repository.ts";

/** What makes a run an experiment or a task loop. The engine does all the rest. */
export interface Job {
  kind: "experiment" | "loop";
  /** Results arrive on `pawl/<name>`. */
  name: string;
  /** The doc or prompt, which need not be committed. */
  file: string;
  /** Its own limits in words, such as "100 attempts", for the run's first lines. */
  limits: string[];
  provisions: Provisions;
  /** A folder of the agent's notes. It carries over whatever the verdict, and a change to it is no progress. */
  scratchpad?: string;
  /** Where the results are shown, for a job that does not leave them to be merged. */
  showcase?: { dir: string; show(incumbent: string, report: Reporter): Promise<void> };
  /** What an attempt on top of `base` may not change. */
  protection(base: string): Promise<Protection>;
  judge(context: JudgeContext): Judge;
  /** The start of the agent's prompt, read afresh for each attempt. The engine adds the history. */
  brief(context: BriefContext): string;
  /** The job's own reasons to stop, asked before each attempt. The engine keeps the limits on time and cost. */
  stopRule(progress: Progress): Stop | undefined;
}

/** What each checkout needs beyond the files in git. */
export interface Provisions {
  /** Gitignore-style patterns of untracked files to copy. Undefined: every `node_modules` and `.env`. */
  copy?: string[];
  /** Paths to share by symlink. */
  link: string[];
  setup?: string;
  build?: string;
}

export interface Protection {
  /** A line each, for `validate`, the run's first lines and the prompt. */
  summary: string[];
  /** Why the candidate is rejected, and how to allow it; undefined if it is not. */
  violation(candidate: Candidate): Promise<string | undefined>;
}

export interface Candidate {
  base: string;
  commit: string;
  /** The paths that differ from `base`, from the repository's root. A rename lists both. */
  changed: string[];
}

export interface BriefContext {
  n: number;
  /** The incumbent's scores, holdouts left out. */
  scores: Scores;
}

export interface Progress {
  /** Attempts of this invocation, those in flight included. */
  attempts: number;
  /** Attempts of all invocations. */
  total: number;
  /** Attempts since the last keep. The count goes on across a kill or Ctrl+C, and starts afresh after any other end. */
  sinceKept: number;
}

/** Incumbent commit and candidate commit in, a verdict out. On one machine, its methods are never called concurrently. */
export interface Judge {
  /**
   * Called before the first attempt, and again if someone else moves the branch. Throws `RunStopped` if the
   * incumbent cannot be measured.
   */
  baseline(incumbent: string): Promise<void>;
  /** `candidate.base` is the incumbent. Throws `RunStopped` when the machine is at fault rather than the attempt. */
  judge(candidate: Candidate, agentMs: number): Promise<Verdict>;
  /** Told of each keep once it is on record, and so is the incumbent. */
  kept(commit: string): void;
  /** Where things stand, for the prompt and the dashboard. */
  standing(): Standing[];
  /** Closing lines on what the run gained, measured afresh from `start` to `incumbent`. */
  conclude(start: string, incumbent: string): Promise<string[]>;
}

export interface Standing {
  metric: string;
  direction: Direction;
  holdout: boolean;
  /** At the commit that the branch started from, and at the incumbent. */
  start: number;
  current: number;
}

export interface JudgeContext {
  repository: Repository;
  /** Two checkouts that no agent touches. */
  checkouts: [MeasuringCheckout, MeasuringCheckout];
  env: Env;
  /** Aborted by Ctrl+C, and a while after `--max-time`. A judge lets the reason propagate. */
  readonly signal: AbortSignal;
  /** JSON that outlives the process. It is forgotten when the run starts afresh from HEAD. */
  state: { load(): unknown; save(state: unknown): void };
  report: Reporter;
  /** Counts what a metric says it cost toward `--max-cost`. */
  spend(usd: number): void;
  /** Stops the run if `--max-cost` is spent. The attempt waits on record for the next invocation. */
  requireBudget(): void;
  /** Waits until none of the run's agents uses this machine. None starts again before the verdict. */
  quiet(): Promise<void>;
  /** Uniform in [0, 1). */
  random(): number;
}

export interface MeasuringCheckout {
  readonly dir: string;
  /** The commit that it holds now, if known. */
  readonly commit: string | undefined;
  /** Makes it a clean, set-up, built copy of `commit`. Free if it already is one. */
  prepare(commit: string, signal: AbortSignal): Promise<CommandFailure | undefined>;
}

export interface CommandFailure {
  /** "build exited with code 2" */
  reason: string;
  output: string;
}

export interface Reporter {
  /** A line of progress, which is also stored for `pawl attach`. */
  say(text: string): void;
  warn(text: string): void;
  /** What is happening now. Each call replaces the last, and only live views show it. */
  activity(text: string): void;
}
