import { formatCost, formatScore } from "../core/text.ts";
import type { Standing } from "../runs/job.ts";
import type { Spend } from "../runs/records.ts";

/** `412 → 371 (−10.0%)`, or the one score if it has not moved. */
export function describeStanding({ start, current }: Standing): string {
  if (start === current) return formatScore(current);
  const percent = Math.abs(((current - start) / start) * 100).toFixed(1);
  const change = start === 0 ? "" : ` (${current > start ? "+" : "−"}${percent}%)`;
  return `${formatScore(start)} → ${formatScore(current)}${change}`;
}

export function describeSpend({ billed, notional }: Spend, maxCostUsd: number): string {
  const parts = [
    ...(billed === null ? [] : [`${formatCost(billed)} of ${formatCost(maxCostUsd)}`]),
    ...(notional === null ? [] : [`${formatCost(notional)} notional`]),
  ];
  return parts.join(", ") || "cost unknown";
}
