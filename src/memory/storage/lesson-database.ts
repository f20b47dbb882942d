import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { isUserWritten, type Lesson, type LessonState, type Rating } from "../../core/lesson.ts";
import { Database } from "../../platform/database.ts";
import { MEGABYTE } from "../../platform/text-file.ts";
import { TextIndex } from "../search/text-index.ts";
import { VectorIndex } from "../search/vector-index.ts";
import { describeSource, History, Versions, type Wording } from "./history.ts";
import { schema } from "./schema.ts";
import { SignedRows } from "./signed-rows.ts";

const now = () => new Date().toISOString();

/** The lessons in one folder, a workspace's or the global one, and each change that can be made to one of them. */
export class LessonDatabase {
  readonly db: Database;
  readonly history: History;
  readonly index: TextIndex;
  readonly vectors: VectorIndex;
  readonly rows: SignedRows;
  readonly versions: Versions;
  /** Handed out, and not inserted yet. */
  private readonly issuedIds = new Set<string>();

  constructor(dir: string, warn: (text: string) => void) {
    const keyPath = join(dir, "signing.key");
    this.db = new Database(dir, schema);
    // A search touches pages all over a large store, and a mapped one costs no system call.
    this.db.get(`PRAGMA mmap_size = ${256 * MEGABYTE}`);
    // A large import would otherwise spill each transaction's index pages to the log several times.
    this.db.get(`PRAGMA cache_size = -${32 * 1024}`);
    this.history = new History(this.db);
    this.index = new TextIndex(this.db);
    this.vectors = new VectorIndex(this.db, (id) => this.get(id));
    this.rows = new SignedRows(this.db, this.index, keyPath, warn);
    this.versions = new Versions(this.db, keyPath);
  }

  get(id: string): Lesson | undefined {
    return this.rows.select("SELECT * FROM usable WHERE id = ?", id)[0];
  }

  search(query: string, limit: number, states: LessonState[]): { lesson: Lesson; rank: number }[] {
    // A hit that fails its signature drops out, so more than `limit` may have to be read.
    const hits = this.index.search(query, 2 * limit, states);
    const [numbers, ranks] = [hits.map(([n]) => n), new Map(hits.map(([, id, rank]) => [id, rank]))];
    const found: Lesson[] = [];
    while (found.length < limit && numbers.length > 0)
      found.push(...this.rows.numbered(numbers.splice(0, limit - found.length)));
    return found.map((lesson) => ({ lesson, rank: ranks.get(lesson.id) ?? 0 }));
  }

  idsStartingWith(prefix: string): string[] {
    const sql = "SELECT id FROM lessons WHERE id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT 5";
    return this.db.all<{ id: string }>(sql, prefix).map(({ id }) => id);
  }

  unusedId(): string {
    const id = randomUUID().slice(0, 8);
    if (this.issuedIds.has(id) || this.db.get("SELECT 1 FROM lessons WHERE id = ?", id)) return this.unusedId();
    this.issuedIds.add(id);
    return id;
  }

  insert(lessons: Lesson[]): void {
    for (const { id, source } of lessons) this.history.record(id, "added", describeSource(source));
    this.rows.insert(lessons);
    this.issuedIds.clear();
  }

  replace(old: Lesson, { text, source, quote }: Wording, why = describeSource(source)): Lesson {
    if (text === old.text && isUserWritten(old)) return this.rows.save(old);
    const version = old.version + 1;
    this.versions.saveCurrent(old.id);
    this.history.record(old.id, "rewritten", `version ${version}, ${why}`, old);
    this.db.run("UPDATE lessons SET compared = 0 WHERE id = ?", old.id);
    return this.rows.save({ ...old, text, source, quote, version, updatedAt: now() });
  }

  rollBack(id: string, reason: string): Lesson | undefined {
    return this.db.transaction(() => {
      const bad = this.get(id);
      const earlier = bad && !isUserWritten(bad) && this.versions.before(bad);
      if (!earlier) return undefined;
      const lesson = this.replace(bad, earlier, `rolled back: ${reason}`);
      this.versions.reject(bad);
      return lesson;
    });
  }

  setState(id: string, state: LessonState, reason: string): void {
    const sql = `UPDATE lessons SET state = ?1, shelved = 0, mergedInto = NULL, updatedAt = ?2
      WHERE id = ?3 AND (state != ?1 OR shelved = 1)`;
    this.db.transaction(() => {
      if (this.db.run(sql, state, now(), id)) this.history.record(id, "state", `${state}: ${reason}`);
    });
  }

  shelve(id: string, reason: string, mergedInto: string | null = null): void {
    const sql = `UPDATE lessons SET state = 'archived', shelved = 1, mergedInto = ?, updatedAt = ?
      WHERE id = ? AND state != 'archived'`;
    this.db.transaction(() => {
      if (this.db.run(sql, mergedInto, now(), id)) this.history.record(id, "state", `shelved: ${reason}`);
    });
  }

  isBlocked(id: string): boolean {
    return this.db.get("SELECT 1 FROM lessons WHERE id = ? AND state = 'archived' AND shelved = 0", id) !== undefined;
  }

  /** The lesson that this one was merged into, or else itself. */
  mergeTargetOf(lesson: Lesson): Lesson {
    const sql = `SELECT usable.* FROM (
        WITH RECURSIVE line (id) AS (SELECT ? UNION SELECT mergedInto FROM line JOIN lessons USING (id))
        SELECT id FROM line) CROSS JOIN usable USING (id) WHERE mergedInto IS NULL`;
    return lesson.state === "archived" ? (this.rows.select(sql, lesson.id)[0] ?? lesson) : lesson;
  }

  /** Consolidation passes over it until its text changes. */
  markCompared({ id, version }: Pick<Lesson, "id" | "version">): void {
    this.db.run("UPDATE lessons SET compared = 1 WHERE id = ? AND version = ?", id, version);
  }

  pin(id: string, pinned: boolean): void {
    const sql = "UPDATE lessons SET pinned = ?1, updatedAt = ?2 WHERE id = ?3 AND pinned != ?1";
    this.db.transaction(() => {
      if (this.db.run(sql, Number(pinned), now(), id))
        this.history.record(id, pinned ? "pinned" : "unpinned", "by you");
    });
  }

  setConfidence(id: string, value: number): void {
    this.db.run("UPDATE lessons SET confidence = min(1, max(0, ?)), updatedAt = ? WHERE id = ?", value, now(), id);
  }

  rate(id: string, rating: Rating): void {
    const sql = `UPDATE lessons SET helpful = helpful + (?1 = 'helpful'), harmful = harmful + (?1 = 'harmful'),
      neutral = neutral + (?1 = 'neutral') WHERE id = ?2`;
    this.db.run(sql, rating, id);
  }

  /** Passes over the ids that are another database's. */
  markUsed(ids: string[]): void {
    const [given, list] = ["id IN (SELECT value FROM json_each(?))", JSON.stringify(ids)];
    if (!this.db.get(`SELECT 1 FROM lessons WHERE ${given}`, list)) return;
    this.db.transaction(() => {
      for (const { id } of this.rows.select(`SELECT * FROM usable WHERE ${given} AND +state = 'promoted'`, list))
        this.setState(id, "in-use", "given to an agent");
      this.db.run(`UPDATE lessons SET uses = uses + 1, lastUsedAt = ? WHERE ${given}`, now(), list);
    });
  }

  erase(id: string): void {
    this.db.transaction(() => {
      this.rows.delete(id);
      this.history.erase(id);
      this.versions.erase(id);
      this.vectors.erase(id);
    });
  }
}
