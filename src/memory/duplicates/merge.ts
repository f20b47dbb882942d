import { hash } from "node:crypto";
import {
  ACTIVE_STATES,
  type Category,
  isActive,
  isUserManaged,
  isUserWritten,
  type Lesson,
} from "../../core/lesson.ts";
import { inBatches } from "../storage/batches.ts";
import { describeSource } from "../storage/history.ts";
import type { LessonDatabase } from "../storage/lesson-database.ts";
import type { PreparedLesson } from "../storage/prepare.ts";
import { contradicts } from "./contradiction.ts";
import { NEAR_DUPLICATE, similarity, wordsOf } from "./similarity.ts";

const MAX_EVIDENCE = 10;
const MAX_TAGS = 20;

/** How many of the best matches for a text are checked for contradicting it. */
const CONTRADICTION_CANDIDATES = 5;
/** A text in these categories describes what not to do, so the same words mean the opposite of advice. */
const WARNINGS: Category[] = ["ANTI_PATTERN", "MISTAKE", "FAILURE_SIGNAL"];

export function areBothAdviceOrWarnings(a: Lesson, b: Lesson): boolean {
  return WARNINGS.includes(a.category) === WARNINGS.includes(b.category);
}

/** Stores a new lesson, unless it repeats one. Either way it is the newest evidence against those that it contradicts. */
export function addOrMerge(database: LessonDatabase, draft: PreparedLesson): Added {
  return database.db.transaction(() => {
    const duplicate = duplicateToMergeInto(database, draft);
    const lesson = duplicate ? merge(database, duplicate, draft) : { id: database.unusedId(), ...draft };
    if (!duplicate) {
      database.insert([lesson]);
      // A draft is checked for contradictions by the consolidation after it comes into use.
      if (isActive(lesson)) database.markCompared(lesson);
    }
    const others = isActive(draft) && isActive(lesson) ? findContradicted(database, lesson) : [];
    const archived = others.map((other) => archiveOutdated(database, lesson, other));
    const state = archived.includes(lesson) ? "archived" : lesson.state;
    return {
      lesson: { ...lesson, state },
      merged: duplicate !== undefined,
      superseded: archived.filter((it) => it !== lesson),
    };
  });
}

export interface Added {
  lesson: Lesson;
  /** It repeated a stored lesson, which `lesson` is. */
  merged: boolean;
  /** The lessons that it contradicts, which are now archived. */
  superseded: Lesson[];
}

/** The lessons in use that advise the opposite. */
export function findContradicted(database: LessonDatabase, lesson: Lesson): Lesson[] {
  return database
    .search(lesson.text, CONTRADICTION_CANDIDATES, ACTIVE_STATES)
    .map((hit) => hit.lesson)
    .filter((other) => areBothAdviceOrWarnings(lesson, other) && contradicts(lesson.text, other.text));
}

/** Shelves the older of two lessons that contradict each other, and returns it. A machine's never outdates a person's. */
export function archiveOutdated(database: LessonDatabase, newer: Lesson, older: Lesson): Lesson {
  const [kept, outdated] = isUserManaged(older) && !isUserManaged(newer) ? [older, newer] : [newer, older];
  database.shelve(outdated.id, `contradicted by lesson ${kept.id}`);
  return outdated;
}

/** Whether a text repeats one that was archived as harmful, forgotten or rolled back. */
export function isBlockedText(database: LessonDatabase, text: string): boolean {
  return (
    Boolean(rolledBackFrom(database, text)) || findDuplicates(database, text).some(({ id }) => database.isBlocked(id))
  );
}

function withText(database: LessonDatabase, text: string): Lesson[] {
  const sql = `SELECT * FROM (SELECT ? AS wanted) JOIN usable
    ON substr(text, 1, 80) = substr(wanted, 1, 80) AND text = wanted ORDER BY state = 'archived' LIMIT 100`;
  return database.rows.select(sql, text);
}

/** Lessons in any state that say the same, the closest first. */
export function findDuplicates(database: LessonDatabase, text: string): Lesson[] {
  const near = database.rows
    .numbered(database.index.similarTo(text))
    .filter((lesson) => lesson.text !== text)
    .map((lesson) => ({ lesson, share: similarity(text, lesson.text) }))
    .filter(({ share }) => share >= NEAR_DUPLICATE)
    .sort((a, b) => b.share - a.share);
  return [...withText(database, text), ...near.map(({ lesson }) => lesson)];
}

/** What a lesson takes over from one that repeats it. */
export function withEvidenceOf(duplicate: Lesson, repeat: PreparedLesson): Lesson {
  const addsTags = isUserWritten(repeat) || !isUserWritten(duplicate);
  return {
    ...duplicate,
    tags: addsTags ? [...new Set([...duplicate.tags, ...repeat.tags])].slice(0, MAX_TAGS) : duplicate.tags,
    evidence: [...new Set([...duplicate.evidence, ...repeat.evidence])].slice(-MAX_EVIDENCE),
    confidence: Math.max(duplicate.confidence, repeat.confidence),
    updatedAt: Date.parse(duplicate.updatedAt) > Date.parse(repeat.updatedAt) ? duplicate.updatedAt : repeat.updatedAt,
  };
}

function duplicateToMergeInto(database: LessonDatabase, draft: PreparedLesson): Lesson | undefined {
  const duplicates = findDuplicates(database, draft.text).map((duplicate) => database.mergeTargetOf(duplicate));
  const [closest] = duplicates;
  if (isUserWritten(draft) || (closest && isActive(closest))) return closest;
  return duplicates.find(({ id }) => database.isBlocked(id)) ?? closest ?? rolledBackFrom(database, draft.text);
}

