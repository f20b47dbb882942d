import { oneLine } from "../core/text.ts";
import { addCost, type Ending, type TraceEvent } from "../core/trace.ts";
import { awakeTimer } from "../platform/awake-timer.ts";
import type { Secrets } from "../platform/secrets.ts";
import { type Agent, type Billing, isBilled, type Turn } from "./agent.ts";

import { startTranscript } from "./transcript.ts";

export interface TurnOutcome {
  ending: Ending;
  /** The last line of what the agent said. */
  summary: string;
  costUsd: number | null;
  agentMs: number;
}

export interface TurnOptions {
  timeoutMs: number;
  billing: Billing;
  /** The file that the turn's events go to. */
  transcript: string;
  /** Masked in all that is kept or shown of the turn. */
  secrets: Secrets;
  /** Gets what the agent says unmasked, for an answer that is run or compared. */
  onAnswer?(text: string): void;
  /** What is left of the run's budget. It falls as `spend` is called. */
  budgetLeft(): number;
  spend(usd: number, account: "billed" | "notional"): void;
  warn(text: string): void;
  /** What the agent is doing now, and what it has just said. */
  activity(text: string): void;
  says?(words: string): void;
}

/** Runs one turn within its limits, keeps its transcript, and sums it up. */
export async function takeTurn(agent: Agent, turn: Turn, options: TurnOptions): Promise<TurnOutcome> {
  const { secrets } = options;
  const record = startTranscript(options.transcript, secrets.mask(turn.prompt));
  const started = performance.now();
  const limit = new AbortController();
  let cutShort: Ending | undefined;
  const cut = (ending: Ending) => {
    cutShort ??= ending;
    limit.abort();
  };
  const interrupt = () => cut({ reason: "interrupted" });
  const timer = awakeTimer(options.timeoutMs, () => cut({ reason: "timed-out" }));
  if (turn.signal.aborted) interrupt();
  turn.signal.addEventListener("abort", interrupt);

  let ending: Ending = { reason: "failed", message: "the agent's events stopped without an ending" };
  let lastLines: string[] = [];
  let costUsd: number | null = null;
  const maxCostUsd = isBilled(options.billing) ? options.budgetLeft() : undefined;
  try {
    for await (const said of agent.run({ ...turn, signal: limit.signal, maxCostUsd })) {
      if (said.type === "text") options.onAnswer?.(said.text);
      const event = secrets.maskFields(said, "command", "name");
      if (event.type === "end") {
        // An agent that was cut short knows only that it was interrupted, not why.
        ending = cutShort && event.ending.reason !== "completed" ? cutShort : event.ending;
        continue;
      }
      record(event);
      report(event, options);
      if (event.type === "text") lastLines = [...lastLines, ...event.text.split("\n").filter(hasWords)].slice(-3);
      if (event.type === "usage") {
        costUsd = addCost(costUsd, event.costUsd);
        const billed = isBilled(options.billing, event);
        if (event.costUsd !== null) options.spend(event.costUsd, billed ? "billed" : "notional");
        if (billed && options.budgetLeft() <= 0) cut({ reason: "out-of-budget" });
      }
    }
  } finally {
    timer.stop();
    turn.signal.removeEventListener("abort", interrupt);
    limit.abort();
  }
  record({ type: "end", ending });
  return { ending, summary: summarise(lastLines), costUsd, agentMs: performance.now() - started };
}

function report(event: TraceEvent, { warn, activity, says }: TurnOptions): void {
  if (event.type === "notice" && event.warning) warn(event.text);
  const line = describeActivity(event);
  if (line) activity(line);
  if (line && event.type === "text") says?.(line);
}

const hasWords = (line: string) => /[\p{L}\p{N}]/u.test(line);

/** Whether an agent's summary says that it could not finish. */
export function saysUnfinished(summary: string): boolean {
  return /^[^\p{L}\p{N}]*unfinished[*_`]*\s*:/iu.test(summary);
}

/** The prompt asks for a one-line summary at the very end. An agent may put `UNFINISHED:` just before it. */
function summarise(lastLines: string[]): string {
  const line = lastLines.findLast(saysUnfinished) ?? lastLines.at(-1) ?? "";
  return oneLine(line.replace(/^[\s#*>_-]*(summary[*_]*:[*_]*)?/i, "").replace(/\p{Cc}\[[\d;]*m|\p{Cc}/gu, " "), 160);
}

/** A line for live views, for the events that say what the agent is doing. */
function describeActivity(event: TraceEvent): string | undefined {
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
