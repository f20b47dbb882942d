// Compares two commits in both directions, with the keep rule's instruments and test, and without a baseline.
import { formatDuration, SECOND } from "../../core/duration.ts";
import type { Metric } from "../../core/metric.ts";
import type { Comparison, Method } from "../../core/verdict.ts";
import { requireFixedWork, requireLongEnough } from "../../measure/baseline.ts";
import { exactOutcome } from "../../measure/exact.ts";
import type { Failure, Measurement } from "../../measure/instruments/instrument.ts";
import type { MetricHost } from "../../measure/metric-host.ts";
import { CandidateFailed, CannotMeasure, type MetricRunner } from "../../measure/metric-runner.ts";
import { signOf, withDirection } from "../../measure/metric-state.ts";
import { allowsGain } from "../../measure/noisy.ts";
import type { PairedRuns } from "../../measure/paired-runs.ts";
import { isPlainlyWorse, mayHaveSlowerBenchmark, slowerBenchmarks } from "../../measure/regressions.ts";
import { absolute, finestGain, hypothesesAt, pairNoise, sizeOf } from "../../measure/statistics.ts";

const EXACT_PAIRS = 4;
const QUICK_MS = 5 * SECOND;

export interface Compared {
  metric: Metric;
  verdict: "better" | "worse" | "same" | "inconclusive";
  /** Absent if the time ran out before the second pair. */
  comparison?: Comparison;
  method: Method;
  /** Why that method, for a command that Pawl times. */
  reason?: string;
  flags: string[];
  outOfTime?: boolean;
  /** Where the output of a timed command differs, if it repeats on the base. */
  outputDiffers?: string;
}

/** The reason with which a host is aborted when the time for a comparison is up. */
export class OutOfTime extends Error {}

export async function compareCommits(
  runner: MetricRunner,
  given: Metric,
  base: string,
  other: string,
): Promise<Compared> {
  const paired = runner.pairedRuns(given, base, other);
  let metric = given;
  let found: "better" | "worse" | undefined;
  let slower: string | undefined;
  let outOfTime = false;
  try {
    const [first] = paired.runs[0] ?? (await paired.measure());
    requireLongEnough(metric, base, first.usage?.netMs ?? first.ms);
    await requireFixedWork(metric, base, paired);
    metric = withDirection(given, first.reports?.[given.name]);
    await paired.measureUpTo(2);
    const compareIfExact = () => (metric.measure ? undefined : compareExact(metric, paired));
    // A score with few values, such as a count of flaky tests, can repeat a difference by chance.
    while (
      first.ms < QUICK_MS &&
      !first.costUsd &&
      paired.runs.length < EXACT_PAIRS &&
      /better|worse/.test(compareIfExact()?.verdict ?? "")
    )
      await paired.measure();
    const exact = compareIfExact();
    if (exact) return withSlower(exact, await slowerBenchmarks(metric, paired, true));
    slower = await slowerBenchmarks(metric, paired);
    found = slower ? undefined : await findChange(metric, paired);
    slower ??= found === "worse" ? undefined : await slowerBenchmarks(metric, paired);
  } catch (error) {
    if (!(error instanceof OutOfTime)) throw error;
    [outOfTime, found] = [true, undefined];
  }

  const comparison = paired.runs.length > 1 ? paired.comparison(metric) : undefined;
  if (outOfTime && comparison && !paired.slicingInDoubt) found = obviousChange(metric, comparison);
  const ruledOut = comparison && [1, -1].every((sign) => !allowsGain(metric, comparison, sign));
  const inDoubt = outOfTime && found !== "worse" && mayHaveSlowerBenchmark(metric, paired);
  const verdict = inDoubt ? "inconclusive" : (found ?? (ruledOut ? "same" : "inconclusive"));
  const reason = paired.plainPair?.[0].usage && paired.reason;
  return withSlower({ metric, verdict, comparison, outOfTime, method: paired.method, reason, flags: [] }, slower);
}

/** For a gate, once the time is up: it takes one pair at least, and goes on while the change looks plainly worse. */
export async function inOvertime(
  runner: MetricRunner,
  compared: Compared,
  base: string,
  other: string,
): Promise<Compared> {
  const paired = runner.pairedRuns(compared.metric, base, other);
  const [first] = paired.plainPair ?? (await paired.measure());
  const metric = withDirection(compared.metric, first.reports?.[compared.metric.name]);
  await requireFixedWork(metric, base, paired);
  const verdict = (await isPlainlyWorse(metric, paired)) ? "worse" : compared.verdict;
  const slower = verdict === "worse" ? undefined : await slowerBenchmarks(metric, paired);
  const comparison = paired.runs.length > 1 ? paired.comparison(metric) : undefined;
  const reason = first.usage && paired.reason;
  return withSlower({ ...compared, metric, verdict, comparison, method: paired.method, reason }, slower);
}

