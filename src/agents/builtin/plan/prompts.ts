import { joinLines } from "../../../core/text.ts";
import type { Plan, PlanStep } from "./plan.ts";

export const ASK_FOR_PLAN =
  "This looks like several steps' work. Read what you need, then call `plan` with 2 to 6 steps before you change anything. " +
  "Give a check wherever a command can prove the step; Pawl runs it.";

export const PLAN_MODE_ON = "Plan mode is on: you may only read. Say what you would do; do not try to do it.";
export const PLAN_MODE_OFF = "Plan mode has ended: you may now change files and run commands.";

export const PLAN_APPROVED = "I approve the plan. Carry it out.";
export const PLAN_REFUSED = "The user refused your last plan. Do not carry it out.";

export function editedPlanPrompt(plan: string): string {
  return `I have edited the plan. Carry out this version, and not yours:\n\n${plan}`;
}

export function stepPrompt(plan: Plan, step: PlanStep): string {
  const at = plan.steps.indexOf(step);
  const later = plan.steps.slice(at + 1).map(({ name }) => name);
  const failure = step.failures.at(-1);
  return joinLines([
    `Step ${at + 1}/${plan.steps.length}: ${step.name}`,
    failure && `Your last try at it failed: ${failure}\nTry again, another way.`,
    step.check && `It is done when \`${step.check}\` exits 0, which Pawl will run.`,
    later.length > 0 && `Still to come, so not now: ${later.join("; ")}.`,
    "Do this step, then say in a line what you did.",
  ]);
}

export function replanPrompt(plan: Plan, step: PlanStep): string {
  const later = plan.steps.slice(plan.steps.indexOf(step) + 1).map(({ name }) => name);
  return `The step "${step.name}" has failed again: ${step.failures.at(-1)}
Call \`plan\` with new steps to replace it${later.length > 0 ? ` and those after it (${later.join("; ")})` : ""}. \
If it cannot be done, say why instead, and it is skipped.`;
}

export function closingPrompt(skipped: PlanStep[]): string {
  const admit =
    skipped.length > 0
      ? ` Say plainly that these steps were not done: ${skipped.map(({ name }) => name).join("; ")}.`
      : "";
  return `The plan has ended. Give your final answer to the request.${admit}`;
}

/** Pawl's own words, since the model may pass over a failure. Empty if there is none. */
export function failureReport(skipped: PlanStep[], failingChecks: string[]): string {
  return joinLines([
    skipped.length > 0 && "Not done:",
    ...skipped.map(({ name, failures }) => `- ${name} (${failures.at(-1)?.split("\n")[0]})`),
    ...failingChecks.map((check) => `The check \`${check}\` was dropped in a replan, and still does not pass.`),
  ]);
}
