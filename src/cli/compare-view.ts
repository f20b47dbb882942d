// What `pawl compare` shows: a progress bar on stderr, and the answer in words or as JSON.
import { formatDuration, SECOND } from "../core/duration.ts";
import { count } from "../core/text.ts";
import { type Compared, deciding } from "../jobs/compare/compare.ts";
import { signOf } from "../measure/metric-state.ts";
import { describeComparison, describeTiming } from "../measure/verdict.ts";
import { printable } from "../platform/terminal-text.ts";
import { note } from "./print.ts";

const BAR_WIDTH = 20;
/** Where a line cannot be redrawn, as in a CI log, there is a new one this often. */
const LINE_EVERY_MS = 5 * SECOND;

/** Fills as the time limit is used. An answer usually comes well before its end. */
export function progressBar(limitMs: number) {
  const { stderr } = process;
  let [startedAt, shownAt] = [Date.now(), 0];
  const clear = () => stderr.isTTY && stderr.write("\r\u001b[K");
  return {
    start(): number {
      startedAt = Date.now();
      return startedAt;
    },
    show(activity: string): void {
      const usedMs = Math.min(limitMs, Date.now() - startedAt);
      const filled = "#".repeat(Math.round((BAR_WIDTH * usedMs) / limitMs)).padEnd(BAR_WIDTH, "-");
      const line = `[${filled}] ${Math.round(usedMs / SECOND)}s of at most ${formatDuration(limitMs)}, ${activity}`;
      if (clear()) stderr.write(printable(line).slice(0, (stderr.columns || 80) - 1));
      else if (Date.now() - shownAt >= LINE_EVERY_MS) {
        shownAt = Date.now();
        note(line);
      }
    },
    say(text: string): void {
      clear();
      note(text);
    },
    end: clear,
  };
}

export function describeResults(results: Compared[], { base, other }: { base: string; other: string }): string {
  const decided = deciding(results);
  const headlines = {
    better: `better: ${other} is better than ${base}`,
    worse: `worse: ${other} is worse than ${base}`,
    same: `same: no change that matters between ${base} and ${other}`,
    inconclusive: `inconclusive: ${whyInconclusive(decided)}`,
  };
  const lines = results.flatMap(({ metric, verdict, comparison, method, reason, flags, outputDiffers }) => [
    (comparison ? describeComparison(comparison) : `${metric.name}: the time ran out before the second pair`) +
      (results.length > 1 ? `: ${verdict}` : ""),
    ...(reason ? [`Timed in ${describeTiming({ method, reason })}.`] : []),
    ...(outputDiffers ? [`The output differs: ${outputDiffers}.`] : []),
    ...flags,
  ]);
  return [`${headlines[decided?.verdict ?? "inconclusive"]}.`, ...lines].join("\n  ");
}

function whyInconclusive(result: Compared | undefined): string {
  if (result?.outputDiffers) return "the output differs, so the two sides do not do the same work";
  if (!result?.comparison) return "the time ran out. Raise --max-time, or measure a shorter command";
  const { metric, outOfTime, comparison } = result;
  const moves = comparison.interval?.map((bound) => Math.sign(bound - comparison.before) * signOf(metric)) ?? [];
  const looks = moves.every((move) => move > 0) ? "better" : moves.every((move) => move < 0) ? "worse" : undefined;
  if (!outOfTime) return "the change is too close to --min-gain to say which is larger";
  const state = looks
    ? `It looks ${looks}, but a verdict needs more certainty than a 95% interval gives`
    : "The interval allows both no change and one of --min-gain";
  return `the time ran out after ${count(comparison.pairs, "pair")}. ${state}. Raise --max-time`;
}

/** Scripts rely on these fields: add to them, rename none. The top level is that of the metric that decides. */
export function comparisonJson(results: Compared[]) {
  const decided = deciding(results);
  return { ...(decided && resultJson(decided)), metrics: results.map(resultJson) };
}

function resultJson({ metric, verdict, comparison, method, reason, flags, outputDiffers }: Compared) {
  const { before = null, after = null, interval, pairs = 0, unit = null } = comparison ?? {};
  // There is no share of zero.
  const share = (score: number) => (before ? (score - before) / Math.abs(before) : null);
  return {
    verdict,
    change: after === null ? null : before === after ? 0 : share(after),
    interval: before && after !== null ? (interval ?? [after, after]).map(share) : null,
    pairs,
    method: method === "plain" ? "plain" : "sliced",
    oneCore: method === "sliced-one-core",
    why: reason ?? null,
    outputDiffers: outputDiffers ?? null,
    ...{ metric: metric.name, direction: metric.direction, before, after, unit, flags },
  };
}
