import type { Agent, Turn } from "../agents/agent.ts";
import { oneLine } from "../core/text.ts";
import { addCost, type Ending, type TraceEvent } from "../core/trace.ts";
import type { TurnOutcome } from "./records.ts";

export interface TurnLimits {
  timeoutMs: number;
  /** Asked after each report of usage. */
  overBudget(): boolean;
}

/** Runs one turn within its limits, and sums it up. */
export async function takeTurn(
  agent: Agent,
  turn: Turn,
  limits: TurnLimits,
  onEvent: (event: TraceEvent) => void,
): Promise<TurnOutcome> {
  const started = performance.now();
  const limit = new AbortController();
  let cutShort: Ending | undefined;
  const cut = (ending: Ending) => {
    cutShort ??= ending;
    limit.abort();
  };
  const interrupt = () => cut({ reason: "interrupted" });
  const timer = setTimeout(() => cut({ reason: "timed-out" }), limits.timeoutMs);
  if (turn.signal.aborted) interrupt();
  turn.signal.addEventListener("abort", interrupt);

  let ending: Ending = { reason: "failed", message: "the agent's events stopped without an ending" };
  let lastWords = "";
  let costUsd: number | null = null;
  try {
    for await (const event of agent.run({ ...turn, signal: limit.signal })) {
      if (event.type === "end") {
        // An agent that was cut short knows only that it was interrupted, not why.
        ending = cutShort && event.ending.reason !== "completed" ? cutShort : event.ending;
        continue;
      }
      onEvent(event);
      if (event.type === "text" && event.text.trim()) lastWords = event.text;
      if (event.type === "usage") {
        costUsd = addCost(costUsd, event.costUsd);
        if (limits.overBudget()) cut({ reason: "out-of-budget" });
      }
    }
  } finally {
    clearTimeout(timer);
    turn.signal.removeEventListener("abort", interrupt);
    limit.abort();
  }
  onEvent({ type: "end", ending });
  return { ending, summary: summarise(lastWords), costUsd, agentMs: performance.now() - started };
}

/** The prompt asks for a one-line summary at the very end. */
function summarise(lastWords: string): string {
  const line = lastWords.split("\n").findLast((candidate) => /[\p{L}\p{N}]/u.test(candidate)) ?? "";
  return oneLine(line.replace(/^[\s#*>_-]*(summary[*_]*:[*_]*)?/i, "").replace(/\p{Cc}\[[\d;]*m|\p{Cc}/gu, " "), 160);
}

/** A line for live views, for the events that say what the agent is doing. */
export function describeActivity(event: TraceEvent): string | undefined {
  switch (event.type) {
    case "text":
    case "notice":
      return oneLine(event.text.slice(0, 1000)) || undefined;
    case "tool-call":
      return oneLine(`${event.tool} ${event.command ?? event.path ?? ""}`);
    case "plan-step":
      return event.state === "running" ? oneLine(`Step ${event.index}/${event.total}: ${event.name}`) : undefined;
    case "tool-result":
    case "usage":
    case "end":
      return undefined;
  }
}
