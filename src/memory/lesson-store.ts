import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UsageError } from "../core/errors.ts";
import {
  type Category,
  isUserWritten,
  type Lesson,
  type LessonState,
  type NewLesson,
  type Rating,
  type Source,
} from "../core/lesson.ts";
import { oneLine } from "../core/text.ts";
import { pawlHome } from "../platform/paths.ts";
import { Secrets } from "../platform/secrets.ts";
import type { Workspace } from "../platform/workspace.ts";
import { type Added, addImported, addOrMerge, isBlockedText } from "./duplicates/merge.ts";
import { modelDir, openModel } from "./search/embedding-model.ts";
import { selectRelevant } from "./search/relevance.ts";
import { LessonDatabase } from "./storage/lesson-database.ts";
import { type Incoming, prepareLesson, storableText } from "./storage/prepare.ts";
import type { Suspect } from "./storage/signed-rows.ts";

const LIVE: LessonState[] = ["draft", "promoted", "in-use"];
export const ALL_STATES: LessonState[] = [...LIVE, "archived"];

/** How many of the word search's matches are checked for relevance. */
const CANDIDATES = 20;

/** SQLite compiles a statement anew for each value of a bare `LIMIT ?`. */
const TOP_RANKED = `WHERE state IN ('promoted', 'in-use')
  ORDER BY pinned DESC, source = '{"kind":"user"}' DESC, helpful - harmful DESC, n DESC LIMIT ? + 0`;

/** The store as agents and learners get it: without what only a person may ask for. */
export type Lessons = Omit<LessonStore, "own" | "addGlobal" | "signAgain" | "erase">;

/**
 * A workspace's lessons and the user's global ones, read as one; new ones go to the workspace. Any number of processes
 * may use them at once. Text is masked before it is stored, and nothing is returned whose signature fails.
 */
export class LessonStore {
  /** Text without the secrets that this workspace knows of, or that look like one. */
  readonly mask: (text: string) => string;
  readonly history = {
    of: (id: string) => this.databaseOf(id).history.of(id),
    changedBy: (source: string, since: Date) => this.own.history.changedBy(source, since),
  };
  readonly own: LessonDatabase;
  private readonly globalDir: string;
  private modelDir: string | undefined;
  private global: LessonDatabase | undefined;

  constructor(
    { storeDir, root, env }: Workspace,
    private readonly warn: (text: string) => void,
  ) {
    this.mask = new Secrets(env, [root, join(root, "workspace_template")]).mask;
    this.own = new LessonDatabase(storeDir, warn);
    this.modelDir = modelDir(env);
    this.globalDir = join(pawlHome(env), "global");
  }

  /** A near-duplicate merges into the lesson that it repeats, which is returned instead. */
  async add(lesson: NewLesson): Promise<Added> {
    return addOrMerge(this.own, prepareLesson(lesson, this.mask));
  }

  /** The only way to other workspaces. Only a person may ask for this. */
  async addGlobal(text: string, category: Category): Promise<Added> {
    const draft = prepareLesson({ text, category, source: { kind: "user" } }, this.mask);
    const added = addOrMerge(this.openGlobal(), draft);
    return { ...added, lesson: { ...added.lesson, global: true } };
  }

  /** Checks all before it adds any, and merges nothing. Known are texts that are here, were before, or are blocked. */
  async addImported(entries: Incoming[]): Promise<{ added: number; known: number }> {
    const now = new Date().toISOString();
    const drafts = entries.map((it) => ({ draft: prepareLesson(it, this.mask, now), arrivedAt: it.arrivedAt }));
    const added = await addImported(this.own, drafts);
    return { added, known: entries.length - added };
  }

  get(id: string): Lesson | undefined {
    return this.select("SELECT * FROM usable WHERE id = ?", id)[0];
  }

  /** The first few ids that start so, of entries that are set aside too. */
  idsStartingWith(prefix: string): string[] {
    return this.databases().flatMap((database) => database.idsStartingWith(prefix));
  }

  /** Oldest first. */
  list(states = LIVE): Lesson[] {
    const sql = "SELECT * FROM usable WHERE state IN (SELECT value FROM json_each(?)) ORDER BY n";
    return this.select(sql, JSON.stringify(states));
  }

  /** The workspace's lessons with exactly this tag, in any state, oldest first. */
  tagged(tag: string): Lesson[] {
    const sql = "SELECT usable.* FROM lesson_tags CROSS JOIN usable USING (n) WHERE tag = ? ORDER BY lesson_tags.n";
    return this.own.rows.select(sql, tag);
  }

  /** The best matches first. Any text is a valid query, however long. Default: all that are not archived. */
  search(query: string, limit: number, states = LIVE): Lesson[] {
    return this.databases()
      .flatMap((database) => database.search(query, limit, states).map((hit) => ({ ...hit, database })))
      .sort((a, b) => a.rank - b.rank)
      .slice(0, limit)
      .map(({ database, lesson }) => this.marked(database, lesson));
  }

  /** Like `search`, but only the lessons that bear on the query, which may be none. It uses the embedding model, if installed. */
  async findRelevant(query: string, limit: number, states = LIVE): Promise<Lesson[]> {
    const similarities = await this.similarities(query, states);
    const matches = this.search(query, Math.max(limit, CANDIDATES), states);
    return selectRelevant(query, matches, similarities)
      .slice(0, limit)
      .flatMap((id) => matches.find((lesson) => lesson.id === id) ?? this.get(id) ?? []);
  }

