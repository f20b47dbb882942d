import jStat from "jstat";
import { MINUTE } from "../../../core/duration.ts";
import type { Metric } from "../experiment.ts";
import type { Reading, Seat } from "./meter.ts";
import { declaredNoise, observedNoise, onPlainScale, type Pair } from "./noise.ts";
import type { Rig } from "./rig.ts";
import { RECENT_RUNS, settingsOf, type Track, type Tracked } from "./track.ts";

const FEWEST_RUNS = 4;
const MOST_RUNS = 12;

/** Finds a metric's score at `commit`, and whether and how much it varies. */
export async function calibrate(rig: Rig, metric: Metric, commit: string): Promise<Track> {
  await rig.context.quiet();
  const [home, away] = rig.seats(commit);
  rig.context.report.activity(`measuring the baseline of ${metric.name}`);
  // A metric that has never worked is broken rather than unlucky, so it gets no second try.
  const readings = [await rig.run(metric, commit, home, rig.seed(), 1)];
  if (!metric.noise) {
    while (readings.length < FEWEST_RUNS || (varies(readings) && affordsMore(readings))) {
      readings.push(await rig.run(metric, commit, readings.length % 2 ? away : home));
    }
  }
  const scores = readings.map(({ score }) => score);
  const score = jStat.median(scores);
  return {
    name: metric.name,
    command: metric.command,
    settings: settingsOf(metric),
    start: score,
    current: score,
    recent: scores.slice(-RECENT_RUNS),
    best: { commit, score },
    ms: jStat.median(readings.map(({ ms }) => ms)),
    costly: readings.some(({ costUsd }) => costUsd > 0),
    noise: metric.noise ? declaredNoise(metric.noise, score) : observedNoise(scores),
  };
}

/** A track of the commit `from`, brought to where other judges have taken the run: one run for each score it lacks. */
export async function catchUp(
  rig: Rig,
  { metric, track }: Tracked,
  { from, incumbent, best }: { from: string | undefined; incumbent: string; best: string },
): Promise<Track> {
  const scoreOf = async (commit: string) => {
    if (commit === from) return track.current;
    if (track.noise) await rig.context.quiet();
    rig.context.report.activity(`measuring ${metric.name} at ${commit.slice(0, 7)}`);
    return (await rig.run(metric, commit, rig.seats(commit)[0])).score;
  };
  const current = await scoreOf(incumbent);
  const bestScore = best === track.best.commit ? track.best.score : best === incumbent ? current : await scoreOf(best);
  return {
    ...track,
    current,
    recent: from === incumbent ? track.recent : [current],
    best: { commit: best, score: bestScore },
    noise: track.noise && current <= 0 ? onPlainScale(track.noise, track.current) : track.noise,
  };
}

/** Learns the noise of a metric that was taken for exact until the `repeats` disagreed. */
export async function turnNoisy(rig: Rig, { metric, track }: Tracked, commit: string, seat: Seat, repeats: Pair[]) {
  await rig.context.quiet();
  const readings: Reading[] = [];
  while (readings.length < 2 || affordsMore(readings)) readings.push(await rig.run(metric, commit, seat));
  const scores = [track.current, ...readings.map(({ score }) => score)];
  track.noise = observedNoise(scores, repeats);
  track.current = jStat.median(scores);
  track.recent = scores.slice(-RECENT_RUNS);
}

function varies(readings: Reading[]): boolean {
  return new Set(readings.map(({ score }) => score)).size > 1;
}

function affordsMore(readings: Reading[]): boolean {
  const spentMs = readings.reduce((sum, { ms }) => sum + ms, 0);
  return readings.length < MOST_RUNS && spentMs < MINUTE && readings.every(({ costUsd }) => costUsd === 0);
}
