import type { Lesson } from "../core/lesson.ts";
import type { ToolCall, TraceEvent } from "../core/trace.ts";
import type { History, HistoryEntry } from "../memory/storage/history.ts";
import { Database, type Schema } from "../platform/database.ts";
import type { Workspace } from "../platform/workspace.ts";
import type { Episode } from "./learner.ts";
import type { TrialStore } from "./trials/trial-store.ts";

const schema: Schema = {
  name: "learning-stats",
  migrations: [
    `CREATE TABLE learning_turns (
       id TEXT PRIMARY KEY, at TEXT NOT NULL, succeeded INTEGER NOT NULL, toolCalls INTEGER NOT NULL,
       toolErrors INTEGER NOT NULL, retries INTEGER NOT NULL, lessons INTEGER NOT NULL) WITHOUT ROWID`,
  ],
};

/** A turn of a chat, or an attempt of a run. One that is recorded again counts once. */
export type Turn = Pick<Episode, "id" | "trace" | "lessons"> & { succeeded: boolean };

export interface TurnCounts {
  turns: number;
  succeeded: number;
  /** Those that succeeded without a retry. */
  firstTry: number;
  toolCalls: number;
  toolErrors: number;
  retries: number;
  turnsWithLessons: number;
  lessonUses: number;
}

/** Counts of how turns went. It keeps none of their text. */
export class LearningStats {
  private readonly db: Database;

  constructor({ storeDir }: Pick<Workspace, "storeDir">) {
    this.db = new Database(storeDir, schema);
  }

  /** False if it was recorded before. */
  recordTurn({ id, trace, succeeded, lessons }: Turn, at = new Date()): boolean {
    const { toolCalls, toolErrors, retries } = countCalls(trace);
    const values = [id, at.toISOString(), Number(succeeded), toolCalls, toolErrors, retries, lessons.length];
    return this.db.run("INSERT OR IGNORE INTO learning_turns VALUES (?, ?, ?, ?, ?, ?, ?)", ...values) > 0;
  }

  has(turn: Turn["id"]): boolean {
    return this.db.get("SELECT 1 FROM learning_turns WHERE id = ?", turn) !== undefined;
  }

  /** Days are in UTC. */
  byDay(): ({ day: string } & TurnCounts)[] {
    return this.db.all(
      `SELECT substr(at, 1, 10) AS day, count(*) AS turns, sum(succeeded) AS succeeded,
         sum(succeeded AND retries = 0) AS firstTry, sum(toolCalls) AS toolCalls, sum(toolErrors) AS toolErrors,
         sum(retries) AS retries, sum(lessons > 0) AS turnsWithLessons, sum(lessons) AS lessonUses
       FROM learning_turns GROUP BY day`,
    );
  }

  close(): void {
    this.db.close();
  }
}

/** A retry is a call of the same tool, on the same command or file, as one that has just failed. */
function countCalls(trace: TraceEvent[]) {
  const counts = { toolCalls: 0, toolErrors: 0, retries: 0 };
  const subjects = new Map<string, string>();
  const failing = new Set<string>();
  for (const event of trace) {
    if (event.type === "tool-call") {
      const subject = subjectOf(event);
      subjects.set(event.id, subject);
      counts.toolCalls++;
      if (failing.delete(subject)) counts.retries++;
    } else if (event.type === "tool-result" && event.failed) {
      counts.toolErrors++;
      failing.add(subjects.get(event.id) ?? "");
    }
  }
  return counts;
}

function subjectOf({ tool, command, path }: ToolCall): string {
  return `${tool} ${command ?? path ?? ""}`;
}

interface Counts extends TurnCounts {
  learned: number;
  /** Lessons that came into service: at once, from a draft, or back from the archive. */
  promotions: number;
  /** Lessons archived, for whatever reason. */
  retirements: number;
  rollbacks: number;
  provenHelpful: number;
  provenHarmful: number;
}

/** What `memory stats --json` prints for a period. Scripts rely on these fields: add to them, rename none. */
export type Figures = ReturnType<typeof withRates>;

interface Sources {
  lessons: Lesson[];
  history: Pick<History, "of">;
  stats: LearningStats;
  trialStore: TrialStore;
}

/** In all, and for each day in UTC on which anything happened, oldest first. */
export function learningFigures({ lessons, history, stats, trialStore }: Sources) {
  const days = new Map<string, Counts>(stats.byDay().map(({ day, ...turns }) => [day, { ...zero(), ...turns }]));
  const add = (at: string, key: keyof Counts) => {
    const counts = days.get(at.slice(0, 10)) ?? zero();
    counts[key]++;
    days.set(at.slice(0, 10), counts);
  };
  for (const lesson of lessons) for (const [at, key] of milestones(lesson, history.of(lesson.id))) add(at, key);
  for (const { conclusion } of trialStore.concluded()) {
    if (!conclusion) continue;
    if (conclusion.kind !== "worse")
      add(conclusion.at, conclusion.kind === "helpful" ? "provenHelpful" : "provenHarmful");
    if (conclusion.action === "rolled back") add(conclusion.at, "rollbacks");
  }
  const sorted = [...days].sort(([a], [b]) => a.localeCompare(b));
  return {
    total: withRates(sumOf([...days.values()])),
    days: sorted.map(([day, counts]) => ({ day, ...withRates(counts) })),
  };
}

function* milestones(lesson: Lesson, history: HistoryEntry[]): Generator<[at: string, key: keyof Counts]> {
  const changes = history.filter(({ event }) => event === "state");
  // The history does not name the state that a lesson began in. Detectors and agents write drafts.
  const drafted = lesson.source.kind === "agent" || lesson.source.kind === "detector";
  const waited = changes[0] ? changes[0].detail.startsWith("promoted") : ["draft", "archived"].includes(lesson.state);
  const addedAt = history[0]?.at ?? lesson.createdAt;
  yield [addedAt, "learned"];
  if (!drafted && !waited) yield [addedAt, "promotions"];
  for (const { at, detail } of changes) {
    if (detail.startsWith("promoted")) yield [at, "promotions"];
    if (/^(archived|shelved)/.test(detail)) yield [at, "retirements"];
  }
}

function zero(): Counts {
  const turns = { turns: 0, succeeded: 0, firstTry: 0, toolCalls: 0, toolErrors: 0, retries: 0 };
  const lessons = { turnsWithLessons: 0, lessonUses: 0, learned: 0, promotions: 0, retirements: 0 };
  return { ...turns, ...lessons, rollbacks: 0, provenHelpful: 0, provenHarmful: 0 };
}

function sumOf(days: Counts[]): Counts {
  const total = zero();
  for (const day of days) for (const key of Object.keys(total) as (keyof Counts)[]) total[key] += day[key];
  return total;
}

/** A rate is null where there was nothing to measure. */
function withRates(counts: Counts) {
  const per = (part: number, whole = counts.turns) => (whole > 0 ? part / whole : null);
  return {
    ...counts,
    successRate: per(counts.succeeded),
    firstTryRate: per(counts.firstTry),
    retriesPerTurn: per(counts.retries),
    toolErrorRate: per(counts.toolErrors, counts.toolCalls),
    lessonUseRate: per(counts.turnsWithLessons),
  };
}
