import type { Insight } from "../../core/insight.ts";
import type { Action } from "./actions.ts";
import type { FailedAction } from "./outcomes.ts";

/** One turn, read once for all detectors. */
export interface ParsedTurn {
  actions: Action[];
  failures: FailedAction[];
  /** A turn that was cut off had no chance to resolve its errors. */
  completed: boolean;
}

export type Detector = (turn: ParsedTurn) => Insight[];
