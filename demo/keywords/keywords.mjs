import { countWords } from "./count.mjs";
import { isStopWord } from "./stop-words.mjs";

/** The most frequent words of a text, as [word, count], without those that every text has. */
export function keywords(text, limit = 10) {
  const words = text.toLowerCase().match(/[a-z]+/g) ?? [];
  const counts = countWords(words.filter((word) => !isStopWord(word)));
  counts.sort((a, b) => b[1] - a[1] || (a[0] < b[0] ? -1 : 1));
  return counts.slice(0, limit);
}
