import { stripVTControlCharacters } from "node:util";
import { count, oneLine } from "../../core/text.ts";
import { describeEnding, type ToolCall, type TraceEvent } from "../../core/trace.ts";
import { ADDED_BY_AGENT } from "../detectors/actions.ts";
import { countTokens, ERROR_LINE, excerpt, fitLine, tokensIfWithin, withoutNumbers } from "./excerpt.ts";

export type Mask = (text: string) => string;

/** The tokens that a step may take. In a short trace, it gets its share of what is left, if that is more. */
const ALLOWANCE: Record<Role, number> = { closing: 400, failure: 450, fix: 250, other: 120 };
/** Failures may take this share of the room, in equal parts for the first few, so that those are shown whole. */
const FAILURES_SHARE = 0.75;
const WHOLE_FAILURES = 3;
const LONGEST_HEADING = 400;
const SMALLEST_EXCERPT = 400;
const SMALLEST_STEP = 80;
const GAP_TOKENS = countTokens("(1000000 steps left out)\n");

export interface TraceSummary {
  text: string;
  /** The tool output that `text` shows. */
  outputs: string[];
  /** Of each call in `text` that worked: the call, its output, and the two together. */
  routine: string[];
}

/** A trace within `tokens`. A step is masked whole and then cut, since half a secret no longer looks like one. */
export function summarizeTrace(trace: TraceEvent[], tokens: number, mask: Mask): TraceSummary {
  const steps = traceSteps(trace);
  // A command in an agent's place reports no calls: all that it prints may be a tool's.
  const opaque = steps.every((step) => !step.call);
  const shown = new Map<number, string>();
  const outputs: string[] = [];
  const routine: string[] = [];
  let room = tokens - GAP_TOKENS;
  const ranked = rankSteps(steps);
  let failuresLeft = [...ranked.values()].filter((role) => role === "failure").length;
  for (const [step, role] of ranked) {
    const free = room - GAP_TOKENS;
    if (free < SMALLEST_STEP) break;
    const share = role === "failure" ? (FAILURES_SHARE * free) / Math.min(failuresLeft--, WHOLE_FAILURES) : 0;
    const allowed = Math.floor(Math.min(free, Math.max(ALLOWANCE[role], share, free / (steps.length - shown.size))));
    const head = heading(step, Math.min(allowed / 2, LONGEST_HEADING), mask);
    const [output, bodyTokens] = [mask(step.text), allowed - countTokens(head) - 2];
    // A few lines of a routine call's output teach nothing, and its name alone leaves room for more of the story.
    const skipped =
      role === "other" && step.call && bodyTokens < SMALLEST_EXCERPT && tokensIfWithin(output, bodyTokens) > bodyTokens;
    const body = skipped ? "" : excerpt(output, bodyTokens);
    const text = body ? `${head}\n${body}\n` : `${head}\n`;
    shown.set(step.index, text);
    if (step.call || opaque) outputs.push(body);
    if (step.call && !step.failed && role !== "failure") routine.push(head, body, text);
    room -= countTokens(text) + (shown.has(step.index - 1) || shown.has(step.index + 1) ? 0 : GAP_TOKENS);
  }
  return { text: inOrder(shown, steps.length), outputs, routine };
}

