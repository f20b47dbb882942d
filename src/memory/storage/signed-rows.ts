import { createHmac, hash, randomBytes, timingSafeEqual } from "node:crypto";
import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { codeOf, PawlError } from "../../core/errors.ts";
import type { Lesson } from "../../core/lesson.ts";
import { count } from "../../core/text.ts";
import type { Database } from "../../platform/database.ts";
import type { TextIndex } from "../search/text-index.ts";
import { LESSON_COLUMNS, ROW_AS_JSON, type Row, type Signed, toColumns, toLesson } from "./schema.ts";

const KEY_BYTES = 32;
const WRITTEN = [...LESSON_COLUMNS, "signature", "keyId", "failedUnder"];
const INSERT = `INSERT INTO lessons (${WRITTEN}) VALUES (${WRITTEN.map(() => "?")})`;
const UPDATE = `UPDATE lessons SET ${WRITTEN.map((name) => `${name} = ?`)} WHERE id = ? RETURNING n`;

/** An entry that fails its signature. Nothing in it can be trusted. */
export interface Suspect {
  lesson: Lesson;
  cause: "edited" | "key-lost";
}

/** The only way into and out of the lessons table: it signs what goes in, and checks what comes out. */
export class SignedRows {
  constructor(
    private readonly db: Database,
    private readonly index: TextIndex,
    private readonly keyPath: string,
    private readonly warn: (text: string) => void,
  ) {}

  /** `sql` selects from `usable`: the rows that have not been set aside. */
  select(sql: string, ...values: (string | number)[]): Lesson[] {
    const key = readKey(this.keyPath);
    const keyId = key?.id ?? "none";
    const usable = "WITH usable AS NOT MATERIALIZED (SELECT * FROM lessons WHERE failedUnder IS NOT ?)";
    const rows = this.db.json<Row[]>(
      `${usable} SELECT json_group_array(${ROW_AS_JSON}) FROM (${sql})`,
      keyId,
      ...values,
    );
    const bad = rows.filter((row) => !isAuthentic(row, key));
    if (bad.length === 0) return rows.map(toLesson);
    // Another process may have made the key between the two reads.
    if (readKey(this.keyPath)?.id === key?.id) this.setAside(bad, keyId);
    return this.select(sql, ...values);
  }

  /** In the order given. One that fails its signature drops out. */
  numbered(numbers: number[]): Lesson[] {
    const sql = "SELECT usable.* FROM json_each(?) AS hit CROSS JOIN usable ON n = hit.value ORDER BY hit.key";
    return numbers.length > 0 ? this.select(sql, JSON.stringify(numbers)) : [];
  }

  /** Call it in a transaction, where rows get consecutive numbers. */
  insert(lessons: Lesson[]): void {
    if (lessons.length === 0) return;
    const key = requireKey(this.keyPath);
    for (const lesson of lessons) this.db.run(INSERT, ...signedValues(lesson, key));
    // RETURNING would open a savepoint, at which FTS5 writes out its buffer: slow in a large import.
    const first = this.index.size() - lessons.length + 1;
    this.index.add(lessons.map(({ text, tags }, at) => ({ n: first + at, text, tags })));
  }

  /** Replaces a stored lesson. */
  save(lesson: Lesson): Lesson {
    const saved = this.db.get<{ n: number }>(UPDATE, ...signedValues(lesson, requireKey(this.keyPath)), lesson.id);
    if (saved) {
      this.index.remove(saved.n);
      this.index.add([{ n: saved.n, text: lesson.text, tags: lesson.tags }]);
    }
    return lesson;
  }

  delete(id: string): void {
    for (const { n } of this.db.all<{ n: number }>("DELETE FROM lessons WHERE id = ? RETURNING n", id))
      this.index.remove(n);
  }

  /** Checks every entry, those set aside too. One that has been put right is in use again. */
  audit(): { checked: number; suspects: Suspect[] } {
    const rows = this.db.all<Row>("SELECT * FROM lessons ORDER BY n");
    const key = readKey(this.keyPath);
    const suspects: Suspect[] = [];
    for (const row of rows) {
      if (!isAuthentic(row, key))
        suspects.push({ lesson: toLesson(row), cause: row.keyId === key?.id ? "edited" : "key-lost" });
      else if (row.failedUnder) this.db.run("UPDATE lessons SET failedUnder = NULL WHERE n = ?", row.n);
    }
    return { checked: rows.length, suspects };
  }

  private setAside(rows: Row[], keyId: string): void {
    const mark = (where: string, value: string | number) =>
      this.db.run(`UPDATE lessons SET failedUnder = ?1 WHERE failedUnder IS NOT ?1 AND ${where}`, keyId, value);
    const orphans = rows.some((row) => row.keyId !== keyId) ? mark("keyId != ?2", keyId) : 0;
    if (orphans > 0) {
      this.warn(
        `The key that signed ${count(orphans, "lesson")} is lost: ${this.keyPath} is missing, damaged or replaced. ` +
          "They are kept, but not used. Put the key back, or review them and sign them again: pawl memory verify",
      );
    }
    for (const row of rows) {
      if (mark("n = ?2", row.n) === 0) continue;
      this.warn(`Lesson ${row.id} fails its signature and is set aside. Review it: pawl memory verify`);
    }
  }
}

function signedValues(lesson: Lesson, key: SigningKey) {
  const columns = toColumns(lesson);
  return [...LESSON_COLUMNS.map((name) => columns[name]), key.sign(columns), key.id, null];
}

export interface SigningKey {
  /** Tells a lost key from an edited entry. */
  id: string;
  sign(columns: Signed): string;
}

/** Undefined if the file is missing or damaged. Reading never makes a key, so that a backup can still be put back. */
export function readKey(path: string): SigningKey | undefined {
  const secret = existsSync(path) ? readFileSync(path) : undefined;
  if (secret?.length !== KEY_BYTES) return undefined;
  return {
    id: hash("sha256", secret).slice(0, 16),
    sign: ({ id, version, text, category, tags, source, quote, createdAt }) =>
      createHmac("sha256", secret)
        .update(JSON.stringify([id, version, text, category, tags, source, quote, createdAt]))
        .digest("hex"),
  };
}

export function requireKey(path: string): SigningKey {
  if (!existsSync(path)) createKey(path);
  const key = readKey(path);
  if (key) return key;
  throw new PawlError(`${path} is damaged. Put back a copy, or delete it and run: pawl memory verify`);
}

/** A link appears whole or not at all, and fails if another process was first. */
function createKey(path: string): void {
  const temporary = `${path}.${randomBytes(6).toString("hex")}.tmp`;
  writeFileSync(temporary, randomBytes(KEY_BYTES), { mode: 0o600, flush: true });
  try {
    linkSync(temporary, path);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  } finally {
    rmSync(temporary);
  }
}

export function isAuthentic(row: Signed & { signature: string }, key: SigningKey | undefined): boolean {
  if (!key) return false;
  const [expected, found] = [Buffer.from(key.sign(row)), Buffer.from(row.signature)];
  return expected.length === found.length && timingSafeEqual(expected, found);
}
