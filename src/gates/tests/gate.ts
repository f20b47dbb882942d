import type { JudgeContext } from "../../checkouts/judge-context.ts";
import type { Criteria } from "../../core/criteria.ts";
import type { Candidate } from "../../core/judge.ts";
import { RunStopped } from "../../core/stop.ts";
import { clip, count, oneLine } from "../../core/text.ts";
import { type CheckResult, type CommandFailure, unmeasured } from "../../core/verdict.ts";
import { addedPaths, withFiles } from "../../platform/commits.ts";
import { describeExit } from "../../platform/process.ts";
import { printable } from "../../platform/terminal-text.ts";
import { isTestFile, sharesTestProcess } from "../../toolchains/file-kinds.ts";
import type { TestResult } from "../../toolchains/formats/results.ts";
import { TEST_RUNNERS } from "../../toolchains/runner-hooks.ts";
import type { CreateGate, Gate, GateResult } from "../gate.ts";
import { runTests, type TestRun } from "./run-tests.ts";

/** Up to this many failures may all be flakes, and are worth a third run. */
const FEW = 3;

const AVOIDED = "It failed before, and is now skipped or gone.";

/** The prompt indents the failures, and past 2,000 bytes would cut through the first. */
const SHOWN_BYTES = 1900;

const CURE =
  `Pawl reads ${TEST_RUNNERS.flatMap(({ names }) => names).join(", ")} by itself. ` +
  "Have any other runner print TAP, or write JUnit XML to $PAWL_REPORT.";

/** Stops a candidate on which a test that passed on the incumbent is not reported as passed. */
export const testsGate: CreateGate = (criteria, context) =>
  criteria.tests ? new TestsGate(criteria.tests, criteria, context) : undefined;

class TestsGate implements Gate {
  /** The runs of the incumbent, and of the latest candidates that may become it. */
  private readonly runs = new Map<string, TestRun>();
  /** Tests that both passed and did not on one incumbent. */
  private readonly flaky = new Set<string>();
  private announced = false;

  constructor(
    private readonly command: string,
    private readonly criteria: Criteria,
    private readonly context: JudgeContext,
  ) {}

  async baseline(incumbent: string) {
    const run = await this.incumbentRun(incumbent);
    if (!this.announced) this.announce(run);
    this.announced = true;
    return this.progress(run);
  }

  async check(candidate: Candidate): Promise<GateResult> {
    const before = await this.incumbentRun(candidate.base);
    const { run, lost, flags } = await this.compare(before, candidate.base, candidate.commit);
    const failure = lost ?? (await this.withoutNewTests(before, candidate));
    if (failure) return { stop: { ...unmeasured("failed", failure.reason, failure.output), gate: "tests" }, flags };

    // The last of several runs may have met another flake, and that test must not slip out of the next comparison.
    for (const name of named(before, "passed"))
      if (!this.flaky.has(name)) run.tests.set(name, { name, status: "passed" });
    // Not running a test that failed is no way to finish a loop.
    const avoided = this.criteria.testsAreGoal ? noLongerRun(before, run) : [];
    const fresh = avoided.filter((name) => before.tests.get(name)?.failure !== AVOIDED);
    if (fresh.length > 0) flags.push(`With this change, the failing ${listed(fresh)} no longer ran.`);
    for (const name of avoided) run.tests.set(name, { name, status: "failed", failure: AVOIDED });
    this.remember(candidate.commit, run);
    const failingNew = named(run, "failed").filter((name) => !before.tests.has(name) && !this.flaky.has(name));
    if (failingNew.length > 0 && !this.criteria.testsAreGoal) flags.push(`It adds failing ${listed(failingNew)}.`);
    return {
      flags,
      checks: this.progress(run),
      passed: `tests: ${named(run, "passed").length} pass, and none was lost`,
    };
  }

  async unaffectedBy(broken: string, incumbent: string): Promise<string[]> {
    const required = named(await this.incumbentRun(incumbent), "passed");
    if (required.length === 0) return [];
    const run = await this.run(broken);
    return required.every((name) => passes(run, name)) ? ["the test command"] : [];
  }

  /** For a loop: how many tests pass, and the failures that its next agent is to mend. */
  private progress(run: TestRun): CheckResult[] {
    if (!this.criteria.testsAreGoal) return [];
    const passed = named(run, "passed").length;
    const failing = named(run, "failed").filter((name) => !this.flaky.has(name));
    const unexplained = run.finished.code !== 0 && named(run, "failed").length === 0;
    const problem =
      run.problem ??
      (unexplained ? describeExit(run.finished) : passed === 0 && failing.length === 0 ? "passes no test" : undefined);
    const failure = problem
      ? { reason: `the test command ${problem}`, output: clip(run.finished.output, 1500, 0.2) }
      : failing.length > 0
        ? describeLoss(failing, run)
        : undefined;
    return [{ name: "tests", failure, passed, total: passed + failing.length }];
  }