function heading({ call, failed }: TraceStep, tokens: number, mask: Mask): string {
  if (!call) return "said:";
  const what = mask(`${call.tool}: ${call.command ?? call.path ?? flatten(call.input)}`);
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

/** A tool call with its result, or a stretch of what the agent said. */
export interface TraceStep {
  /** Counts from 0. */
  index: number;
  call?: ToolCall;
  text: string;
  failed: boolean;
}

export type Role = "closing" | "failure" | "fix" | "other";

/** How many calls after a failure may hold its fix. */
const FIX_WINDOW = 30;

export function traceSteps(trace: TraceEvent[]): TraceStep[] {
  const steps: TraceStep[] = [];
  const calls = new Map<string, TraceStep>();
  const say = (text: string) => {
    const last = steps.at(-1);
    // Joined, because a command agent's output comes line by line, and a private key spans many.
    if (last && !last.call) last.text += `\n${text}`;
    else steps.push({ index: steps.length, text, failed: false });
  };
  for (const event of trace) {
    if (event.type === "text") say(event.text);
    if (event.type === "end" && event.ending.reason !== "completed") say(`(The agent ${describeEnding(event.ending)})`);
    if (event.type === "tool-call") {
      const step = { index: steps.length, call: event, text: "(no result)", failed: false };
      calls.set(event.id, step);
      steps.push(step);
    }
    if (event.type === "tool-result") {
      const step = calls.get(event.id);
      if (step) Object.assign(step, { text: event.output, failed: event.failed });
    }
  }
  return steps;
}

/** All steps, those first that teach the most: the closing words, each distinct failure with its fix, the latest. */
export function rankSteps(steps: TraceStep[]): Map<TraceStep, Role> {
  const ranked = new Map<TraceStep, Role>();
  const rank = (group: TraceStep[], role: Role) => {
    for (const step of group) if (!ranked.has(step)) ranked.set(step, role);
  };
  const closing = steps.findLast((step) => !step.call);
  if (closing) rank([closing], "closing");
  for (const { failure, fix } of recoveries(steps.filter((step) => step.call))) {
    rank([failure], "failure");
    rank(fix, "fix");
  }
  rank(steps.toReversed(), "other");
  return ranked;
}

function recoveries(calls: TraceStep[]) {
  // The last of a repeated failure is the one that its fix follows.
  const distinct = new Map<string, { failure: TraceStep; at: number }>();
  for (const [at, step] of calls.entries()) {
    if (showsError(step))
      distinct.set(withoutNumbers(step.text) + withoutNumbers(step.text.slice(-200)), { failure: step, at });
  }
  return [...distinct.values()]
    .map(({ failure, at }) => {
      const later = calls.slice(at + 1, at + 1 + FIX_WINDOW);
      const worked = later.filter((step) => !showsError(step));
      const retry = worked.find((step) => subject(step) === subject(failure));
      const sameProgram = retry ?? worked.find((step) => program(step) === program(failure));
      const fix = worked.filter((step) => sameProgram && step.index <= sameProgram.index).slice(-3);
      const recovered = later[0] !== undefined && later[0] === worked[0];
      const weight = (failure.failed ? 4 : 0) + (retry ? 2 : 0) + (recovered ? 1 : 0);
      return { failure, fix: [...fix.toReversed(), ...worked.slice(0, 2)], weight };
    })
    .sort((a, b) => b.weight - a.weight);
}

/** The latest commands that failed, each with the first lines of its output that speak of an error, and the last ones. */
export function failuresIn(trace: TraceEvent[]): string[] {
  const failed = traceSteps(trace).filter((step) => step.call?.command && showsError(step));
  return failed.slice(-20).map(({ call, text }) => {
    const lines = stripVTControlCharacters(text).split("\n");
    const said = lines.filter((line) => line.trim() && line.length < 500 && !ADDED_BY_AGENT.test(line));
    const errors = said.filter((line) => ERROR_LINE.test(line)).slice(0, 3);
    return [...new Set([call?.command?.split("\n", 1)[0], ...errors, ...said.slice(-3)])].join("\n");
  });
}

/** `npm test | tail` exits 0 whatever the tests do. */
function showsError(step: TraceStep): boolean {
  return step.failed || (/[|;]/.test(step.call?.command ?? "") && ERROR_LINE.test(step.text.slice(-1000)));
}

function subject({ call }: TraceStep): string | undefined {
  return call?.command ?? `${call?.tool} ${call?.path}`;
}

function program({ call }: TraceStep): string | undefined {
  return call?.command?.match(/(?:^|\s)([^\s=]+)(?=\s|$)/)?.[1] ?? call?.tool;
}
