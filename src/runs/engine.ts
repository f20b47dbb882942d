import { messageOf } from "../core/errors.ts";
import type { RunSummary } from "../core/results.ts";
import { RunStopped, type Stop } from "../core/stop.ts";
import { closingLines } from "./announce.ts";
import { begin, freshRecord } from "./begin.ts";
import { Journal } from "./journal.ts";
import { catchUp, learnFrom } from "./learn.ts";
import { stopRule, Tally } from "./limits.ts";
import type { FinishedAttempt } from "./records.ts";
import { retireIfOrphaned } from "./retire.ts";
import type { Run, RunOptions } from "./run.ts";
import { measureBaseline, settle } from "./settle.ts";
import { recover, work } from "./work.ts";

export interface Summary extends RunSummary {
  /** The same for people, which `--json` leaves out. */
  closing: string[];
}

/** Runs a job until something stops it, going on from wherever an earlier invocation ended. */
export async function runJob(options: RunOptions): Promise<Summary> {
  const head = await options.repository.git.run(["rev-parse", "HEAD"]);
  await retireIfOrphaned(options);
  const journal = await Journal.open(options.store, freshRecord(options, head), options.onLine);
  const tally = new Tally();
  let run: Run | undefined;
  try {
    let stop: Stop;
    try {
      run = await begin(options, journal, head);
      await resume(run, tally);
      stop = await attemptInLanes(run, tally);
    } catch (error) {
      stop = asStop(error);
    }
    await run?.learner?.consolidate(run.signal);
    const closing = closingLines(options.job, journal.record, stop, tally, run && (await conclude(run, stop)));
    journal.end(stop, closing);
    const { branch, invocation } = journal.record;
    const { billed: costUsd, learning: learnCostUsd } = invocation.spend;
    const { attempts, kept } = tally;
    return { stop: stop.reason, message: stop.message, attempts, kept, branch, costUsd, learnCostUsd, closing };
  } catch (error) {
    journal.crash(messageOf(error));
    throw error;
  } finally {
    run?.learner?.close();
    await run?.site.close?.();
    journal.close();
  }
}

/** Finishes what an earlier invocation left. A turn that it saw to its end is not paid for again. */
async function resume(run: Run, tally: Tally): Promise<void> {
  await catchUp(run);
  const left = await recover(run);
  const cutOff = left.filter(({ ending }) => ending.reason === "interrupted");
  for (const attempt of cutOff) await settle(run, attempt);
  await measureBaseline(run);
  for (const attempt of left.filter((other) => !cutOff.includes(other))) {
    const finished = await settle(run, attempt);
    tally.add(finished);
    await learnFrom(run, finished);
  }
}

/** One attempt after another in one slot, until no further one may start. */
async function lane(run: Run, tally: Tally, slot: number): Promise<Stop> {
  let finished: FinishedAttempt | undefined;
  for (;;) {
    const stop = stopRule(run, tally);
    if (stop) return { reason: stop.reason, message: stop.message };
    if (finished && run.proceed && !(await run.proceed(run.signal))) {
      return { reason: "interrupted", message: "you chose not to go on" };
    }
    tally.inFlight++;
    try {
      const member = await run.roster.take(run.deadline, run.signal);
      const attempt = await run.site.working(() => work(run, member, slot));
      finished = attempt && (await settle(run, attempt));
      if (finished) tally.add(finished);
    } finally {
      tally.inFlight--;
    }
    if (finished) await learnFrom(run, finished);
  }
}

/** A limit lets the other lanes finish what they have begun. A fault in one interrupts them all. */
async function attemptInLanes(run: Run, tally: Tally): Promise<Stop> {
  const lanes = Array.from({ length: run.parallel ?? 1 }, (_, slot) =>
    lane(run, tally, slot).catch((error) => {
      const isLimit = error instanceof RunStopped && (error.reason === "max-time" || error.reason === "max-cost");
      if (!isLimit) run.abort(error);
      return asStop(error);
    }),
  );
  await Promise.allSettled(lanes);
  run.signal.throwIfAborted();
  // A lane that finds all attempts spoken for ends early, and says nothing of how the others ended.
  return (await Promise.all(lanes)).reduce((stop, other) => (stop.reason === "max-experiments" ? other : stop));
}

/** The closing measurement. Its failure takes nothing from what was kept, so it is only a warning. */
async function conclude(run: Run, stop: Stop): Promise<string[] | undefined> {
  const { start, incumbent, branchAt } = run.journal.record;
  if (branchAt !== incumbent) await run.branch.sync();
  if (start === incumbent || run.signal.aborted || stop.reason === "metric-failed") return undefined;
  run.journal.activity("measuring the total gain");
  return run.site.judge.conclude(start, incumbent).catch((error) => {
    run.journal.warn(`The total gain was not measured: ${asStop(error).message}`);
    return undefined;
  });
}

function asStop(error: unknown): Stop {
  if (error instanceof RunStopped) return { reason: error.reason, message: error.message };
  throw error;
}
