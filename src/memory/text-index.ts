import type { LessonState } from "../core/lesson.ts";
import type { Database } from "../platform/database.ts";
import { NEAR_DUPLICATE, wordsOf } from "./similarity.ts";
import { termsOf } from "./words.ts";

/** What ranking needs of a lesson. `words` and `tags` are terms, with spaces between. */
export interface Candidate {
  n: number;
  words: string;
  tags: string;
  activeAt: string;
}

/** The full-text index. It holds only letters and digits, so no text can be taken for FTS5 syntax. */
export class TextIndex {
  constructor(private readonly db: Database) {}

  put(n: number, text: string, tags: string[]): void {
    this.remove(n);
    const [words, tagWords] = [termsOf(text), termsOf(tags.join(" "))];
    this.db.run(
      "INSERT INTO lesson_index (rowid, words, tags) VALUES (?, ?, ?)",
      n,
      words.join(" "),
      tagWords.join(" "),
    );
    this.tally([...words, ...tagWords], 1);
    for (const tag of tags) this.db.run("INSERT OR IGNORE INTO lesson_tags VALUES (?, ?)", n, tag);
  }

  remove(n: number): void {
    const old = this.db.get<{ terms: string }>(
      "SELECT words || ' ' || tags AS terms FROM lesson_index WHERE rowid = ?",
      n,
    );
    if (!old) return;
    this.db.run("DELETE FROM lesson_index WHERE rowid = ?", n);
    this.db.run("DELETE FROM lesson_tags WHERE n = ?", n);
    this.tally(old.terms.split(" ").filter(Boolean), -1);
  }

  /** At least as many as there are lessons. */
  size(): number {
    return this.db.get<{ n: number | null }>("SELECT max(n) AS n FROM lessons")?.n ?? 0;
  }

  /** How many lessons hold each term. Those that none holds are left out. */
  frequencies(terms: string[]): { term: string; lessons: number }[] {
    const sql = "SELECT term, lessons FROM json_each(?) CROSS JOIN lesson_terms ON term = value WHERE lessons > 0";
    return this.db.all(sql, JSON.stringify(terms));
  }

  /** A few of the terms that go on from `start`. */
  startingWith(start: string): string[] {
    const sql = "SELECT term FROM lesson_terms WHERE term > ?1 AND term < ?1 || '~' AND lessons > 0 LIMIT 3";
    return this.db.all<{ term: string }>(sql, start).map(({ term }) => term);
  }

  /** The newest lessons that hold any term of each group. */
  candidates(groups: string[][], states: LessonState[], limit: number): Candidate[] {
    const match = groups.map((terms) => `(${terms.map((term) => `"${term}"`).join(" OR ")})`).join(" AND ");
    return this.db.all<Candidate>(
      `SELECT n, words, lesson_index.tags, max(updatedAt, ifnull(lastUsedAt, '')) AS activeAt
       FROM lesson_index CROSS JOIN lessons ON n = lesson_index.rowid
       WHERE lesson_index MATCH ? AND state IN (SELECT value FROM json_each(?)) ORDER BY lesson_index.rowid DESC LIMIT ?`,
      ...[match, JSON.stringify(states), limit],
    );
  }

  /**
   * An FTS5 query that misses no near-duplicate. One lacks at most a fifth of the words,
   * so of one more group of words than that, it holds at least one group whole.
   */
  similarTo(text: string): string | undefined {
    const words = wordsOf(text).map((word) => `"${word}"`);
    if (words.length === 0) return undefined;
    const groups = words.length - Math.ceil(words.length * NEAR_DUPLICATE - 1e-9) + 1;
    const group = (index: number) => words.filter((_, at) => at % groups === index).join(" AND ");
    return Array.from({ length: groups }, (_, index) => `(${group(index)})`).join(" OR ");
  }

  /** FTS5 can count a word's lessons only by reading them all. */
  private tally(terms: string[], change: number): void {
    const sql = "INSERT INTO lesson_terms VALUES (?1, ?2) ON CONFLICT DO UPDATE SET lessons = lessons + ?2";
    for (const term of new Set(terms)) this.db.run(sql, term, change);
  }
}
