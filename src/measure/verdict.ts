// What measuring found, and that in words, for the user and for the agent.
import { formatDuration } from "../core/duration.ts";
import type { Amount, Metric } from "../core/metric.ts";
import { clip, count, distinctScores, formatScore, oneLine, twoDigits } from "../core/text.ts";
import {
  type Comparison,
  type Method,
  type Standing,
  unmeasured,
  unscoredDiscard,
  type Verdict,
} from "../core/verdict.ts";
import { MOST_RUNS } from "./expensive.ts";
import type { Failure } from "./instruments/instrument.ts";
import { type Flake, groupKey } from "./metric-runner.ts";
import {
  type CalibratedMetric,
  isExpensive,
  type MetricResult,
  type MetricState,
  SLOW_MS,
  signOf,
} from "./metric-state.ts";
import { hypothesesFor, pairNoise, pairsNeeded, runNoise, sizeOf } from "./statistics.ts";

export interface Decision {
  keep: boolean;
  /** Only of the metrics that were run before the answer was known. */
  results: MetricResult[];
}

const FEEDBACK_OUTPUT = 4000;

const METHOD_NAMES: Record<Method, string> = {
  "sliced-one-core": "time-sliced pairs on one core",
  sliced: "time-sliced pairs",
  plain: "plain pairs",
};

export function measuredVerdict({ keep, results: all }: Decision, flakes: Flake[]): Verdict {
  const results = all.filter(({ metric, outcome }) => !metric.vetoOnly || outcome === "worse");
  const visible = results.filter(({ metric }) => !metric.holdout);
  const veto = results.find(({ outcome }) => outcome === "worse");
  const told = veto?.metric.holdout ? `the holdout ${veto.metric.name} did not hold` : explain(keep, visible);
  const inconclusive = !keep && !veto && visible.some((result) => result.inconclusive);
  const scored = results.filter(({ metric }) => !metric.vetoOnly).map(({ comparison }) => comparison);
  const flags = flakes.map((flake) => describeFlake(flake, keep));
  const measured = {
    reason: explain(keep, results),
    feedback: { reason: told, ...(inconclusive && { inconclusive }) },
    scores: Object.fromEntries(scored.map(({ metric, after }) => [metric, after])),
    comparisons: scored,
    ...(flags.length > 0 && { flags: [...new Set(flags)] }),
  };
  if (keep) return { status: "kept", ...measured };
  if (veto) return { status: "discarded", promising: false, vetoedBy: veto.metric.name, ...measured };
  return { status: "discarded", promising: visible.some(({ outcome }) => outcome === "leaning"), ...measured };
}

function describeFlake({ metric, onCandidate, what }: Flake, kept: boolean): string {
  const told = metric.holdout ? `the holdout ${metric.name} had a bad run` : what;
  if (onCandidate && kept) return `It passed only when run again: ${told}, which looks like a flake.`;
  return `A flake that did not count: ${told}.`;
}

export function failedVerdict({ reason, output, metric, kind }: Failure): Verdict {
  if (kind === "behind" && !metric?.holdout) return unscoredDiscard(reason, { promising: false });
  if (!metric?.holdout) return unmeasured("failed", reason, clip(output, FEEDBACK_OUTPUT, 0.2));
  return {
    status: "failed",
    reason: output ? `${reason}: ${oneLine(output.slice(-200))}` : reason,
    feedback: { reason: `the holdout ${metric.name} failed` },
  };
}

/** "above its max of 40" */
export function limitBroken({ max, min }: Metric, score: number): string | undefined {
  if (max !== undefined && score > max) return `above its max of ${max}`;
  return min !== undefined && score < min ? `below its min of ${min}` : undefined;
}

function explain(keep: boolean, results: MetricResult[]): string {
  const veto = results.find(({ outcome }) => outcome === "worse");
  if (veto?.beyond) return `${veto.beyond}: ${describeResult(veto)}`;
  if (veto?.slower) return `worse: ${veto.slower}, in ${describeResult(veto)}`;
  if (veto) return `${veto.metric.direction === "stable" ? "moved" : "worse"}: ${describeResult(veto)}`;
  const list = (chosen: MetricResult[]) => chosen.map(describeResult).join("; ");
  if (keep) {
    const better = results.filter(({ outcome }) => outcome === "better");
    const shifted = results.filter(
      (result) => !better.includes(result) && result.comparison.before !== result.comparison.after,
    );
    return list([...better, ...shifted]) || list(results) || "the metrics passed";
  }
  const unsure = results.filter(({ inconclusive }) => inconclusive);
  if (unsure.length > 0) return `inconclusive, as a gain is neither shown nor ruled out: ${list(unsure)}`;
  const leaning = results.filter(({ outcome }) => outcome === "leaning");
  if (leaning.length > 0) {
    const verdict = leaning.some(({ comparison }) => comparison.interval) ? "too small to count" : "below min_gain";
    return `${verdict}: ${list(leaning)}`;
  }
  const directed = results.filter(({ metric }) => metric.direction !== "stable");
  return directed.length > 0 ? `no gain: ${list(directed)}` : "no gain";
}

