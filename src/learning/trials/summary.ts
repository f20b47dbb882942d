import { isUserManaged, type Lesson } from "../../core/lesson.ts";
import { oneLine } from "../../core/text.ts";
import { type Arm, noOutcomes, type Outcomes, size, type TrialResult } from "./sequential-test.ts";
import type { Trial, TrialStore } from "./trial-store.ts";

/** What `memory show --json` prints as `trial`. Scripts rely on these fields: add to them, rename none. */
export interface TrialSummary extends Outcomes {
  /** Of the lesson as it now stands. What a person wrote or pinned is exempt. */
  status: TrialResult["kind"] | "undecided" | "exempt";
  /** The status and the outcomes, in a line. */
  text: string;
  /** The trials of earlier versions and against them, and those from before a restore, oldest first. */
  earlier: Trial[];
}

export function trialSummary(trialStore: TrialStore, lesson: Lesson): TrialSummary {
  const trials = trialStore.of(lesson.id);
  const last = trials.findLast(({ version, ofRewrite }) => version === lesson.version && !ofRewrite);
  const restored = lesson.state !== "archived" && last?.conclusion && last.conclusion.kind !== "helpful";
  const current = restored ? undefined : last;
  const { given, withheld } = current ?? noOutcomes();
  const status = isUserManaged(lesson) ? "exempt" : (current?.conclusion?.kind ?? "undecided");
  const text = isUserManaged(lesson)
    ? "exempt: what you wrote or pinned is never withheld"
    : describeTrial(current ?? { ...noOutcomes(), conclusion: null });
  return { status, given, withheld, text, earlier: trials.filter((trial) => trial !== current) };
}

export function describeTrial(trial: Outcomes & Pick<Trial, "ofRewrite"> & { conclusion: TrialResult | null }): string {
  const { given, withheld, conclusion, ofRewrite } = trial;
  const other = `${describeArm(withheld)} ${ofRewrite ? "with the version before" : "without"}`;
  const outcomes = `${describeArm(given)} attempts went well with it, ${other}`;
  if (!conclusion) return `undecided: ${outcomes}`;
  const kind = conclusion.kind === "worse" ? "worse than its last version" : conclusion.kind;
  return `${kind}: ${outcomes} (odds of ${Math.floor(conclusion.odds)} to 1)`;
}

function describeArm(arm: Arm): string {
  return `${arm.good} of ${size(arm)}`;
}

export function describeWithholding(lessons: Lesson[]): string {
  const named = lessons.map(({ id, text }) => `${id} ("${oneLine(text, 60)}")`).join(", ");
  const [noun, they] = lessons.length === 1 ? ["Lesson", "it does"] : ["Lessons", "they do"];
  return `${noun} ${named} withheld from the next attempt, to test whether ${they} harm. --no-trials turns this off`;
}
