import type { Database } from "../platform/database.ts";
import { NEAR_DUPLICATE, wordsOf } from "./similarity.ts";
import { termsOf } from "./words.ts";

/** A search scores about this many lessons, however large the store and however long the query. */
export const CANDIDATES = 500;
/** Common words only refine the order. Weighing one costs a pass over the lessons that hold it. */
const REFINING_POSTINGS = 8000;
const MAX_TERMS = 48;
const MAX_QUERY = 100_000;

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
  }

  remove(n: number): void {
    const old = this.db.get<{ terms: string }>(
      "SELECT words || ' ' || tags AS terms FROM lesson_index WHERE rowid = ?",
      n,
    );
    if (!old) return;
    this.db.run("DELETE FROM lesson_index WHERE rowid = ?", n);
    this.tally(old.terms.split(" ").filter(Boolean), -1);
  }

  /** An FTS5 query in which the rarest words choose the candidates. Undefined if no lesson has any of the words. */
  relevantTo(query: string): string | undefined {
    const known = this.db.all<{ term: string; lessons: number }>(
      `SELECT term, lessons FROM json_each(?) CROSS JOIN lesson_terms ON term = value
       WHERE lessons > 0 ORDER BY lessons LIMIT ${MAX_TERMS}`,
      JSON.stringify(termsOf(query.slice(0, MAX_QUERY))),
    );
    const within = (budget: number) => {
      let postings = 0;
      return known.flatMap(({ term, lessons }, at) => {
        postings += lessons;
        return at === 0 || postings <= budget ? `"${term}"` : [];
      });
    };
    const [rare, all] = [within(CANDIDATES), within(REFINING_POSTINGS)];
    if (rare.length === all.length) return rare.join(" OR ") || undefined;
    return `(${rare.join(" OR ")}) AND (${all.join(" OR ")})`;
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
