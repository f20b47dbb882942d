// Runs two commits in pairs until a test has its answer, and chooses between sliced and plain pairs.
import jStat from "jstat";
import type { JudgeContext } from "../checkouts/judge-context.ts";
import type { Metric } from "../core/metric.ts";
import { count, twoDigits } from "../core/text.ts";
import type { Comparison, Method } from "../core/verdict.ts";
import { type Failure, type Measurement, type Side, scoreOf, type Usage } from "./instruments/instrument.ts";
import type { MetricState } from "./metric-state.ts";
import {
  change,
  estimate,
  type Hypotheses,
  type Noise,
  noiseWithin,
  type Pair,
  pairNoise,
  pairsNeeded,
  sequentialTest,
} from "./statistics.ts";

type RunPair = [before: Measurement, after: Measurement];

/** With fewer, the noise cannot be estimated from the pairs themselves. */
const FEWEST_PAIRS = 3;
const ONE_CORE = 1.15;
/** For a command that runs for a fixed time: its share of that in slices, about half, and how far its plain runs differ. */
const PACED = { least: 0.3, most: 0.65 };
const STEADY = 1.2;

const REASONS: Record<Method, string> = {
  "sliced-one-core": "it uses one core and hardly waits",
  sliced: "it hardly waits, and may use more than one core",
  plain: "slicing needs Linux",
};

/** What pairs need of the `MetricRunner` that owns them. */
interface PairOwner {
  host: { bestMethod(metric: Metric): Method };
  context: Pick<JudgeContext, "report" | "random">;
  seed(): number;
  stateOf(metric: Metric): MetricState | undefined;
  assign(first: string, second: string): [Side, Side];
  warmUp(metric: Metric, side: Side): Promise<void>;
  run(metric: Metric, side: Side, seed: number): Promise<Measurement>;
  runSliced(metric: Metric, sides: Side[], oneCore: boolean): Promise<(Measurement | Failure)[]>;
  noteFlake(metric: Metric, commit: string, what: string): void;
}

export class PairedRuns {
  runs: RunPair[] = [];
  method: Method;
  /** Why that method, for a command that Pawl times. */
  reason: string;
  /** The latest pair that ran one after the other. */
  plainPair: RunPair | undefined;
  private readonly beforeLeads: boolean;
  private sides: [Side, Side] | undefined;
  private swapped = false;
  private slicingChecked = false;

  constructor(
    private readonly runner: PairOwner,
    private readonly metric: Metric,
    private readonly before: string,
    private readonly after: string,
  ) {
    const state = runner.stateOf(metric);
    this.method = state?.timing?.method ?? runner.host.bestMethod(metric);
    this.reason = state?.timing?.reason ?? (metric.serve ? "it has a server" : REASONS[this.method]);
    // Without a baseline, the first run says what later ones are held to.
    this.beforeLeads = !state || runner.context.random() < 0.5;
  }

  pairs(metric: Metric): Pair[] {
    return this.runs.map(([before, after]) => ({ before: scoreOf(metric, before), after: scoreOf(metric, after) }));
  }

  /** Adds a pair. If that shows slicing to be unsafe, the earlier ones are dropped. */
  async measure(): Promise<RunPair> {
    const { runner, metric } = this;
    runner.context.report.activity(`measuring ${metric.name}, pair ${this.runs.length + 1}`);
    const current = runner.assign(this.before, this.after);
    this.sides ??= current;
    const { sides } = this;
    if (this.method !== "plain" && !this.slicingChecked) await this.checkSlicing(sides);
    let pair = this.method === "plain" ? undefined : await this.runSliced(sides);
    if (!pair) {
      for (const side of sides) await runner.warmUp(metric, side);
      pair = await this.runPlain(sides);
    }
    this.runs.push(pair);
    return pair;
  }

  async measureUpTo(pairs: number): Promise<void> {
    while (this.runs.length < pairs) await this.measure();
  }

  /** Swaps the commits between the checkouts, once, so that a bias of one checkout counts against both. Says if it did. */
  swap(): boolean {
    if (!this.sides || this.swapped) return false;
    const [before, after] = this.sides;
    this.sides = [
      { ...before, checkout: after.checkout },
      { ...after, checkout: before.checkout },
    ];
    this.swapped = true;
    this.slicingChecked = false;
    return true;
  }

  /** The baseline's noise, or that of these pairs if there is no baseline or its method was another. */
  noise(metric: Metric): Noise {
    const state = this.runner.stateOf(metric);
    if (state?.noise && this.followsBaseline(metric)) return state.noise;
    return noiseWithin(this.pairs(metric), metric);
  }

  followsBaseline(metric: Metric): boolean {
    const state = this.runner.stateOf(metric);
    return state !== undefined && this.method === (state.timing?.method ?? "plain");
  }

