// Finds by measurement which commits of a series pay for their lines.
import type { Contribution, Judge } from "../../core/judge.ts";
import { count, twoDigits } from "../../core/text.ts";
import { describeContribution, type Member, type Series } from "./series.ts";

type Measure = NonNullable<Judge["contribution"]>;

/** Below this, a noisy loss is as likely the luck of where code lies in memory. */
const LEAST_HARM = 0.01;

/** The gain that so many lines must earn, as a logarithm, so that the price compounds. */
export function priceOf(lines: number, lineCost = 0): number {
  return lines * Math.log1p(lineCost);
}

export function describePrice(lines: number, lineCost = 0): string {
  return `${count(lines, "added line")} must gain ${twoDigits(100 * Math.expm1(priceOf(lines, lineCost)))}%`;
}

/**
 * Leaves out the commits that do harm or do not pay. Each is measured by taking it out of the tip, the latest first.
 * So a commit that a later one made needless goes, and of two that gain the same time, one stays.
 */
export async function leaveOutUnpaid(series: Series, measure: Measure, lineCost?: number): Promise<void> {
  const unclear: Member[] = [];
  for (const member of series.included.toReversed()) {
    if (member.out || member.paths.length === 0) continue;
    const price = priceOf(member.lines, lineCost);
    const { contribution, dependents } = await measureAlone(series, member, (before, after) =>
      measure(before, after, (found) => judgeGain(found, price) !== "unclear"),
    );
    member.contribution = contribution;
    if (!contribution) {
      member.note = "it cannot be measured alone";
      continue;
    }
    const group = [member, ...dependents];
    const outcome = judgeGain(sumOf(contribution, dependents), priceOf(linesOf(group), lineCost));
    if (outcome === "short" || (outcome === "unclear" && price > 0 && sumOf(contribution, dependents).gain <= 0))
      await series.leaveOut([member], shortfall(contribution, member.lines, lineCost));
    else if (dependents.length > 0 && contribution.gain < price) member.note = "later commits need it";
    else if (outcome === "unclear" && price > 0 && dependents.length === 0) unclear.unshift(member);
  }
  await judgeTogether(
    series,
    unclear.filter(({ out }) => !out),
    measure,
    lineCost,
  );
}

/** If the rest do not apply or run without a commit, it is measured against its parent instead. */
async function measureAlone(
  series: Series,
  member: Member,
  measure: (before: string, after: string) => Promise<Contribution | undefined>,
) {
  const { included } = series;
  const [all, rest] = [await series.apply(), await series.apply(included.filter((other) => other !== member))];
  const alone = rest.conflicting.length === 0 ? await measure(rest.tip, all.tip) : undefined;
  const later = included.slice(included.indexOf(member) + 1);
  const step = all.applied.get(member);
  if (alone || !step || later.length === 0) return { contribution: alone, dependents: [] };
  const dependents = rest.conflicting.length > 0 ? rest.conflicting : later;
  return { contribution: await measure(step.parent, step.commit), dependents };
}

/** Gains that are each too small to tell from noise may be plain to see together. */
async function judgeTogether(series: Series, members: Member[], measure: Measure, lineCost?: number): Promise<void> {
  const [first, second] = members;
  if (!first) return;
  const price = priceOf(linesOf(members), lineCost);
  const [all, rest] = [await series.apply(), await series.apply(series.included.filter((it) => !members.includes(it)))];
  if (rest.conflicting.length > 0) return;
  const together = second
    ? await measure(rest.tip, all.tip, (found) => judgeGain(found, price) !== "unclear")
    : first.contribution;
  if (together && together.gain < price) {
    const out = shortfall(together, linesOf(members), lineCost);
    const opening = second ? `together with ${count(members.length - 1, "other small commit")}, ` : "";
    await series.leaveOut(members, { ...out, reason: opening + out.reason });
  } else if (second) for (const member of members) member.note = "judged together with other small commits";
}

/** A commit that has no price need only do no harm. */
function judgeGain({ gain, margin }: Pick<Contribution, "gain" | "margin">, price: number) {
  const harm = margin > 0 ? -LEAST_HARM : 0;
  if (gain + margin < price && (price > 0 || gain < harm)) return "short";
  return gain - margin >= (price || harm) ? "pays" : "unclear";
}

function sumOf(own: Contribution, others: Member[]): Pick<Contribution, "gain" | "margin"> {
  const all = [own, ...others.flatMap(({ contribution }) => contribution ?? [])];
  return { gain: all.reduce((sum, { gain }) => sum + gain, 0), margin: Math.hypot(...all.map(({ margin }) => margin)) };
}

function linesOf(members: Member[]): number {
  return members.reduce((sum, { lines }) => sum + lines, 0);
}

function shortfall(found: Contribution, lines: number, lineCost?: number): NonNullable<Member["out"]> {
  const isHarm = found.gain + found.margin < 0;
  const reason = isHarm
    ? `it does harm: ${describeContribution(found)}`
    : `it does not pay: ${describeContribution(found)}, and ${describePrice(lines, lineCost)}`;
  return { reason, byMeasurement: true };
}
