import { stemmer } from "stemmer";

const STOP_WORDS = new Set(
  `a about after all also always an and any are as at be because been before being but by can could did do does don
  each every for from had has have here how i if in into is it its just may me might must my no not of on or our please
  s shall should so some such t than that the their them then there these they this those to too very was we were what
  when where which while who why will with would you your`.split(/\s+/),
);
const MAX_KNOWN = 50_000;
const known = new Map<string, string[]>();

/** The distinct stems of a text, without stop words. `parseConfig` and `parse_config` give their parts and the whole. */
export function termsOf(text: string): string[] {
  const terms = new Set<string>();
  for (const word of splitWords(text)) {
    for (const term of known.get(word) ?? stemsOf(word)) terms.add(term);
  }
  return [...terms];
}

function splitWords(text: string): string[] {
  // The same result as below, several times faster.
  if (/^\p{ASCII}*$/u.test(text)) return text.match(/\w{1,64}/g) ?? [];
  const plain = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  // Scripts that put no space between words are matched character by character.
  const spaced = plain.replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu, " $& ");
  return spaced.match(/[\p{L}\p{M}\p{N}_]{1,64}/gu) ?? [];
}

function partsOf(word: string): string[] {
  // Most words have one part, and the pattern below takes 5 ms to compile.
  if (/^[A-Z]?[a-z\d]+$/.test(word)) return [word];
  return word.split(/_|(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/u).filter(Boolean);
}

function stemsOf(word: string): string[] {
  const parts = partsOf(word);
  const stems = (parts.length > 1 ? [parts.join(""), ...parts] : parts)
    .map((part) => part.toLowerCase())
    .filter((part) => !STOP_WORDS.has(part))
    // The stemmer makes "deploi" of "deploy", but "deploy" of "deployment".
    .map((part) => stemmer(part).replace(/y$/, "i"));
  if (known.size > MAX_KNOWN) known.clear();
  known.set(word, stems);
  return stems;
}

const EVERYDAY = `
  add again ago answer ask back bad best better big book break bring call case change check come convert count create
  day difference different done down draft early end explain fall far fast find first fix full get give go good great
  half hard help high hold hour how implement keep kind know language large last late leave let life light like line
  list little live long look low make many mean mind minute month more most move much name need never new next night
  note now number off ok old once one only open other out over own part pass people place plan point price put read
  real right rule run same save say second see send set short show side small solve speed split stand start stay still
  stop suggest take talk tell thank thing think three time today try turn two under up use user want watch way week well
  whether window without word work world write wrong year yes`;

let everyday: Set<string> | undefined;

/** A word or a small number that turns up in talk of anything, so that sharing it says little. */
export function isEverydayTerm(term: string): boolean {
  everyday ??= new Set(termsOf(EVERYDAY));
  return everyday.has(term) || /^(\d{1,2}|[a-z])$/.test(term);
}
