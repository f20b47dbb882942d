import type { Lesson, Source } from "../core/lesson.ts";
import type { Database } from "../platform/database.ts";

export interface HistoryEntry {
  at: string;
  event: "added" | "merged" | "rewritten" | "state" | "signed" | "pinned" | "unpinned";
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
