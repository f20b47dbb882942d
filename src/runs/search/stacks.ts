// Gains that are each too small to keep may add up to one that is not. This chooses which to try together.
import { absolute } from "../../measure/statistics.ts";
import type { FinishedAttempt } from "../record/records.ts";
import { isKept, linesOf, openLine } from "./side-lines.ts";
import { type Gain, gainsOf, gainsOverParent, isSound, type SearchState } from "./state.ts";

const MOST_MEMBERS = 20;
/** A near-miss that was in so many stacks without any gain was probably luck. */
const MOST_FAILURES = 2;
/** Gains may multiply rather than add, so a sum a little short of the mark is worth a measurement. */
const MARGIN = 0.9;
/** Without `min_gain`, the keep rule finds a gain of about so many standard errors of a discard. */
const VISIBLE_ERRORS = 3;

/** A change on top of a commit, as a new commit. Undefined if they conflict, or the commit has the change already. */
export type Merge = (change: { base: string; commit: string }, onto: string) => Promise<string | undefined>;

export interface Stack {
  /** By number. */
  members: FinishedAttempt[];
  /** The incumbent with all their changes. */
  commit: string;
}

interface NearMiss {
  attempt: FinishedAttempt;
  /** Where its own change starts. */
  base: string;
  gains: Gain[];
  /** A step of a side line has only been judged together with the steps before it, so it is news even alone. */
  untriedAlone: boolean;
}

export async function nextStack(state: SearchState, merge: Merge): Promise<Stack | undefined> {
  const stacks = state.attempts.flatMap(({ stack, verdict }) => (stack ? { ...stack, verdict } : []));
  const kept = new Set(stacks.flatMap(({ members, verdict }) => (verdict.status === "kept" ? members : [])));
  const failed = stacks.filter(
    ({ verdict }) => verdict.status !== "kept" && !(verdict.status === "discarded" && verdict.promising),
  );
  const stacksWith = (n: number, among: typeof stacks) => among.filter(({ members }) => members.includes(n)).length;
  const pool = nearMisses(state)
    .filter(({ attempt: { n } }) => !kept.has(n) && stacksWith(n, failed) < MOST_FAILURES)
    .sort((a, b) => share(b) - share(a));

  // Each stack starts from a near-miss that none has had, so there are never more stacks than turns.
  const unstacked = pool.filter(({ attempt }) => stacksWith(attempt.n, stacks) === 0);
  const newest = unstacked.toSorted((a, b) => a.attempt.n - b.attempt.n).at(-1);
  if (!newest) return undefined;
  const candidates = [newest, ...pool.filter((other) => other !== newest)].slice(0, MOST_MEMBERS);
  if (!isWorthJudging(candidates, state)) return undefined;

  const chosen: NearMiss[] = [];
  let commit = state.incumbent;
  for (const candidate of candidates) {
    const numbers = [...chosen, candidate].map(({ attempt }) => attempt.n);
    if (failed.some(({ members }) => members.every((n) => numbers.includes(n)))) continue;
    const merged = await merge({ base: candidate.base, commit: candidate.attempt.commit }, commit);
    if (!merged) continue;
    chosen.push(candidate);
    commit = merged;
  }
  if (!chosen.some((member) => unstacked.includes(member)) || !isWorthJudging(chosen, state)) return undefined;
  return { members: chosen.map(({ attempt }) => attempt).sort((a, b) => a.n - b.n), commit };
}

function nearMisses(state: SearchState): NearMiss[] {
  // The steps of a line that was kept are on the branch, and those of the open one may yet be.
  const taken = new Set([...linesOf(state).filter((line) => line.some(isKept)), openLine(state)].flat());
  return state.attempts.flatMap((attempt): NearMiss | [] => {
    const { verdict, side, stack, base } = attempt;
    if (stack || taken.has(attempt) || verdict.status !== "discarded" || !isSound(attempt, state)) return [];
    if (side && side.from !== side.root) {
      const gains = gainsOverParent(attempt, state);
      return gains.length > 0 ? { attempt, base: side.from, gains, untriedAlone: true } : [];
    }
    const isRepeat = state.attempts.some(({ n, fingerprint }) => n < attempt.n && fingerprint === attempt.fingerprint);
    if (!verdict.promising || (attempt.fingerprint && isRepeat)) return [];
    return { attempt, base, gains: gainsOf(attempt, state), untriedAlone: false };
  });
}

/** Its gains as shares of their scores, so that those on different metrics can be ranked. */
function share({ gains }: NearMiss): number {
  return gains.reduce((sum, { metric, size }) => sum + size / (Math.abs(metric.current) || 1), 0);
}

/** Whether their gains on record add up to a keep. Those were picked for their luck, and are no evidence for one. */
function isWorthJudging(members: NearMiss[], { standing, metrics }: SearchState): boolean {
  if (members.length < 2 && !members[0]?.untriedAlone) return false;
  return standing.some((metric) => {
    const gains = members.flatMap((member) => member.gains.filter((gain) => gain.metric === metric));
    const total = gains.reduce((sum, { size }) => sum + size, 0);
    const minGain = metrics.find(({ name }) => name === metric.metric)?.minGain;
    const needed = minGain
      ? absolute(minGain, metric.current)
      : VISIBLE_ERRORS * Math.min(...gains.map(({ error }) => error));
    return total > 0 && total >= MARGIN * needed;
  });
}
