import { type Command, InvalidArgumentError } from "commander";
import { nonEmpty, wholeNumber } from "./run-flags.ts";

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
