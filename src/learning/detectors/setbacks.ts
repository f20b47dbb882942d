import type { Failure } from "../../core/insight.ts";
import { blamesTheCode, failureOf } from "./errors.ts";
import type { Step } from "./steps.ts";

/** A failed command, and what became of it in its turn. */
export interface Setback {
  step: Step;
  failure: Failure;
  outcome: { kind: "passed"; between: Step[] } | { kind: "replaced"; by: Step } | { kind: "unresolved" };
}

/** A turn with more is thrashing, and its last ones say the most. */
const MOST = 20;
/** A command that comes later than this many others was not tried in the failed one's place. */
const REACH = 4;
const FILLER = /^(run|exec|npm|npx|pnpm|yarn|make|cargo|go|node|python|bash|sh|js|ts|py|cd|env|scripts?|bin|src|\w?)$/;
const PREPARES = /\b(install|add|ci|sync|which|version|help)\b/;

export function setbacksOf(steps: Step[]): Setback[] {
  const failed = steps.filter(({ failed, effect }) => failed && effect !== "edit").slice(-MOST);
  return failed.map((step) => ({
    step,
    failure: failureOf(step),
    outcome: outcomeOf(step, steps.slice(steps.indexOf(step) + 1)),
  }));
}

function outcomeOf(step: Step, later: Step[]): Setback["outcome"] {
  const again = later.findIndex(({ gist, failed }) => gist === step.gist && !failed);
  if (again >= 0) return { kind: "passed", between: later.slice(0, again) };
  const tried = later.filter(({ effect }) => effect === "run").slice(0, REACH);
  const by = tried.find((next) => {
    const edited = later.slice(0, later.indexOf(next)).some(({ effect }) => effect === "edit");
    return step.effect === "run" && !next.failed && standsIn(next, step, edited);
  });
  return by ? { kind: "replaced", by } : { kind: "unresolved" };
}

function standsIn(next: Step, step: Step, edited: boolean): boolean {
  // Fewer tests passing is no cure for a failing one; the same tests in another setting are.
  if (blamesTheCode(step)) return !edited && next.command.endsWith(` ${step.command}`);
  if (PREPARES.test(next.gist) !== PREPARES.test(step.gist)) return false;
  const [program, other] = [step, next].map(({ gist }) => gist.split(" ")[0]);
  if (edited && program === other) return false;
  const aims = aimsOf(step.command);
  const served = aimsOf(next.command).filter((aim) => aims.includes(aim));
  return served.some((aim) => aim !== other || program !== other) || next.gist.startsWith(`${step.gist} `);
}

/** The words that say what a command is for. `pytest`, `vitest` and `make check` are all for testing. */
function aimsOf(command: string): string[] {
  return command
    .toLowerCase()
    .replace(/(^| )(--?[\w-]+|\/\S*\/)/g, " ")
    .split(/[^\p{L}]+/u)
    .filter((word) => !FILLER.test(word))
    .map((word) => (/tests?$|^(jest|mocha|r?spec|check|tox)$/.test(word) ? "test" : word));
}
