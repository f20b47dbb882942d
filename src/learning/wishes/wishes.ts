import { isUserWritten, type Statement } from "../../core/lesson.ts";
import type { Messages } from "../../core/reporter.ts";
import { clip, oneLine } from "../../core/text.ts";
import type { Lessons } from "../../memory/lesson-store.ts";
import { Database, type Schema } from "../../platform/database.ts";
import type { Workspace } from "../../platform/workspace.ts";
import { Occurrences } from "../detectors/occurrences.ts";
import type { Ask } from "../reflection/reflector.ts";
import { type KnownWish, parseWishes, wishQuestion } from "./question.ts";

const schema: Schema = {
  name: "wishes",
  migrations: ["CREATE TABLE unread_statements (n INTEGER PRIMARY KEY, reader TEXT NOT NULL, statement TEXT NOT NULL)"],
};

/** One sentence, and no question. Any other "remember" may be a reminder or a recollection, and is left to the model. */
const REMEMBER = /^(?:please,? )?remember(?::| that|(?: to)?(?= always | never ))\s+((?:(?![.!] )[^\n?]){1,600})$/i;
const STATEMENT_CHARACTERS = 6000;
const MOST_UNREAD = 20;
const MOST_KNOWN = 200;

/** Turns what the user types into lessons of their own. It does not own `lessons`. */
export class Wishes {
  private readonly db: Database;
  private readonly occurrences: Occurrences;

  constructor(
    { storeDir }: Workspace,
    private readonly lessons: Lessons,
    private readonly report: Messages,
  ) {
    this.db = new Database(storeDir, schema);
    this.occurrences = new Occurrences(storeDir);
  }

  /**
   * Stores an explicit "Remember…". The rest waits on disk for `reader`, so that it outlasts an outage and goes to no
   * other provider. "" stands for any model, and undefined for none.
   */
  async hear(statement: Statement, reader: string | undefined): Promise<void> {
    const explicit = REMEMBER.exec(statement.text.trim())?.[1];
    if (explicit) return this.store(explicit, statement.text);
    if (reader === undefined || !statement.text.trim()) return;
    const sql = "INSERT INTO unread_statements (reader, statement) VALUES (?, ?)";
    this.db.run(sql, reader, JSON.stringify(this.masked(statement)));
    this.db.run("DELETE FROM unread_statements WHERE n <= last_insert_rowid() - ?", MOST_UNREAD);
  }

  /** Has a model read what waits for it, and the unchecked wishes. `earlier` are messages that it has read before. */
  async read(ask: Ask, reader = "", earlier: string[] = []): Promise<void> {
    const sql = "SELECT n, statement FROM unread_statements WHERE reader IN ('', ?) ORDER BY n";
    const rows = this.db.all<{ n: number; statement: string }>(sql, reader);
    const known = rows.length + this.unchecked().length > 0 ? this.known() : [];
    const unchecked = known.flatMap(({ id, unchecked }) => (unchecked ? id : []));
    if (rows.length + unchecked.length === 0) return;
    const statements = rows.map(({ statement }): Statement => JSON.parse(statement));
    const context = earlier.map((text) => oneLine(this.lessons.mask(text), 300));
    const reply = await ask(wishQuestion(statements, known, context));
    if (reply === undefined) return;
    for (const { n, statement } of rows)
      this.db.run("DELETE FROM unread_statements WHERE n = ? AND statement = ?", n, statement);
    const found = parseWishes(reply, statements);
    if (!found) return this.report.warn("Your wishes were not learned: the model's reply holds no list of them.");

    const removed = found.remove.filter(({ id, quote }) => (quote || unchecked.includes(id)) && this.isOwn(id));
    for (const { id, quote } of removed)
      this.archive(id, quote ? `you said "${oneLine(quote)}"` : "it was an order for one occasion");
    this.occurrences.markChecked(unchecked);
    for (const { text, quote, same } of found.wishes)
      if (!known.some(({ id }) => id === same) || removed.some(({ id }) => id === same)) await this.store(text, quote);
  }

  /** The ids of the wishes that earlier releases picked by keyword, and that no model has looked at yet. */
  unchecked(): string[] {
    return this.occurrences.uncheckedWishes().filter((id) => this.isOwn(id) && !this.lessons.get(id)?.pinned);
  }

  known(): KnownWish[] {
    const unchecked = this.unchecked();
    return this.lessons
      .standing(MOST_KNOWN)
      .filter(isUserWritten)
      .map(({ id, text }) => ({ id, text: oneLine(text, 300), unchecked: unchecked.includes(id) || undefined }));
  }

  /** Masked before it is cut, since half a secret no longer looks like one. */
  masked({ kind, text, about }: Statement): Statement {
    const { mask } = this.lessons;
    return { kind, text: clip(mask(text), STATEMENT_CHARACTERS), about: about && oneLine(mask(about)) };
  }

  async store(text: string, quote: string): Promise<void> {
    const before = this.known();
    const evidence = [`You said: ${oneLine(this.lessons.mask(quote), 300)}`];
    const added = await this.lessons.add({ text, category: "PREFERENCE", source: { kind: "user" }, evidence });
    const { id, text: stored } = added.lesson;
    this.occurrences.markChecked([id]);
    const replaced = [...added.superseded, ...before.filter((it) => it.id === id && it.text !== oneLine(stored, 300))];
    const instead = replaced.map((it) => ` It replaces "${oneLine(it.text)}"`).join("");
    this.report.say(`Remembered: "${stored}"${instead} To undo: /forget ${id} in a chat, or pawl memory forget ${id}`);
  }

  close(): void {
    this.db.close();
    this.occurrences.close();
  }

  /** What is said in one workspace does not change the wishes for all. */
  private isOwn(id: string): boolean {
    const lesson = this.lessons.get(id);
    return lesson !== undefined && isUserWritten(lesson) && !lesson.global && lesson.state !== "archived";
  }

  private archive(id: string, reason: string): void {
    this.lessons.setState(id, "archived", reason);
    const text = oneLine(this.lessons.get(id)?.text ?? "");
    this.report.say(`Archived "${text}", since ${reason}. To undo: pawl memory restore ${id}`);
  }
}
