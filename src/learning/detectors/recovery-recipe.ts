import type { Detector } from "./detector.ts";

const LONGEST = 4;

/** A command failed, others ran, and then it worked. With an edit in between, that is ordinary work. */
export const recoveryRecipe: Detector = ({ setbacks }) =>
  setbacks.flatMap(({ step, failure, outcome }) => {
    if (step.effect !== "run" || outcome.kind !== "passed") return [];
    if (outcome.between.some(({ effect }) => effect === "edit")) return [];
    const ran = outcome.between.filter(({ effect, failed }) => effect === "run" && !failed);
    const steps = [...new Set(ran.map(({ command }) => command))];
    return steps.length > 0 && steps.length <= LONGEST ? { type: "recovery", failure, steps } : [];
  });
