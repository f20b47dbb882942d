import { createHash, randomBytes } from "node:crypto";
import { join } from "node:path";
import { UsageError } from "../core/errors.ts";
import type { Lesson, LessonState, NewLesson, Rating, Source } from "../core/lesson.ts";
import { Database } from "../platform/database.ts";
import { secretMask } from "../platform/secrets.ts";
import type { Workspace } from "../platform/workspace.ts";
import { type Draft, draftOf, type Incoming, storableText } from "./draft.ts";
import { describeSource, History } from "./history.ts";
import type { Lessons } from "./lessons.ts";
import { schema } from "./schema.ts";
import { SignedRows } from "./signed-rows.ts";
import { NEAR_DUPLICATE, similarity } from "./similarity.ts";
import { CANDIDATES, TextIndex } from "./text-index.ts";

const LIVE: LessonState[] = ["draft", "promoted", "in-use"];
export const ALL_STATES: LessonState[] = [...LIVE, "archived"];
const IN_STATES = "state IN (SELECT value FROM json_each(?))";
const MATCHING = "lesson_index CROSS JOIN usable ON n = lesson_index.rowid WHERE lesson_index MATCH ?";
const MAX_EVIDENCE = 10;
const MAX_TAGS = 20;

const byPerson = ({ source }: { source: Source }) => source.kind === "user";

export class LessonStore implements Lessons {
  readonly mask: (text: string) => Promise<string>;
  readonly history: History;
  private readonly db: Database;
  private readonly index: TextIndex;
  private readonly rows: SignedRows;

  constructor({ storeDir, root, env }: Workspace, warn: (text: string) => void) {
    this.mask = secretMask(env, [root, join(root, "workspace_template")]);
    this.db = new Database(storeDir, schema);
    this.history = new History(this.db);
    this.index = new TextIndex(this.db);
    this.rows = new SignedRows(this.db, this.index, join(storeDir, "signing.key"), warn);
  }

  async add(lesson: NewLesson): Promise<{ lesson: Lesson; merged: boolean }> {
    const draft = await draftOf(lesson, this.mask);
    return this.db.transaction(() => {
      const twin = this.withText(draft.text) ?? this.nearDuplicate(draft.text);
      return { lesson: twin ? this.merge(twin, draft) : this.insert(draft), merged: twin !== undefined };
    });
  }

  /** Adds all or none, and merges nothing. An entry is known if its text is here, or was before a rewrite. */
  async addImported(entries: Incoming[]): Promise<{ added: number; known: number }> {
    const drafts: Draft[] = [];
    for (const entry of entries) drafts.push(await draftOf(entry, this.mask));
    const fingerprint = ({ text }: Draft) => createHash("sha256").update(text).digest("base64");
    const imported = "SELECT * FROM usable WHERE id = (SELECT lesson FROM lesson_imports WHERE fingerprint = ?)";
    return this.db.transaction(() => {
      const fresh = drafts.filter((it) => !this.withText(it.text) && !this.rows.select(imported, fingerprint(it))[0]);
      for (const draft of fresh)
        this.db.run("INSERT OR REPLACE INTO lesson_imports VALUES (?, ?)", fingerprint(draft), this.insert(draft).id);
      return { added: fresh.length, known: drafts.length - fresh.length };
    });
  }

  get(id: string): Lesson | undefined {
    return this.rows.select("SELECT * FROM usable WHERE id = ?", id)[0];
  }

  /** The first few ids that start so, of entries that are set aside too. */
  idsStartingWith(prefix: string): string[] {
    const sql = "SELECT id FROM lessons WHERE id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT 5";
    return this.db.all<{ id: string }>(sql, prefix).map(({ id }) => id);
  }

  list(states = LIVE): Lesson[] {
    return this.rows.select(`SELECT * FROM usable WHERE ${IN_STATES} ORDER BY n`, JSON.stringify(states));
  }

  search(query: string, limit: number, states = LIVE): Lesson[] {
    const match = this.index.relevantTo(query);
    if (!match) return [];
    const scored = `SELECT n, bm25(lesson_index) AS score FROM ${MATCHING} AND ${IN_STATES}
      ORDER BY lesson_index.rowid DESC LIMIT ${Math.max(CANDIDATES, limit)}`;
    const best = `SELECT * FROM (${scored}) ORDER BY score, n DESC LIMIT ?`;
    const sql = `SELECT lessons.* FROM (${best}) CROSS JOIN lessons USING (n) ORDER BY score, n DESC`;
    return this.rows.select(sql, match, JSON.stringify(states), limit);
  }

  foremost(limit: number): Lesson[] {
    const sql = `SELECT * FROM usable WHERE state IN ('promoted', 'in-use')
      ORDER BY pinned DESC, source = '{"kind":"user"}' DESC, helpful - harmful DESC, n DESC LIMIT ?`;
    return this.rows.select(sql, limit);
  }