function rolledBackFrom(database: LessonDatabase, text: string): Lesson | undefined {
  const rejected = database.versions
    .rejected()
    .find((it) => it.text === text || similarity(text, it.text) >= NEAR_DUPLICATE);
  return rejected && database.get(rejected.id);
}

function merge(database: LessonDatabase, duplicate: Lesson, repeat: PreparedLesson): Lesson {
  database.history.record(duplicate.id, "merged", describeSource(repeat.source), repeat);
  const isRestored = duplicate.state === "archived" && (isUserWritten(repeat) || !database.isBlocked(duplicate.id));
  const takesNewState = isRestored || (duplicate.state === "draft" && repeat.state === "promoted");
  const state = takesNewState && repeat.state !== "archived" ? repeat.state : duplicate.state;
  if (state !== duplicate.state) database.setState(duplicate.id, state, `repeated, ${describeSource(repeat.source)}`);
  const merged = { ...withEvidenceOf(duplicate, repeat), state };
  return isUserWritten(repeat)
    ? database.replace({ ...merged, category: repeat.category }, repeat)
    : database.rows.save(merged);
}

const IMPORTED = "SELECT * FROM usable WHERE id = (SELECT lesson FROM lesson_imports WHERE fingerprint = ?)";
/** Imported lessons are looked up and inserted this many at a time. */
const IMPORT_CHUNK = 1000;

interface ImportEntry {
  draft: PreparedLesson;
  arrivedAt?: string;
}

/** Returns how many were added or restored. After a kill, the same call adds the rest. */
export async function addImported(database: LessonDatabase, entries: ImportEntry[]): Promise<number> {
  const isBlocked = blockedTextFilter(database);
  const added = new Set<string>();
  const chunks = Array.from({ length: Math.ceil(entries.length / IMPORT_CHUNK) }, (_, at) =>
    entries.slice(at * IMPORT_CHUNK, (at + 1) * IMPORT_CHUNK),
  );
  await inBatches(database.db, chunks, (chunk) => {
    const allowed = chunk.filter(({ draft }) => !isBlocked(draft.text));
    for (const id of importChunk(database, allowed, added)) added.add(id);
  });
  if (added.size > 0) await database.index.mergeSegments();
  return added.size;
}

/** Returns the ids of the lessons that it added or restored. `added` has those of the earlier chunks. */
function importChunk(database: LessonDatabase, chunk: ImportEntry[], added: Set<string>): string[] {
  const { db, rows } = database;
  const entries = chunk.map((entry) => ({ ...entry, fingerprint: hash("sha256", entry.draft.text, "base64") }));
  const maybeKnown = db.json<number[]>(
    `SELECT json_group_array(key) FROM json_each(?)
     WHERE EXISTS (SELECT 1 FROM lessons WHERE substr(text, 1, 80) = substr(value ->> 0, 1, 80) AND text = value ->> 0)
       OR EXISTS (SELECT 1 FROM lesson_imports WHERE fingerprint = value ->> 1)`,
    JSON.stringify(entries.map(({ draft, fingerprint }) => [draft.text, fingerprint])),
  );
  const restored: string[] = [];
  const fresh = entries.filter(({ draft, fingerprint }, at) => {
    if (!maybeKnown.includes(at)) return true;
    const known = withText(database, draft.text)[0] ?? rows.select(IMPORTED, fingerprint)[0];
    // A file's own repeats are all stored, each with its counters. Consolidation adds them up.
    if (!known || added.has(known.id) || restored.includes(known.id)) return true;
    const { id, state } = database.mergeTargetOf(known);
    if (state === "archived" && draft.state !== "archived" && !database.isBlocked(id)) {
      database.setState(id, draft.state, `repeated, ${describeSource(draft.source)}`);
      restored.push(id);
    }
    return false;
  });

  const lessons = fresh.map((entry) => ({ ...entry, lesson: { id: database.unusedId(), ...entry.draft } }));
  database.insert(lessons.map(({ lesson }) => lesson));
  for (const { lesson, fingerprint, arrivedAt } of lessons) {
    db.run("INSERT OR REPLACE INTO lesson_imports VALUES (?, ?)", fingerprint, lesson.id);
    if (arrivedAt) db.run("UPDATE lessons SET arrivedAt = ? WHERE id = ?", arrivedAt, lesson.id);
  }
  return [...restored, ...lessons.map(({ lesson }) => lesson.id)];
}

/** `isBlockedText` for many texts. Only one that is mostly made of blocked lessons' words is looked up. */
function blockedTextFilter(database: LessonDatabase): (text: string) => boolean {
  const archived = database.rows.select("SELECT * FROM usable WHERE state = 'archived' AND shelved = 0");
  const blocked = [...archived, ...database.versions.rejected()];
  // Fixed before the import, so that an archived entry of the file blocks none of its other entries.
  const ids = new Set(archived.map(({ id }) => id));
  const vocabulary = new Set(blocked.flatMap(({ text }) => wordsOf(text)));
  return (text) => {
    if (blocked.length === 0) return false;
    const words = wordsOf(text);
    if (words.filter((word) => vocabulary.has(word)).length / words.length < NEAR_DUPLICATE) return false;
    return Boolean(rolledBackFrom(database, text)) || findDuplicates(database, text).some(({ id }) => ids.has(id));
  };
}
