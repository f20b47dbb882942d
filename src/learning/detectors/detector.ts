import type { Insight } from "../../core/insight.ts";
import type { Setback } from "./setbacks.ts";
import type { Step } from "./steps.ts";

/** One turn, read once for all detectors. */
export interface Reading {
  steps: Step[];
  setbacks: Setback[];
  /** A turn that was cut off had no chance to resolve its errors. */
  completed: boolean;
  userText: string;
}

export type Detector = (turn: Reading) => Insight[];
