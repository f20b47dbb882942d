// Tries what detection proposes in a real checkout, since only running a command shows what it is and whether it works.

import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import type { MeasuringCheckout } from "../../checkouts/checkout.ts";
import type { Commands } from "../../checkouts/confinement.ts";
import { failureOf } from "../../checkouts/executor.ts";
import { formatDuration, MINUTE } from "../../core/duration.ts";
import type { Reporter } from "../../core/reporter.ts";
import { clip, count, joinLines, oneLine, shellQuote } from "../../core/text.ts";
import { describePassing, listed } from "../../gates/tests/messages.ts";
import { NONE_REPORTED, named, testCommit } from "../../gates/tests/run-tests.ts";
import { takeProfile } from "../../measure/profile/profile.ts";
import { withTempDir } from "../../platform/paths.ts";
import { describeExit } from "../../platform/process.ts";
import { mentionsOf, simpleCommands } from "../../shell/referenced-paths.ts";
import { scoringOf, seemsToPaceItself } from "../../toolchains/benchmark-tools.ts";
import type { Project } from "../../toolchains/detect.ts";
import { isBenchmarkFile, isTestFile, toolchainOf } from "../../toolchains/file-kinds.ts";
import { RAN_NO_TESTS } from "../../toolchains/formats/results.ts";
import { withoutProfile } from "../../toolchains/profiler.ts";
import { type DocPlan, testGlobs } from "../experiment/write-doc.ts";

/** A verdict takes tens of runs, so a longer command is of little use. */
const COMMAND_LIMIT_MS = 3 * MINUTE;
const LONGEST_OUTPUT = 1_000_000;

/** A time that happens to repeat when rounded would have every real gain rejected. */
const MAY_BE_TIMING =
  /\d ?([nµμum]?s|secs?|seconds?|ops|it\/s)\b|\b(time|elapsed|took)\b|(?<![\d.])\d+\.\d{1,3}(?![\d.])/i;

export interface TrialContext {
  checkout: MeasuringCheckout;
  commit: string;
  /** Shortens the limits on each command. */
  maxTimeMs?: number;
  report: Reporter;
  signal: AbortSignal;
}

/** What checkouts need to know of a project that has no doc yet. */
export function trialCriteria({ setup, build, copy, link, command }: Project, sandbox: boolean | undefined): Commands {
  const commands = { checkout: { setup, build, copy, link }, sameOutput: command ? [command] : [] };
  return { ...commands, metrics: [], sandbox };
}

export interface CommandTrial extends Pick<DocPlan, "metric" | "sameOutput"> {
  /** Why it cannot be measured. */
  problem?: string;
  ms?: number;
}

export async function tryCommand(command: string, context: TrialContext): Promise<CommandTrial> {
  const { checkout, commit, report, signal } = context;
  const failed = (what: string, output: string) => ({
    metric: scoringOf(command, { root: checkout.dir }),
    problem: joinLines([what, clip(stripVTControlCharacters(output), 2000, 0.2)]),
  });
  report.activity("preparing a clean checkout");
  const unprepared = await checkout.prepare(commit, signal);
  if (unprepared) return failed(`In a clean checkout, ${unprepared.reason}.`, unprepared.output);

  report.activity(`running ${oneLine(command)}`);
  const timeoutMs = Math.min(COMMAND_LIMIT_MS, context.maxTimeMs ?? COMMAND_LIMIT_MS);
  const run = () =>
    withTempDir("output", async (folder) => {
      let stdout = "";
      const env = { PAWL_SEED: "1", PAWL_REPORT: join(folder, "report.json") };
      const result = await checkout.run(command, { env, timeoutMs, signal }, (line) => {
        if (stdout.length <= LONGEST_OUTPUT) stdout += `${line}\n`;
      });
      return { ...result, stdout };
    });
  const first = await run();
  if (first.timedOut) {
    const cure = "It must end by itself, and is best kept to a second or a few, since each verdict runs it many times.";
    return failed(`\`${command}\` had not ended after ${formatDuration(timeoutMs)}. ${cure}`, first.output);
  }
  const failure = failureOf(`\`${command}\``, first);
  if (failure) return failed(`In a clean checkout, ${failure.reason}.`, failure.output);

  const printed = stripVTControlCharacters(`${first.stdout}\n${first.output}`);
  // An attempt that hangs should not cost the default of ten minutes.
  const metric = {
    ...scoringOf(command, { output: printed, root: checkout.dir }),
    timeout: `${Math.ceil((20 * first.ms) / MINUTE) + 1}m`,
  };
  if (metric.measure && seemsToPaceItself(printed)) {
    report.warn(
      "The command seems to time itself. If it runs for a fixed time, no gain will show: give it a fixed amount of work, " +
        'or have it print its score last and put "direction" in the place of "measure" in the doc.',
    );
  }
  const { stdout, ms } = first;
  let repeats =
    Boolean(metric.measure && stdout.trim()) && !MAY_BE_TIMING.test(stdout) && !stdout.includes(checkout.dir);
  for (let again = 0; again < 2 && repeats; again++) repeats = (await run()).stdout === stdout;
  return { metric, ms, sameOutput: repeats ? command : undefined };
}