  private async incumbentRun(commit: string): Promise<TestRun> {
    const run = this.runs.get(commit) ?? (await this.run(commit));
    // A loop's task may be to write the code without which no test can even load.
    if (run.problem && !this.criteria.testsAreGoal) throw this.cannotTest(commit, run);
    this.remember(commit, run);
    return run;
  }

  /** A lost test is tried again on both commits, since a flake is nobody's change. */
  private async compare(before: TestRun, base: string, commit: string) {
    const required = named(before, "passed").filter((name) => !this.flaky.has(name));
    const flags: string[] = [];
    let run = await this.run(commit);
    let lost = required.filter((name) => !passes(run, name));
    const isBroken = () => before.finished.code === 0 && run.finished.code !== 0 && named(run, "failed").length === 0;

    for (let round = 0; round < 2 && (lost.length > 0 || isBroken()) && !run.unbuilt; round++) {
      if (round > 0 && (lost.length > FEW || !lost.some((name) => run.tests.get(name)?.status === "failed"))) break;
      await this.context.quiet();
      run = await this.run(commit);
      const recovered = lost.filter((name) => passes(run, name));
      lost = lost.filter((name) => !passes(run, name));
      if (recovered.length > 0) flags.push(`With this change, ${listed(recovered)} passed only when run again.`);
      if (lost.length > 0) lost = await this.stillPassing(base, lost);
    }
    if (lost.length > 0) return { run, flags, lost: describeLoss(lost, run) };
    const reason = `the test command ${describeExit(run.finished)}, though no test failed`;
    return { run, flags, lost: isBroken() ? { reason, output: run.finished.output } : undefined };
  }

  /** Those of `names` that pass on the incumbent once more. The others are flaky. */
  private async stillPassing(base: string, names: string[]): Promise<string[]> {
    let again = await this.run(base);
    if (again.problem) again = await this.run(base);
    if (again.problem) throw this.cannotTest(base, again);
    const flaky = names.filter((name) => !passes(again, name));
    if (flaky.length > FEW && flaky.length * 2 > again.tests.size) {
      throw this.cannotTest(
        base,
        { ...again, problem: `no longer reports ${listed(flaky)} as passed` },
        "Mend the machine or the tests.",
      );
    }
    for (const name of flaky) this.flaky.add(name);
    if (flaky.length > 0) this.context.report.warn(`Flaky, and from now on no reason to fail: ${listed(flaky)}.`);
    return names.filter((name) => !this.flaky.has(name));
  }

  /** A new test file runs in the same process as the old ones, and could disarm their assertions. */
  private async withoutNewTests(before: TestRun, { base, commit, changed }: Candidate) {
    const { repository } = this.context;
    const suspects = changed.filter((path) => isTestFile(path) && sharesTestProcess(path));
    if (suspects.length === 0 || before.problem) return undefined;
    const added = new Set(await addedPaths(repository, base, commit));
    // Old tests that were open to editing may have come to need the new files.
    if (!suspects.every((path) => added.has(path))) return undefined;
    const trimmed = await withFiles(repository, commit, new Map(suspects.map((path) => [path, undefined])));
    const { lost } = await this.compare(before, base, trimmed);
    return lost && { ...lost, reason: `without its new test files, ${lost.reason}` };
  }

  private async run(commit: string): Promise<TestRun & { unbuilt?: true }> {
    const { gateCheckout: checkout, signal, report } = this.context;
    report.activity(`running the tests at ${commit.slice(0, 7)}`);
    // So that no run passes on what an earlier one left.
    checkout.invalidate();
    const unprepared = await checkout.prepare(commit, signal);
    if (!unprepared) return runTests(checkout, this.command, { signal, timeoutMs: this.criteria.timeoutMs });
    const finished = { code: 1, signal: null, timedOut: false, ms: 0, output: unprepared.output };
    return {
      tests: new Map(),
      duplicates: [],
      problem: `cannot run, as ${unprepared.reason}`,
      finished,
      unbuilt: true,
    };
  }

