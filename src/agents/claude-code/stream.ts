import { SECOND } from "../../core/duration.ts";
import { parseJson } from "../../core/json.ts";
import { addCost, type Ending, type TraceEvent } from "../../core/trace.ts";
import { estimatePrice } from "../../models/prices.ts";
import type { Env } from "../../platform/paths.ts";
import type { CliSession, StreamReader } from "../cli-agent.ts";
import { extraUsageEnding, usageEvent, withExtraUsage } from "../usage.ts";
import {
  type ApiUsage,
  type Block,
  ClaudeEvent,
  classify,
  type EarlierEvents,
  FINAL_ERRORS,
  Subject,
} from "./events.ts";

const ACTING_TOOLS = new Set(["Bash", "Edit", "Write", "NotebookEdit"]);
const CHARACTERS_PER_TOKEN = 4;

type ApiRequest = { model: string; usage: ApiUsage };

/** Reads the output of `claude -p --output-format stream-json`. */
export class ClaudeStream implements StreamReader {
  ending: Ending | undefined;
  private readonly earlier: EarlierEvents = { recovered: false };
  private readonly acting = new Set<string>();
  private denied = false;
  private reported: { usage: ApiUsage[]; costUsd: number | null } = { usage: [], costUsd: null };
  /** Requests that no result has accounted for yet, by message id: each block of a reply is an event of its own. */
  private readonly unreported = new Map<string, ApiRequest>();

  /** Every request's usage, and how many of them the plan covered before extra usage began. */
  private readonly requests = new Map<string, ApiRequest>();
  private extraUsage: { covered: number; resetsAt?: number } | undefined;
  mustStop = false;

  constructor(
    private readonly env: Env,
    private readonly allowsExtraUsage = false,
    private readonly started?: CliSession,
  ) {}

  get session(): CliSession | undefined {
    return this.started && { id: this.started.id, costUsd: this.reported.costUsd };
  }

  read(line: string): TraceEvent[] {
    const event = parseJson(ClaudeEvent, line);
    switch (event?.type) {
      case "system":
        return this.system(event);
      case "assistant":
        this.earlier.error = event.error ?? undefined;
        if (event.error) return []; // The result repeats the text of a failure.
        if (!this.mustStop) this.ending = undefined;
        this.count(event.message);
        this.stopAtExtraUsage();
        return event.message.content.flatMap((block) => this.block(block));
      case "user":
        return event.message.content.flatMap((block) => (block.type === "tool_result" ? this.block(block) : []));
      case "rate_limit_event": {
        const { status, resetsAt, isUsingOverage, overageInUse, errorCode } = event.rate_limit_info;
        this.earlier.resetsAt = status === "rejected" && resetsAt ? resetsAt * SECOND : undefined;
        this.earlier.needsCredits = errorCode === "credits_required";
        if (isUsingOverage || overageInUse) {
          // The event comes just before or just after the first reply that was billed.
          this.extraUsage ??= { covered: Math.max(0, this.requests.size - 1), resetsAt: this.earlier.resetsAt };
          if (this.requests.size > 0) this.stopAtExtraUsage();
        }
        return [];
      }
      case "result":
        if (!this.mustStop) this.ending = classify(event, this.earlier, this.env.TZ);
        if (event.usage && typeof event.total_cost_usd === "number") {
          // The total of a resumed session includes its earlier turn.
          const [total, earlier] = [event.total_cost_usd, this.started?.costUsd ?? 0];
          this.reported = {
            usage: [...this.reported.usage, event.usage],
            costUsd: total >= earlier ? total - earlier : total,
          };
          this.unreported.clear();
        }
        return [];
      case undefined:
        return [];
    }
  }