  /** A machine's rewrite of a person's lesson changes nothing. */
  async rewrite(id: string, text: string, source: Source, quote = false): Promise<Lesson> {
    const next = { text: await storableText(text, this.mask), source, quote };
    return this.db.transaction(() => {
      const lesson = this.get(id);
      if (!lesson) throw new UsageError(`There is no lesson ${id}. See them all: pawl memory list --all`);
      return byPerson(next) || (!byPerson(lesson) && next.text !== lesson.text) ? this.replace(lesson, next) : lesson;
    });
  }

  rate(id: string, rating: Rating): void {
    const sql = `UPDATE lessons SET helpful = helpful + (?1 = 'helpful'), harmful = harmful + (?1 = 'harmful'),
      neutral = neutral + (?1 = 'neutral') WHERE id = ?2`;
    this.db.run(sql, rating, id);
  }

  setState(id: string, state: LessonState, reason: string): void {
    this.db.transaction(() => {
      const sql = "UPDATE lessons SET state = ?1, updatedAt = ?2 WHERE id = ?3 AND state != ?1";
      if (this.db.run(sql, state, new Date().toISOString(), id))
        this.history.record(id, "state", `${state}: ${reason}`);
    });
  }

  markUsed(ids: string[]): void {
    this.db.transaction(() => {
      for (const id of new Set(ids)) {
        if (this.get(id)?.state === "promoted") this.setState(id, "in-use", "given to an agent");
        this.db.run("UPDATE lessons SET uses = uses + 1, lastUsedAt = ? WHERE id = ?", new Date().toISOString(), id);
      }
    });
  }

  audit(): ReturnType<SignedRows["audit"]> {
    return this.rows.audit();
  }

  /** Signs entries as they stand. Only a person who has reviewed them may ask for this. */
  signAgain(lessons: Lesson[]): void {
    this.db.transaction(() => {
      for (const lesson of lessons) this.history.record(this.rows.save(lesson).id, "signed", "after your review");
    });
  }

  /** Deletes an entry and its history. Only a person may ask for this. */
  erase(id: string): void {
    this.db.transaction(() => {
      this.rows.delete(id);
      this.history.erase(id);
    });
  }

  close(): void {
    this.db.close();
  }

  private withText(text: string): Lesson | undefined {
    const sql = `SELECT * FROM (SELECT ? AS wanted) JOIN usable
      ON substr(text, 1, 80) = substr(wanted, 1, 80) AND text = wanted ORDER BY state = 'archived' LIMIT 1`;
    return this.rows.select(sql, text)[0];
  }

  private nearDuplicate(text: string): Lesson | undefined {
    const match = this.index.similarTo(text);
    return (match ? this.rows.select(`SELECT usable.* FROM ${MATCHING} ORDER BY rank LIMIT 100`, match) : [])
      .map((lesson) => ({ lesson, share: similarity(text, lesson.text) }))
      .filter(({ share }) => share >= NEAR_DUPLICATE)
      .sort((a, b) => b.share - a.share)[0]?.lesson;
  }

  private insert(draft: Draft): Lesson {
    const id = randomBytes(4).toString("hex");
    if (this.idsStartingWith(id).length > 0) return this.insert(draft);
    this.history.record(id, "added", describeSource(draft.source));
    return this.rows.save({ id, ...draft });
  }

  private merge(twin: Lesson, repeat: Draft): Lesson {
    this.history.record(twin.id, "merged", describeSource(repeat.source), repeat);
    const promotes =
      twin.state === "draft" ? repeat.state === "promoted" : twin.state === "archived" && byPerson(repeat);
    if (promotes) this.setState(twin.id, "promoted", `repeated, ${describeSource(repeat.source)}`);
    const addsTags = byPerson(repeat) || !byPerson(twin);
    const merged: Lesson = {
      ...twin,
      state: promotes ? "promoted" : twin.state,
      tags: addsTags ? [...new Set([...twin.tags, ...repeat.tags])].slice(0, MAX_TAGS) : twin.tags,
      evidence: [...new Set([...twin.evidence, ...repeat.evidence])].slice(-MAX_EVIDENCE),
      confidence: Math.max(twin.confidence, repeat.confidence),
      updatedAt: repeat.updatedAt,
    };
    if (!byPerson(repeat)) return this.rows.save(merged);
    return this.replace({ ...merged, category: repeat.category }, repeat);
  }

  private replace(old: Lesson, { text, source, quote }: Pick<Lesson, "text" | "source" | "quote">): Lesson {
    if (text === old.text && byPerson(old)) return this.rows.save(old);
    const version = old.version + 1;
    this.history.record(old.id, "rewritten", `version ${version}, ${describeSource(source)}`, old);
    return this.rows.save({ ...old, text, source, quote, version, updatedAt: new Date().toISOString() });
  }
}
