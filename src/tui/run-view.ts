import type { Status } from "../core/verdict.ts";
import type { Attempt, FinishedAttempt, LogLine, RunRecord } from "../runs/records.ts";
import type { RunStore } from "../runs/run-store.ts";

/** All that the dashboard shows of a run at one instant. Lists are oldest first. */
export interface RunView {
  run: RunRecord;
  tally: Partial<Record<Status, number>>;
  /** The latest attempts, those in flight last. */
  attempts: Attempt[];
  /** The latest keeps since the branch started. */
  kept: FinishedAttempt[];
  log: LogLine[];
}

/** More than a screen holds, so that a frame costs the same however long the run has been. */
const ENOUGH = 100;

export function readRunView(store: RunStore, name: string): RunView | undefined {
  const run = store.run(name);
  if (!run) return undefined;
  const finished = store.finished(name, { last: ENOUGH });
  return {
    run,
    tally: store.tally(name),
    attempts: [...finished, ...store.unfinished(name)],
    kept: store.finished(name, { last: ENOUGH, status: "kept" }).filter(({ n }) => n >= run.firstAttempt),
    log: store.logLines(name, { last: ENOUGH }),
  };
}
