import { clip, count, distinctScores, formatScore, oneLine } from "../../../core/text.ts";
import { type Comparison, unmeasured, type Verdict } from "../../../core/verdict.ts";
import type { Decision } from "./chain.ts";
import type { Finding } from "./finding.ts";
import type { Failure } from "./meter.ts";

const FEEDBACK_OUTPUT = 4000;

export function measuredVerdict({ keep, findings }: Decision): Verdict {
  const visible = findings.filter(({ metric }) => !metric.holdout);
  const veto = findings.find(({ outcome }) => outcome === "worse");
  const told = veto?.metric.holdout ? `the holdout ${veto.metric.name} did not hold` : explain(keep, visible);
  const measured = {
    reason: explain(keep, findings),
    feedback: { reason: told },
    scores: Object.fromEntries(findings.map(({ comparison }) => [comparison.metric, comparison.after])),
    comparisons: findings.map(({ comparison }) => comparison),
  };
  if (keep) return { status: "kept", ...measured };
  return { status: "discarded", promising: !veto && visible.some(({ outcome }) => outcome === "leaning"), ...measured };
}

export function failedVerdict({ reason, output, metric }: Failure): Verdict {
  if (!metric?.holdout) return unmeasured("failed", reason, clip(output, FEEDBACK_OUTPUT, 0.2));
  return {
    status: "failed",
    reason: output ? `${reason}: ${oneLine(output.slice(-200))}` : reason,
    feedback: { reason: `the holdout ${metric.name} failed` },
  };
}

function explain(keep: boolean, findings: Finding[]): string {
  const veto = findings.find(({ outcome }) => outcome === "worse");
  if (veto) return `${veto.metric.direction === "stable" ? "moved" : "worse"}: ${describeFinding(veto)}`;
  const list = (chosen: Finding[]) => chosen.map(describeFinding).join("; ");
  if (keep) {
    const better = findings.filter(({ outcome }) => outcome === "better");
    const shifted = findings.filter((finding) => !better.includes(finding) && differs(finding.comparison));
    return list([...better, ...shifted]) || list(findings) || "the metrics passed";
  }
  const leaning = findings.filter(({ outcome }) => outcome === "leaning");
  if (leaning.length > 0) {
    const verdict = leaning.some(({ comparison }) => comparison.interval) ? "too small to tell" : "below min_gain";
    return `${verdict}: ${list(leaning)}`;
  }
  const directed = findings.filter(({ metric }) => metric.direction !== "stable");
  return directed.length > 0 ? `no gain: ${list(directed)}` : "no gain";
}

function differs({ before, after }: Comparison): boolean {
  return before !== after;
}

function describeFinding({ comparison, sinceBest, metric }: Finding): string {
  const reference = metric.direction === "stable" ? "the baseline" : "its best commit";
  return describeComparison(comparison) + (sinceBest ? ` since ${reference}` : "");
}

/** `duration 412 → 371 (−9.9%, 95% CI −14…−6, 5 pairs)` */
export function describeComparison({ metric, before, after, interval, pairs }: Comparison): string {
  if (before === after && !interval) return `${metric} stayed at ${formatScore(before)}`;
  // There is no percentage of zero.
  const [unit, per] = before === 0 ? ["", 1] : ["%", Math.abs(before) / 100];
  const move = (score: number) => signed((score - before) / per);
  const details = [move(after) + unit];
  if (interval) details.push(`95% CI ${interval.map(move).join("…")}`, count(pairs, "pair"));
  if (pairs === 0) details.push("screened by one run");
  const scores = interval ? [before, after].map(formatScore) : distinctScores(before, after);
  return `${metric} ${scores.join(" → ")} (${details.join(", ")})`;
}

function signed(value: number): string {
  const size = Math.abs(value);
  // Rounded to two digits, a gain of 99.6% would read as all of it.
  const digits = size >= 99.5 && size < 100 ? Math.floor(size * 10) / 10 : twoDigits(size);
  return `${value < 0 ? "−" : value > 0 ? "+" : ""}${digits}`;
}

export function twoDigits(value: number): number {
  return value >= 10 ? Math.round(value) : Number(value.toPrecision(2));
}
