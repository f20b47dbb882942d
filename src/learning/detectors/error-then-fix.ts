import type { Detector } from "./detector.ts";

/** A command failed, and another did its job. */
export const errorThenFix: Detector = ({ setbacks }) =>
  setbacks.flatMap(({ failure, outcome }) =>
    outcome.kind === "replaced" ? { type: "error", failure, fix: outcome.by.command } : [],
  );
