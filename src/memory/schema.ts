import type { Category, Lesson, LessonState } from "../core/lesson.ts";
import type { Schema } from "../platform/database.ts";

export const schema: Schema = {
  name: "memory",
  migrations: [
    `CREATE TABLE lessons (
       n INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, version INTEGER NOT NULL, text TEXT NOT NULL,
       category TEXT NOT NULL, tags TEXT NOT NULL CHECK (json_valid(tags)),
       source TEXT NOT NULL CHECK (json_valid(source)), quote INTEGER NOT NULL, createdAt TEXT NOT NULL,
       signature TEXT NOT NULL, keyId TEXT NOT NULL, failedUnder TEXT,
       state TEXT NOT NULL, pinned INTEGER NOT NULL, confidence REAL NOT NULL,
       evidence TEXT NOT NULL CHECK (json_valid(evidence)),
       helpful INTEGER NOT NULL, harmful INTEGER NOT NULL, neutral INTEGER NOT NULL, uses INTEGER NOT NULL,
       updatedAt TEXT NOT NULL, lastUsedAt TEXT);
     CREATE INDEX lessons_by_text ON lessons (substr(text, 1, 80));
     CREATE INDEX lessons_foremost ON lessons (pinned, source = '{"kind":"user"}', helpful - harmful, n)
       WHERE state IN ('promoted', 'in-use');
     CREATE TABLE lesson_history (
       n INTEGER PRIMARY KEY, lesson TEXT NOT NULL, at TEXT NOT NULL, event TEXT NOT NULL, detail TEXT NOT NULL,
       text TEXT, source TEXT);
     CREATE INDEX lesson_history_by_lesson ON lesson_history (lesson, n);
     CREATE TABLE lesson_imports (fingerprint TEXT PRIMARY KEY, lesson TEXT NOT NULL) WITHOUT ROWID;
     CREATE VIRTUAL TABLE lesson_index USING fts5 (words, tags, tokenize = 'ascii');
     CREATE TABLE lesson_terms (term TEXT PRIMARY KEY, lessons INTEGER NOT NULL) WITHOUT ROWID;`,
  ],
};

/** The columns that a lesson fills. */
export function toColumns({ tags, source, quote, pinned, evidence, ratings, ...plain }: Lesson) {
  return {
    ...plain,
    ...ratings,
    tags: JSON.stringify(tags),
    source: JSON.stringify(source),
    evidence: JSON.stringify(evidence),
    quote: Number(quote),
    pinned: Number(pinned),
  };
}

export type Columns = ReturnType<typeof toColumns>;

export interface Row extends Columns {
  n: number;
  category: Category;
  state: LessonState;
  signature: string;
  keyId: string;
  /** The id of the key under which the row was set aside. Under any other key, it is checked again. */
  failedUnder: string | null;
}

export function toLesson(row: Row): Lesson {
  return {
    id: row.id,
    text: row.text,
    category: row.category,
    state: row.state,
    source: JSON.parse(row.source),
    tags: JSON.parse(row.tags),
    evidence: JSON.parse(row.evidence),
    quote: Boolean(row.quote),
    confidence: row.confidence,
    version: row.version,
    pinned: Boolean(row.pinned),
    ratings: { helpful: row.helpful, harmful: row.harmful, neutral: row.neutral },
    uses: row.uses,
    createdAt: row.createdAt,
    updatedAt: row.updatedAt,
    lastUsedAt: row.lastUsedAt,
  };
}