  /**
   * Measures until it knows whether the score moved up (`sign` 1) or down (−1) by the size in the hypotheses.
   * "likely" and "unlikely" say which way the evidence leaned when the pairs ran out.
   */
  async test(metric: Metric, sign: number, hypothesesAt: (noise: Noise) => Hypotheses) {
    for (;;) {
      const calibrated = this.followsBaseline(metric);
      if (calibrated || this.runs.length >= FEWEST_PAIRS - 1) {
        const noise = this.noise(metric);
        const hypotheses = hypothesesAt(noise);
        const moves = this.pairs(metric).map((pair) => sign * change(pair, noise.scale));
        const { answer, leaning, halfway } = sequentialTest(moves, hypotheses, calibrated);
        const enough = calibrated || moves.length >= FEWEST_PAIRS;
        if (enough && (answer === "absent" || (answer === "found" && this.swapped))) return answer;
        if (moves.length >= pairsNeeded(hypotheses).most) return leaning ? "likely" : "unlikely";
        if (halfway) this.swap();
      }
      await this.measure();
    }
  }

  comparison(metric: Metric): Comparison {
    const [pairs, noise] = [this.pairs(metric), this.noise(metric)];
    const scores = pairs.flatMap(({ before, after }) => [before, after]);
    const scale = scores.every((score) => score > 0) ? noise.scale : "plain";
    const before = jStat.median(pairs.map((pair) => pair.before));
    const spread = pairNoise(noise) * (scale === noise.scale ? 1 : Math.abs(before));
    const changes = pairs.map((pair) => change(pair, scale));
    const { mean, low, high } = estimate(changes, spread, this.followsBaseline(metric));
    // A score that is never negative, such as a time, cannot fall by more than all of it.
    const lowest = scores.every((score) => score >= 0) ? 0 : Number.NEGATIVE_INFINITY;
    const moved = (by: number) => Math.max(lowest, scale === "log" ? before * Math.exp(by) : before + by);
    const [first] = this.runs[0] ?? [];
    const [peakBefore, peakAfter] = this.plainPair?.map(({ usage }) => usage?.peakBytes) ?? [];
    return {
      metric: metric.name,
      before,
      after: moved(mean),
      interval: [moved(low), moved(high)],
      pairs: pairs.length,
      unit: first?.reports?.[metric.name]?.unit ?? first?.unit,
      peakBytes: peakBefore && peakAfter ? [peakBefore, peakAfter] : undefined,
    };
  }

  /** Whether the latest plain pair speaks against the sliced ones. */
  get slicingInDoubt(): boolean {
    return this.method !== "plain" && this.plainPair !== undefined && this.slicingProblem(this.plainPair) !== undefined;
  }

  /** For a baseline, whose sliced pairs are all in: do they match a plain pair, and has slicing cut the noise? */
  async reviewSlicing(): Promise<void> {
    if (this.method === "plain" || !this.sides) return;
    if (this.slicingInDoubt) await this.checkSlicing(this.sides);
    const pairs = this.pairs(this.metric);
    if (pairs.length < FEWEST_PAIRS) return;
    const sliced = pairNoise(noiseWithin(pairs, this.metric));
    // How far a run's time moves from one pair to the next is what plain pairs would have to contend with.
    const drift = jStat.stdev(
      this.runs.map(([before]) => Math.log(before.ms)),
      true,
    );
    if (sliced > Math.max(0.05, 3 * drift)) this.changeMethod("plain", "two copies of it disturb each other");
  }

  /** A command that works until a clock says stop gets only half of its time in slices. Fixed work takes the same. */
  async runsForFixedTime(): Promise<boolean> {
    const plain = this.plainPair?.slice(0, 1) ?? [];
    // A JIT can give fixed work a fast and a slow mode, so a time that falls by far more than half is no sign.
    const isHalved = (of: (run: Measurement) => number) => {
      const share = Math.max(...this.runs.map(([before]) => of(before))) / Math.min(...plain.map(of));
      return share > PACED.least && share < PACED.most;
    };
    // On a busy machine, slices alone can halve the elapsed time, since a process that wakes is served first.
    const seemsSo = () =>
      this.method !== "plain" &&
      plain.length > 0 &&
      isHalved(({ ms }) => ms) &&
      isHalved(({ usage }) => usage?.netMs ?? 0) &&
      plain.every(({ ms }) => plain.every((other) => ms < STEADY * other.ms));
    // A cold run or a busy moment can fake it, but not in turn after turn.
    for (let again = 0; again < 2 && seemsSo(); again++) {
      plain.push((await this.runPlain(this.places))[0]);
      if (seemsSo()) await this.measure();
    }
    return seemsSo();
  }

  /** Where the two commits are now. */
  get places(): [Side, Side] {
    return this.sides ?? this.runner.assign(this.before, this.after);
  }

