import type { PromptResponse } from "@agentclientprotocol/sdk/unstable";
import { z } from "zod";
import type { TraceEvent } from "../../core/trace.ts";
import { estimatePrice } from "../../models/prices.ts";
import type { AcpProgram } from "./programs.ts";
import type { Updates } from "./updates.ts";

/** Gemini names the models that it chose. */
const Meta = z.object({ quota: z.object({ model_usage: z.array(z.object({ model: z.string() })) }) });

/** The program's own figure for the cost, or else its tokens at list prices. */
export async function usageOf(
  reply: PromptResponse | undefined,
  { costUsd: reported, requests }: Updates,
  { program, partialUsage }: AcpProgram,
  named: string | undefined,
): Promise<TraceEvent[]> {
  const usage = reply?.usage;
  if (!usage && reported === undefined) return [];
  const outputTokens = (usage?.outputTokens ?? 0) + (usage?.thoughtTokens ?? 0);
  // Only some count cached tokens as input, but all count them in the total.
  const inputTokens = Math.max(usage?.inputTokens ?? 0, (usage?.totalTokens ?? 0) - outputTokens);
  const tokens = { inputTokens, cachedTokens: usage?.cachedReadTokens ?? 0, outputTokens };
  const model = named ?? Meta.safeParse(reply?._meta).data?.quota.model_usage.at(-1)?.model;
  const costUsd = reported ?? (model && !partialUsage ? await estimatePrice(model, tokens, requests || 1) : null);
  const text = `The cost of ${program}'s turn is unknown, so --max-cost cannot count it.`;
  return [
    { type: "usage", ...tokens, costUsd },
    ...(costUsd === null ? [{ type: "notice", text, warning: true } as const] : []),
  ];
}
