// Finds by measurement which commits of a series pay for their lines.
import type { Contribution, Judge } from "../../core/judge.ts";
import { count, twoDigits } from "../../core/text.ts";
import { describeContribution, type Member, type Series } from "./series.ts";

export interface Pricing {
  contribution: NonNullable<Judge["contribution"]>;
  /** On inputs other than the metric's, if there are any. */
  gainElsewhere?(before: string, after: string): Promise<Contribution | undefined>;
  lineCost?: number;
}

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
export async function leaveOutUnpaid(series: Series, pricing: Pricing): Promise<void> {
  const { lineCost } = pricing;
  const unclear: Member[] = [];
  for (const member of series.included.toReversed()) {
    if (member.out || member.paths.length === 0) continue;
    const price = priceOf(member.lines, lineCost);
    const { found, dependents } = await measureAlone(series, member, (before, after) =>
      measure(pricing, before, after, price),
    );
    member.contribution = found?.contribution;
    if (!found) {
      member.note = "it cannot be measured alone";
      continue;
    }
    const group = sumOf(found.contribution, dependents);
    const outcome = judgeGain(group, priceOf(linesOf([member, ...dependents]), lineCost));
    if (outcome === "short" || (outcome === "unclear" && price > 0 && group.gain <= 0))
      await leaveOutUnlessItPaysElsewhere(series, [member], found, pricing);
    else if (dependents.length > 0 && found.contribution.gain < price) member.note = "later commits need it";
    else if (outcome === "unclear" && price > 0 && dependents.length === 0) unclear.unshift(member);
  }
  await judgeTogether(
    series,
    unclear.filter(({ out }) => !out),
    pricing,
  );
}

interface Measured {
  before: string;
  after: string;
  contribution: Contribution;
}

async function measure(pricing: Pricing, before: string, after: string, price: number): Promise<Measured | undefined> {
  const contribution = await pricing.contribution(before, after, (found) => judgeGain(found, price) !== "unclear");
  return contribution && { before, after, contribution };
}

/** What users need is the gain on their own inputs, so a commit may also pay with that on generated ones. */
async function leaveOutUnlessItPaysElsewhere(series: Series, members: Member[], found: Measured, pricing: Pricing) {
  const { before, after, contribution } = found;
  const lines = linesOf(members);
  const mayPay = judgeGain(contribution, 0) !== "short";
  const elsewhere = mayPay ? await pricing.gainElsewhere?.(before, after) : undefined;
  if (elsewhere && elsewhere.gain > Math.max(elsewhere.margin, priceOf(lines, pricing.lineCost))) {
    for (const member of members) member.note = describeContribution(elsewhere);
    return;
  }
  const opening = members.length > 1 ? `together with ${count(members.length - 1, "other small commit")}, ` : "";
  const reason = mayPay
    ? `it does not pay: ${describeContribution(contribution)}, and ${describePrice(lines, pricing.lineCost)}${await series.noteOnEndings(before, after)}`
    : `it does harm: ${describeContribution(contribution)}`;
  await series.leaveOut(members, { reason: opening + reason, byMeasurement: true });
}

/** If the rest do not apply or run without a commit, it is measured against its parent instead. */
async function measureAlone(
  series: Series,
  member: Member,
  measure: (before: string, after: string) => Promise<Measured | undefined>,
) {
  const { included } = series;
  const [all, rest] = [await series.apply(), await series.apply(included.filter((other) => other !== member))];
  const alone = rest.conflicting.length === 0 ? await measure(rest.tip, all.tip) : undefined;
  const later = included.slice(included.indexOf(member) + 1);
  const step = all.applied.get(member);
  if (alone || !step || later.length === 0) return { found: alone, dependents: [] };
  member.needed = rest.conflicting.length === 0;
  const dependents = member.needed ? later : rest.conflicting;
  return { found: await measure(step.parent, step.commit), dependents };
}

/** Gains that are each too small to tell from noise may be plain to see together. */
async function judgeTogether(series: Series, members: Member[], pricing: Pricing): Promise<void> {
  const [first, second] = members;
  if (!first?.contribution) return;
  const price = priceOf(linesOf(members), pricing.lineCost);
  const [all, rest] = [await series.apply(), await series.apply(series.included.filter((it) => !members.includes(it)))];
  if (rest.conflicting.length > 0) return;
  const together = second
    ? await measure(pricing, rest.tip, all.tip, price)
    : { before: rest.tip, after: all.tip, contribution: first.contribution };
  if (second) for (const member of members) member.note = "judged together with other small commits";
  if (together && together.contribution.gain < price)
    await leaveOutUnlessItPaysElsewhere(series, members, together, pricing);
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
