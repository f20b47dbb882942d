// The runs that find a metric's score at the incumbent, and whether and how much it varies.
import { stripVTControlCharacters } from "node:util";
import jStat from "jstat";
import { formatDuration, MINUTE } from "../core/duration.ts";
import type { Metric } from "../core/metric.ts";
import { formatScore } from "../core/text.ts";
import { fixedTimeTool } from "../toolchains/benchmark-tools.ts";
import { FORMATS } from "../toolchains/formats/benchmark-reports.ts";
import { failureOf, type Measurement, scoreOf } from "./instruments/instrument.ts";
import { CannotMeasure, type MetricRunner } from "./metric-runner.ts";
import {
  type CalibratedMetric,
  isExpensive,
  type MetricState,
  RECENT_RUNS,
  signOf,
  withScore,
} from "./metric-state.ts";
import type { PairedRuns } from "./paired-runs.ts";
import { declaredNoise, noiseBetweenCopies, observedNoise } from "./statistics.ts";

const FEWEST_RUNS = 4;
const MOST_RUNS = 12;
/** Of an expensive metric, or one less if they agree. Its noise is learned from the attempts. */
const EXPENSIVE_RUNS = 3;
/** Enough to tell a flake from noise. */
const FLAKE_RUNS = 8;
const FEWEST_PAIRS = 3;
const MOST_PAIRS = 8;
/** Below this, a time is mostly that of starting a process. */
const SHORTEST_MS = 20;

type Calibration = Pick<MetricState, "current" | "noise" | "timing"> & { runs: Measurement[] };

export async function calibrate(runner: MetricRunner, metric: Metric, commit: string) {
  await runner.context.quiet();
  runner.context.report.activity(`measuring the baseline of ${metric.name}`);
  const { runs, ...found } = await (metric.measure ? calibrateByPairs : calibrateByRuns)(runner, metric, commit);
  const stages = runs.flatMap(({ failedStages = [] }) => [...new Set(failedStages.map(({ command }) => command))]);
  const usually = (stage: string) => stages.filter((other) => other === stage).length > runs.length / 2;
  const reports = runs.flatMap((run) => run.reports?.[metric.name] ?? []);
  const report = reports.find(({ failed }) => failed) ?? reports[0];
  return {
    ...found,
    name: metric.name,
    command: metric.command,
    start: found.current,
    recent: runs.slice(-RECENT_RUNS).map((run) => scoreOf(metric, run)),
    best: { commit, score: found.current },
    ...costOf(runs),
    failedStages: [...new Set(stages)].filter(usually),
    unit: report?.unit ?? runs[0]?.unit,
    report,
  };
}

async function calibrateByRuns(runner: MetricRunner, metric: Metric, commit: string): Promise<Calibration> {
  const sides = runner.assign(commit);
  const runs: Measurement[] = [];
  const scores = () => runs.map((run) => scoreOf(metric, run));
  const varies = () => new Set(scores()).size > 1;
  const needsMore = () =>
    areExpensive(metric, runs)
      ? runs.length < EXPENSIVE_RUNS - Number(!varies())
      : runs.length < FEWEST_RUNS || (varies() && isWorthMore(runs, scores()));
  do runs.push(await runner.next(metric, sides[runs.length % 2 ? 1 : 0]));
  while (!metric.noise && needsMore());

  const current = varies() && areExpensive(metric, runs) ? jStat.mean(scores()) : jStat.median(scores());
  if (metric.noise) return { runs, current, noise: declaredNoise(metric.noise, current) };
  const usual = usualScore(metric, scores());
  if (usual === undefined) return { runs, current, noise: observedNoise(scores()) };
  for (const score of scores())
    if (score !== usual) runner.noteFlake(metric, commit, describeOdd(metric, score, usual));
  return { runs, current: usual };
}

/** What Pawl measures is never taken for exact. Its noise is that of pairs with the same commit on both sides. */
async function calibrateByPairs(runner: MetricRunner, metric: Metric, commit: string): Promise<Calibration> {
  const paired = runner.pairedRuns(metric, commit, commit);
  const fewest = metric.noise ? 1 : FEWEST_PAIRS;
  const most = metric.noise || metric.measure === "instructions" ? fewest : MOST_PAIRS;
  const spentMs = () => paired.runs.flat().reduce((sum, { ms }) => sum + ms, 0);
  await requireFixedWork(metric, commit, paired);
  while (paired.runs.length < fewest) {
    while (paired.runs.length < fewest || (paired.runs.length < most && spentMs() < MINUTE)) await paired.measure();
    await paired.reviewSlicing();
  }
  const runs = paired.runs.flat();
  const current = jStat.median(runs.map((run) => scoreOf(metric, run)));
  const declared = metric.noise && declaredNoise(metric.noise, current);
  const timed = runs.some(({ usage }) => usage);
  return {
    runs,
    current,
    noise: declared ?? noiseBetweenCopies(paired.pairs(metric), metric),
    timing: timed ? { method: paired.method, reason: paired.reason } : undefined,
  };
}

