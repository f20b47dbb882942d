import { countTokens, fitLine } from "./tokens.ts";

export const TROUBLE =
  /error\b|\bfail|fatal|panic|exception|traceback|denied|not found|no such|cannot|\berr!|timed out|\bnot ok\b|[✗✖]/i;

const MARGIN = "| ";
const GAP = "[…]";
const LINE_OVERHEAD = countTokens(`${MARGIN}\n`);
const GAP_TOKENS = countTokens(`${GAP}\n`);
const SHORTEST_LINE = 12;
const MOST_TROUBLES = 40;

/**
 * Text as data, within `tokens`. Each line gets a margin, so none can close a section or pass for a step.
 * A long text keeps its ends and the lines that speak of trouble, wherever they are.
 */
export function excerpt(text: string, tokens: number): string {
  const lines = text.split(/[\n\u2028\u2029]/).filter((line) => line.trim());
  const whole = text.length <= 4 * tokens ? lines.map((line) => MARGIN + line).join("\n") : undefined;
  if (whole !== undefined && countTokens(whole) <= tokens) return whole;

  const kept = new Map<number, string>();
  const longest = Math.max(tokens / Math.min(lines.length, 4), Math.min(tokens, 100));
  let room = tokens - GAP_TOKENS;
  for (const index of byInterest(lines)) {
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

function* byInterest(lines: string[]): Generator<number> {
  const troubles = firstOfEachTrouble(lines);
  const last = lines.length - 1;
  yield* [...troubles.slice(0, 1), last, 0];
  // What follows an error is its cause, its cure or, in the output of a whole agent, the next try.
  for (const index of troubles) yield* [index, index + 1, index + 2];
  for (let step = 1; step <= last; step++) yield* [last - step, step];
}

function firstOfEachTrouble(lines: string[]): number[] {
  const first = new Map<string, number>();
  for (const [index, line] of lines.entries()) {
    if (TROUBLE.test(line) && !first.has(likeness(line))) first.set(likeness(line), index);
  }
  const all = [...first.values()];
  return all.length <= MOST_TROUBLES ? all : [...all.slice(0, MOST_TROUBLES / 2), ...all.slice(-MOST_TROUBLES / 2)];
}

/** The same for messages that differ only in counts, times and addresses. */
export function likeness(message: string): string {
  return message.slice(0, 400).replace(/[\da-f]*\d[\da-f]*/gi, "0");
}
