import { formatDuration } from "../../../core/duration.ts";
import { formatScore } from "../../../core/text.ts";
import type { Amount } from "../experiment.ts";
import { pairsNeeded } from "./evidence.ts";
import { type Noise, pairNoise, sizeOf } from "./noise.ts";
import { questionFor, SLOW_MS } from "./noisy.ts";
import { twoDigits } from "./reasons.ts";
import { type Tracked, wayOf } from "./track.ts";

/** A run's first lines: what each metric can resolve, and how long an attempt will take to measure. */
export function outlook(chain: Tracked[]): string[] {
  const total = (bound: "usual" | "most") =>
    formatDuration(chain.reduce((sum, tracked) => sum + runsNeeded(tracked)[bound] * tracked.track.ms, 0));
  const refined = chain.some(refinable) ? " A finer gain may take as long as the agent did." : "";
  return [
    ...chain.map(
      (tracked) => `Baseline: ${tracked.metric.name} ${formatScore(tracked.track.current)}, ${power(tracked)}.`,
    ),
    `Measuring an attempt will take about ${total("usual")}, and up to ${total("most")}.${refined}`,
  ];
}

export function describeTurn(tracked: Tracked): string {
  return `${tracked.metric.name} did not repeat its score, so it is now measured in pairs: ${power(tracked)}.`;
}

function power(tracked: Tracked): string {
  const { metric, track } = tracked;
  const { noise } = track;
  const stable = metric.direction === "stable";
  const asked = amountAsked(tracked);
  if (!noise) {
    if (stable) return `exact; it must stay ${asked ? `within ${formatAmount(asked)}` : "the same"}`;
    return `exact; ${asked ? `a gain of ${formatAmount(asked)}` : "any gain"} counts`;
  }
  const way = wayOf(metric);
  const target = (sparePairs: number) => questionFor(asked, way, track.current, noise, sparePairs).to;
  const size = (change: number) =>
    formatChange(noise.scale === "log" ? Math.abs(Math.expm1(way * change)) : change, noise);
  const parts = [
    `noise ${formatChange(pairNoise(noise) / Math.SQRT2, noise)}`,
    `resolves ${stable ? "moves" : "gains"} of ${size(target(0))}`,
  ];
  if (refinable(tracked)) parts.push(`down to ${size(target(Number.POSITIVE_INFINITY))} as time allows`);
  if (asked && target(0) > sizeOf(asked, track.current, way, noise.scale)) {
    parts.push(`as the ${formatAmount(asked)} in the doc is too fine for that noise`);
  }
  if (!stable && track.ms > SLOW_MS) parts.push("after screening by one run");
  return parts.join(", ");
}

function amountAsked({ metric, track }: Tracked): Amount | undefined {
  if (metric.direction !== "stable") return metric.minGain;
  return track.noise ? (metric.delta ?? metric.minGain) : metric.delta;
}

function refinable(tracked: Tracked): boolean {
  return tracked.track.noise !== undefined && !tracked.track.costly && !amountAsked(tracked);
}

function runsNeeded(tracked: Tracked): { usual: number; most: number } {
  const { metric, track } = tracked;
  if (!track.noise) return { usual: 1, most: 3 };
  const pairs = pairsNeeded(questionFor(amountAsked(tracked), wayOf(metric), track.current, track.noise));
  return { usual: 2 * pairs.usual, most: 2 * pairs.most };
}

function formatChange(value: number, noise: Noise): string {
  return formatAmount({ value, relative: noise.scale === "log" });
}

function formatAmount({ value, relative }: Amount): string {
  return relative ? `${twoDigits(100 * value)}%` : formatScore(value);
}
