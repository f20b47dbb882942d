import { formatDuration, SECOND } from "../core/duration.ts";
import { capitalised, distinctScores, formatCost, oneLine, percentChange } from "../core/text.ts";
import { addCost } from "../core/trace.ts";
import type { Standing } from "../core/verdict.ts";
import type { AttemptRow, Diff, LessonRow, Report } from "./report.ts";

export const STATES: Record<Report["state"], string> = {
  running: "Running",
  ended: "Ended",
  crashed: "Ended by an error",
  killed: "Killed before it could end",
};

const NOT_KEPT: [status: AttemptRow["status"], title: string, meaning: string][] = [
  ["dropped", "Dropped", "Kept, and since taken off the branch."],
  ["discarded", "Discarded", "Judged, and not shown to be better."],
  ["rejected", "Rejected", "Changed something protected or what a command prints, or was vetoed."],
  ["failed", "Failed", "The agent, the build, a test or a metric broke."],
  ["unchanged", "Unchanged", "Left nothing to judge."],
  ["interrupted", "Interrupted", "The run was stopped meanwhile."],
];

export function number(n: number): string {
  return n.toLocaleString("en-US");
}

export function counted(n: number, noun: string): string {
  return `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
}

export function attemptNoun({ kind }: Report): string {
  return kind === "loop" ? "iteration" : "attempt";
}

/** At the start and now, each with its unit. */
export function scoresOf({ start, current, unit }: Standing): string[] {
  return distinctScores(start, current).map((score) => (unit ? `${score} ${unit}` : score));
}

/** `quote` sets off a metric's name, and the result is the sentence in parts. */
export function resultSentence<T>(report: Report, quote: (name: string) => T): (string | T)[] {
  const { attempts, kept, standing, state } = report;
  const noun = attemptNoun(report);
  const soFar = state === "running" ? " so far" : "";
  if (attempts.length === 0) return [`No ${noun} has finished yet.`];
  if (kept.length === 0) return [`Nothing was kept from ${counted(attempts.length, noun)}${soFar}.`];
  const tally = `${number(kept.length)} of ${counted(attempts.length, noun)}`;
  const moves = standing
    .filter(({ direction, start, current }) => direction !== "stable" && start !== current)
    .map((moved) => {
      const { metric, start, current } = moved;
      const [from, to] = scoresOf(moved);
      const share = percentChange(start, current).slice(1);
      return [quote(metric), ` ${current < start ? "fell" : "rose"}${share && ` ${share},`} from ${from} to ${to}`];
    });
  if (moves.length === 0) return [`${tally} ${kept.length === 1 ? "was" : "were"} kept${soFar}.`];
  const joint = (index: number) => (index === 0 ? "" : index === moves.length - 1 ? ", and " : "; ");
  return [...moves.flatMap((move, index) => [joint(index), ...move]), `, with ${tally} kept${soFar}.`];
}

const GATE_NAMES = {
  secrets: "the check for secrets",
  protection: "protection",
  tests: "the tests",
  "same-output": "same_output",
  checks: "checks",
  review: "review",
};

/** Which attempts the gates stopped, in a sentence. Empty if none. */
export function stoppedNote(report: Report): string {
  const parts = Object.entries(GATE_NAMES).flatMap(([gate, name]) => {
    const stopped = report.attempts.filter((row) => row.gate === gate).map(({ n }) => n);
    const listed = `${stopped.slice(0, 10).join(", ")}${stopped.length > 10 ? ` and ${number(stopped.length - 10)} more` : ""}`;
    return stopped.length > 0 ? `${attemptNoun(report)}${stopped.length > 1 ? "s" : ""} ${listed} by ${name}` : [];
  });
  return parts.length > 0 ? `Stopped, and not on the branch: ${parts.join("; ")}.` : "";
}

export function keepRate(rows: AttemptRow[]): { kept: number; share: number; text: string } {
  const kept = rows.filter(({ status }) => status === "kept").length;
  const share = kept / rows.length;
  return { kept, share, text: `${Number((share * 100).toFixed(share < 0.1 || share > 0.99 ? 1 : 0))}%` };
}

/** A sum with an unknown part is a lower bound. `per` divides it. */
export function totalCost(rows: AttemptRow[], per = 1): string {
  const sum = rows.map(({ costUsd }) => costUsd).reduce(addCost, null);
  const partial = rows.some(({ costUsd }) => costUsd === null);
  if (sum === null || (partial && sum === 0)) return "unknown";
  return `${partial ? "≥\u00a0" : ""}${formatCost(sum / per)}`;
}

export function totalTime(rows: AttemptRow[]): string {
  return formatDuration(rows.reduce((sum, { seconds }) => sum + seconds, 0) * SECOND);
}

export function costNote(report: Report): string {
  const { attempts } = report;
  const unknown = attempts.filter(({ costUsd }) => costUsd === null).length;
  const reviews = attempts.map(({ review }) => review?.costUsd ?? null).reduce(addCost, null);
  const learning = attempts.map(({ learnCostUsd }) => learnCostUsd).reduce(addCost, null);
  return [
    unknown > 0 && `No cost was reported for ${counted(unknown, attemptNoun(report))}.`,
    attempts.some(({ costUsd }) => costUsd) && "Use of a subscription counts at its per-token price.",
    reviews !== null && `Reviews cost another ${formatCost(reviews)}.`,
    learning !== null && `Learning cost another ${formatCost(learning)}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function byAgent({ attempts }: Report) {
  return [...new Set(attempts.map(({ agent }) => agent))].map((agent) => {
    const rows = attempts.filter((row) => row.agent === agent);
    const rate = keepRate(rows);
    const perKeep = rate.kept > 0 ? totalCost(rows, rate.kept) : "–";
    return { agent, attempts: rows.length, rate, cost: totalCost(rows), perKeep };
  });
}

/** By status. Near misses come first, as they are the ones worth a second look. */
export function notKept({ attempts }: Report) {
  return NOT_KEPT.map(([status, title, meaning]) => {
    const rows = attempts.filter((row) => row.status === status);
    const listed = rows.filter((row) => row.listed).sort((a, b) => Number(!a.promising) - Number(!b.promising));
    return { status, title, meaning, rows: listed, total: rows.length };
  }).filter(({ rows }) => rows.length > 0);
}

export const TREE_KEY = "Each attempt hangs from the one that it built on. A filled mark is a keep on the branch.";

/** The tree's first lines, as text for a font of fixed width. */
export function treeLines({ tree }: Report, most: number): string[] {
  const lines = tree.slice(0, most).map(({ graph, sideStep, row: { n, status, summary } }) => {
    const step = sideStep ? `, side line step ${sideStep}` : "";
    return `${graph} ${n} ${status}${step}${summary && `: ${oneLine(summary, 70)}`}`;
  });
  return ["start", ...lines, ...(tree.length > most ? [`and ${number(tree.length - most)} more`] : [])];
}

export function describeDiff({ fileCount, added, removed }: Diff): string {
  return `${counted(fileCount, "file")}, +${number(added)} −${number(removed)}`;
}

export function lessonFacts({ category, origin, given, archived }: LessonRow): string {
  const use = given > 0 ? `in ${counted(given, "prompt")} of this run` : "in no prompt of this run";
  return [capitalised(category), origin, use, ...(archived ? ["archived"] : [])].join(" · ");
}

export function earlierNote(report: Report): string {
  const earlier = counted(report.earlier, `earlier ${attemptNoun(report)}`);
  return report.earlier > 0 ? `Left out: ${earlier}, from before the branch was last merged or deleted.` : "";
}
