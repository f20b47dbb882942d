import type { Category, Lesson, LessonState } from "../../core/lesson.ts";
import type { Schema } from "../../platform/database.ts";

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
    `ALTER TABLE lessons ADD shelved INTEGER NOT NULL DEFAULT 0;
     ALTER TABLE lessons ADD mergedInto TEXT;
     ALTER TABLE lessons ADD compared INTEGER NOT NULL DEFAULT 0;
     ALTER TABLE lessons ADD arrivedAt TEXT NOT NULL DEFAULT '';
     ALTER TABLE lessons ADD decayedAt TEXT NOT NULL DEFAULT '';
     CREATE INDEX lessons_to_compare ON lessons (n) WHERE compared = 0 AND state != 'archived';
     CREATE INDEX lessons_barred ON lessons (n) WHERE state = 'archived' AND shelved = 0;
     CREATE INDEX lessons_ageing ON lessons (max(updatedAt, ifnull(lastUsedAt, ''), arrivedAt, decayedAt))
       WHERE state != 'archived' AND pinned = 0 AND source != '{"kind":"user"}';
     CREATE TABLE lesson_tags (n INTEGER NOT NULL, tag TEXT NOT NULL, PRIMARY KEY (n, tag)) WITHOUT ROWID;
     CREATE INDEX lesson_tags_by_tag ON lesson_tags (tag, n);
     INSERT OR IGNORE INTO lesson_tags SELECT n, value FROM lessons, json_each(tags);
     CREATE TABLE lesson_versions (
       id TEXT NOT NULL, version INTEGER NOT NULL, text TEXT NOT NULL, category TEXT NOT NULL, tags TEXT NOT NULL,
       source TEXT NOT NULL, quote INTEGER NOT NULL, createdAt TEXT NOT NULL, signature TEXT NOT NULL,
       rejected INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (id, version));
     CREATE INDEX lesson_versions_rejected ON lesson_versions (id) WHERE rejected = 1;`,
    `CREATE TABLE lesson_vectors (id TEXT PRIMARY KEY, version INTEGER NOT NULL, vector BLOB NOT NULL);
     CREATE INDEX lessons_standing ON lessons (n)
       WHERE state IN ('promoted', 'in-use') AND (pinned OR category IN ('PREFERENCE', 'CORRECTION'));`,
    `DROP INDEX lessons_standing;
     CREATE INDEX lessons_standing ON lessons (source = '{"kind":"user"}', n) WHERE state IN ('promoted', 'in-use')
       AND (pinned OR source = '{"kind":"user"}' OR category IN ('PREFERENCE', 'CORRECTION'));`,
  ],
};

export const LESSON_COLUMNS = [
  ...(["id", "version", "text", "category", "tags", "source", "quote", "createdAt", "state", "pinned"] as const),
  ...(["confidence", "evidence", "helpful", "harmful", "neutral", "uses", "updatedAt", "lastUsedAt"] as const),
];

export function toColumns(lesson: Lesson) {
  const { ratings, global: _, ...fields } = lesson;
  return {
    ...fields,
    ...ratings,
    tags: JSON.stringify(lesson.tags),
    source: JSON.stringify(lesson.source),
    evidence: JSON.stringify(lesson.evidence),
    quote: Number(lesson.quote),
    pinned: Number(lesson.pinned),
  };
}

type Columns = ReturnType<typeof toColumns>;

/** What a signature covers. */
export type Signed = Pick<Columns, "id" | "version" | "text" | "category" | "tags" | "source" | "quote" | "createdAt">;

export interface Row extends Columns {
  n: number;
  category: Category;
  state: LessonState;
  signature: string;
  keyId: string;
  /** The id of the key under which the row was set aside. Under any other key, it is checked again. */
  failedUnder: string | null;
}

const TEXTS = "id text category tags source createdAt signature keyId state evidence updatedAt lastUsedAt failedUnder";
const WHOLE_NUMBERS = "n version quote pinned helpful harmful neutral uses";

/** A `Row`, in SQL. JSON cannot hold a blob, which an edit from outside may leave, and would round the confidence. */
export const ROW_AS_JSON = `json_object(${[
  ...TEXTS.split(" ").map((name) => `'${name}', CAST(${name} AS TEXT)`),
  ...WHOLE_NUMBERS.split(" ").map((name) => `'${name}', ${name} + 0`),
  "'confidence', json(format('%!.17g', confidence))",
]})`;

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
