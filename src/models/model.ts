import type { LanguageModelV3FunctionTool, LanguageModelV3Message } from "@ai-sdk/provider";
import { PawlError } from "../core/errors.ts";
import type { Usage } from "../core/trace.ts";

export type Message = Exclude<LanguageModelV3Message, { role: "system" }>;
export type AssistantMessage = Extract<Message, { role: "assistant" }>;

/** A model at a provider, with its key. */
export interface Model {
  readonly provider: string;
  readonly id: string;
  /** The user runs the server, so the model may be a small one. */
  readonly selfHosted?: boolean;
  /** In tokens. If the window is at least `enough`, the result may be a lower bound, which saves a look-up. */
  contextWindow(enough?: number): Promise<number>;
  /** A warning with its cure, if replies may come without a cost. */
  missingPrice?(): Promise<string | undefined>;
  /**
   * One reply, with time limits, and retries that honour `retry-after`. The last event is `reply`.
   * Throws a `ModelError`, or the signal's reason.
   */
  stream(request: ModelRequest, signal: AbortSignal): AsyncIterable<ModelEvent>;
}

export interface ModelRequest {
  system: string;
  messages: Message[];
  tools?: LanguageModelV3FunctionTool[];
  /** For the answer. A model that reasons gets more. */
  maxOutputTokens?: number;
  /** A JSON schema to which the server is to hold the reply. */
  replySchema?: object;
  /** Marks the request for the provider's prompt cache, which pays only if a later one extends it. */
  cache?: boolean;
  /** Lets the provider search the web, in place of `tools`. */
  webSearch?: boolean;
}

export type ModelEvent =
  | { type: "text-delta"; text: string }
  | { type: "thinking-delta"; text: string }
  /** What a reply that was cut off, cancelled or declined is billed, though nothing comes of it. */
  | { type: "wasted"; usage: Usage }
  /** The request is made again after `waitMs`. The deltas so far are void. */
  | { type: "retry"; cause: string; waitMs: number }
  | ({ type: "reply" } & Reply);

export interface Reply {
  /** Ready to append to the history, and valid for the provider even if the arguments of a call were not JSON. */
  message: AssistantMessage;
  text: string;
  /** `input` is the arguments as the model wrote them, not yet parsed. */
  calls: { id: string; name: string; input: string }[];
  /** It reached the output limit. */
  truncated: boolean;
  /** The addresses that a web search drew on. */
  sources?: string[];
  usage: Usage;
}

export type ModelFault =
  /** No key, a bad key, no credit, no such model: trying again cannot help. */
  | "refused"
  | "rate-limit"
  /** Overloaded, unreachable, timed out or cut off, after all retries. */
  | "unreachable"
  | "context-overflow"
  | "no-tool-support"
  | "bad-request";

/** The message names the cause and the cure, and never holds a key. */
export class ModelError extends PawlError {
  constructor(
    readonly fault: ModelFault,
    message: string,
    /** When the provider said to come back, in epoch milliseconds. */
    readonly retryAt?: number,
  ) {
    super(message);
  }
}

export type Spend = (usage: Usage) => void;

/** The whole reply, for a caller that shows nothing while it arrives. `spend` gets each try, even if none succeeds. */
export async function complete(
  model: Model,
  request: ModelRequest,
  signal: AbortSignal,
  spend?: Spend,
): Promise<Reply> {
  for await (const event of model.stream(request, signal)) {
    if ("usage" in event) spend?.(event.usage);
    if (event.type !== "reply") continue;
    const { type: _, ...reply } = event;
    return reply;
  }
  throw new ModelError("unreachable", `${model.provider}/${model.id} gave no reply. Try again.`);
}

/** Families whose makers list text as their only input. Any other model is tried. */
const TEXT_ONLY =
  /(^|[/.])(gpt-3\.5|gpt-4(-0613)?$|gpt-oss|o[13]-mini|deepseek-(chat|reasoner|coder|r1|v3)|(meta-)?llama-?3[.-][13]\b|codestral|qwen[\d.]*-coder|qwen(2\.5|3):|qwq|kimi-k2-)/i;

export function lacksVision({ id }: Model): boolean {
  return TEXT_ONLY.test(id);
}
