import type { Detector } from "./detector.ts";
import { errorThenFix, recoveryRecipe } from "./recoveries.ts";
import { repeatedSequence } from "./repeated-sequence.ts";
import { failureSignal, unresolvedError } from "./unresolved-failures.ts";

/** By the name that a lesson's source gives. */
export const DETECTORS: Record<string, Detector> = {
  "error-then-fix": errorThenFix,
  "recovery-recipe": recoveryRecipe,
  "failure-signal": failureSignal,
  "unresolved-error": unresolvedError,
  "repeated-sequence": repeatedSequence,
};
