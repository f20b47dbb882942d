import type { Lesson } from "../../core/lesson.ts";
import { isEverydayTerm, termsOf } from "./terms.ts";

// The figures are tuned on test/fixtures/search-queries.txt. `npm run bench -- search` checks them on other queries.
const EVERYDAY_WEIGHT = 0.4;
const ENOUGH_WORDS = 0.9;
/** Once some lesson is relevant, those with this share of its score are too. */
const SHARE_OF_BEST = 0.5;
/** What shared words add to a cosine, at most. */
const WORDS_BONUS = 0.1;
const MAX_QUERY = 20_000;

/**
 * Keeps the lessons that bear on the query, the best first. `matches` come from the word search, in its order.
 * `similarities` has the cosines of the lessons that the embedding model has compared, and is empty without one.
 */
export function selectRelevant(query: string, matches: Lesson[], similarities: Map<string, number>): string[] {
  const evidenceOf = wordEvidence(query.slice(0, MAX_QUERY));
  const enough = scoreNeeded(similarities.size);
  const scores = new Map(similarities);
  for (const [rank, lesson] of matches.entries()) {
    const evidence = evidenceOf(lesson);
    const similarity = similarities.get(lesson.id);
    if (similarity !== undefined) {
      const score = similarity + (WORDS_BONUS * Math.min(evidence, 2)) / 2;
      // The model reads only the start of a long text, and knows no identifiers.
      scores.set(lesson.id, evidence >= 3 ? Math.max(score, enough) : score);
    } else if (evidence >= ENOUGH_WORDS) scores.set(lesson.id, enough * (1 + 1 / (rank + 1)));
  }
  const ranked = [...scores].sort(([, a], [, b]) => b - a);
  const best = ranked[0]?.[1] ?? 0;
  return best < enough
    ? []
    : ranked.filter(([, score]) => score >= SHARE_OF_BEST * best || score >= enough).map(([id]) => id);
}

/** The more lessons there are, the closer the best of them comes to an unrelated query by chance. */
function scoreNeeded(compared: number): number {
  return Math.min(0.34, Math.max(0.24, 0.12 + 0.04 * Math.log(compared)));
}

/** About how many distinctive words a lesson shares with the query. Infinite if it has them all, unless they are only small numbers. */
function wordEvidence(query: string): (lesson: Lesson) => number {
  const asked = termsOf(query);
  return ({ text, tags }) => {
    const has = new Set(termsOf(`${text} ${tags.join(" ")}`));
    if (asked.every((term) => has.has(term)) && asked.some((term) => !/^\d{1,2}$/.test(term))) return Infinity;
    // A short query has few words to offer, so each counts for more.
    const scale = Math.max(1, 2 / asked.length);
    const shared = asked.filter((term) => has.has(term));
    return scale * shared.reduce((sum, term) => sum + (isEverydayTerm(term) ? EVERYDAY_WEIGHT : 1), 0);
  };
}
