import type { MeasuringCheckout } from "../../checkouts/checkout.ts";
import type { TestRun } from "../../toolchains/formats/results.ts";
import { runTests } from "./run-tests.ts";

export type CommitTestRun = TestRun & { unbuilt?: true };

interface Options {
  signal: AbortSignal;
  timeoutMs?: number;
  /**
   * Which run of this commit it is, from 0, at the start of a command. Trying a project, the dry run and the baseline
   * all ask for the first ones, and get the same.
   */
  shared?: number;
}

/** Runs the tests in a clean checkout of `commit`, so that none passes on what an earlier run left. */
export async function testCommit(
  checkout: MeasuringCheckout,
  command: string,
  commit: string,
  { shared, ...options }: Options,
): Promise<CommitTestRun> {
  checkout.invalidate();
  const unprepared = await checkout.prepare(commit, options.signal);
  if (unprepared) {
    const finished = { code: 1, signal: null, timedOut: false, ms: 0, output: unprepared.output };
    const problem = `cannot run, as ${unprepared.reason}`;
    return { tests: new Map(), duplicates: [], problem, finished, succeeded: false, unbuilt: true };
  }
  // Only now, since a checkout's set-up must first see the baseline.
  const runs = checkout.builds.testRuns;
  const key = shared !== undefined && JSON.stringify([command, shared, await checkout.keyOf(commit)]);
  const earlier = key && runs.get(key);
  if (earlier && earlier.finished.ms <= (options.timeoutMs ?? Infinity)) return structuredClone(earlier);

  const run = await runTests(checkout, command, options);
  if (key && !run.finished.timedOut) runs.set(key, structuredClone(run));
  return run;
}