  async usage(): Promise<TraceEvent[]> {
    const estimated = [...this.unreported.values()];
    const all = [...this.reported.usage, ...estimated.map(({ usage }) => usage)].map(tokensOf);
    if (all.length === 0) return [];
    const priceOf = ({ model, usage }: ApiRequest) => estimatePrice(model, tokensOf(usage));
    const prices = await Promise.all(estimated.map(priceOf));
    const sum = (key: keyof (typeof all)[number]) => all.reduce((total, tokens) => total + tokens[key], 0);
    const tokens = {
      inputTokens: sum("inputTokens"),
      cachedTokens: sum("cachedTokens"),
      outputTokens: sum("outputTokens"),
    };
    const costUsd = prices.reduce(addCost, this.reported.costUsd);
    if (!this.extraUsage) return [usageEvent(tokens, costUsd)];
    const covered = [...this.requests.values()].slice(0, this.extraUsage.covered);
    const notional = await Promise.all(covered.map(priceOf));
    const coveredUsd = Math.min(notional.reduce(addCost, 0) ?? 0, costUsd ?? 0);
    return withExtraUsage(tokens, costUsd, coveredUsd);
  }

  private stopAtExtraUsage(): void {
    if (!this.extraUsage || this.allowsExtraUsage) return;
    this.mustStop = true;
    this.ending = extraUsageEnding(this.extraUsage.resetsAt);
  }

  private system(event: Extract<ClaudeEvent, { type: "system" }>): TraceEvent[] {
    switch (event.subtype) {
      case "init":
        this.ending = undefined;
        return [];
      case "api_retry": {
        const cure = FINAL_ERRORS[event.error ?? ""];
        // Left alone, claude tries a refused key for three minutes.
        if (cure && (event.attempt ?? 0) >= 3) {
          this.ending = {
            reason: "unavailable",
            message: `The API refuses claude's credentials (${event.error}). ${cure}`,
          };
        }
        return [{ type: "notice", text: `Retrying a request (${event.error ?? "no answer"})` }];
      }
      case "permission_denied":
        this.earlier.recovered &&= this.denied;
        this.denied = true;
        return [{ type: "notice", text: `${event.tool_name} was denied: ${event.message}` }];
      case "compact_boundary":
        return [{ type: "notice", text: "The conversation was compacted" }];
      default:
        return [];
    }
  }

  /** Until the result, output tokens are the count at the start of a reply, so they are judged by its length. */
  private count({ id, model, usage, content }: Extract<ClaudeEvent, { type: "assistant" }>["message"]): void {
    if (!usage) return;
    const before = this.unreported.get(id)?.usage.output_tokens ?? 0;
    const written = before + Math.ceil(JSON.stringify(content).length / CHARACTERS_PER_TOKEN);
    const request = { model, usage: { ...usage, output_tokens: Math.max(usage.output_tokens, written) } };
    for (const requests of [this.unreported, this.requests]) requests.set(id, request);
  }

  private block(block: Block): TraceEvent[] {
    switch (block.type) {
      case "text":
        return [{ type: "text", text: block.text }];
      case "tool_use": {
        if (ACTING_TOOLS.has(block.name)) this.acting.add(block.id);
        const { command, file_path: path } = Subject.parse(block.input);
        return [{ type: "tool-call", id: block.id, tool: block.name, input: block.input, command, path }];
      }
      case "tool_result": {
        const { tool_use_id: id, content } = block;
        const failed = block.is_error ?? false;
        if (this.acting.delete(id) && !failed) this.earlier.recovered = true;
        const output = typeof content === "string" ? content : content.flatMap(({ text }) => text ?? []).join("\n");
        return [{ type: "tool-result", id, output, failed }];
      }
      case "other":
        return [];
    }
  }
}

function tokensOf(usage: ApiUsage) {
  return {
    inputTokens: usage.input_tokens + usage.cache_read_input_tokens + usage.cache_creation_input_tokens,
    cachedTokens: usage.cache_read_input_tokens,
    cacheWriteTokens: usage.cache_creation_input_tokens,
    outputTokens: usage.output_tokens,
  };
}
