// What the kept commits gain for their lines, and what the keeps gain on generated inputs.
import { percentChange } from "../core/text.ts";
import type { AttemptRow, Report } from "./report.ts";

export interface CostedCommit {
  /** "3.2" */
  number: string;
  subject: string;
  change: number;
  lines: number;
  /** With all before it: their lines, and how many times better they make the score. */
  totalLines: number;
  factor: number;
}

/** The most gain per line first, so the place to cut is where the factor stops rising. Empty unless there are several. */
export function byGainPerLine({ kept, standing }: Report): CostedCommit[] {
  const goal = standing.find(({ direction, holdout }) => direction !== "stable" && !holdout);
  const gainOf = (change: number) => (goal?.direction === "maximize" ? 1 : -1) * Math.log1p(change);
  const commits = kept.flatMap(({ n, commits }) =>
    commits.flatMap(({ kept, change, subject, lines }, index) => {
      const number = commits.length > 1 ? `${n}.${index + 1}` : String(n);
      return kept && change !== null && change > -1 ? { number, subject, change, lines } : [];
    }),
  );
  const rate = ({ change, lines }: (typeof commits)[number]) => gainOf(change) / Math.max(1, lines);
  // Commits of one turn were each measured against all the others, so their gains overlap. Each keep's own is the whole.
  const shareOf = new Map(kept.map((row) => [String(row.n), overlapOf(row, goal?.metric, gainOf)]));
  let [totalLines, gain] = [0, 0];
  return (commits.length > 1 ? commits : [])
    .toSorted((a, b) => rate(b) - rate(a))
    .map((commit) => {
      totalLines += commit.lines;
      gain += gainOf(commit.change) * (shareOf.get(commit.number.replace(/\..*/, "")) ?? 1);
      return { ...commit, totalLines, factor: Math.exp(gain) };
    });
}

function overlapOf(
  { commits, comparisons }: AttemptRow,
  metric: string | undefined,
  gainOf: (change: number) => number,
) {
  const whole = comparisons.find((each) => each.metric === metric);
  const parts = commits.reduce((sum, { kept, change }) => sum + (kept && change ? gainOf(change) : 0), 0);
  const share = whole && gainOf(whole.after / whole.before - 1) / parts;
  return share && share > 0 && Number.isFinite(share) ? share : 1;
}

/** "size 1 −20.1%, size 10 −31.0%", as the product of these keeps' ratios. Empty unless each has them. */
export function generatedGains(rows: AttemptRow[]): string {
  const [first] = rows;
  const gains = (first?.generated ?? []).flatMap(({ command, size }) => {
    const all = rows.flatMap(({ generated }) => generated.filter((it) => it.command === command && it.size === size));
    const ratio = all.reduce((product, { before, after }) => (product * after) / before, 1);
    return all.length === rows.length ? `size ${size} ${percentChange(1, ratio) || "the same"}` : [];
  });
  return gains.length > 0 ? `Time on generated inputs: ${gains.join(", ")}.` : "";
}

export const CUT_NOTE =
  "The kept commits, with the most gain per added line first. To send only the best: pawl experiment finish --max-lines N";
