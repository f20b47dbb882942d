import type { LessonState } from "../../core/lesson.ts";
import type { Database } from "../../platform/database.ts";
import { NEAR_DUPLICATE, requiredTerms, wordsOf } from "../duplicates/similarity.ts";
import { letOthersWrite } from "../storage/batches.ts";
import { termsOf } from "./terms.ts";

/** However large the store and however long the query, a search scores about so many lessons. */
const POSTINGS = 1000;
const MAX_TERMS = 48;
const MAX_QUERY = 100_000;
/** How many pages one step of `mergeSegments` writes. */
const MERGE_PAGES = 200;
const GROUP_WORDS = 2;
/** The index also has the few terms that a comparison leaves out, such as negations and an attempt's number. */
const UNCOMPARED_TERMS = 5;
/** Bounds the work for a text among thousands that were made from one template. */
const MAX_SIMILAR = 1000;

/** The full-text index. It holds only letters and digits, so no text can be taken for FTS5 syntax. */
export class TextIndex {
  constructor(private readonly db: Database) {}

  add(lessons: { n: number; text: string; tags: string[] }[]): void {
    const terms = lessons.map(({ n, text, tags }) => {
      const [words, tagWords] = [termsOf(text), termsOf(tags.join(" "))];
      const sql = "INSERT INTO lesson_index (rowid, words, tags) VALUES (?, ?, ?)";
      this.db.run(sql, n, words.join(" "), tagWords.join(" "));
      for (const tag of tags) this.db.run("INSERT OR IGNORE INTO lesson_tags VALUES (?, ?)", n, tag);
      return [...words, ...tagWords];
    });
    this.countTerms(terms, 1);
  }

  remove(n: number): void {
    const old = this.db.get<{ terms: string }>(
      "SELECT words || ' ' || tags AS terms FROM lesson_index WHERE rowid = ?",
      n,
    );
    if (!old) return;
    this.db.run("DELETE FROM lesson_index WHERE rowid = ?", n);
    this.db.run("DELETE FROM lesson_tags WHERE n = ?", n);
    this.countTerms([old.terms.split(" ").filter(Boolean)], -1);
  }

  /** The highest row number, which is at least the number of lessons. */
  size(): number {
    return this.db.get<{ n: number | null }>("SELECT max(n) AS n FROM lessons")?.n ?? 0;
  }

  /** How many lessons hold each term, the rarest first. Those that none holds are left out. */
  frequencies(terms: string[]): [term: string, lessons: number][] {
    const sql = `SELECT json_group_array(json_array(term, lessons))
      FROM json_each(?) CROSS JOIN lesson_terms ON term = value WHERE lessons > 0`;
    return this.db.json<[string, number][]>(sql, JSON.stringify(terms)).sort(([, a], [, b]) => a - b);
  }

  /**
   * The best matches by BM25, in which a lower rank is better. Only the query's rarest words are used: at 100,000
   * lessons, scoring all that have any word takes 40 times as long for a request, and 400 times for a brief.
   */
  search(query: string, limit: number, states: LessonState[]): [n: number, id: string, rank: number][] {
    let postings = 0;
    const rarest = this.frequencies(termsOf(query.slice(0, MAX_QUERY))).filter(([, lessons], at) => {
      postings += lessons;
      return at === 0 || (at < MAX_TERMS && postings <= POSTINGS);
    });
    if (rarest.length === 0) return [];
    return this.db.json(
      `SELECT json_group_array(json_array(n, id, rank)) FROM (SELECT * FROM (
         SELECT n, id, rank FROM lesson_index(?) CROSS JOIN lessons ON n = lesson_index.rowid
         WHERE state IN (SELECT value FROM json_each(?)) ORDER BY lesson_index.rowid DESC LIMIT ${POSTINGS})
       ORDER BY rank, n DESC LIMIT ? + 0)`,
      ...[rarest.map(([term]) => quoted(term)).join(" OR "), JSON.stringify(states), limit],
    );
  }

  /**
   * The lessons that share enough words with a text to be its near-duplicates. Such a lesson lacks at most k of the
   * words, so of any k + 1 disjoint groups of them it contains one whole. The rarest words make the cheapest groups.
   */
  similarTo(text: string): number[] {
    const words = wordsOf(text);
    const indexed = this.frequencies(words).map(([term]) => term);
    const groups = indexed.length - Math.ceil(words.length * NEAR_DUPLICATE - 1e-9) + 1;
    if (groups < 1 || words.length === 0) return [];
    const group = (index: number) => indexed.filter((_, at) => at % groups === index).slice(0, GROUP_WORDS);
    const anyGroup = Array.from({ length: groups }, (_, index) => `(${group(index).map(quoted).join(" AND ")})`);
    const required = requiredTerms(text);
    const rarestRequired = indexed.filter((term) => required.includes(term)).slice(0, GROUP_WORDS);
    const matches = this.db.json<[n: number, terms: string][]>(
      `SELECT json_group_array(json_array(rowid, words)) FROM (
         SELECT rowid, words FROM lesson_index(?) LIMIT ${MAX_SIMILAR})`,
      [...rarestRequired.map(quoted), `(${anyGroup.join(" OR ")})`].join(" AND "),
    );
    const wanted = new Set(words);
    return matches.flatMap(([n, indexed]) => {
      const terms = indexed.split(" ");
      const shared = terms.filter((term) => wanted.has(term)).length;
      return shared >= NEAR_DUPLICATE * Math.max(words.length, terms.length - UNCOMPARED_TERMS) - 1e-9 ? n : [];
    });
  }

  /**
   * Each transaction adds a segment to the index, and a term is looked up in every one. This merges them, in short
   * steps: after a large import, it makes look-ups ten times faster.
   */
  async mergeSegments(signal?: AbortSignal): Promise<void> {
    const changes = () => this.db.json<number>("SELECT total_changes()");
    // A negative number starts a merge of all segments, and a positive one goes on with it.
    for (let pages = -MERGE_PAGES; ; pages = MERGE_PAGES) {
      const before = changes();
      this.db.run("INSERT INTO lesson_index (lesson_index, rank) VALUES ('merge', CAST(? AS INTEGER))", pages);
      if (changes() - before < 2) return;
      await letOthersWrite(signal);
    }
  }

  /** FTS5 can count a word's lessons only by reading them all. */
  private countTerms(termsByLesson: string[][], change: number): void {
    const changes = new Map<string, number>();
    for (const terms of termsByLesson)
      for (const term of new Set(terms)) changes.set(term, (changes.get(term) ?? 0) + change);
    this.db.run(
      `INSERT INTO lesson_terms SELECT key, value FROM json_each(?) WHERE true
       ON CONFLICT DO UPDATE SET lessons = lessons + excluded.lessons`,
      // Terms need no escaping, and building an object of thousands of keys is slow.
      `{${Array.from(changes, ([term, by]) => `${quoted(term)}:${by}`)}}`,
    );
  }
}

function quoted(term: string): string {
  return `"${term}"`;
}
