// What is made of the values that a run prints on its way: where to end a hopeless one, and what agents are shown.
import type { Metric } from "../core/metric.ts";
import type { RunOutput } from "../core/verdict.ts";
import type { Cut, Measurement } from "./instruments/instrument.ts";
import { LOG_LIMIT, type MetricState, signOf } from "./metric-state.ts";
import { pairNoise } from "./statistics.ts";

const DEVIATIONS = 3;

/** For the metrics with `early_stop`. A run may be behind by its noise, and by half of what the incumbent has yet to gain. */
export function cutsFor(metrics: Metric[], states: MetricState[]): Record<string, Cut> {
  const cuts: Record<string, Cut> = {};
  for (const metric of metrics) {
    const { name, earlyStop } = metric;
    const state = states.find((each) => each.name === name);
    if (!earlyStop || !state?.output) continue;
    const { noise, current, ms, output } = state;
    const [steps = 0] = output.curve.at(-1) ?? [];
    const [step = steps, incumbent = 0] = output.curve.find(([at]) => at >= earlyStop * steps) ?? [];
    if (step === steps) continue;
    const sign = signOf(metric);
    const spread = noise ? pairNoise(noise) * (noise.scale === "log" ? Math.abs(incumbent) : 1) : 0;
    const margin = DEVIATIONS * spread + Math.abs(current - incumbent) / 2;
    cuts[name] = { step, ms: earlyStop * ms, bound: incumbent - sign * margin, incumbent, sign };
  }
  return cuts;
}

/** Undefined for a holdout. A command that also prints one gives no log. */
export function outputOf(metric: Metric, all: Metric[], run: Pick<Measurement, "curves" | "output">) {
  if (metric.holdout) return undefined;
  const isSecret = all.some(({ holdout, command }) => holdout && command === metric.command);
  const log = isSecret ? undefined : run.output?.slice(-LOG_LIMIT);
  return { metric: metric.name, curve: run.curves?.[metric.name] ?? [], log } satisfies RunOutput;
}
