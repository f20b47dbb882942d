import { SECOND } from "../core/duration.ts";
import { isBenchmark, type Metric } from "../core/metric.ts";
import { scoreOf } from "./instruments/instrument.ts";
import type { MetricRunner } from "./metric-runner.ts";
import { type MetricState, signOf } from "./metric-state.ts";
import { change, pairNoise } from "./statistics.ts";

const DEVIATIONS = 4;

/** Whether a metric scores as it used to on `broken`, whose sources are destroyed. One that hangs does not. */
export async function isUnaffected(
  runner: MetricRunner,
  metric: Metric,
  broken: string,
  { current, noise, ms }: Pick<MetricState, "current" | "noise" | "ms">,
): Promise<boolean> {
  const timeoutMs = Math.min(metric.timeoutMs, 5 * ms + 10 * SECOND);
  const run = await runner.runOnce({ ...metric, timeoutMs, timeoutIsDefault: false }, { commit: broken, checkout: 1 });
  if (!("scores" in run)) return false;
  // On a busy machine, the wait for a core would make a run that does nothing look like one that works.
  const after = (metric.measure === "time" && run.usage?.netMs) || scoreOf(metric, run);
  const pair = { before: current, after };
  if (!noise) return pair.before === pair.after;
  // A single run in a cold checkout may well be slow. Only one that skips half of its work has missed the sources.
  if (isBenchmark(metric)) return signOf(metric) * change(pair, "log") < Math.LN2;
  return Math.abs(change(pair, noise.scale)) <= DEVIATIONS * pairNoise(noise);
}
