import type { CheckoutConfig, Criteria } from "../../core/criteria.ts";
import type { Metric } from "../../core/metric.ts";

/** An experiment doc, parsed and with its defaults filled in. */
export interface Experiment {
  /** The doc's file name without `.md`. */
  name: string;
  file: string;
  brief: string;
  /** Empty if the doc names none. */
  agents: string[];
  metrics: Metric[];
  protect: string[];
  /** If given, all outside these globs is protected. */
  edit?: string[];
  checkout: CheckoutConfig;
  tests?: string;
  sameOutput: string[];
  checks: string[];
  /** For one run of `tests`, or of one of `sameOutput` or `checks`. */
  timeoutMs: number;
  /** The gain that each added line must earn: 0.001 is 0.1%. */
  lineCost?: number;
  timeoutIsDefault?: boolean;
  /** An agent, or true for one of the run's own. */
  review?: boolean | string;
  /** A command that prints one, or true for the language's own profiler. */
  profile?: boolean | string;
  slots?: Criteria["slots"];
  search?: Search;
  /** A cap over all invocations. */
  maxExperiments?: number;
}

export const SEARCHES = ["greedy", "adaptive"] as const;
export type Search = (typeof SEARCHES)[number];
