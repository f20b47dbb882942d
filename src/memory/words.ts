import { stemmer } from "stemmer";

const STOP_WORDS = new Set(
  `a about after all also always an and any are as at be because been before being but by can could did do does don
  each every for from had has have here how i if in into is it its just may me might must my no not of on or our please
  s shall should so some such t than that the their them then there these they this those to too very was we were what
  when where which while who why will with would you your`.split(/\s+/),
);
const JOINT = /_|(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u;
const MAX_KNOWN = 50_000;
const known = new Map<string, string[]>();

/** The distinct stems of a text, without stop words. `parseConfig` and `parse_config` give their parts and the whole. */
export function termsOf(text: string): string[] {
  const plain = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  // Scripts that put no space between words are matched character by character.
  const spaced = plain.replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu, " $& ");
  const terms = new Set<string>();
  for (const word of spaced.match(/[\p{L}\p{M}\p{N}_]{1,64}/gu) ?? []) {
    for (const term of known.get(word) ?? stemsOf(word)) terms.add(term);
  }
  return [...terms];
}

function stemsOf(word: string): string[] {
  const parts = word.split(JOINT).filter(Boolean);
  const stems = (parts.length > 1 ? [parts.join(""), ...parts] : parts)
    .map((part) => part.toLowerCase())
    .filter((part) => !STOP_WORDS.has(part))
    // The stemmer makes "deploi" of "deploy", but "deploy" of "deployment".
    .map((part) => stemmer(part).replace(/y$/, "i"));
  if (known.size > MAX_KNOWN) known.clear();
  known.set(word, stems);
  return stems;
}
