import { isUserManaged, type Lesson } from "../../core/lesson.ts";
import { oneLine } from "../../core/text.ts";
import type { Lessons } from "../../memory/lesson-store.ts";
import type { Episode } from "../learner.ts";
import { attemptsIn, chanceOfWithholding, decide, FREE_USES, type TrialResult } from "./sequential-test.ts";
import { describeTrial } from "./summary.ts";
import type { Assignment, Conclusion, Trial, TrialStore } from "./trial-store.ts";

/** Withholds suspected lessons at random, and acts on what the outcomes show. It owns neither store. */
export class Trials {
  constructor(
    private readonly trialStore: TrialStore,
    private readonly lessons: Lessons,
    private readonly random: () => number,
  ) {}

  /**
   * Lessons are randomised independently, so that one lesson's effect is only noise in another's trial. `given` has no
   * other lesson in the place of a withheld one, so that the two arms differ by that lesson alone.
   */
  assign(chosen: Lesson[]): { trials: Assignment[]; given: Lesson[] } {
    const trials: Assignment[] = [];
    const given = chosen.flatMap((lesson) => {
      if (isUserManaged(lesson)) return lesson;
      const earlier = lesson.version > 1 ? this.lessons.versionBefore(lesson) : undefined;
      // A rewrite's two trials take turns.
      const [trial] = [this.trialStore.current(lesson), ...(earlier ? [this.trialStore.current(lesson, true)] : [])]
        .filter(({ conclusion }) => !conclusion)
        .sort((a, b) => attemptsIn(a) - attemptsIn(b));
      if (!trial) return lesson;
      const chance = lesson.uses >= FREE_USES ? chanceOfWithholding(trial) : 0;
      const withheld = chance > 0 && this.random() < chance;
      trials.push({ lesson: lesson.id, trial: trial.n, withheld, chance });
      if (!withheld) return lesson;
      return trial.ofRewrite ? { ...lesson, ...earlier } : [];
    });
    return { trials, given };
  }

  /** Counts an attempt, whose failures have the tags `errors`. Returns a line for each trial that it ends. */
  count(episode: Episode, errors: string[]): string[] {
    const outcomes = episode.trials.flatMap((assignment) => {
      const lesson = this.lessons.get(assignment.lesson);
      const good = lesson && wentWell(lesson, episode, errors);
      const othersWithheld = episode.trials.some((other) => other.withheld && other !== assignment);
      return good === undefined ? [] : { ...assignment, good, othersWithheld };
    });
    this.trialStore.count(episode.id, outcomes);
    return outcomes.flatMap((assignment) => this.review(assignment) ?? []);
  }

  private review(assignment: Assignment): string | undefined {
    const trial = this.trialStore.of(assignment.lesson).find(({ n }) => n === assignment.trial);
    const result = trial && !trial.conclusion ? decide(trial) : undefined;
    const lesson = result && this.lessons.get(assignment.lesson);
    if (!lesson || !trial || !result) return undefined;
    if (trial.ofRewrite && result.kind === "harmful") result.kind = "worse";
    const evidence = describeTrial({ ...trial, conclusion: result });
    // Act before recording: after a kill between the two, the attempt is counted again and the trial still ends.
    const action = this.act(lesson, trial, result, evidence);
    this.trialStore.conclude(trial.n, { ...result, at: new Date().toISOString(), action });
    const verb = action ? { archived: "Retired", "rolled back": "Rolled back" }[action] : "Ended the trial of";
    return `${verb} lesson ${lesson.id}, "${oneLine(lesson.text, 100)}", as ${evidence}`;
  }

  /** While the attempt ran, the lesson may have been rewritten, pinned or archived. */
  private act(lesson: Lesson, trial: Trial, { kind }: TrialResult, evidence: string): Conclusion["action"] {
    if (kind === "helpful" || isUserManaged(lesson) || lesson.version !== trial.version) return null;
    if (lesson.state !== "archived" && this.lessons.rollBack(lesson.id, evidence)) return "rolled back";
    if (kind === "worse") return null;
    this.lessons.setState(lesson.id, "archived", evidence);
    return "archived";
  }
}

/**
 * Undefined if the verdict was inconclusive or, for a lesson about an error, if the trace shows no tool call in which
 * it could have come back.
 */
function wentWell({ tags }: Lesson, { status, feedback, trace }: Episode, errors: string[]): boolean | undefined {
  const own = tags.filter((tag) => /^error:\w+$/.test(tag));
  if (own.length === 0) return feedback.inconclusive ? undefined : status === "kept";
  return trace.some(({ type }) => type === "tool-call") ? !own.some((tag) => errors.includes(tag)) : undefined;
}
