import { RunStopped } from "../../../core/stop.ts";
import { clip } from "../../../core/text.ts";
import { printable } from "../../../platform/terminal-text.ts";
import type { JudgeContext } from "../../job.ts";
import type { Metric } from "../experiment.ts";
import type { Failure, Meter, Reading, Seat } from "./meter.ts";

export type RuleContext = Pick<JudgeContext, "state" | "report" | "quiet" | "random">;

const TRIES = 3;

export class CandidateFailed extends Error {
  constructor(readonly failure: Failure) {
    super(failure.reason);
  }
}

/** Runs metrics in the two checkouts, and knows whose fault a failure is. */
export class Rig {
  constructor(
    private readonly meter: Meter,
    readonly context: RuleContext,
    /** The one commit that may fail. Any other has been accepted, so its failure is the machine's. */
    private readonly candidate?: string,
  ) {}

  seed(): number {
    return 1 + Math.floor(this.context.random() * (2 ** 31 - 1));
  }

  /** Seats for two commits that take the fewest switches, as a switch can mean a build. */
  seats(first: string, second?: string): [Seat, Seat] {
    const settled = (a: Seat, b: Seat) =>
      Number(this.meter.holds(a) === first) + Number(second !== undefined && this.meter.holds(b) === second);
    return settled(1, 0) > settled(0, 1) ? [1, 0] : [0, 1];
  }

  async run(metric: Metric, commit: string, seat: Seat, seed = this.seed(), tries = TRIES): Promise<Reading> {
    const result = await this.meter.run(metric, commit, seat, seed);
    if ("score" in result) return result;
    if (commit === this.candidate) throw new CandidateFailed(result);
    const place = `commit ${commit.slice(0, 7)}`;
    if (tries > 1) {
      this.context.report.warn(`On ${place}, which is not the attempt's, ${result.reason}. Trying again.`);
      return this.run(metric, commit, seat, seed, tries - 1);
    }
    const lines = [
      `Cannot measure ${place}: ${result.reason}.`,
      result.metric && `$ ${result.metric.command}`,
      clip(result.output, 4000, 0.2),
      `${result.cure} Then run the same command again.`,
    ];
    throw new RunStopped("metric-failed", printable(lines.filter(Boolean).join("\n")));
  }
}
