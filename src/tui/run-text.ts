import { formatDuration, SECOND } from "../core/duration.ts";
import { distinctScores, formatCost, formatScore, percentChange } from "../core/text.ts";
import type { Standing } from "../core/verdict.ts";
import type { Spend } from "../runs/record/records.ts";

/** `412 → 371 (−10.0%)`, or the one score if it has not moved. */
export function describeStanding({ start, current }: Standing): string {
  if (start === current) return formatScore(current);
  const change = percentChange(start, current);
  return distinctScores(start, current).join(" → ") + (change && ` (${change})`);
}

export function describeSpend({ billed, notional }: Spend, maxCostUsd: number): string {
  const parts = [
    ...(billed === null ? [] : [`${formatCost(billed)} of ${formatCost(maxCostUsd)}`]),
    ...(notional === null ? [] : [`${formatCost(notional)} notional`]),
  ];
  return parts.join(", ") || "cost unknown";
}

/** In whole seconds, and at least one. */
export function describeElapsed(ms: number): string {
  return formatDuration(Math.max(1, Math.round(ms / SECOND)) * SECOND);
}
