import type { SideStep } from "../record/records.ts";
import { type Hint, hintFor } from "./hints.ts";
import { nextStep } from "./side-lines.ts";
import { type Merge, nextStack, type Stack } from "./stacks.ts";
import type { SearchState } from "./state.ts";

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
}

export const STRATEGIES: Record<"greedy" | "adaptive", Strategy> = {
  greedy: { next: ({ incumbent }) => ({ base: incumbent }) },
  adaptive: {
    next(state, { slot, size }) {
      // The steps of a side line build on each other, so one slot makes them all.
      const step = slot === 0 ? nextStep(state) : undefined;
      const turns = state.attempts.filter((attempt) => attempt.slot === slot && !attempt.stack).length;
      return step ?? { base: state.incumbent, hint: size > 1 ? hintFor(slot, size, turns) : undefined };
    },
    stack: nextStack,
  },
};