  private async runPlain([beforeSide, afterSide]: [Side, Side]): Promise<RunPair> {
    const seed = this.runner.seed();
    const runBefore = () => this.runner.run(this.metric, beforeSide, seed);
    // Alternate the order: whichever side runs second finds a warmer cache, and a machine that has drifted further.
    const early = this.beforeLeads === (this.runs.length % 2 === 0) ? await runBefore() : undefined;
    const after = await this.runner.run(this.metric, afterSide, seed);
    this.plainPair = [early ?? (await runBefore()), after];
    return this.plainPair;
  }

  /** Undefined if two copies cannot run at once. Plain pairs then decide, also whether the attempt has failed. */
  private async runSliced(sides: [Side, Side]): Promise<RunPair | undefined> {
    const flipped = this.beforeLeads !== (this.runs.length % 2 === 0);
    const ordered = flipped ? sides.toReversed() : sides;
    let problem = "it was suspended";
    let failures: { commit: string; reason: string }[] = [];
    for (let tries = 0; tries < 2; tries++) {
      const results = await this.runner.runSliced(this.metric, ordered, this.method === "sliced-one-core");
      const [before, after] = (flipped ? results.toReversed() : results).filter((result) => "scores" in result);
      if (!before || !after) {
        failures = ordered.flatMap(({ commit }, index) => {
          const result = results[index];
          return result && "reason" in result ? { commit, reason: result.reason } : [];
        });
        problem = `with two copies at once, ${failures[0]?.reason}`;
      } else if (Math.max(idleShare(before), idleShare(after)) > 0.4) problem = "two copies of it wait for each other";
      else if (!before.suspended && !after.suspended) {
        // Two copies can run at once after all, so an earlier failure was a flake.
        for (const { commit, reason } of failures) this.runner.noteFlake(this.metric, commit, reason);
        return [before, after];
      }
    }
    this.changeMethod("plain", problem);
    return undefined;
  }

  /** Runs a plain pair, which also warms both checkouts. A problem must repeat, since a cold or unlucky run can fake one. */
  private async checkSlicing(sides: [Side, Side]): Promise<void> {
    let problem: string | undefined;
    for (let tries = this.runs.length > 0 ? 3 : 2; tries > 0; tries--) {
      problem = this.slicingProblem(await this.runPlain(sides));
      if (!problem) break;
    }
    this.slicingChecked = true;
    const cores = Math.max(...(this.plainPair ?? []).map(({ usage }) => usage?.cores ?? 1));
    if (problem) this.changeMethod("plain", problem);
    // One core would hide a gain from threads.
    else if (this.method === "sliced-one-core" && this.runs.length === 0 && cores > ONE_CORE) {
      this.changeMethod("sliced", "it hardly waits, and uses more than one core");
    }
  }

  /** What a plain pair shows that slicing would measure wrongly, if anything. */
  private slicingProblem([{ usage: before }, { usage: after }]: RunPair): string | undefined {
    if (!before || !after) return undefined;
    const sliced = this.runs.flatMap(([a, b]) => (a.usage && b.usage ? { before: a.usage, after: b.usage } : []));
    const typical = (value: (pair: (typeof sliced)[number]) => number) => jStat.median(sliced.map(value));
    const slowdown = (pair: (typeof sliced)[number]) => Math.log(pair.after.netMs / pair.before.netMs);
    const matters = (waitMs: number) => waitMs > Math.max(20, 0.03 * after.netMs);

    const waiting = Math.max(waitingShare(before), waitingShare(after));
    if (waiting > 0.25) return `it waits for ${twoDigits(100 * waiting)}% of its time`;
    if (matters(after.idleMs - before.idleMs)) return "the change makes it wait longer";
    if (Math.abs(Math.log(after.cores / before.cores)) > Math.log(1.3)) {
      return `one side uses ${count(twoDigits(before.cores), "core")} and the other ${twoDigits(after.cores)}`;
    }
    if (sliced.length === 0) return undefined;
    // A timer runs on while its process is stopped, so work that races one, or is bounded by one, seems faster.
    const hidesWaiting = matters(after.idleMs - typical((pair) => pair.after.idleMs));
    const overstates = slowdown({ before, after }) - typical(slowdown) > 0.15;
    return hidesWaiting || overstates ? "its timers make it seem faster in slices" : undefined;
  }

  private changeMethod(method: Method, reason: string): void {
    [this.method, this.reason, this.runs, this.swapped] = [method, reason, [], false];
  }
}

function waitingShare({ idleMs, netMs }: Usage): number {
  return Math.min(1, idleMs / Math.max(1, netMs));
}

function idleShare({ usage }: Measurement): number {
  return usage ? waitingShare(usage) : 0;
}
