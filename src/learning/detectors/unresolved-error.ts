import type { Detector } from "./detector.ts";
import { blamesTheCode } from "./errors.ts";
import { signalOf } from "./failure-signal.ts";

/** A command could not do its job, and the turn ended that way. */
export const unresolvedError: Detector = ({ setbacks, completed }) =>
  setbacks.flatMap((setback) => {
    const { step, failure, outcome } = setback;
    if (!completed || outcome.kind !== "unresolved" || step.effect !== "run") return [];
    return failure.message && !blamesTheCode(step) && !signalOf(setback) ? { type: "error", failure, fix: null } : [];
  });
