import type { Criteria } from "../../core/criteria.ts";

/** An experiment doc, parsed and with its defaults filled in. */
export interface Experiment
  extends Pick<
    Criteria,
    "checkout" | "metrics" | "protect" | "edit" | "tests" | "lineCost" | "timeoutIsDefault" | "slots"
  > {
  /** The doc's file name without `.md`. */
  name: string;
  file: string;
  brief: string;
  /** Empty if the doc names none. */
  agents: string[];
  sameOutput: string[];
  checks: string[];
  /** For one run of `tests`, or of one of `sameOutput` or `checks`. */
  timeoutMs: number;
  /** An agent, or true for one of the run's own. */
  review?: boolean | string;
  /** A command that prints one, or true for the language's own profiler. */
  profile?: boolean | string;
  search?: Search;
  /** A cap over all invocations. */
  maxExperiments?: number;
}

export const SEARCHES = ["greedy", "adaptive"] as const;
export type Search = (typeof SEARCHES)[number];
