import type { SavedStatement } from "../../agents/conversation-format.ts";
import { PawlError } from "../../core/errors.ts";
import { parseWishes, wishQuestion } from "../../learning/wishes/question.ts";
import type { Wishes } from "../../learning/wishes/wishes.ts";
import { Database, type Schema } from "../../platform/database.ts";
import type { Workspace } from "../../platform/workspace.ts";

const schema: Schema = {
  name: "repeated-wishes",
  migrations: [
    `CREATE TABLE conversations_read (key TEXT PRIMARY KEY) WITHOUT ROWID;
     CREATE TABLE wish_candidates (n INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE, quote TEXT NOT NULL,
       times INTEGER NOT NULL, settled INTEGER NOT NULL DEFAULT 0)`,
  ],
};

const BATCH_CHARACTERS = 12_000;
const MOST_CANDIDATES = 200;

/** Counts, for `pawl learn`, how often each wish was said to other programs. One that was said once waits for a repeat. */
export class RepeatedWishes {
  private readonly db: Database;

  constructor(
    { storeDir }: Workspace,
    private readonly wishes: Wishes,
  ) {
    this.db = new Database(storeDir, schema);
  }

  readonly wasRead = (key: string) => Boolean(this.db.get("SELECT 1 FROM conversations_read WHERE key = ?", key));

  markRead(keys: string[]): void {
    this.db.run("INSERT OR IGNORE INTO conversations_read SELECT value FROM json_each(?)", JSON.stringify(keys));
  }

  /** Masked, each once, and oldest first, so that a later wish can replace an earlier one. */
  batches(statements: SavedStatement[]): SavedStatement[][] {
    const distinct = [...new Map(statements.map((it) => [it.id, it])).values()];
    const batches: SavedStatement[][] = [];
    let room = 0;
    for (const statement of distinct.sort((a, b) => a.at.localeCompare(b.at))) {
      const masked = { ...statement, ...this.wishes.masked(statement) };
      if (masked.text.length > room) {
        batches.push([]);
        room = BATCH_CHARACTERS;
      }
      batches.at(-1)?.push(masked);
      room -= masked.text.length + 40;
    }
    return batches;
  }

  question(batch: SavedStatement[]) {
    const sql = "SELECT 'c' || n AS id, text FROM wish_candidates ORDER BY times > 1 DESC, n DESC LIMIT ?";
    const stored = this.wishes.known().map(({ id, text }) => ({ id, text }));
    return wishQuestion(batch, [...stored, ...this.db.all<{ id: string; text: string }>(sql, MOST_CANDIDATES)]);
  }

  /** Takes the model's reply to `question`. An old conversation never changes a stored wish, which may be newer. */
  count(batch: SavedStatement[], reply: string): void {
    const found = parseWishes(reply, batch);
    if (!found) throw new PawlError("The model's reply holds no list of wishes. Try again, or give another --model.");
    const stored = this.wishes.known();
    this.db.transaction(() => {
      for (const { id, quote } of found.remove)
        if (quote) this.db.run("DELETE FROM wish_candidates WHERE 'c' || n = ?", id);
      for (const { text, quote, from, same = "" } of found.wishes) {
        if (stored.some((it) => it.id === same || it.text === text)) continue;
        const times = new Set(from.filter((n) => batch[n - 1])).size || 1;
        const sql = "UPDATE wish_candidates SET times = times + ? WHERE 'c' || n = ? OR text = ?";
        if (!this.db.run(sql, times, same, text))
          this.db.run("INSERT INTO wish_candidates (text, quote, times) VALUES (?, ?, ?)", text, quote, times);
      }
      this.markRead(batch.map(({ id }) => id));
    });
  }

  proposals(): { text: string; quote: string; times: number }[] {
    return this.db.all("SELECT text, quote, times FROM wish_candidates WHERE times > 1 AND NOT settled ORDER BY n");
  }

  /** It is not proposed again. */
  settle(text: string): void {
    this.db.run("UPDATE wish_candidates SET settled = 1 WHERE text = ?", text);
  }

  close(): void {
    this.db.close();
  }
}
