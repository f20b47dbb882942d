import { DAY } from "../core/duration.ts";
import type { Lesson, LessonState } from "../core/lesson.ts";
import type { Ledger } from "./ledger.ts";
import { synonymsOf } from "./synonyms.ts";
import type { Candidate } from "./text-index.ts";
import { termsOf } from "./words.ts";

/** A search scores about this many lessons, however large the store and however long the query. */
const CANDIDATES = 400;
const MAX_TERMS = 48;
const MAX_QUERY = 100_000;
/** A longer query has enough words of its own. */
const MAX_WIDENED = 24;
const RELATED_WEIGHT = 0.5;
const SHORTEST_START = 4;
const USUAL_WORDS = 12;
const LENGTH_WEIGHT = 0.3;
/** Recency and tags multiply relevance: they order lessons that match about as well, and lift none that does not. */
const RECENCY_BOOST = 0.15;
const TAG_BOOST = 0.15;
const HALF_LIFE_MS = 7 * DAY;

interface Term {
  term: string;
  lessons: number;
  weight: number;
}

/** The best matches in all the ledgers, scored as if they were one. */
export function search(ledgers: Ledger[], query: string, limit: number, states: LessonState[]) {
  const terms = weigh(ledgers, query);
  if (terms.length === 0) return [];
  const now = Date.now();
  const weights = new Map(terms.map(({ term, weight }) => [term, weight]));
  const ranked = ledgers
    .flatMap((ledger) =>
      candidatesIn(ledger, terms, states, limit).map((it) => ({ ledger, n: it.n, score: score(it, weights, now) })),
    )
    .sort((a, b) => b.score - a.score || b.n - a.n);
  const found: { ledger: Ledger; lesson: Lesson }[] = [];
  for (let at = 0; at < ranked.length && found.length < limit; at += limit) {
    const next = ranked.slice(at, at + limit);
    for (const { ledger, lesson } of read(next)) found.push({ ledger, lesson });
  }
  return found.slice(0, limit);
}

/** One query for each stretch of hits from one ledger. An entry that fails its signature drops out here. */
function* read(hits: { ledger: Ledger; n: number }[]) {
  const sql = "SELECT usable.* FROM json_each(?) AS hit CROSS JOIN usable ON n = hit.value ORDER BY hit.key";
  let stretch: number[] = [];
  for (const [at, { ledger, n }] of hits.entries()) {
    stretch.push(n);
    if (hits[at + 1]?.ledger === ledger) continue;
    for (const lesson of ledger.rows.select(sql, JSON.stringify(stretch))) yield { ledger, lesson };
    stretch = [];
  }
}

/** The query's terms, and those related to them, that some lesson holds. The weightiest come first. */
function weigh(ledgers: Ledger[], query: string): Term[] {
  const asked = termsOf(query.slice(0, MAX_QUERY));
  const related = asked.length > MAX_WIDENED ? [] : asked.flatMap((term) => relatedTo(term, ledgers));
  const [own, wanted] = [new Set(asked), [...new Set([...asked, ...related])]];
  const counts = new Map<string, number>();
  for (const { term, lessons } of ledgers.flatMap(({ index }) => index.frequencies(wanted)))
    counts.set(term, (counts.get(term) ?? 0) + lessons);
  const size = ledgers.reduce((sum, { index }) => sum + index.size(), 0);
  const rarity = (lessons: number) => Math.log(1 + (size - lessons + 0.5) / (lessons + 0.5));
  return [...counts]
    .map(([term, lessons]) => ({ term, lessons, weight: rarity(lessons) * (own.has(term) ? 1 : RELATED_WEIGHT) }))
    .sort((a, b) => b.weight - a.weight)
    .slice(0, MAX_TERMS);
}

/** Synonyms, and terms that start alike: `proto` and `protobuf`. */
function relatedTo(term: string, ledgers: Ledger[]): string[] {
  const shorter = Array.from({ length: term.length - SHORTEST_START }, (_, more) =>
    term.slice(0, SHORTEST_START + more),
  );
  const longer = term.length < SHORTEST_START ? [] : ledgers.flatMap(({ index }) => index.startingWith(term));
  return [...synonymsOf(term), ...shorter, ...longer];
}

/** Every lesson with one of the rarest terms. Where that leaves terms out, those with two terms are added. */
function candidatesIn({ index }: Ledger, terms: Term[], states: LessonState[], limit: number): Candidate[] {
  const most = Math.max(CANDIDATES, limit);
  const byRarity = terms.toSorted((a, b) => a.lessons - b.lessons);
  const names = byRarity.map(({ term }) => term);
  let [rare, postings] = [0, 0];
  for (const { lessons } of byRarity) {
    postings += lessons;
    if (postings <= most) rare++;
  }
  const found = rare > 0 ? index.candidates([names.slice(0, rare)], states, most) : [];
  const common = names.slice(rare, rare + 4);
  for (const [at, term] of common.slice(0, -1).entries())
    found.push(...index.candidates([[term], common.slice(at + 1)], states, CANDIDATES / 8));
  if (found.length < limit && common.length > 0) found.push(...index.candidates([names.slice(rare)], states, most));
  return [...new Map(found.map((candidate) => [candidate.n, candidate])).values()];
}

function score({ words, tags, activeAt }: Candidate, weights: Map<string, number>, now: number): number {
  const own = words.split(" ");
  const matchingTags = tags.split(" ").filter((term) => weights.has(term));
  let relevance = 0;
  for (const term of own) relevance += weights.get(term) ?? 0;
  for (const term of matchingTags) if (!own.includes(term)) relevance += weights.get(term) ?? 0;
  const length = 1 - LENGTH_WEIGHT + (LENGTH_WEIGHT * own.length) / USUAL_WORDS;
  const recency = 0.5 ** (Math.max(0, now - Date.parse(activeAt)) / HALF_LIFE_MS) || 0;
  return (relevance / length) * (1 + RECENCY_BOOST * recency + TAG_BOOST * Math.log1p(matchingTags.length));
}
