import type { SizesRequest } from "../core/generator.ts";
import type { TaskRecord } from "../core/judge.ts";
import type { Reporter } from "../core/reporter.ts";
import type { CommandFailure, SizeComparison } from "../core/verdict.ts";
import type { Env } from "../platform/paths.ts";
import type { Repository } from "../platform/repository.ts";
import type { Workspace } from "../platform/workspace.ts";
import type { Artifacts } from "./artifacts.ts";
import type { MeasuringCheckout } from "./checkout.ts";

export interface Budget {
  /** Counts what a turn or a metric cost. What is billed counts toward `--max-cost`. */
  spend(usd: number, account?: "billed" | "notional"): void;
  budgetLeft(): number;
  /** Stops the run if `--max-cost` is spent. The attempt waits on record for the next invocation. */
  requireBudget(): void;
}

/** What a judge and the gates can use. Its members may change between two evaluations, so read them when needed. */
export interface JudgeContext extends Budget {
  repository: Repository;
  /** Two checkouts that no agent touches. */
  checkouts: [MeasuringCheckout, MeasuringCheckout];
  /** With `slots`, the variables of each, and two checkouts of its own. */
  slots?: { env: Env; checkouts: [MeasuringCheckout, MeasuringCheckout] }[];
  /** Lets other attempts be evaluated while `task` runs, so the incumbent may have changed when it returns. */
  aside?<T>(task: () => Promise<T>): Promise<T>;
  artifacts?: Artifacts;
  /** For tests and probes, so that nothing which they write reaches a measurement. */
  gateCheckout: MeasuringCheckout;
  /** The reviewer's, with its environment and config. */
  reviewCheckout: MeasuringCheckout;
  /** Holds a loop's starting commit, so that it is set up only once. */
  referenceCheckout: MeasuringCheckout;
  /** Set in a loop. */
  task?: TaskRecord;
  workspace: Workspace;
  /** Aborted by Ctrl+C, and a while after `--max-time`. A judge lets the reason propagate. */
  readonly signal: AbortSignal;
  /** When `--max-time` is up, in epoch milliseconds. A worker is not told. */
  deadline?: number;
  /** The judge's JSON, which outlives the process. It is forgotten when the run starts afresh from HEAD. */
  state: { load(): unknown; save(state: unknown): void };
  report: Reporter;
  /** What an attempt takes besides its measuring, in milliseconds, as far as the baseline has shown. */
  costs?: { readonly build: number; tests: number };
  /** Waits until none of the run's agents uses this machine. None starts again before the verdict. */
  quiet(): Promise<void>;
  /** Waits, unless `signal` is aborted. Without it, an outage ends the run at once. */
  pause?(ms: number): Promise<void>;
  /** Times a generator of inputs on two commits, in `checkouts`. */
  compareAtSizes(request: SizesRequest): Promise<SizeComparison[] | CommandFailure>;
  /** Uniform in [0, 1). */
  random(): number;
}

/** For measuring with no agents to wait for, and no budget. */
export const OUTSIDE_A_RUN = { quiet: async () => {}, spend() {}, requireBudget() {}, random: Math.random };
