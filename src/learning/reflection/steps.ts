import { describeEnding, type ToolCall, type TraceEvent } from "../../core/trace.ts";
import { likeness, TROUBLE } from "./excerpt.ts";

/** A tool call with its result, or a stretch of what the agent said. */
export interface Step {
  /** Counts from 0. */
  index: number;
  call?: ToolCall;
  text: string;
  failed: boolean;
}

export type Role = "closing" | "failure" | "fix" | "other";

/** How many calls after a failure may hold its fix. */
const FIX_WINDOW = 30;

export function stepsOf(trace: TraceEvent[]): Step[] {
  const steps: Step[] = [];
  const calls = new Map<string, Step>();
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
export function rankSteps(steps: Step[]): Map<Step, Role> {
  const ranked = new Map<Step, Role>();
  const rank = (group: Step[], role: Role) => {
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

function recoveries(calls: Step[]) {
  // The last of a repeated failure is the one that its fix follows.
  const distinct = new Map<string, { failure: Step; at: number }>();
  for (const [at, step] of calls.entries()) {
    if (troubled(step)) distinct.set(likeness(step.text) + likeness(step.text.slice(-200)), { failure: step, at });
  }
  return [...distinct.values()]
    .map(({ failure, at }) => {
      const later = calls.slice(at + 1, at + 1 + FIX_WINDOW);
      const worked = later.filter((step) => !troubled(step));
      const retry = worked.find((step) => subject(step) === subject(failure));
      const kin = retry ?? worked.find((step) => program(step) === program(failure));
      const cure = worked.filter((step) => kin && step.index <= kin.index).slice(-3);
      const recovered = later[0] !== undefined && later[0] === worked[0];
      const weight = (failure.failed ? 4 : 0) + (retry ? 2 : 0) + (recovered ? 1 : 0);
      return { failure, fix: [...cure.toReversed(), ...worked.slice(0, 2)], weight };
    })
    .sort((a, b) => b.weight - a.weight);
}

/** `npm test | tail` exits 0 whatever the tests do. */
function troubled(step: Step): boolean {
  return step.failed || (/[|;]/.test(step.call?.command ?? "") && TROUBLE.test(step.text.slice(-1000)));
}

function subject({ call }: Step): string | undefined {
  return call?.command ?? `${call?.tool} ${call?.path}`;
}

function program({ call }: Step): string | undefined {
  return call?.command?.match(/(?:^|\s)([^\s=]+)(?=\s|$)/)?.[1] ?? call?.tool;
}
