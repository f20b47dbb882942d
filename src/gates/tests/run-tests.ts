import { readdirSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { MeasuringCheckout } from "../../checkouts/checkout.ts";
import { type CommandOptions, type CommandRunner, failureOf } from "../../checkouts/executor.ts";
import { isFile, privateDir, withTempDir } from "../../platform/paths.ts";
import { describeExit } from "../../platform/process.ts";
import { MEGABYTE } from "../../platform/text-file.ts";
import {
  numberDuplicates,
  type TestResult,
  type TestRun,
  UnreadableResults,
} from "../../toolchains/formats/results.ts";
import { LIMIT, readReports } from "../../toolchains/formats/test-reports.ts";
import { installHooks, TEST_RUNNERS } from "../../toolchains/runner-hooks.ts";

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
  const runs = checkout.source.builds.testRuns;
  const key = shared !== undefined && JSON.stringify([command, shared, await checkout.keyOf(commit)]);
  const earlier = key && runs.get(key);
  if (earlier && earlier.finished.ms <= (options.timeoutMs ?? Infinity)) return structuredClone(earlier);

  const run = await runTests(checkout, command, options);
  if (key && !run.finished.timedOut) runs.set(key, structuredClone(run));
  return run;
}

/** Opens the `problem` of a command that gave no results at all, and not broken ones. */
export const NONE_REPORTED = "reported no tests";

/** Runs a project's tests, and reads the result of each. */
export async function runTests(
  checkout: Pick<CommandRunner, "dir" | "env" | "run">,
  command: string,
  options: Pick<CommandOptions, "signal" | "timeoutMs">,
): Promise<TestRun> {
  const { dir, env } = checkout;
  async function run(scratch: string): Promise<TestRun> {
    const [own, hooked] = [privateDir(scratch, "own"), privateDir(scratch, "hooked")];
    const testEnv = { ...installHooks(scratch, hooked, env, dir), PAWL_REPORT: join(own, "report") };
    const stdout: string[] = [];
    let size = 0;
    const onLine = (line: string) => {
      size += line.length + 1;
      if (size <= LIMIT) stdout.push(stripVTControlCharacters(line));
    };
    const finished = await checkout.run(command, { ...options, env: testEnv }, onLine);
    const succeeded = !failureOf(command, finished);
    try {
      if (finished.timedOut) throw new UnreadableResults("ran out of time");
      if (size > LIMIT) throw new UnreadableResults(`printed over ${LIMIT / MEGABYTE} MB`);
      const results = readResults(filesIn(own), filesIn(hooked), stdout, dir);
      if (results.length === 0) {
        requireReportOption(command);
        throw new UnreadableResults(`${NONE_REPORTED}, and ${describeExit(finished)}`);
      }
      return { ...numberDuplicates(results.map(portable(dir))), finished, succeeded };
    } catch (error) {
      if (!(error instanceof UnreadableResults)) throw error;
      return { tests: new Map(), duplicates: [], problem: error.message, finished, succeeded };
    }
  }
  return withTempDir("tests", run, env.TMPDIR || tmpdir());
}

export function passes({ tests }: TestRun, name: string): boolean {
  return tests.get(name)?.status === "passed";
}

export function named({ tests }: TestRun, status: TestResult["status"]): string[] {
  return [...tests.values()].filter((test) => test.status === status).map(({ name }) => name);
}

/** A report that the command wrote to `$PAWL_REPORT` wins over what Pawl can find out by itself. */
function readResults(own: string[], hooked: string[], stdout: string[], dir: string): TestResult[] {
  return own.length > 0 ? readReports(own) : TEST_RUNNERS.flatMap(({ read }) => read(stdout, hooked, dir));
}

/** Such an option wins over the one that Pawl adds. */
function requireReportOption(command: string): void {
  const option = TEST_RUNNERS.map(({ reportOption }) => reportOption?.exec(command)?.[0]).find(Boolean);
  if (option && !command.includes("PAWL_REPORT"))
    throw new UnreadableResults(
      `writes its report elsewhere. Leave out ${option}, or make it ${option}="$PAWL_REPORT"`,
    );
}

function filesIn(folder: string): string[] {
  const paths = readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => join(folder, name));
  return paths.filter(isFile).sort();
}

/** Takes the checkout's path out, so that results from two checkouts can be compared. */
function portable(dir: string): (result: TestResult) => TestResult {
  const real = realpathSync(dir);
  const relative = (text: string) => text.replaceAll(`${real}/`, "").replaceAll(`${dir}/`, "");
  return ({ name, status, failure }) => ({
    name: relative(name),
    status,
    failure: failure && relative(stripVTControlCharacters(failure)).trim(),
  });
}
