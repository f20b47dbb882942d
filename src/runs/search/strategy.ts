import { hadTurn, type SideStep } from "../record/records.ts";
import { nextStep, openLine, turnsSinceKeep } from "./side-lines.ts";
import { type Merge, nextStack, type Stack } from "./stacks.ts";
import type { SearchState } from "./state.ts";

/** A kind of change to look for. Agents that get the same prompt tend to have the same idea. */
export interface Hint {
  /** What the other agents are told. */
  title: string;
  text: string;
}

const HINTS: Hint[] = [
  { title: "the largest cost", text: "Find the one place that costs the metric most, and improve it directly." },
  { title: "another algorithm", text: "Replace an algorithm or method with one that suits the problem better." },
  { title: "needless work", text: "Find what is done more than once, too early or for nothing, and remove it." },
  { title: "the data", text: "Change how the data is represented, stored or passed between the parts." },
  { title: "the second-largest cost", text: "Leave the most obvious place to the others, and take the next one." },
  { title: "the common case", text: "Find what most real inputs have in common, and handle that case better." },
  { title: "an earlier attempt", text: "Rework an attempt that failed or came close. If there is none, simplify." },
  { title: "settings and built-ins", text: "Revisit constants, and code that the standard library would do better." },
];

/** Each slot goes through a share of the hints of its own, so no two agents have the same one while there are enough. */
export function hintFor(slot: number, slots: number, turnsTaken: number): Hint | undefined {
  const own = HINTS.filter((_, index) => index % slots === slot % HINTS.length);
  return own[turnsTaken % own.length];
}

/** Where an agent starts, and what it is told besides the brief. */
export interface NextAttempt {
  base: string;
  /** The attempt whose commit `base` is, unless that is the incumbent. */
  parent?: number;
  side?: SideStep;
  hint?: Hint;
}

/** Chooses what the next attempt builds on. The branch moves only by the judge's verdicts, whatever it chooses. */
export interface Strategy {
  next(state: SearchState, team: { slot: number; size: number }): NextAttempt;
  /** Near-misses that are worth judging together now. */
  stack?(state: SearchState, merge: Merge): Promise<Stack | undefined>;
  /** Why further turns are unlikely to find anything, once they are. */
  exhausted?(state: SearchState): string | undefined;
}

/** `stall` is how many turns without a keep open a side line. */
function adaptive(stall?: number): Strategy {
  return {
    next(state, { slot, size }) {
      // The steps of a side line build on each other, so one slot makes them all.
      const step = slot === 0 ? nextStep(state, stall) : undefined;
      const turns = state.attempts.filter((attempt) => attempt.slot === slot && hadTurn(attempt)).length;
      return step ?? { base: state.incumbent, hint: size > 1 ? hintFor(slot, size, turns) : undefined };
    },
    stack: nextStack,
  };
}

export const STRATEGIES: Record<"greedy" | "adaptive", Strategy> = {
  greedy: { next: ({ incumbent }) => ({ base: incumbent }) },
  adaptive: adaptive(),
};

const FRUITLESS_TURNS = 2;

/** For a run that should end when nothing pays any more. Only the turns of this invocation count. */
export function untilExhausted(search: keyof typeof STRATEGIES): Strategy {
  const strategy = search === "adaptive" ? adaptive(FRUITLESS_TURNS) : STRATEGIES.greedy;
  const hasOneIdea = ({ standing }: SearchState) => standing.some(({ expensive }) => expensive);
  return {
    ...strategy,
    next: (state, team) => (hasOneIdea(state) ? STRATEGIES[search] : strategy).next(state, team),
    exhausted(state) {
      // Where a turn is one idea, most turns find nothing.
      if (hasOneIdea(state)) return undefined;
      const turns = turnsSinceKeep(state).filter(({ startedAt }) => startedAt >= state.startedAt);
      const plain = turns.filter(({ side }) => !side).length;
      if (plain < FRUITLESS_TURNS) return undefined;
      if (search === "greedy") return `${plain} turns in a row found nothing that pays`;
      const isLineOver = plain < turns.length && openLine(state).length === 0;
      return isLineOver ? `${plain} turns in a row, and then a side line, found nothing that pays` : undefined;
    },
  };
}
