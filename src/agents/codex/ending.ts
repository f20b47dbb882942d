import { oneLine } from "../../core/text.ts";
import type { Ending } from "../../core/trace.ts";
import { resetTime } from "../reset-time.ts";

export const LOG_IN = "Run `codex login`, or set CODEX_API_KEY to a valid key.";

const CURES: [RegExp, string][] = [
  [/status:? 401|not logged in|(sign|log) in again/i, LOG_IN],
  [/status:? 402|quota exceeded|out of credits|spend cap/i, "Add credit to the account, or use another agent."],
  [/to use codex with your chatgpt plan/i, "Change the plan, or set CODEX_API_KEY."],
  [/missing environment variable/i, "Set it, or change the provider in Codex's config.toml."],
  [/status:? 404|model_not_found|model.* is not supported/i, "Name a model that the account has: codex:openai/MODEL."],
];
const PASSING =
  /status:? (429|5\d\d)|at capacity|high demand|rate limit|capacity is unavailable|connection failed|stream disconnected|request timed out|error while reading the server/i;

/** A failed turn comes with words and no code. */
export function classify(text: string, zone: string | undefined): Ending {
  const message = oneLine(text, 400);
  if (/hit your usage limit/i.test(text)) {
    return { reason: "usage-limit", message, resetsAt: resetTime(text, Date.now(), zone) };
  }
  const cure = CURES.find(([pattern]) => pattern.test(text))?.[1];
  if (cure) return { reason: "unavailable", message: `${message.replace(/\.$/, "")}. ${cure}` };
  return { reason: PASSING.test(text) ? "overloaded" : "failed", message };
}
