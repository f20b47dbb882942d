import type { Lesson } from "../core/lesson.ts";
import type { Database } from "../platform/database.ts";
import type { Signed } from "./schema.ts";
import { isAuthentic, readKey } from "./signing-key.ts";

export type Wording = Pick<Lesson, "text" | "source" | "quote">;

/** Earlier texts with their signatures. The history has them too, but unsigned, so nothing may return from there. */
export class Versions {
  constructor(
    private readonly db: Database,
    private readonly keyPath: string,
  ) {}

  keepPresent(id: string): void {
    const columns = "id, version, text, category, tags, source, quote, createdAt, signature";
    this.db.run(`INSERT OR REPLACE INTO lesson_versions (${columns}) SELECT ${columns} FROM lessons WHERE id = ?`, id);
  }

  /** The latest other text that was never rolled back. */
  before({ id, text }: Lesson): Wording | undefined {
    const row = this.db.get<Signed & { signature: string }>(
      `SELECT * FROM lesson_versions WHERE id = ?1 AND text != ?2
       AND text NOT IN (SELECT text FROM lesson_versions WHERE id = ?1 AND rejected = 1) ORDER BY version DESC`,
      ...[id, text],
    );
    if (!row || !isAuthentic(row, readKey(this.keyPath))) return undefined;
    return { text: row.text, source: JSON.parse(row.source), quote: Boolean(row.quote) };
  }

  reject({ id, version }: Lesson): void {
    this.db.run("UPDATE lesson_versions SET rejected = 1 WHERE id = ? AND version = ?", id, version);
  }

  rejected(): { id: string; text: string }[] {
    return this.db.all("SELECT id, text FROM lesson_versions WHERE rejected = 1");
  }

  erase(id: string): void {
    this.db.run("DELETE FROM lesson_versions WHERE id = ?", id);
  }
}
