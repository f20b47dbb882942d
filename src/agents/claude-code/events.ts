import { z } from "zod";

const tokens = z.number().nonnegative().catch(0);

const ApiUsage = z.object({
  input_tokens: tokens,
  cache_read_input_tokens: tokens,
  cache_creation_input_tokens: tokens,
  output_tokens: tokens,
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
    rate_limit_info: z.object({ status: z.string(), resetsAt: z.number().nullish() }),
  }),
  Result,
]);

export type ClaudeEvent = z.infer<typeof ClaudeEvent>;
export type ApiUsage = z.infer<typeof ApiUsage>;
export type Block = z.infer<typeof Block>;
export type Result = z.infer<typeof Result>;
