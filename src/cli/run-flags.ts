import { type Command, InvalidArgumentError, Option } from "commander";
import { DURATION_HINT, parseDuration } from "../core/duration.ts";

/** The flags of both kinds of run. Durations are in milliseconds. */
export interface RunFlags {
  agent?: string[];
  agentCommand?: string;
  agentTimeout?: number;
  maxTime?: number;
  maxCost?: number;
  learnModel?: string;
  learn?: boolean;
  tui?: boolean;
  detach?: boolean;
  sandbox?: boolean;
  json?: boolean;
}

export function addRunFlags(command: Command): Command {
  return command
    .option("--agent <names>", "agents that take turns, such as claude-code,codex:openai/gpt-5.5", names)
    .addOption(
      new Option("--agent-command <command>", "any shell command as the agent; it gets the prompt on stdin").argParser(
        nonEmpty,
      ),
    )
    .option("--agent-timeout <duration>", "limit for one agent turn (default: 30m)", duration)
    .option("--max-time <duration>", "limit for this invocation (default: 8h)", duration)
    .option("--max-cost <usd>", "limit on per-token spend (default: 20)", dollars)
    .option("--learn-model <provider/model>", "the model that draws lessons from each attempt", nonEmpty)
    .option("--no-learn", "neither draw lessons nor give any to the agent")
    .option("--tui", "show the live dashboard")
    .option("--no-tui", "print plain progress lines")
    .option("--detach", "run in the background")
    .option("--no-sandbox", "let the agent's commands run outside a sandbox")
    .option("--json", "print a summary object at the end");
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text.trim())) throw new InvalidArgumentError("Give a whole number, such as 10.");
  return Number(text);
}

export function nonEmpty(text: string): string {
  if (!text.trim()) throw new InvalidArgumentError("It cannot be empty.");
  return text;
}

function names(text: string): string[] {
  const list = text
    .split(",")
    .map((name) => name.trim())
    .filter(Boolean);
  if (list.length === 0) throw new InvalidArgumentError("Name at least one agent.");
  return list;
}

export function duration(text: string): number {
  const ms = parseDuration(text);
  if (ms === undefined) throw new InvalidArgumentError(`Give ${DURATION_HINT}.`);
  return ms;
}

function dollars(text: string): number {
  const usd = Number(/^\$?(\d*\.?\d+)$/.exec(text.trim())?.[1]);
  if (!(usd > 0)) throw new InvalidArgumentError("Give an amount of US dollars above zero, such as 5 or 0.50.");
  return usd;
}
