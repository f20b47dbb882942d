import type { Signal } from "../../core/insight.ts";
import type { Detector } from "./detector.ts";
import { blamesTheCode } from "./errors.ts";
import type { Setback } from "./setbacks.ts";

const MISSING_PROGRAM = /command not found|: not found$/;
const SIGNALS: [Signal, RegExp][] = [
  ["dependency-missing", /no module named|cannot find (module|package) '\w|not installed|shared libraries/i],
  ["capability-mismatch", /unsupported|not supported|(unknown|unrecognized|bad) (option|flag)/i],
  ["broken", /segmentation fault|core dumped|connection refused|ECONNREFUSED|could not resolve host/i],
];

/** The surroundings stopped a command, and nothing got around it. */
export const failureSignal: Detector = ({ setbacks, completed }) =>
  setbacks.flatMap((setback) => {
    const signal = completed && setback.outcome.kind === "unresolved" && signalOf(setback);
    return signal ? { type: "failure", failure: setback.failure, signal } : [];
  });

export function signalOf({ step, failure: { message, errorClass } }: Setback): Signal | undefined {
  if (blamesTheCode(step)) return undefined;
  if (MISSING_PROGRAM.test(message)) return "dependency-missing";
  if (step.effect === "look") return undefined;
  if (errorClass === "TIMEOUT") return "timeout";
  if (errorClass === "PERMISSION") return "permission-denied";
  return SIGNALS.find(([, pattern]) => pattern.test(message))?.[0];
}
