import { z } from "zod";
import { parseJson } from "../../core/json.ts";
import { oneLine } from "../../core/text.ts";
import type { Ending, ToolCall, TraceEvent } from "../../core/trace.ts";
import { configuredPrices, estimatePrice, missingPrice, type Tokens } from "../../models/prices.ts";
import { withoutShell } from "../../shell/syntax.ts";
import type { CliSession, CliTurn, StreamReader } from "../cli-agent.ts";
import { resetTime } from "../reset-time.ts";
import { extraUsageEnding, usageEvent, withExtraUsage } from "../usage.ts";
import { CodexTokens, readSession } from "./session-log.ts";

const ItemFields = z.object({ id: z.string(), status: z.string() });
const Message = z.object({ message: z.string() });

const ToolItem = z.discriminatedUnion("type", [
  ItemFields.extend({
    type: z.literal("command_execution"),
    command: z.string(),
    aggregated_output: z.string().default(""),
  }),
  ItemFields.extend({
    type: z.literal("file_change"),
    changes: z.array(z.object({ path: z.string(), kind: z.string() })),
  }),
  ItemFields.extend({
    type: z.literal("mcp_tool_call"),
    server: z.string(),
    tool: z.string(),
    arguments: z.unknown().optional(),
    result: z.object({ content: z.array(z.object({ text: z.string().optional() })) }).nullish(),
    error: Message.nullish(),
  }),
]);
type ToolItem = z.infer<typeof ToolItem>;

const Item = z.discriminatedUnion("type", [
  ToolItem,
  z.object({ type: z.literal("agent_message"), text: z.string() }),
  Message.extend({ type: z.literal("error") }),
]);

const Event = z.discriminatedUnion("type", [
  z.object({ type: z.literal("thread.started"), thread_id: z.string() }),
  z.object({ type: z.literal(["item.started", "item.completed"]), item: Item }),
  Message.extend({ type: z.literal("error") }),
  z.object({ type: z.literal("turn.completed"), usage: CodexTokens.optional() }),
  z.object({ type: z.literal("turn.failed"), error: Message }),
]);

/** Reads the output of `codex exec --json`. */
export class CodexStream implements StreamReader {
  ending: Ending | undefined;
  session: CliSession | undefined;
  private readonly startedAt = Date.now();
  private thread: string | undefined;
  private tokens: Tokens | undefined;
  private readonly calls = new Set<string>();
  /** The end of each reported command's output. */
  private readonly outputs: string[] = [];
  private readonly declined: string[] = [];

  constructor(
    private readonly model: string | undefined,
    private readonly turn: CliTurn,
  ) {}

  read(line: string): TraceEvent[] {
    const event = parseJson(Event, line);
    switch (event?.type) {
      case "thread.started":
        this.thread = event.thread_id;
        return [];
      case "item.started":
      case "item.completed":
        return this.item(event.item, event.type === "item.completed");
      case "error":
        return [{ type: "notice", text: event.message }];
      case "turn.completed": {
        this.tokens = event.usage;
        const allDeclined = this.calls.size > 0 && this.declined.length === this.calls.size;
        this.ending = allDeclined ? { reason: "denied", calls: this.declined } : { reason: "completed" };
        return [];
      }
      case "turn.failed":
        this.ending = classify(event.error.message, this.turn.env.TZ);
        return [];
      case undefined:
        return [];
    }
  }

  async usage(): Promise<TraceEvent[]> {
    const { env, workspace, config, denials } = this.turn;
    const warnings: string[] = [];
    const watch = (output: string, at: number) => {
      if (at < this.startedAt) return; // An earlier turn of the session.
      // Each output that the stream reported accounts for one in the log. Another command may print the same.
      const reported = this.outputs.findIndex((end) => output.endsWith(end));
      if (reported >= 0) this.outputs.splice(reported, 1);
      const denial = reported < 0 && denials?.read(output);
      if (denial) warnings.push(denial);
    };
    const { extraUsage, ...session } = this.thread ? await readSession(this.thread, env, watch) : {};
    const total = this.tokens ?? session.tokens;
    if (!total) return [];
    this.session = this.thread ? { id: this.thread, tokens: total } : undefined;
    const tokens = this.sinceEarlier(total);
    const model = session.model ?? this.model ?? "Codex's model";
    const source = { prices: configuredPrices(workspace, model) };
    const priceOf = (used: Tokens) => estimatePrice(model, used, this.calls.size + 1, source);
    const costUsd = await priceOf(tokens);
    if (costUsd === null) warnings.push((await missingPrice(model, source)) ?? "");
    const notices = warnings.map((text): TraceEvent => ({ type: "notice", text, warning: true }));
    if (!extraUsage) return [...notices, usageEvent(tokens, costUsd)];
    if (!config.extraUsage && this.ending) this.ending = extraUsageEnding(extraUsage.resetsAt);
    const coveredUsd = (extraUsage.covered && (await priceOf(this.sinceEarlier(extraUsage.covered)))) ?? 0;
    return [...notices, ...withExtraUsage(tokens, costUsd, coveredUsd)];
  }

