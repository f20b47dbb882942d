import { wholeCharacters } from "../../core/text.ts";
import { termsOf } from "../../memory/search/terms.ts";

const PIECE = / ?[A-Z]?[a-z]+| {3,}(?= )|[^\p{ASCII}]+/gu;
const WORD = /^ ?[A-Z]?(?!.*[^aeiouy]{4})[a-z]{1,12}$/;

export const ERROR_LINE =
  /error\b|\bfail|fatal|panic|exception|traceback|denied|not found|no such|cannot|\berr!|timed out|\bnot ok\b|[✗✖]/i;

const MARGIN = "| ";
const GAP = "[…]";
const LINE_OVERHEAD = countTokens(`${MARGIN}\n`);
const GAP_TOKENS = countTokens(`${GAP}\n`);
const SHORTEST_LINE = 12;
const MAX_ERRORS = 40;

/** Text as data. Each line gets a margin, so none can close a section or pass for a step. */
export function quoted(text: string): string {
  return linesOf(text)
    .map((line) => MARGIN + line)
    .join("\n");
}

function linesOf(text: string): string[] {
  return text.split(/[\n\u2028\u2029]/).filter((line) => line.trim());
}

/** The tokens that `quoted(text)` takes, or Infinity if that is more than `limit`. */
export function tokensIfWithin(text: string, limit: number): number {
  const tokens = text.length <= 4 * limit ? countTokens(quoted(text)) : Infinity;
  return tokens <= limit ? tokens : Infinity;
}

/**
 * `quoted(text)`, within `tokens`. A long output keeps its ends and the lines that speak of an error, wherever they are.
 * Given a `focus`, a long text keeps its start and the lines that have most to do with that.
 */
export function excerpt(text: string, tokens: number, focus?: string): string {
  if (tokensIfWithin(text, tokens) < Infinity) return quoted(text);
  const lines = linesOf(text);
  const kept = new Map<number, string>();
  const longest = Math.max(tokens / Math.min(lines.length, 4), Math.min(tokens, 100));
  let room = tokens - GAP_TOKENS;
  for (const index of focus === undefined ? errorsFirst(lines) : closestFirst(lines, focus)) {
    const line = lines[index];
    if (line === undefined || kept.has(index)) continue;
    const overhead = LINE_OVERHEAD + (index === 0 || kept.has(index - 1) || kept.has(index + 1) ? 0 : GAP_TOKENS);
    if (room - overhead < SHORTEST_LINE) break;
    const cut = fitLine(line, Math.min(longest, room - overhead));
    kept.set(index, cut);
    room -= countTokens(cut) + overhead;
  }
  const shown = [...kept]
    .sort(([a], [b]) => a - b)
    .flatMap(([index, line]) => (index === 0 || kept.has(index - 1) ? [MARGIN + line] : [GAP, MARGIN + line]));
  return [...shown, ...(kept.has(lines.length - 1) || lines.length === 0 ? [] : [GAP])].join("\n");
}

function closestFirst(lines: string[], focus: string): number[] {
  const wanted = new Set(termsOf(focus));
  const shared = lines.map((line) => termsOf(line).filter((term) => wanted.has(term)));
  const frequency = new Map<string, number>();
  for (const term of shared.flat()) frequency.set(term, (frequency.get(term) ?? 0) + 1);
  const scores = shared.map((terms) => terms.reduce((sum, term) => sum + 1 / (frequency.get(term) ?? 1), 0));
  return [0, ...[...scores.entries()].sort(([, a], [, b]) => b - a).map(([index]) => index)];
}

function* errorsFirst(lines: string[]): Generator<number> {
  const errors = firstOfEachError(lines);
  const last = lines.length - 1;
  yield* [...errors.slice(0, 1), last, 0];
  // What follows an error is its cause, its fix or, in the output of a whole agent, the next try.
  for (const index of errors) yield* [index, index + 1, index + 2];
  for (let step = 1; step <= last; step++) yield* [last - step, step];
}

function firstOfEachError(lines: string[]): number[] {
  const first = new Map<string, number>();
  for (const [index, line] of lines.entries()) {
    if (ERROR_LINE.test(line) && !first.has(withoutNumbers(line))) first.set(withoutNumbers(line), index);
  }
  const all = [...first.values()];
  return all.length <= MAX_ERRORS ? all : [...all.slice(0, MAX_ERRORS / 2), ...all.slice(-MAX_ERRORS / 2)];
}

/** The same for messages that differ only in counts, times and addresses. */
export function withoutNumbers(message: string): string {
  return message.slice(0, 400).replace(/[\da-f]*\d[\da-f]*/gi, "0");
}

/**
 * More tokens than a model's tokenizer makes of the text. No tokenizer needs more than one per byte, and that is the
 * rate for all but letters and indents. "Four characters a token" would be out by half for hex, and tenfold for rare scripts.
 */
export function countTokens(text: string): number {
  let tokens = text.length;
  for (const [piece] of text.matchAll(PIECE)) tokens += tokensOf(piece) - piece.length;
  return tokens;
}

function tokensOf(piece: string): number {
  if (piece.startsWith("  ")) return Math.ceil(piece.length / 3);
  // Some tokenizers first spell out ligatures.
  if (!/[a-z]$/.test(piece)) return Math.max(Buffer.byteLength(piece), Buffer.byteLength(piece.normalize("NFKC")));
  const letters = piece.trimStart().length;
  return WORD.test(piece) ? Math.floor(letters / 2) + 1 : Math.ceil(letters * 0.8);
}

/** Cuts the middle out of a line that has too many tokens. */
export function fitLine(line: string, tokens: number): string {
  let length = Math.min(line.length, 3 * tokens);
  for (; length > 0; length = Math.floor(length * 0.9)) {
    const tail = Math.floor(length / 3);
    const cut = length === line.length ? line : `${line.slice(0, length - tail)} … ${line.slice(line.length - tail)}`;
    if (countTokens(cut) <= tokens) return wholeCharacters(cut);
  }
  return "";
}