export interface TestsTrial {
  tests?: string;
  /** What was found, or why each command would not do. */
  findings: string[];
}

/**
 * The first command, which is the project's whole suite, unless it fails and a later one does better. One that reports
 * no single tests counts as one test, if no other does report them. If it was given `byUser`, broken results are theirs to mend.
 */
export async function tryTests(candidates: string[], byUser: boolean, context: TrialContext): Promise<TestsTrial> {
  const { checkout, commit, report, signal } = context;
  const options = { signal, timeoutMs: context.maxTimeMs, shared: 0 };
  const findings: string[] = [];
  let best: { tests: string; command: string; passing: number; tally: string; passedOver: string[] } | undefined;
  for (const command of candidates) {
    report.activity(`running ${oneLine(command)}`);
    let run = await testCommit(checkout, command, commit, options);
    // A flake is no reason to take less than the whole suite.
    if (!best && candidates.length > 1 && named(run, "failed").length > 0)
      run = await testCommit(checkout, command, commit, { ...options, shared: 1 });
    if (run.unbuilt) break;
    const { problem, finished, succeeded } = run;
    const passing = named(run, "passed").length;
    const tally = `${describePassing(run)}, in ${formatDuration(finished.ms)}`;
    const passedOver = [...findings];
    const mayCountAsOne = byUser ? problem?.startsWith(NONE_REPORTED) : problem;
    if (passing > 0) {
      // The rest run less still.
      if (best && passing <= best.passing) break;
      const caveat = succeeded ? "" : `. It ${describeExit(finished)}, so only the tests that it reports are guarded`;
      best = { tests: command, command, passing, tally: tally + caveat, passedOver };
      if (succeeded || passedOver.length > 0) break;
    } else if (!best && mayCountAsOne && succeeded && !RAN_NO_TESTS.test(finished.output)) {
      const tally = "they pass, and count as one, since the runner does not report each";
      best = { tests: asOneTest(command), command, passing, tally, passedOver };
    }
    const lines = stripVTControlCharacters(finished.output).match(/^(?!\w+ notice\b).+/gm) ?? [];
    const failed = named(run, "failed");
    const lastWords = failed.length > 0 ? `it fails ${listed(failed)}` : oneLine(lines.slice(-3).join(" "));
    const outcome = problem ?? `passed ${count(passing, "test")}, and ${describeExit(finished)}`;
    findings.push(`\`${command}\` ${outcome}${lastWords && `: ${lastWords}`}`);
    // The others run the same tests.
    if (finished.timedOut) break;
  }
  if (!best) return { findings };
  const instead = best.passedOver.map(
    (finding) => `\n  It may be only part of the suite. It is used because ${finding}`,
  );
  return { tests: best.tests, findings: [`${oneLine(best.command)} (${best.tally})${instead[0] ?? ""}`] };
}

/** For a runner that Pawl cannot read: its exit code, as TAP. */
function asOneTest(command: string): string {
  return `if (${command}) >&2; then echo ${shellQuote("ok 1 - the test command")}; else echo ${shellQuote("not ok 1 - the test command")}; fi; echo 1..1`;
}

/**
 * The files that a command names are protected. Where one of them is no benchmark but the very program to improve, as
 * its profile shows, this gives the globs for `edit` that open it along with the other sources.
 */
export async function editableSources(command: string, { files }: Project, context: TrialContext) {
  const named = simpleCommands(command)
    .flatMap(mentionsOf)
    .filter(({ role }) => role !== "word")
    .flatMap(({ paths }) => paths)
    .filter((path) => toolchainOf(path) && files.includes(path) && !isBenchmarkFile(path) && !isTestFile(path));
  if (named.length === 0) return undefined;
  context.report.activity("finding where the time goes");
  const settings = { command, auto: true, timeoutMs: COMMAND_LIMIT_MS };
  const profile = await takeProfile(settings, context.checkout, context.commit, context.signal).catch(withoutProfile);
  const hottest = profile?.functions?.[0]?.file;
  if (!hottest || !named.includes(hottest)) return undefined;
  const ending = hottest.slice(hottest.lastIndexOf("."));
  const sources = files.filter((path) => path.endsWith(ending) && !isTestFile(path) && !isBenchmarkFile(path));
  const folders = new Set(sources.map((path) => (path.includes("/") ? `${path.split("/")[0]}/**/*${ending}` : path)));
  const isInFolder = (path: string) => folders.has(`${path.split("/")[0]}/**/*${ending}`) && path.includes("/");
  const guarded = files.filter((path) => isInFolder(path) && path.endsWith(ending) && !sources.includes(path));
  const exceptions = guarded.length > 10 ? [...testGlobs(guarded), ...guarded.filter(isBenchmarkFile)] : guarded;
  return [...folders, ...exceptions.map((glob) => `!${glob}`)];
}