  /** Codex counts from the start of a session. */
  private sinceEarlier(total: Tokens): Tokens {
    const since = (kind: keyof Tokens) => Math.max(0, (total[kind] ?? 0) - (this.turn.earlier?.tokens?.[kind] ?? 0));
    return {
      inputTokens: since("inputTokens"),
      cachedTokens: since("cachedTokens"),
      cacheWriteTokens: since("cacheWriteTokens"),
      outputTokens: since("outputTokens"),
    };
  }

  private item(item: z.infer<typeof Item>, completed: boolean): TraceEvent[] {
    if (item.type === "agent_message") return completed ? [{ type: "text", text: item.text }] : [];
    if (item.type === "error") return [{ type: "notice", text: item.message }];
    const { output, ...call } = describe(item);
    const { id, status } = item;
    // Some calls are only reported once they are over.
    const events: TraceEvent[] = this.calls.has(id) ? [] : [{ type: "tool-call", id, ...call }];
    this.calls.add(id);
    if (completed && output) this.outputs.push(output.slice(-200));
    if (status === "declined") this.declined.push(call.command ?? call.path ?? call.tool);
    return completed ? [...events, { type: "tool-result", id, output, failed: status !== "completed" }] : events;
  }
}

function describe(item: ToolItem): Omit<ToolCall, "type" | "id"> & { output: string } {
  switch (item.type) {
    case "command_execution": {
      const command = withoutShell(item.command);
      return { tool: "exec_command", input: { command }, command, output: item.aggregated_output };
    }
    case "file_change": {
      const output = item.changes.map(({ kind, path }) => `${kind} ${path}`).join("\n");
      return { tool: "apply_patch", input: { changes: item.changes }, path: item.changes[0]?.path, output };
    }
    case "mcp_tool_call": {
      const output = item.error?.message ?? item.result?.content.flatMap(({ text }) => text ?? []).join("\n") ?? "";
      return { tool: `mcp__${item.server}__${item.tool}`, input: item.arguments, output };
    }
  }
}

export const LOG_IN = "Run `codex login`, or set CODEX_API_KEY to a valid key.";

const CURES: [RegExp, string][] = [
  [/status:? 401|not logged in|(sign|log) in again/i, LOG_IN],
  [/status:? 402|quota exceeded|out of credits|spend cap/i, "Add credit to the account, or use another agent."],
  [/to use codex with your chatgpt plan/i, "Change the plan, or set CODEX_API_KEY."],
  [
    /status:? 403|account.*(deactivated|suspended)|deactivated_workspace/i,
    "Ask the account's administrator, or use another agent.",
  ],
  [/missing environment variable/i, "Set it, or change the provider in Codex's config.toml."],
  [/status:? 404|model_not_found|model.* is not supported/i, "Name a model that the account has: codex:openai/MODEL."],
];
const TRANSIENT =
  /status:? (429|5\d\d)|at capacity|high demand|rate limit|capacity is unavailable|connection failed|stream disconnected|request timed out|error while reading the server/i;

/** A failed turn has a message but no error code. */
function classify(text: string, zone: string | undefined): Ending {
  const message = oneLine(text, 400);
  if (/hit your usage limit/i.test(text)) {
    return { reason: "usage-limit", message, resetsAt: resetTime(text, Date.now(), zone) };
  }
  const cure = CURES.find(([pattern]) => pattern.test(text))?.[1];
  if (cure) return { reason: "unavailable", message: `${message.replace(/\.$/, "")}. ${cure}` };
  return { reason: TRANSIENT.test(text) ? "overloaded" : "failed", message };
}
