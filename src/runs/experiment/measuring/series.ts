import jStat from "jstat";
import type { Comparison } from "../../../core/verdict.ts";
import type { Metric } from "../experiment.ts";
import { estimate, pairsNeeded, type Question, weigh } from "./evidence.ts";
import type { Seat } from "./meter.ts";
import { change, type Noise, type Pair, pairNoise } from "./noise.ts";
import type { Rig } from "./rig.ts";

/** Fresh pairs of runs of one metric on two commits. */
export class Series {
  readonly pairs: Pair[] = [];
  readonly times: { before: number[]; after: number[] } = { before: [], after: [] };
  private readonly beforeLeads: boolean;
  private seats: [Seat, Seat] | undefined;
  private swapped = false;

  constructor(
    private readonly rig: Rig,
    private readonly metric: Metric,
    private readonly before: string,
    private readonly after: string,
  ) {
    this.beforeLeads = rig.context.random() < 0.5;
  }

  async measure(): Promise<Pair> {
    const { rig, metric, pairs } = this;
    rig.context.report.activity(`measuring ${metric.name}, pair ${pairs.length + 1}`);
    this.seats ??= rig.seats(this.before, this.after);
    const [beforeSeat, afterSeat] = this.seats;
    const seed = rig.seed();
    const runBefore = () => rig.run(metric, this.before, beforeSeat, seed);
    // Alternate the order: whichever side runs second finds a warmer cache, and a machine that has drifted further.
    const early = this.beforeLeads === (pairs.length % 2 === 0) ? await runBefore() : undefined;
    const after = await rig.run(metric, this.after, afterSeat, seed);
    const before = early ?? (await runBefore());
    const pair = { before: before.score, after: after.score };
    pairs.push(pair);
    this.times.before.push(before.ms);
    this.times.after.push(after.ms);
    return pair;
  }

  /** The commits change checkouts, once, so that what a checkout gave to one it now gives to the other. */
  swap(): void {
    if (this.seats && !this.swapped) this.seats = [this.seats[1], this.seats[0]];
    this.swapped = true;
  }

  /**
   * Measures until it knows whether the score moved up (`way` 1) or down (−1) as far as the question asks.
   * "likely" and "unlikely" say which way the evidence leaned when the pairs ran out.
   */
  async ask(question: Question, way: number, noise: Noise): Promise<"found" | "likely" | "unlikely" | "absent"> {
    for (;;) {
      const moves = this.pairs.map((pair) => way * change(pair, noise.scale));
      const { answer, weight, halfway } = weigh(moves, question);
      if (answer === "absent" || (answer === "found" && this.swapped)) return answer;
      if (moves.length >= pairsNeeded(question).most) return weight > 0 ? "likely" : "unlikely";
      if (halfway) this.swap();
      await this.measure();
    }
  }

  comparison(noise: Noise): Comparison {
    const positive = this.pairs.every(({ before, after }) => before > 0 && after > 0);
    const scale = positive ? noise.scale : "plain";
    const before = jStat.median(this.pairs.map((pair) => pair.before));
    const spread = pairNoise(noise) * (scale === noise.scale ? 1 : Math.abs(before));
    const changes = this.pairs.map((pair) => change(pair, scale));
    const { mean, low, high } = estimate(changes, spread);
    const moved = (by: number) => (scale === "log" ? before * Math.exp(by) : before + by);
    const interval: [number, number] = [moved(low), moved(high)];
    return { metric: this.metric.name, before, after: moved(mean), interval, pairs: this.pairs.length };
  }
}
