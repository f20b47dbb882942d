import { type Command, InvalidArgumentError, Option } from "commander";
import { DURATION_HINT, parseDuration } from "../core/duration.ts";
import { didYouMean } from "../core/suggest.ts";
import type { AgentFlags } from "../jobs/assist.ts";
import { addReasoningFlag } from "./reasoning-flag.ts";

/** The flags of both kinds of run. */
export interface RunFlags extends AgentFlags {
  learnModel?: string;
  learn?: boolean;
  trials?: boolean;
  tui?: boolean;
  detach?: boolean;
  json?: boolean;
}

/** For every command that gives agents turns. */
export function addAgentFlags(command: Command): Command {
  return addReasoningFlag(command)
    .option("--agent <names>", "agents that take turns, such as claude-code,codex:openai/gpt-5.5", names)
    .option("--agent-command <command>", "any shell command as the agent; it gets the prompt on stdin", nonEmpty)
    .option("--agent-timeout <duration>", "limit for one agent turn (default: 30m)", duration)
    .option("--max-time <duration>", "limit for this invocation (default: 8h)", duration)
    .option("--max-cost <usd>", "limit on per-token spend (default: 20)", dollars)
    .option(
      "--review <agent>",
      "the agent that reviews each change before it is kept (default: one of the run's)",
      reviewer,
    )
    .option("--no-review", "keep changes without a review")
    .option("--review-command <command>", "any shell command as the reviewer; it gets the prompt on stdin", nonEmpty)
    .option("--no-sandbox", "let the agent's commands and measured code run outside a sandbox");
}

export function addAssistFlag(command: Command): Command {
  const text = "any shell command for the turns that are no attempts, such as writing a generator or finishing";
  return command.option("--assist-command <command>", text, nonEmpty);
}

export function addRunFlags(command: Command): Command {
  return addAgentFlags(command)
    .option("--learn-model <provider/model>", "the model that draws lessons from each attempt", nonEmpty)
    .option("--no-learn", "neither draw lessons nor give any to the agent")
    .option("--no-trials", "never withhold a lesson to test whether it does harm")
    .option("--tui", "show the live dashboard")
    .option("--no-tui", "print plain progress lines")
    .option("--detach", "run in the background")
    .option("--json", "print a summary object at the end");
}

/** The untracked files that checkouts are given. */
export function addFileFlags(command: Command): Command {
  return command
    .option(
      "--copy <pattern>",
      "ignored files to copy into each checkout, in place of the default; repeatable",
      repeatable,
    )
    .option("--link <path>", "an untracked path to share with each checkout, read-only; repeatable", repeatable)
    .option("--link-writable <path>", "the same, but writes reach your own copy; repeatable", repeatable);
}

export function oneOf(flags: string, text: string, choices: readonly string[]): Option {
  return new Option(flags, text).choices(choices).argParser((value) => {
    if (choices.includes(value.toLowerCase())) return value.toLowerCase();
    throw new InvalidArgumentError(`Give one of ${choices.join(", ")}.${didYouMean(value, choices)}`);
  });
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text.trim())) throw new InvalidArgumentError("Give a whole number, such as 10.");
  return Number(text);
}

/** An attempt, or with `3.2` one of its commits. Also as the journal shows it: `#3`. */
export function attemptNumber(text: string): { n: number; k?: number } {
  const [, n, k] = /^#?(\d{1,15})(?:\.([1-9]\d{0,5}))?$/.exec(text.trim()) ?? [];
  if (!n) throw new InvalidArgumentError("Give an attempt's number, such as 3, or 3.2 for its second commit.");
  return { n: Number(n), k: k ? Number(k) : undefined };
}

export function nonEmpty(text: string): string {
  if (!text.trim()) throw new InvalidArgumentError("It cannot be empty.");
  return text;
}

export function repeatable(text: string, earlier: string[] = []): string[] {
  return [...earlier, nonEmpty(text)];
}

/** `true` means what it does in a doc: one of the run's own agents. */
function reviewer(text: string): string | true {
  return text.trim().toLowerCase() === "true" || nonEmpty(text);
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

export const CLUSTER_DEFAULTS = { remote: "origin", queue: "pawl" };

/** How a run and its workers find each other, besides `--temporal`. */
export interface ClusterFlags {
  remote?: string;
  queue?: string;
}

export function addClusterFlags(command: Command): Command {
  return command
    .option("--remote <remote>", "the git remote that carries commits, by name or URL (default: origin)", nonEmpty)
    .option("--queue <name>", "keeps apart repositories that share a Temporal server (default: pawl)", queueName);
}

export function serverAddress(text: string): string {
  const address = text.trim();
  const [whole, port = 7233] = /^(?:[\w.-]+|\[[\da-f:.]+\])(?::(\d+))?$/i.exec(address) ?? [];
  if (!whole || Number(port) < 1 || Number(port) > 65535) {
    throw new InvalidArgumentError("Give a host and port, such as localhost:7233. For TLS, set TEMPORAL_TLS=true.");
  }
  return address;
}

export function agentCount(text: string): number {
  const agents = wholeNumber(text);
  if (agents < 1 || agents > 1000) throw new InvalidArgumentError("Give a number from 1 to 1000.");
  return agents;
}

function queueName(text: string): string {
  if (!/^[\w.-]{1,100}$/.test(text)) throw new InvalidArgumentError("Give up to 100 letters, digits, dots and dashes.");
  return text;
}
