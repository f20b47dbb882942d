// A change that hangs or fails can use up the time for a comparison, and must not pass a CI gate as inconclusive.
import { formatDuration } from "../../core/duration.ts";
import type { Failure, Measurement } from "../../measure/instruments/instrument.ts";
import type { MetricHost } from "../../measure/metric-host.ts";
import { CandidateFailed, CannotMeasure } from "../../measure/metric-runner.ts";
import type { Compared } from "./compare.ts";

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
