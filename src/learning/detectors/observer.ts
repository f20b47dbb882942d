import type { Failure, Insight } from "../../core/insight.ts";
import type { Category, Lesson, Source } from "../../core/lesson.ts";
import type { Lessons } from "../../memory/lesson-store.ts";
import { type Workspace, withoutCheckouts } from "../../platform/workspace.ts";
import type { Episode } from "../learner.ts";
import { type Action, actionsOf, patternOf } from "./actions.ts";
import { DETECTORS } from "./all.ts";
import type { ParsedTurn } from "./detector.ts";
import { errorTag, shortHash } from "./failures.ts";
import { lessonFor } from "./lesson-text.ts";
import { Occurrences, type Subject, type SubjectCount } from "./occurrences.ts";
import { failuresOf } from "./outcomes.ts";
import type { Retrospective } from "./retrospective.ts";

export type ObservedTurn = Pick<Episode, "id" | "agent" | "trace">;

export interface Observed {
  promoted: Lesson[];
  actions: Action[];
}

/** In how many turns a thing must be seen to come into use. A fix has its proof with it, and is a draft until then. */
const TURNS_NEEDED = { fix: 2, other: 3 };
const RECOVERY_CATEGORIES: Category[] = ["ERROR_RECOVERY", "RECOVERY_RECIPE"];

/** 0.4, and 0.2 for each further turn. */
const confidenceAfter = (turns: number) => Math.min(turns + 1, 5) / 5;

/** Runs the detectors on each turn, counts what recurs, and keeps its lessons up to date. It does not own `lessons`. */
export class Observer {
  private readonly occurrences: Occurrences;

  constructor(
    private readonly workspace: Workspace,
    private readonly lessons: Lessons,
  ) {
    this.occurrences = new Occurrences(workspace.storeDir);
  }

  async observe({ id, agent, trace }: ObservedTurn): Promise<Observed> {
    const actions = actionsOf(trace);
    const completed = !trace.some((event) => event.type === "end" && event.ending.reason !== "completed");
    return this.detect(id, agent, { actions, failures: failuresOf(actions), completed });
  }

  /** When a chat closes. */
  async review(id: string, agent: string, chat: Retrospective): Promise<void> {
    await this.detect(id, agent, chat.lateRecoveries());
  }

  close(): void {
    this.occurrences.close();
  }

  private async detect(turn: string, agent: string, parsed: ParsedTurn): Promise<Observed> {
    this.retract(parsed);
    const observed: Observed = { promoted: [], actions: parsed.actions };
    for (const [detector, detect] of Object.entries(DETECTORS)) {
      for (const insight of detect(parsed)) {
        if (this.hasKnownFix(insight)) continue;
        const subject = subjectOf(insight);
        const tally = this.occurrences.add(subject, turn);
        const source = { kind: "detector", detector, agent } as const;
        if (tally) observed.promoted.push(...(await this.learn(insight, subject.key, tally, source)));
      }
    }
    return observed;
  }

  /** An error is not reported as unresolved when a stored lesson has its fix. */
  private hasKnownFix(insight: Insight): boolean {
    if (insight.type !== "failure" && (insight.type !== "error" || insight.fix)) return false;
    const cures = ({ category, state }: Lesson) => RECOVERY_CATEGORIES.includes(category) && state !== "archived";
    return this.lessons.tagged(errorTag(insight.failure)).some(cures);
  }

  /** Shelves the lessons about a command that has since worked, or about an error that now has a fix. */
  private retract({ actions, failures }: ParsedTurn): void {
    const worked = actions.filter(({ program, failed }) => program && !failed);
    for (const proof of new Set(worked.flatMap(({ pattern, program }) => [pattern, programKey(program)]))) {
      for (const key of this.occurrences.keysDisprovedBy(shortHash(proof))) {
        this.shelve(this.occurrences.drop(key), "its command has since worked");
      }
    }
    for (const { failure, outcome } of failures) {
      if (outcome.kind !== "replaced" && outcome.kind !== "prepared") continue;
      for (const key of new Set([failure.signature, causeOf(failure)]))
        this.shelve(this.occurrences.drop(key), "a fix has been found");
    }
  }

  private shelve(id: string | undefined, reason: string): void {
    const lesson = id === undefined ? undefined : this.lessons.get(id);
    if (lesson && isLiveDetectorLesson(lesson) && !lesson.pinned) this.lessons.shelve(lesson.id, reason);
  }

  /** Returns the lesson if this occurrence promotes it. */
  private async learn(insight: Insight, key: string, tally: SubjectCount, source: Source): Promise<Lesson[]> {
    const confidence = confidenceAfter(tally.turns);
    const confirmed = tally.turns >= TURNS_NEEDED[isFix(insight) ? "fix" : "other"];
    if (!confirmed && !isFix(insight)) return [];
    let lesson = tally.lesson ? this.lessons.get(tally.lesson) : undefined;
    // A lesson that is gone was erased by the user, and its count starts again.
    if (tally.lesson && !lesson) {
      this.occurrences.drop(key);
      return [];
    }
    if (!lesson) {
      ({ lesson } = await this.lessons.add({ ...this.contentOf(insight), source, confidence, state: "draft" }));
      this.occurrences.link(key, lesson.id);
    }
    if (!isLiveDetectorLesson(lesson)) return [];
    if (lesson.confidence !== confidence) this.lessons.setConfidence(lesson.id, confidence);
    if (lesson.state !== "draft" || !confirmed) return [];
    this.lessons.setState(lesson.id, "promoted", `seen in ${tally.turns} turns`);
    return [{ ...lesson, confidence, state: "promoted" }];
  }

  private contentOf(insight: Insight) {
    const { workspace, lessons } = this;
    return lessonFor(insight, (text) =>
      lessons.mask(withoutCheckouts(text, workspace).replaceAll(`${workspace.root}/`, "./")),
    );
  }
}

function isLiveDetectorLesson({ source, state }: Lesson): boolean {
  return source.kind === "detector" && state !== "archived";
}

function isFix(insight: Insight): boolean {
  return insight.type === "recovery" || (insight.type === "error" && insight.fix !== null);
}

function programKey(program: string): string {
  return `program ${program}`;
}

/** A missing program is one fact, whatever its arguments were. */
function causeOf({ missing, command, signature }: Failure): string {
  return missing && command.split(" ")[0] === missing ? programKey(missing) : signature;
}

function subjectOf(insight: Insight): Subject {
  const keyOf = (start: string, commands: string[]) => shortHash([start, ...commands.map(patternOf)].join("\n"));
  switch (insight.type) {
    case "error":
    case "failure": {
      const cause = causeOf(insight.failure);
      const fix = insight.type === "error" ? insight.fix : null;
      if (cause === insight.failure.signature) {
        const disprovedBy = shortHash(patternOf(insight.failure.command));
        return { key: fix ? keyOf(`fix ${cause}`, [fix]) : cause, disprovedBy };
      }
      return { key: fix ? keyOf(`fix ${cause}`, fix.split(" ", 1)) : cause, disprovedBy: shortHash(cause) };
    }
    case "recovery":
      return { key: keyOf(`recipe ${insight.failure.signature}`, insight.steps), disprovedBy: null };
    case "success":
      return { key: keyOf("sequence", insight.commands), disprovedBy: null };
  }
}
