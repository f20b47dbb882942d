import type { ToolCall, TraceEvent } from "../core/trace.ts";
import { Database, type Schema } from "../platform/database.ts";
import type { Workspace } from "../platform/workspace.ts";

const schema: Schema = {
  name: "learning-stats",
  migrations: [
    `CREATE TABLE learning_turns (
       id TEXT PRIMARY KEY, at TEXT NOT NULL, succeeded INTEGER NOT NULL, toolCalls INTEGER NOT NULL,
       toolErrors INTEGER NOT NULL, retries INTEGER NOT NULL, lessons INTEGER NOT NULL) WITHOUT ROWID`,
  ],
};

/** A turn of a chat, or an attempt of a run. */
export interface Turn {
  /** Unique in the workspace. A turn that is recorded again counts once. */
  id: string;
  trace: TraceEvent[];
  succeeded: boolean;
  /** The ids of the lessons in its prompt. */
  lessons: string[];
}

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