function describeResult({ comparison, sinceBest, metric, timing }: MetricResult): string {
  const reference = metric.direction === "stable" ? "the baseline" : "its best commit";
  const method = timing ? `, in ${describeTiming(timing)}` : "";
  return describeComparison(comparison) + (sinceBest ? ` since ${reference}` : "") + method;
}

export function describeTiming({ method, reason }: NonNullable<MetricState["timing"]>): string {
  return `${METHOD_NAMES[method]}, since ${reason}`;
}

/** `duration 412 → 371 (−9.9%, 95% CI −14…−6, 5 pairs)` */
export function describeComparison({ metric, before, after, interval, pairs, runs, unit }: Comparison): string {
  const suffix = unit ? ` ${unit}` : "";
  if (before === after && !interval) return `${metric} stayed at ${formatScore(before)}${suffix}`;
  // There is no percentage of zero.
  const [percent, per] = before === 0 ? ["", 1] : ["%", Math.abs(before) / 100];
  const move = (score: number) => signed((score - before) / per);
  const details = [move(after) + percent];
  if (interval)
    details.push(`95% CI ${interval.map(move).join("…")}`, runs ? count(runs, "run") : count(pairs, "pair"));
  if (pairs === 0 && !runs) details.push("screened by one run");
  const scores = interval ? [before, after].map(formatScore) : distinctScores(before, after);
  return `${metric} ${scores.join(" → ")}${suffix} (${details.join(", ")})`;
}

function signed(value: number): string {
  const size = Math.abs(value);
  // Rounded to two digits, a gain of 99.6% would read as all of it.
  const digits = size >= 99.5 && size < 100 ? Math.floor(size * 10) / 10 : twoDigits(size);
  return `${value < 0 ? "−" : value > 0 ? "+" : ""}${digits}`;
}

/** A run's first lines: what each metric can resolve, and how long an attempt will take to judge. */
export function describeBaseline(chain: CalibratedMetric[], { build, tests } = { build: 0, tests: 0 }): string[] {
  const refined = chain.some(refinable) ? " A finer gain may take as long as the agent did." : "";
  const lines = chain.flatMap((calibrated) => {
    const { metric, state } = calibrated;
    if (metric.vetoOnly) return [];
    const score = [formatScore(state.current), state.unit].filter(Boolean).join(" ");
    const beyond = limitBroken(metric, state.current);
    const line = `Baseline: ${metric.name} ${score}, ${describeSensitivity(calibrated)}.${beyond ? ` That is ${beyond}, which every keep must meet.` : ""}`;
    return state.timing ? [line, `${metric.name} is timed in ${describeTiming(state.timing)}.`] : [line];
  });
  const parts = [build && `its build (${formatDuration(build)})`, tests && `its tests (${formatDuration(tests)})`];
  const included = build + tests > 0 ? `, with ${parts.filter(Boolean).join(" and ")}` : "";
  return [...lines, `Judging an attempt will take ${describeCost(chain, build + tests)}${included}.${refined}`];
}

/** For a run with an expensive metric: how many ideas the time left allows. */
export function describeIdeas(chain: CalibratedMetric[], leftMs: number, slots = 1): string[] {
  if (!chain.some(({ metric, state }) => isExpensive(metric, state))) return [];
  const ideas = Math.max(0, Math.floor((slots * leftMs) / Math.max(1, measuringMs(chain, "usual"))));
  return [
    `About ${count(ideas, "idea")} can be measured in the ${formatDuration(Math.max(0, leftMs))} left, less the agents' time.`,
  ];
}

