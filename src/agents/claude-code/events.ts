import { z } from "zod";
import { oneLine } from "../../core/text.ts";
import type { Ending } from "../../core/trace.ts";
import { resetTime } from "../reset-time.ts";
import { tokenCount } from "../usage.ts";

const ApiUsage = z.object({
  input_tokens: tokenCount,
  cache_read_input_tokens: tokenCount,
  cache_creation_input_tokens: tokenCount,
  output_tokens: tokenCount,
});

/** The arguments of a tool call that say what it is about. */
export const Subject = z.object({ command: z.string().optional(), file_path: z.string().optional() }).catch({});

const Block = z
  .discriminatedUnion("type", [
    z.object({ type: z.literal("text"), text: z.string() }),
    z.object({ type: z.literal("tool_use"), id: z.string(), name: z.string(), input: z.unknown() }),
    z.object({
      type: z.literal("tool_result"),
      tool_use_id: z.string(),
      content: z.union([z.string(), z.array(z.object({ text: z.string().optional() }))]).default(""),
      is_error: z.boolean().nullish(),
    }),
    z.object({ type: z.literal("other") }),
  ])
  .catch({ type: "other" });

const Result = z.object({
  type: z.literal("result"),
  subtype: z.string(),
  is_error: z.boolean().default(false),
  terminal_reason: z.string().nullish(),
  api_error_status: z.number().nullish(),
  api_error: z.string().nullish(),
  result: z.string().nullish(),
  errors: z.array(z.string()).catch([]),
  total_cost_usd: z.number().nullish(),
  usage: ApiUsage.optional(),
  permission_denials: z.array(z.object({ tool_name: z.string(), tool_input: Subject })).catch([]),
});

export const ClaudeEvent = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("system"),
    subtype: z.string(),
    attempt: z.number().optional(),
    error: z.string().nullish(),
    tool_name: z.string().optional(),
    message: z.string().optional(),
  }),
  z.object({
    type: z.literal("assistant"),
    error: z.string().nullish(),
    message: z.object({
      id: z.string().default(""),
      model: z.string().default(""),
      content: z.array(Block),
      usage: ApiUsage.optional(),
    }),
  }),
  z.object({ type: z.literal("user"), message: z.object({ content: z.array(Block) }) }),
  z.object({
    type: z.literal("rate_limit_event"),
    rate_limit_info: z.object({
      status: z.string(),
      resetsAt: z.number().nullish(),
      isUsingOverage: z.boolean().nullish(),
      overageInUse: z.boolean().nullish(),
      errorCode: z.string().nullish(),
    }),
  }),
  Result,
]);

export type ClaudeEvent = z.infer<typeof ClaudeEvent>;
export type ApiUsage = z.infer<typeof ApiUsage>;
export type Block = z.infer<typeof Block>;

export const LOG_IN = "Run `claude auth login`, or set ANTHROPIC_API_KEY to a valid key.";

const ASK_ADMINISTRATOR = "Ask the account's administrator, or use another agent.";
const ADD_CREDIT = "Add credit to the account, or use another agent.";
const NAME_A_MODEL = "Name a model that the account has: claude-code:anthropic/MODEL.";

/** The error codes that no wait cures, with their cures. */
export const FINAL_ERRORS: Record<string, string> = {
  authentication_failed: LOG_IN,
  oauth_org_not_allowed: "Log in to an organisation that allows Claude Code, or set ANTHROPIC_API_KEY.",
  account_on_hold: "Ask Anthropic's support to restore the account, or use another agent.",
  verification_required: "Start `claude` yourself and verify the account.",
  cloud_credential_error: "Renew your cloud's credentials (`aws sso login`, `gcloud auth application-default login`).",
  billing_error: ADD_CREDIT,
  model_not_found: NAME_A_MODEL,
};

/** What the events before a result said, which the result does not repeat. */
export interface EarlierEvents {
  error?: string;
  resetsAt?: number;
  /** The model is served only for usage credits, which the account lacks. */
  needsCredits?: boolean;
  /** Whether a command or an edit has worked since the first denial. */
  recovered: boolean;
}

export function classify(result: z.infer<typeof Result>, earlier: EarlierEvents, zone: string | undefined): Ending {
  if (!result.is_error && result.subtype === "success") {
    const calls = result.permission_denials.map(({ tool_name, tool_input }) =>
      oneLine(`${tool_name} ${tool_input.command ?? tool_input.file_path ?? ""}`),
    );
    // A denial does not count if a later command or edit worked.
    return calls.length > 0 && !earlier.recovered
      ? { reason: "denied", calls: [...new Set(calls)] }
      : { reason: "completed" };
  }
  if (result.subtype === "error_max_budget_usd") return { reason: "out-of-budget" };

  const message = oneLine(result.result || result.errors.join("; ") || result.subtype, 400);
  const status = result.api_error_status ?? 0;
  const unavailable = (cure: string): Ending => ({
    reason: "unavailable",
    message: `${message.replace(/\.$/, "")}. ${cure}`,
  });
  if (result.terminal_reason?.startsWith("aborted")) return { reason: "failed", message: "it was stopped by a signal" };
  // These never reset, though they come with the status of a limit.
  if (
    /seat type doesn.t include|(allocation|organization) has been disabled|limit is set to \$0\b|disabled for your org/i.test(
      message,
    )
  ) {
    return unavailable(ASK_ADMINISTRATOR);
  }
  if (earlier.needsCredits || /requires usage credits/i.test(message)) {
    return unavailable("Buy usage credits, or name a model of your plan: claude-code:anthropic/MODEL.");
  }
  if (
    result.api_error === "usage_limit_reached" ||
    (status === 429 && earlier.resetsAt) ||
    /(hit|reached) your (?!specified).*limit|out of (extra )?usage|(hour|weekly|usage) limit reached/i.test(message)
  ) {
    return { reason: "usage-limit", message, resetsAt: earlier.resetsAt ?? resetTime(message, Date.now(), zone) };
  }
  const cure = FINAL_ERRORS[earlier.error ?? ""];
  if (cure) return unavailable(cure);
  if (status === 401 || /not logged in/i.test(message)) {
    return unavailable(LOG_IN);
  }
  if (status === 402 || /specified .*usage limits/i.test(message)) {
    return unavailable(ADD_CREDIT);
  }
  if (status === 403) return unavailable(ASK_ADMINISTRATOR);
  if (status === 404) return unavailable(NAME_A_MODEL);
  if (/^(rate_limit|server_error|overloaded)$/.test(earlier.error ?? "") || status === 429 || status >= 500) {
    return { reason: "overloaded", message };
  }
  return { reason: "failed", message };
}
