import type { Lesson, Source } from "../../core/lesson.ts";
import type { Database } from "../../platform/database.ts";
import type { Signed } from "./schema.ts";
import { isAuthentic, readKey } from "./signed-rows.ts";

export interface HistoryEntry {
  at: string;
  event: "added" | "merged" | "rewritten" | "state" | "signed" | "pinned" | "unpinned" | "shared";
  detail: string;
  /** The text that a rewrite replaced, or that was merged in, and who wrote it. */
  text: string | null;
  source: Source | null;
}

/** What has happened to each lesson. It is not signed: show it to people, never to an agent. */
export class History {
  constructor(private readonly db: Database) {}

  record(id: string, event: HistoryEntry["event"], detail: string, other?: Pick<Lesson, "text" | "source">): void {
    this.db.run(
      "INSERT INTO lesson_history (lesson, at, event, detail, text, source) VALUES (?, ?, ?, ?, ?, ?)",
      ...[id, new Date().toISOString(), event, detail],
      ...[other?.text ?? null, other ? JSON.stringify(other.source) : null],
    );
  }

  /** Oldest first. */
  of(id: string): HistoryEntry[] {
    return this.db
      .all<Omit<HistoryEntry, "source"> & { source: string | null }>(
        "SELECT at, event, detail, text, source FROM lesson_history WHERE lesson = ? ORDER BY n",
        id,
      )
      .map((row) => ({ ...row, source: JSON.parse(row.source ?? "null") }));
  }

  /** The lessons that were added, rewritten or brought back by the source that is described so. */
  changedBy(source: string, since: Date): string[] {
    const sql = `SELECT json_group_array(DISTINCT lesson) FROM lesson_history
      WHERE at >= ? AND event != 'merged' AND instr(detail, ?)`;
    return this.db.json(sql, since.toISOString(), source);
  }

  erase(id: string): void {
    this.db.run("DELETE FROM lesson_history WHERE lesson = ?", id);
  }
}

export function describeSource(source: Source): string {
  switch (source.kind) {
    case "user":
      return "written by you";
    case "reflector":
      return `learned in ${source.run}, attempt ${source.attempt} (${source.agent})`;
    case "import":
      return `imported from ${source.file}${source.id ? ` (${source.id})` : ""}`;
    case "detector":
      return `noticed by the ${source.detector} detector (${source.agent})`;
    case "agent":
      return `proposed by ${source.agent}`;
  }
}

export type Wording = Pick<Lesson, "text" | "source" | "quote">;

/** Earlier texts with their signatures. The history has them too, but unsigned, so nothing may return from there. */
export class Versions {
  constructor(
    private readonly db: Database,
    private readonly keyPath: string,
  ) {}

  saveCurrent(id: string): void {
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
