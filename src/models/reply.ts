import type {
  LanguageModelV3ReasoningPart,
  LanguageModelV3StreamPart,
  LanguageModelV3TextPart,
  LanguageModelV3Usage,
  SharedV3ProviderMetadata,
} from "@ai-sdk/provider";
import { z } from "zod";
import { parseJson } from "../core/json.ts";
import { DECLINED, GARBLED } from "./errors.ts";
import type { AssistantMessage, ModelEvent, Reply } from "./model.ts";

type TextBlock = LanguageModelV3TextPart | LanguageModelV3ReasoningPart;
export type UnpricedReply = Omit<Reply, "usage"> & { tokens: LanguageModelV3Usage };

const AnyObject = z.looseObject({});
const Grounding = z.object({ groundingMetadata: z.object({ webSearchQueries: z.array(z.string()) }) });
const Refusal = z.object({ anthropic: z.object({ stopDetails: z.object({ explanation: z.string() }) }) });

/** Gemini's and Bedrock's reasons for a reply that is not whole. The libraries pass most of them as an ordinary end. */
const GARBLED_REASON = /^(malformed_\w+|unexpected_tool_call|too_many_tool_calls|missing_thought_signature)$/i;

/** What has arrived of a reply, for pricing one that fails. */
export interface Received {
  characters: number;
  tokens?: LanguageModelV3Usage;
  /** The web searches that the provider ran. */
  searches: number;
}

/** Passes the text on as it comes, and returns the reply. Throws if the stream fails or stops short. */
export async function* readReply(
  stream: AsyncIterable<LanguageModelV3StreamPart>,
  received: Received,
): AsyncGenerator<ModelEvent, UnpricedReply> {
  const content: AssistantMessage["content"] = [];
  const calls: Reply["calls"] = [];
  const open = new Map<string, TextBlock>();
  let text = "";
  let sources: string[] | undefined;
  let finish: Extract<LanguageModelV3StreamPart, { type: "finish" }> | undefined;

  for await (const part of stream) {
    if ("delta" in part) received.characters += part.delta.length;
    switch (part.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end": {
        const type = part.type.startsWith("text") ? "text" : "reasoning";
        const key = `${type} ${part.id}`;
        const block: TextBlock = open.get(key) ?? { type, text: "" };
        if (!open.has(key)) {
          open.set(key, block);
          content.push(block);
        }
        if ("delta" in part) block.text += part.delta;
        keepMetadata(block, part.providerMetadata);
        if (part.type.endsWith("-end")) open.delete(key);
        if (part.type === "text-delta" && part.delta) {
          text += part.delta;
          yield { type: "text-delta", text: part.delta };
        }
        if (part.type === "reasoning-delta" && part.delta) yield { type: "thinking-delta", text: part.delta };
        break;
      }
      case "source":
        if (part.sourceType === "url") sources = [...(sources ?? []), part.url];
        break;
      case "tool-call": {
        if (part.providerExecuted) {
          received.searches++;
          break;
        }
        const { toolCallId, toolName, input, providerMetadata } = part;
        // The library files Gemini's thought signature under the provider's name, but sends it back only from `google`.
        const providerOptions = providerMetadata?.compatible
          ? { google: providerMetadata.compatible }
          : providerMetadata;
        calls.push({ id: toolCallId, name: toolName, input });
        content.push({ type: "tool-call", toolCallId, toolName, input: asObject(input), providerOptions });
        break;
      }
      case "error":
        throw part.error;
      case "finish":
        finish = part;
    }
  }

  // Most libraries report a finish even when the stream just stops, but then with no reason.
  const { unified, raw } = finish?.finishReason ?? {};
  const grounding = finish?.providerMetadata?.google ?? finish?.providerMetadata?.vertex;
  // Gemini lists its searches only here, and bills each distinct query that is not empty.
  received.searches ||= new Set(
    Grounding.safeParse(grounding).data?.groundingMetadata.webSearchQueries.filter(Boolean),
  ).size;
  if (raw && finish?.usage.inputTokens.total) received.tokens = finish.usage;
  if (unified !== "content-filter" && (raw === "OTHER" || GARBLED_REASON.test(raw ?? ""))) {
    throw Object.assign(new Error(`the reply ended with ${raw}`), { code: GARBLED });
  }
  if (!finish || unified === "error" || raw === "error" || (unified === "other" && !raw)) {
    throw new Error("the reply was cut off");
  }
  // What was written before a refusal may be half a call, and Anthropic refuses again while it stays in the history.
  if (unified === "content-filter" || raw === "LANGUAGE") {
    const explanation = Refusal.safeParse(finish.providerMetadata).data?.anthropic.stopDetails.explanation;
    const message = `the model declined to answer: ${explanation ?? [raw, text.trim()].filter(Boolean).join(", ")}`;
    throw Object.assign(new Error(message), { code: DECLINED });
  }
  const message = forHistory(content);
  // Gateways sign the whole message, not its parts.
  const { openrouter, openaiCompatible } = finish.providerMetadata ?? {};
  const signed = openrouter?.reasoning_details;
  if (signed) message.providerOptions = { openrouter: { reasoning_details: signed } };
  if (openaiCompatible) message.providerOptions = { openaiCompatible };
  const truncated = unified === "length" || raw === "model_context_window_exceeded";
  return { message, text, calls, sources, truncated, tokens: finish.usage };
}

/** Signatures and encrypted reasoning, which the provider wants back with the next request. */
function keepMetadata(block: TextBlock, metadata: SharedV3ProviderMetadata = {}): void {
  for (const [provider, fields] of Object.entries(metadata)) {
    const merged = { ...block.providerOptions?.[provider], ...fields };
    block.providerOptions = { ...block.providerOptions, [provider]: merged };
  }
}

/** Providers refuse a history in which a call's arguments are anything but an object. */
function asObject(json: string): object {
  return parseJson(AnyObject, json) ?? {};
}

/** Providers refuse blank text, and a message that holds nothing, or nothing but reasoning. */
function forHistory(parts: AssistantMessage["content"]): AssistantMessage {
  const content = parts.filter((part) => part.type !== "text" || part.text.trim());
  if (content.every(({ type }) => type === "reasoning")) content.push({ type: "text", text: "(no reply)" });
  return { role: "assistant", content };
}
