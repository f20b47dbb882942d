import { captures } from "../../core/text.ts";
import { termsOf } from "../search/terms.ts";

export const NEAR_DUPLICATE = 0.8;

const NEGATION = /^(no|not|never|avoid|cannot|dont|without|instead|rather|over|\w+n't)$/;
const ORDER = /^(before|after|unless|until|except|than|prefer|replace)$/;
const POLAR =
  /^(true|false|off|enabl|disabl|includ|exclud|allow|deni|increas|decreas|add|remov|more|less|fewer|faster|slower|fast|slow|fail|pass|safe|unsaf|skip|stop|wrong|bad|wors|worst|harm|hurt|broken|break|mistak|forbid|forbidden|ban|deprec|discourag|useless|unnecessari|first|last|min|max|two|three|four|five|ten|twice)$/;
const ATTEMPT = /\b(?:attempts?|iterations?) #?\d+(?:(?:,| and|, and) #?\d+)*\b/gi;
const LITERAL = /\d|[\p{L}\d][_./\\:=][\p{L}\d]|\p{Ll}\p{Lu}|^[-./~$@]+\p{L}|^\p{Lu}$/u;

/** The share of their words that two texts have in common; 0 if they differ in something that changes the advice. */
export function similarity(first: string, second: string): number {
  const [a, b] = [withoutAttempt(first), withoutAttempt(second)];
  const share = overlap(termsOf(a), termsOf(b));
  return share > 0 && criticalDetails(a) === criticalDetails(b) && quotesCodeOf(a, b) && quotesCodeOf(b, a) ? share : 0;
}

/** The share of all their words that two lists of terms have in common. */
export function overlap(a: string[], b: string[]): number {
  const [first, second] = [a.filter(isCompared), new Set(b.filter(isCompared))];
  const shared = first.filter((term) => second.has(term)).length;
  return shared / (first.length + second.size - shared || 1);
}

export function wordsOf(text: string): string[] {
  return termsOf(withoutAttempt(text)).filter(isCompared);
}

/** When something was seen is no part of the advice. */
function withoutAttempt(text: string): string {
  return text.replace(ATTEMPT, " ");
}

/** Negations are left to `criticalDetails`, so that "never" equals "don't". */
function isCompared(term: string): boolean {
  return !/^(never|avoid|dont|instead|rather|over|shouldn|doesn|isn|mustn|cannot)$/.test(term);
}

export function literalsOf(text: string): string[] {
  return [...new Set(tokensOf(withoutAttempt(text)).filter(isLiteral))];
}

/** The terms that a "not", "never" or "instead of" applies to. */
export function negationsOf(text: string): string[] {
  const tokens = tokensOf(text);
  return tokens.flatMap((token, at) => (NEGATION.test(token.toLowerCase()) && objectAfter(tokens, at)) || []);
}

function objectAfter(tokens: string[], at: number): string | undefined {
  return termsOf(tokens.slice(at + 1, at + 6).join(" ")).find((term) => !/^(us|run|call)$/.test(term));
}

/** Terms that every near-duplicate of the text contains: those of its numbers, paths and identifiers. */
export function requiredTerms(text: string): string[] {
  return termsOf(literalsOf(text).join(" "));
}

function tokensOf(text: string): string[] {
  return text
    .replaceAll("’", "'")
    .split(/[\s,;()`"]+/)
    .map((token) => token.replace(/^'+|[.:!?']{1,4}$/g, ""));
}

function isLiteral(token: string): boolean {
  return LITERAL.test(token) && !/^(A|I|e\.g|i\.e)$/.test(token);
}

/** Numbers, paths and identifiers in their order, and what each "not" or "before" applies to. */
function criticalDetails(text: string): string {
  const tokens = tokensOf(text);
  const qualifiers = tokens.flatMap((token, at) => {
    const word = token.toLowerCase();
    if (!NEGATION.test(word) && !ORDER.test(word)) return [];
    return `${NEGATION.test(word) ? "not" : word} ${objectAfter(tokens, at)}`;
  });
  const polar = termsOf(text).filter((term) => POLAR.test(term));
  return JSON.stringify([literalsOf(text), qualifiers.sort(), polar.sort()]);
}

function quotesCodeOf(text: string, other: string): boolean {
  return captures(other, /`([^`]+)`/g).every((code) => text.includes(code));
}