/** Throws if the command runs for a fixed time, in which faster code only does more work. It takes a pair if there is none. */
export async function requireFixedWork(metric: Metric, commit: string, paired: PairedRuns): Promise<void> {
  if (!metric.measure || metric.measure === "memory" || metric.vetoOnly) return;
  const [{ output = "" }] = paired.runs[0] ?? (await paired.measure());
  const format = fixedTimeTool(metric.command, stripVTControlCharacters(output));
  if (!format && !(await paired.runsForFixedTime())) return;
  const cure = format
    ? `Read its report instead, with "format: ${format}" in a doc or --format ${format}, as in: ${FORMATS[format].example}\nOr give it a fixed amount of work.`
    : "Give it a fixed amount of work, or have it print its score and judge that.";
  throw new CannotMeasure(commit, failureOf(metric, "runs for a fixed time, so the clock cannot show a change", cure));
}

/** Throws if a command that Pawl measures ends too soon for that. Counting instructions takes any. */
export function requireLongEnough(metric: Metric, commit: string, ms: number): void {
  if (!metric.measure || metric.measure === "instructions" || metric.vetoOnly || ms >= SHORTEST_MS) return;
  const problem = `takes ${formatDuration(ms)}, which is too short to measure`;
  const cure = "Have the command repeat its work for about a second, or count its instructions instead.";
  throw new CannotMeasure(commit, failureOf(metric, problem, cure));
}

/** Runs the commit again, as often as a baseline would, for a metric that was taken for exact and did not repeat. */
export async function runAgain(runner: MetricRunner, metric: Metric, commit: string, other: string): Promise<number[]> {
  const [side] = runner.assign(commit, other);
  const runs: Measurement[] = [];
  const scores = () => runs.map((run) => scoreOf(metric, run));
  while (runs.length < 2 || (!areExpensive(metric, runs) && isWorthMore(runs, scores())))
    runs.push(await runner.next(metric, side));
  return scores();
}

function areExpensive(metric: Metric, runs: Measurement[]): boolean {
  return isExpensive(metric, costOf(runs));
}

function costOf(runs: Measurement[]): Pick<MetricState, "ms" | "costly"> {
  return { ms: jStat.median(runs.map(({ ms }) => ms)), costly: runs.some(({ costUsd }) => costUsd > 0) };
}

function isWorthMore(runs: Measurement[], scores: number[]): boolean {
  const distinct = new Set(scores).size;
  const mayBeFlake = distinct > 1 && distinct < scores.length && runs.length < FLAKE_RUNS;
  const inTime = runs.length < MOST_RUNS && runs.reduce((sum, { ms }) => sum + ms, 0) < MINUTE;
  return (inTime || mayBeFlake) && runs.every(({ costUsd }) => costUsd === 0);
}

/**
 * The score of an exact metric, whose other scores are flakes. Undefined if the scores are noisy.
 * Noise goes both ways, while a flake makes things worse. In doubt a stable metric is exact, as noise would excuse losses.
 */
export function usualScore(metric: Metric, scores: number[]): number | undefined {
  const timesSeen = (score: number) => scores.filter((other) => other === score).length;
  const [usual = 0] = scores.toSorted((a, b) => timesSeen(b) - timesSeen(a) || signOf(metric) * (b - a));
  const odd = scores.filter((score) => score !== usual).map((score) => Math.sign(score - usual));
  const share = 1 - odd.length / scores.length;
  if (odd.length === 0) return usual;
  if (metric.direction === "stable") return share >= (new Set(odd).size === 1 ? 0.5 : 0.75) ? usual : undefined;
  const flakes = odd.length === 1 || (share >= 0.5 && odd.every((sign) => sign !== signOf(metric)));
  return scores.length >= FLAKE_RUNS && flakes ? usual : undefined;
}

export function describeOdd(metric: Metric, odd: number, usual: number): string {
  const scores = metric.holdout ? "" : ` (${formatScore(odd)} instead of ${formatScore(usual)})`;
  return `metric ${metric.name} did not repeat its score${scores}`;
}

/** Updates the state of commit `from` to an incumbent that another worker kept, with one run for each missing score. */
export async function catchUp(
  runner: MetricRunner,
  { metric, state }: CalibratedMetric,
  { from, incumbent, best }: { from: string | undefined; incumbent: string; best: string },
): Promise<MetricState> {
  const scoreAt = async (commit: string) => {
    if (commit === from) return state.current;
    if (state.noise) await runner.context.quiet();
    runner.context.report.activity(`measuring ${metric.name} at ${commit.slice(0, 7)}`);
    return scoreOf(metric, await runner.next(metric, runner.assign(commit)[0]));
  };
  const current = await scoreAt(incumbent);
  const bestScore = best === state.best.commit ? state.best.score : best === incumbent ? current : await scoreAt(best);
  return withScore(state, current, from === incumbent ? state.recent : [current], { commit: best, score: bestScore });
}
