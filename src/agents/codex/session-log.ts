import { createReadStream } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { DAY, SECOND } from "../../core/duration.ts";
import { parseJson } from "../../core/json.ts";
import { tomlValues } from "../../core/toml.ts";
import type { Tokens } from "../../models/prices.ts";
import { lines } from "../../platform/output.ts";
import { type Env, namesIn, userHome } from "../../platform/paths.ts";
import { readTextIfPresent } from "../../platform/text-file.ts";
import { tokenCount } from "../usage.ts";

export const CodexTokens = z
  .object({
    input_tokens: tokenCount,
    cached_input_tokens: tokenCount,
    cache_write_input_tokens: tokenCount,
    output_tokens: tokenCount,
  })
  .transform(
    (usage): Tokens => ({
      inputTokens: usage.input_tokens,
      cachedTokens: usage.cached_input_tokens,
      cacheWriteTokens: usage.cache_write_input_tokens,
      outputTokens: usage.output_tokens,
    }),
  );

const Window = z.object({ used_percent: z.number(), resets_at: z.number().nullish() }).nullish();
const Limits = z.object({
  primary: Window,
  secondary: Window,
  credits: z.object({ has_credits: z.boolean() }).nullish(),
});

const Entry = z.discriminatedUnion("type", [
  z.object({ type: z.literal("turn_context"), payload: z.object({ model: z.string() }) }),
  z.object({
    type: z.literal("event_msg"),
    payload: z.object({
      info: z.object({ total_token_usage: CodexTokens }),
      rate_limits: Limits.nullish().catch(null),
    }),
  }),
  z.object({
    type: z.literal("response_item"),
    timestamp: z.string(),
    payload: z.object({ type: z.literal("function_call_output"), output: z.string() }),
  }),
]);

interface SessionLog {
  model?: string;
  tokens?: Tokens;
  /** Set if the plan's allowance ran out and credits took over: what had been used until then. */
  extraUsage?: { covered?: Tokens; resetsAt?: number };
}

export function codexHome(env: Env): string {
  return env.CODEX_HOME || join(userHome(env), ".codex");
}

export function codexConfig(env: Env): string {
  return readTextIfPresent(join(codexHome(env), "config.toml")) ?? "";
}

/** A string at the top level of Codex's config.toml. */
export function configValue(env: Env, key: string): string | undefined {
  const [value] = tomlValues(codexConfig(env), key);
  return typeof value === "string" && value ? value : undefined;
}

/**
 * The event stream lacks the model, the plan's limits, the tokens of a turn that is cut off, and the commands that
 * the sandbox refused. The session log has them all.
 */
export async function readSession(
  thread: string,
  env: Env,
  onOutput: (output: string, at: number) => void,
): Promise<SessionLog> {
  const session: SessionLog = {};
  const file = findLog(thread, env);
  if (!file) return session;
  for await (const line of lines(createReadStream(file))) {
    const entry = parseJson(Entry, line);
    if (entry?.type === "turn_context") session.model = entry.payload.model;
    if (entry?.type === "response_item") onOutput(entry.payload.output, Date.parse(entry.timestamp));
    if (entry?.type !== "event_msg") continue;
    const { primary, secondary, credits } = entry.payload.rate_limits ?? {};
    const full = [primary, secondary].flatMap((window) => (window && window.used_percent >= 100 ? [window] : []));
    if (full.length > 0 && credits?.has_credits) {
      const resetsAt = Math.max(...full.map(({ resets_at }) => resets_at ?? 0)) * SECOND || undefined;
      session.extraUsage ??= { covered: session.tokens, resetsAt };
    }
    session.tokens = entry.payload.info.total_token_usage;
  }
  return session;
}

/** Logs are filed under the local date on which they began. */
function findLog(thread: string, env: Env): string | undefined {
  for (const days of [0, -1, 1, -2]) {
    const date = new Date(Date.now() + days * DAY).toISOString().slice(0, 10);
    const folder = join(codexHome(env), "sessions", ...date.split("-"));
    const name = namesIn(folder).find((file) => file.endsWith(`${thread}.jsonl`));
    if (name) return join(folder, name);
  }
  return undefined;
}