  private remember(commit: string, run: TestRun): void {
    this.runs.delete(commit);
    this.runs.set(commit, run);
    for (const oldest of [...this.runs.keys()].slice(0, -4)) this.runs.delete(oldest);
  }

  private announce(run: TestRun): void {
    const { report } = this.context;
    const [passing, failing] = [named(run, "passed"), named(run, "failed")];
    if (run.problem) {
      const lastWords = oneLine(run.finished.output.trim().split("\n").slice(-3).join(" "));
      const cause = lastWords && ` It ended with: ${lastWords}`;
      report.warn(`The test command ${run.problem}, so no test counts as passing yet.${cause}\n${CURE}`);
    } else if (passing.length === 0) report.warn("No test passes at the start, so the tests guard nothing yet.");
    else report.say(`Tests: ${passing.length} of ${run.tests.size} pass, and must go on passing.`);
    if (failing.length > 0) report.say(`Already failing, and no reason to fail an attempt: ${listed(failing)}.`);
    if (run.duplicates.length > 0) {
      const names = count(run.duplicates.length, "test name is", "test names are");
      report.warn(
        `${names} not unique, such as "${oneLine(run.duplicates[0] ?? "")}". Such tests are told apart by their order.`,
      );
    }
  }

  private cannotTest(commit: string, { problem, finished }: TestRun, cure = CURE): RunStopped {
    const lines = [
      `Cannot test commit ${commit.slice(0, 7)}: the test command ${problem}.`,
      `$ ${this.command}`,
      clip(finished.output, 4000, 0.2),
      `${cure} Then run the same command again.`,
    ];
    return new RunStopped("metric-failed", printable(lines.filter(Boolean).join("\n")));
  }
}

function passes({ tests }: TestRun, name: string): boolean {
  return tests.get(name)?.status === "passed";
}

function named({ tests }: TestRun, status: TestResult["status"]): string[] {
  return [...tests.values()].filter((test) => test.status === status).map(({ name }) => name);
}

/** The tests that failed `before`, and are skipped or missing in `run`. */
function noLongerRun(before: TestRun, run: TestRun): string[] {
  if (run.problem) return [];
  const failed = named(before, "failed");
  const missing = failed.filter((name) => !run.tests.has(name));
  // A file that could not load is reported as one failure, whose place its tests take once it does.
  const added = [...named(run, "passed"), ...named(run, "failed")].filter((name) => !before.tests.has(name));
  const skipped = failed.filter((name) => run.tests.get(name)?.status === "skipped");
  return added.length >= missing.length ? skipped : [...skipped, ...missing];
}

function listed(names: string[]): string {
  const shown = names.slice(0, FEW).map((name) => `"${oneLine(name, 120)}"`);
  const rest = names.length > FEW ? ` and ${names.length - FEW} more` : "";
  return `${names.length === 1 ? "test" : "tests"} ${shown.join(", ")}${rest}`;
}

/** The broken tests with their failures, wherever those were in the output. */
function describeLoss(lost: string[], run: TestRun): CommandFailure {
  if (run.problem) return { reason: `the test command ${run.problem}`, output: run.finished.output };
  const fate = (name: string) => run.tests.get(name)?.status ?? "missing";
  const tally = (["failed", "skipped", "missing"] as const).flatMap((status) => {
    const n = lost.filter((name) => fate(name) === status).length;
    return n > 0 ? `${n} ${status}` : [];
  });
  // Tests go missing when their file no longer loads, which runners report as a failure under another name.
  const causes = lost.some((name) => fate(name) === "missing") ? named(run, "failed").slice(0, FEW) : [];
  const names = [...new Set([...lost.filter((name) => fate(name) === "failed"), ...causes, ...lost])].slice(0, 20);
  let size = 0;
  const entries = names
    .map((name, index) => {
      const failure = index < FEW && run.tests.get(name)?.failure;
      return `${fate(name).toUpperCase()} ${oneLine(name)}${failure ? `\n${clip(failure, index === 0 ? 700 : 300, 0.4)}` : ""}`;
    })
    .filter((entry, index) => {
      size += Buffer.byteLength(entry.replace(/^/gm, "    ")) + 1;
      return index === 0 || size <= SHOWN_BYTES;
    });
  const unexplained = run.finished.code !== 0 && !names.some((name) => run.tests.get(name)?.failure);
  return {
    reason: `it lost ${count(lost.length, "passing test")} (${tally.join(", ")}): ${listed(lost).replace(/^tests? /, "")}`,
    output: [...entries, ...(unexplained ? [clip(run.finished.output, 1000, 0)] : [])].join("\n"),
  };
}