  /** The lessons that are given whatever the request: wishes, all that the user wrote, and what is pinned. The newest come first. */
  standing(limit: number): Lesson[] {
    const sql = `SELECT usable.* FROM (SELECT n FROM lessons
      WHERE state IN ('promoted', 'in-use') AND (pinned OR source = '{"kind":"user"}' OR category IN ('PREFERENCE', 'CORRECTION'))
      ORDER BY source = '{"kind":"user"}' DESC, n DESC LIMIT ? + 0) CROSS JOIN usable USING (n)`;
    return this.selectByPrecedence(sql, limit);
  }

  /** The promoted and in-use lessons that matter whatever the task: pinned, then a person's, then the best rated and newest. */
  topRanked(limit: number): Lesson[] {
    return this.selectByPrecedence(`SELECT * FROM usable ${TOP_RANKED}`, limit);
  }

  /** A new version of the text. A machine's changes nothing if the lesson is a person's, or the text is blocked. */
  async rewrite(id: string, text: string, source: Source, quote = false): Promise<Lesson> {
    const next = { text: storableText(text, this.mask), source, quote };
    const database = this.databaseOf(id);
    return database.db.transaction(() => {
      const lesson = database.get(id);
      if (!lesson) throw new UsageError(`There is no lesson ${id}. See them all: pawl memory list --all`);
      const refused =
        !isUserWritten(next) &&
        (isUserWritten(lesson) || next.text === lesson.text || isBlockedText(database, next.text));
      return this.marked(database, refused ? lesson : database.replace(lesson, next));
    });
  }

  /** What a rollback would bring back. */
  versionBefore(lesson: Lesson) {
    return this.own.versions.before(lesson);
  }

  /** The previous text returns as a new version, and the present one is blocked. Undefined if there is none to return. */
  rollBack(id: string, reason: string): Lesson | undefined {
    return this.own.rollBack(id, reason);
  }

  pin(id: string, pinned: boolean): void {
    this.databaseOf(id).pin(id, pinned);
  }

  setConfidence(id: string, value: number): void {
    this.databaseOf(id).setConfidence(id, value);
  }

  rate(id: string, rating: Rating): void {
    this.databaseOf(id).rate(id, rating);
  }

  /** The reason goes into the lesson's history. Archiving blocks a lesson: no machine can bring it back, even reworded. */
  setState(id: string, state: LessonState, reason: string): void {
    this.databaseOf(id).setState(id, state, reason);
  }

  /** Archives a lesson until it is learned or imported again. */
  shelve(id: string, reason: string): void {
    this.databaseOf(id).shelve(id, reason);
  }

  /** Counts a use, and moves a promoted lesson to in use. */
  markUsed(ids: string[]): void {
    for (const database of this.databases()) database.markUsed(ids);
  }

  audit(): { checked: number; suspects: Suspect[] } {
    const audits = this.databases().map((database) => {
      const { checked, suspects } = database.rows.audit();
      return { checked, suspects: suspects.map((it) => ({ ...it, lesson: this.marked(database, it.lesson) })) };
    });
    const checked = audits.reduce((sum, audit) => sum + audit.checked, 0);
    return { checked, suspects: audits.flatMap(({ suspects }) => suspects) };
  }

  /** Signs entries as they stand. Only a person who has reviewed them may ask for this. */
  signAgain(lessons: Lesson[]): void {
    for (const lesson of lessons) {
      const { db, history, rows } = this.databaseOf(lesson.id);
      db.transaction(() => history.record(rows.save(lesson).id, "signed", "after your review"));
    }
  }

  /** Deletes an entry and its history. Only a person may ask for this. */
  erase(id: string): void {
    this.databaseOf(id).erase(id);
  }

  close(): void {
    this.own.db.close();
    this.global?.db.close();
  }

  /** Empty without the embedding model. One that fails is reported once, and search goes on by words alone. */
  private async similarities(query: string, states: LessonState[]): Promise<Map<string, number>> {
    if (!this.modelDir) return new Map();
    try {
      const embed = await openModel(this.modelDir);
      if (!embed) return new Map();
      const vector = await embed(query);
      const all = await Promise.all(this.databases().map(({ vectors }) => vectors.similarities(vector, states, embed)));
      return new Map(all.flatMap((similarities) => [...similarities]));
    } catch (error) {
      this.modelDir = undefined;
      this.warn(
        `The embedding model failed: ${oneLine(messageOf(error))}. Install it again: pawl memory embeddings on`,
      );
      return new Map();
    }
  }

  /** The global database may appear while this store is open. */
  private databases(): LessonDatabase[] {
    return this.global || existsSync(this.globalDir) ? [this.own, this.openGlobal()] : [this.own];
  }

  private openGlobal(): LessonDatabase {
    this.global ??= new LessonDatabase(this.globalDir, this.warn);
    return this.global;
  }

  private databaseOf(id: string): LessonDatabase {
    return this.databases().find((database) => database.idsStartingWith(id).includes(id)) ?? this.own;
  }

  private select(sql: string, value: string | number): Lesson[] {
    return this.databases().flatMap((database) =>
      database.rows.select(sql, value).map((it) => this.marked(database, it)),
    );
  }

  /** Interleaves the two databases' answers. */
  private selectByPrecedence(sql: string, limit: number): Lesson[] {
    const precedence = (lesson: Lesson) => 2 * Number(lesson.pinned) + Number(isUserWritten(lesson));
    return this.select(sql, limit)
      .sort((a, b) => precedence(b) - precedence(a))
      .slice(0, limit);
  }

  private marked(database: LessonDatabase, lesson: Lesson): Lesson {
    return database === this.own ? lesson : { ...lesson, global: true };
  }
}