/** With a note for the agent on each metric that is not held out. */
export function standingOf(chain: CalibratedMetric[]): Standing[] {
  return chain.flatMap((calibrated) => {
    const { name, direction, holdout, vetoOnly, onlyLimit } = calibrated.metric;
    const { start, current, unit, noise, flaky, costly, ms, output } = calibrated.state;
    const notes = [
      noise &&
        !calibrated.metric.onlyLimit &&
        `${describeSensitivity(calibrated)}; a verdict on it takes ${describeCost([calibrated])}`,
      flaky && `flaky (${flaky}), so Pawl repeats its bad runs`,
    ];
    const note = (!holdout && notes.filter(Boolean).join("; ")) || undefined;
    return vetoOnly
      ? []
      : {
          metric: name,
          direction,
          holdout,
          onlyLimit,
          start,
          current,
          unit,
          note,
          ...((calibrated.metric.expensive ?? (costly || ms > SLOW_MS)) && { expensive: true, output }),
        };
  });
}

/** How long measuring one attempt takes, usually or at most. */
export function measuringMs(chain: CalibratedMetric[], bound: "usual" | "most"): number {
  const byCommand = new Map<string, number>();
  for (const each of chain) {
    const key = groupKey(each.metric);
    byCommand.set(key, Math.max(byCommand.get(key) ?? 0, runsNeeded(each)[bound] * each.state.ms));
  }
  return [...byCommand.values()].reduce((sum, ms) => sum + ms, 0);
}

function describeCost(chain: CalibratedMetric[], besidesMs = 0): string {
  const total = (bound: "usual" | "most") => formatDuration(measuringMs(chain, bound) + besidesMs);
  return `about ${total("usual")}, and up to ${total("most")}`;
}

export function describeSensitivity(calibrated: CalibratedMetric): string {
  const { metric, state } = calibrated;
  const { noise } = state;
  if (metric.onlyLimit) return "only a limit";
  const stable = metric.direction === "stable";
  const asked = amountAsked(calibrated);
  if (!noise) {
    if (stable) return `exact; it must stay ${asked ? `within ${formatAmount(asked)}` : "the same"}`;
    return `exact; ${asked ? `a gain of ${formatAmount(asked)}` : "any gain"} counts`;
  }
  if (isExpensive(metric, state)) {
    const amount = (deviations: number) =>
      formatAmount({ value: deviations * runNoise(noise), relative: noise.scale === "log" });
    return `noise ${amount(1)}, resolves ${stable ? "moves" : "gains"} of about ${amount(3)}, by few runs`;
  }
  const sign = signOf(metric);
  const target = (affordablePairs: number) =>
    hypothesesFor(metric, asked, sign, state.current, noise, affordablePairs).to;
  const relative = noise.scale === "log";
  const size = (value: number) =>
    formatAmount({ value: relative ? Math.abs(Math.expm1(sign * value)) : value, relative });
  const parts = [
    `noise ${formatAmount({ value: pairNoise(noise) / Math.SQRT2, relative })}`,
    `resolves ${stable ? "moves" : "gains"} of ${size(target(0))}`,
  ];
  if (refinable(calibrated) && target(Number.POSITIVE_INFINITY) < target(0))
    parts.push(`down to ${size(target(Number.POSITIVE_INFINITY))} as time allows`);
  if (asked && target(0) > sizeOf(asked, state.current, sign, noise.scale)) {
    parts.push(`as the ${formatAmount(asked)} in the doc is too fine for that noise`);
  }
  if (!stable && metric.format && state.ms > SLOW_MS) parts.push("after screening by one run");
  return parts.join(", ");
}

function amountAsked({ metric, state }: CalibratedMetric): Amount | undefined {
  if (metric.direction !== "stable") return metric.minGain;
  return state.noise ? (metric.delta ?? metric.minGain) : metric.delta;
}

function refinable(calibrated: CalibratedMetric): boolean {
  const { metric, state } = calibrated;
  return (
    state.noise !== undefined &&
    !metric.onlyLimit &&
    !state.costly &&
    !isExpensive(metric, state) &&
    !amountAsked(calibrated)
  );
}

function runsNeeded(calibrated: CalibratedMetric): { usual: number; most: number } {
  const { metric, state } = calibrated;
  if (metric.onlyLimit) return { usual: 0, most: 1 };
  if (!state.noise) return { usual: 1, most: 3 };
  if (isExpensive(metric, state)) return { usual: 1.5, most: 2 * MOST_RUNS };
  const pairs = pairsNeeded(hypothesesFor(metric, amountAsked(calibrated), signOf(metric), state.current, state.noise));
  const warmUps = metric.measure ? 1 : 0;
  return { usual: 2 * (pairs.usual + warmUps), most: 2 * (pairs.most + 2 * warmUps) };
}

function formatAmount({ value, relative }: Amount): string {
  return relative ? `${twoDigits(100 * value)}%` : formatScore(value);
}
