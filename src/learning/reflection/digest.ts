import { count, oneLine } from "../../core/text.ts";
import type { TraceEvent } from "../../core/trace.ts";
import { excerpt } from "./excerpt.ts";
import { type Role, rankSteps, type Step, stepsOf } from "./steps.ts";
import { countTokens, fitLine } from "./tokens.ts";

export type Mask = (text: string) => Promise<string>;

/** The tokens that a step may take. In a short trace, it gets its share of what is left, if that is more. */
const ALLOWANCE: Record<Role, number> = { closing: 400, failure: 450, fix: 250, other: 120 };
const SMALLEST_STEP = 80;
const GAP_TOKENS = countTokens("(1000000 steps left out)\n");

export interface Digest {
  text: string;
  /** The tool output that `text` shows. */
  outputs: string[];
  /** Of each call in `text` that worked: the call, its output, and the two together. */
  routine: string[];
}

/** A trace within `tokens`. A step is masked whole and then cut, since half a secret no longer looks like one. */
export async function digest(trace: TraceEvent[], tokens: number, mask: Mask): Promise<Digest> {
  const steps = stepsOf(trace);
  // A command in an agent's place reports no calls: all that it prints may be a tool's.
  const opaque = steps.every((step) => !step.call);
  const shown = new Map<number, string>();
  const outputs: string[] = [];
  const routine: string[] = [];
  let room = tokens - GAP_TOKENS;
  for (const [step, role] of rankSteps(steps)) {
    const free = room - GAP_TOKENS;
    if (free < SMALLEST_STEP) break;
    const allowed = Math.min(free, Math.max(ALLOWANCE[role], Math.floor(free / (steps.length - shown.size))));
    const head = await heading(step, allowed / 2, mask);
    const body = excerpt(await mask(step.text), allowed - countTokens(head) - 2);
    const text = body ? `${head}\n${body}\n` : `${head}\n`;
    shown.set(step.index, text);
    if (step.call || opaque) outputs.push(body);
    if (step.call && !step.failed && role !== "failure") routine.push(head, body, text);
    room -= countTokens(text) + (shown.has(step.index - 1) || shown.has(step.index + 1) ? 0 : GAP_TOKENS);
  }
  return { text: inOrder(shown, steps.length), outputs, routine };
}

async function heading({ call, failed }: Step, tokens: number, mask: Mask): Promise<string> {
  if (!call) return "said:";
  const what = await mask(`${call.tool}: ${call.command ?? flatten(call.input)}`);
  return fitLine(`${failed ? "FAILED" : "called"} ${oneLine(what, Infinity)}`, tokens);
}

/** Not JSON, whose escapes would hide a secret from the mask. */
function flatten(input: unknown): string {
  if (typeof input !== "object" || input === null) return String(input ?? "");
  return Object.entries(input)
    .map(([key, value]) => `${key}=${flatten(value)}`)
    .join("\n");
}

function inOrder(shown: Map<number, string>, total: number): string {
  let text = "";
  let next = 0;
  for (const index of [...shown.keys(), total].sort((a, b) => a - b)) {
    if (index > next) text += `(${count(index - next, "step")} left out)\n`;
    text += shown.get(index) ?? "";
    next = index + 1;
  }
  return text.trimEnd();
}
