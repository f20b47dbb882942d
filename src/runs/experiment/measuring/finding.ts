import type { Comparison } from "../../../core/verdict.ts";
import type { Tracked } from "./track.ts";

/** What one metric says of a candidate. */
export interface Finding extends Tracked {
  /** "leaning" is a gain too small to tell or to count. "worse" is a veto, also by a stable metric that moved. */
  outcome: "better" | "leaning" | "same" | "worse";
  /** Against the incumbent, unless `sinceBest`. */
  comparison: Comparison;
  sinceBest?: boolean;
  /** Whether `delta` counts from the candidate if it is kept. */
  newBest: boolean;
  /** The candidate's single runs, and how long one takes. */
  scores: number[];
  ms: number;
}
