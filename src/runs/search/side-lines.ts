// After a stall, a few attempts build on each other and not on the incumbent: a rewrite is often worse before it is better.
import { type FinishedAttempt, hadTurn, type SideStep } from "../record/records.ts";
import { gainsOverParent, isSound, type SearchState } from "./state.ts";

/** Attempts without a keep before a side line opens. Each line in a row that came to nothing adds as many. */
const STALL = 5;
const LONGEST_STALL = 20;
export const LEAST_STEPS = 4;
/** A line goes on past its least steps while each improves on the last. */
const MOST_STEPS = 8;

/** The next step of the line that is open, or the first of a new one. Undefined if neither is due. */
export function nextStep(
  state: SearchState,
  stall = STALL,
): { base: string; parent?: number; side: SideStep } | undefined {
  const line = openLine(state);
  const last = line.at(-1)?.side;
  if (!last) {
    const root = state.incumbent;
    return isStalled(state, stall) ? { base: root, side: { step: 1, root, from: root } } : undefined;
  }
  // A step that broke something is passed over. Until one is sound, the line has not left the branch.
  const tip = line.findLast((attempt) => isSound(attempt, state));
  const [root, from] = tip ? [last.root, tip.commit] : [state.incumbent, state.incumbent];
  return { base: from, parent: tip?.n, side: { step: last.step + 1, root, from } };
}

/** The steps so far of the line that has more to come, if there is one. */
export function openLine(state: SearchState): FinishedAttempt[] {
  const line = linesOf(state).at(-1) ?? [];
  const last = line.at(-1);
  if (!last || line.some(isKept) || conflicted(last)) return [];
  // An agent that sees no other approach has nothing for the next to carry on.
  if (last.verdict.status === "unchanged") return [];
  const improves = isSound(last, state) && gainsOverParent(last, state).length > 0;
  return line.length < (improves ? MOST_STEPS : LEAST_STEPS) ? line : [];
}

/** Each side line's steps, oldest first. */
export function linesOf({ attempts }: SearchState): FinishedAttempt[][] {
  const lines: FinishedAttempt[][] = [];
  for (const attempt of attempts.filter(wasJudged)) {
    if (attempt.side?.step === 1) lines.push([]);
    if (attempt.side) lines.at(-1)?.push(attempt);
  }
  return lines;
}

/** The turns since the last keep that were judged, oldest first. */
export function turnsSinceKeep({ attempts }: SearchState): FinishedAttempt[] {
  return attempts.slice(attempts.findLastIndex(isKept) + 1).filter((it) => wasJudged(it) && hadTurn(it));
}

function isStalled(state: SearchState, stall: number): boolean {
  const { attempts } = state;
  const since = attempts.slice(attempts.findLastIndex((it) => isKept(it) || (it.side && wasJudged(it))) + 1);
  const lines = linesOf(state);
  const fruitless = lines.length - 1 - lines.findLastIndex((line) => line.some(isKept));
  const turns = since.filter((attempt) => wasJudged(attempt) && !attempt.stack);
  return turns.length >= Math.min(LONGEST_STALL, stall * (1 + fruitless));
}

function wasJudged({ verdict }: FinishedAttempt): boolean {
  return verdict.status !== "interrupted";
}

export function isKept({ verdict }: FinishedAttempt): boolean {
  return verdict.status === "kept";
}

/** The only discard without a measurement is of a change that no longer merges with the branch. */
function conflicted({ verdict }: FinishedAttempt): boolean {
  return verdict.status === "discarded" && verdict.comparisons.length === 0;
}
