/** Fewer words in common, such as a command or the name of an error, are a mention. */
const QUOTED_WORDS = 6;
const WORD = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}]|[\p{L}\p{N}]+/gu;

/** Whether a text of at least `shortest` words has a run of them from any source, whatever their case and punctuation. */
export function repeats(text: string, sources: string[], shortest = 3): boolean {
  const words = wordsOf(text);
  const length = Math.max(shortest, Math.min(QUOTED_WORDS, words.length));
  const source = sources.map((it) => ` ${wordsOf(it).join(" ")} `).join("\n");
  return words.some(
    (_, start) =>
      start + length <= words.length && source.includes(` ${words.slice(start, start + length).join(" ")} `),
  );
}

/**
 * Whether a text is no more than a copy of the trace: a call that worked, its whole output, or the agent's labelled words.
 * A small model offers "Wrote 5 bytes to a.txt." as a lesson, and one that reads it takes the work for done.
 */
export function onlyCopies(text: string, routine: string[]): boolean {
  const words = wordsOf(text).join(" ");
  return text.startsWith("said:") || routine.some((part) => wordsOf(part).join(" ") === words);
}

function wordsOf(text: string): string[] {
  return text.toLowerCase().match(WORD) ?? [];
}
