// What agent programs use, and how that is paid for.
import { z } from "zod";
import type { Ending, TraceEvent } from "../core/trace.ts";
import type { Tokens } from "../models/prices.ts";
import type { Billing } from "./agent.ts";

export const tokenCount = z.number().nonnegative().catch(0);

export function perToken(source: string): Billing {
  return { kind: "per-token", description: `per token, through ${source}` };
}

export function unknownBilling(program: string): Billing {
  return { kind: "unknown", description: `as ${program} is set up, which may be per token` };
}

export function usageEvent({ inputTokens, cachedTokens, outputTokens }: Tokens, costUsd: number | null) {
  return { type: "usage", inputTokens, cachedTokens, outputTokens, costUsd } as const;
}

/** A subscription that runs on into paid usage is treated as having reached its limit, unless `extraUsage` is set. */
export function extraUsageEnding(resetsAt: number | undefined): Ending {
  const message =
    "the plan's allowance is used up, and further requests are billed as extra usage. " +
    `To go on within --max-cost, set "extraUsage": true in Pawl's config`;
  return { reason: "usage-limit", message, resetsAt };
}

/** The billed part of the cost is an event of its own. The event before it has all of the tokens. */
export function withExtraUsage(tokens: Tokens, costUsd: number | null, coveredUsd: number): TraceEvent[] {
  const none = { inputTokens: 0, cachedTokens: 0, outputTokens: 0 };
  return [usageEvent(tokens, coveredUsd), { ...usageEvent(none, costUsd && costUsd - coveredUsd), extraUsage: true }];
}
