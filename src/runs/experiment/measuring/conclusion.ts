import { RunStopped } from "../../../core/stop.ts";
import type { Comparison } from "../../../core/verdict.ts";
import { SLOW_MS } from "./noisy.ts";
import { describeComparison } from "./reasons.ts";
import type { Rig } from "./rig.ts";
import { Series } from "./series.ts";
import type { Tracked } from "./track.ts";

/** The total gain. The gains on record would overstate it, since each was kept partly for its luck. */
export async function conclusion(rig: Rig, chain: Tracked[], start: string, incumbent: string): Promise<string[]> {
  if (start === incumbent) return [];
  const lines: string[] = [];
  for (const tracked of chain) {
    try {
      const comparison = await compare(new Series(rig, tracked.metric, start, incumbent), tracked);
      lines.push(`Since the start, measured afresh: ${describeComparison(comparison)}`);
    } catch (error) {
      // The results are safe on the branch, and a metric that was added later may not run at the start.
      if (!(error instanceof RunStopped && error.reason === "metric-failed")) throw error;
      lines.push(`No total for ${tracked.metric.name}. ${error.message.split("\n")[0]}`);
    }
  }
  return lines;
}

async function compare(series: Series, { metric, track }: Tracked): Promise<Comparison> {
  if (!track.noise) return { metric: metric.name, ...(await series.measure()), pairs: 1 };
  const pairs = track.costly || track.ms > SLOW_MS ? 2 : 8;
  while (series.pairs.length < pairs) {
    if (series.pairs.length === pairs / 2) series.swap();
    await series.measure();
  }
  return series.comparison(track.noise);
}