function withSlower(compared: Compared, slower: string | undefined): Compared {
  return slower
    ? { ...compared, verdict: "worse", flags: [...compared.flags, `Within the suite, ${slower}.`] }
    : compared;
}

/** When the time is up, a change counts without the test if it clears the smallest gain by twice its margin of error. */
function obviousChange(metric: Metric, { before, after, interval, pairs }: Comparison): "better" | "worse" | undefined {
  if (!interval || pairs < 3) return undefined;
  const size = Math.abs(after - before) - (interval[1] - interval[0]);
  if (size <= absolute(metric.minGain ?? finestGain(metric), before)) return undefined;
  return metric.direction !== "stable" && signOf(metric) * (after - before) > 0 ? "better" : "worse";
}

/** Undefined unless each side has repeated its score. */
function compareExact(metric: Metric, paired: PairedRuns): Compared | undefined {
  const pairs = paired.pairs(metric);
  const [{ before, after } = { before: 0, after: 0 }] = pairs;
  if (pairs.some((pair) => pair.before !== before || pair.after !== after)) return undefined;
  const tolerant = metric.direction === "stable" ? metric : { ...metric, delta: metric.delta ?? metric.minGain };
  const { outcome } = exactOutcome({ metric: tolerant, state: { current: before, best: { score: before } } }, after);
  return {
    metric,
    verdict: outcome === "leaning" ? "same" : outcome,
    comparison: { ...paired.comparison(metric), before, after, interval: undefined },
    method: "plain",
    flags: [],
  };
}

/** Both tests read the same pairs, so the second rarely needs any more. */
async function findChange(metric: Metric, paired: PairedRuns): Promise<"better" | "worse" | undefined> {
  for (const sign of [signOf(metric), -signOf(metric)]) {
    const isGain = metric.direction !== "stable" && sign === signOf(metric);
    const amount = (isGain ? undefined : metric.delta) ?? metric.minGain ?? finestGain(metric);
    const answer = await paired.test(metric, sign, (noise) => {
      const size = sizeOf(amount, paired.pairs(metric)[0]?.before ?? 1, sign, noise.scale);
      // A share of a score of zero is no size at all.
      return hypothesesAt(size || pairNoise(noise), pairNoise(noise), true);
    });
    if (answer === "found") return isGain ? "better" : "worse";
  }
  return undefined;
}

/** What decides the whole: any loss, else output that differs, else any gain, else any doubt. Among equals, a metric that has a direction. */
export function deciding(all: Compared[]): Compared | undefined {
  const order = ["worse", "differs", "better", "inconclusive", "same"];
  const rank = ({ verdict, metric, outputDiffers }: Compared) =>
    2 * order.indexOf(outputDiffers && verdict !== "worse" ? "differs" : verdict) +
    Number(metric.direction === "stable");
  return all.toSorted((a, b) => rank(a) - rank(b))[0];
}

// A change that hangs or fails can use up the time for a comparison, and must not pass a CI gate as inconclusive.

/** No noise explains a run that is this many times slower. */
const FAR_SLOWER = 10;

export interface LoggedRun {
  command: string;
  commit: string;
  /** Absent if it needed a build first. */
  ms?: number;
  /** Absent if it was cut off. */
  result?: Measurement | Failure;
}

/** The same host, which adds its plain runs to `log`. */
export function loggingRuns(host: MetricHost, log: LoggedRun[]): MetricHost {
  return {
    ...host,
    async run(metrics, side, seed) {
      const run: LoggedRun = { command: metrics[0].command, commit: side.commit };
      const [isBuilt, started] = [host.holds(side.checkout) === side.commit, performance.now()];
      log.push(run);
      run.result = await host.run(metrics, side, seed).finally(() => {
        if (isBuilt) run.ms = performance.now() - started;
      });
      return run.result;
    },
  };
}

/** Throws if a side has only failed. A time that is far longer is worse, even if its run never ended. */
export function judgeUnfinished(compared: Compared, log: LoggedRun[], base: string, commit: string): Compared {
  const { metric, verdict, outOfTime, flags } = compared;
  if (!outOfTime || verdict !== "inconclusive") return compared;
  const runsOf = (side: string) => log.filter((run) => run.command === metric.command && run.commit === side);
  for (const side of [base, commit]) {
    const results = runsOf(side).flatMap(({ result }) => result ?? []);
    const [first] = results;
    if (!first || "scores" in first || results.some((result) => "scores" in result)) continue;
    throw side === base ? new CannotMeasure(base, first) : new CandidateFailed(first);
  }

  const [before, after] = [base, commit].map((side) => runsOf(side)[0]?.ms);
  const isTime = metric.format || (metric.measure && metric.measure !== "memory");
  const isFarSlower = before && after && after > FAR_SLOWER * before;
  if (!isTime || !isFarSlower || (compared.comparison?.pairs ?? 0) > 2) return compared;
  const flag = `Its first run took ${formatDuration(after)} or more, and the base's ${formatDuration(before)}.`;
  return { ...compared, verdict: "worse", flags: [...flags, flag] };
}
