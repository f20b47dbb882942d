import { describeObstacle } from "../../checkouts/executor.ts";
import type { JudgeContext } from "../../checkouts/judge-context.ts";
import type { Criteria } from "../../core/criteria.ts";
import { HOUR, SECOND } from "../../core/duration.ts";
import type { Candidate } from "../../core/judge.ts";
import { RunStopped } from "../../core/stop.ts";
import { clip, count, oneLine } from "../../core/text.ts";
import { type CheckResult, type CommandFailure, unmeasured } from "../../core/verdict.ts";
import { describeExit } from "../../platform/process.ts";
import { isTestFile, sharesTestProcess } from "../../toolchains/file-kinds.ts";
import type { TestRun } from "../../toolchains/formats/results.ts";
import { TEST_RUNNERS } from "../../toolchains/runner-hooks.ts";
import { type CreateGate, type Gate, type GateResult, TEST_COMMAND } from "../gate.ts";
import { type Outcome, SUITE, TestHistory } from "./history.ts";
import { describeFailing, describeLoss, describePassing, listed } from "./messages.ts";
import { type CommitTestRun, named, passes, runTests, testCommit } from "./run-tests.ts";

/** Up to this many tests that fail together may well be flakes. */
const FEW = 3;
/** Failures on the candidate and passes on the incumbent, together. A flake gives such a split about once in 50. */
const PROOF = 6;
/** A test that failed once on the candidate must pass so many times there. */
const RECOVERY = 5;
/** A test that fails only now and then on the candidate, or ever on the incumbent, must pass there so many times in a row. */
const STEADY = 10;
/** An incumbent that fails so many times in a row is not flaky: something outside its checkout is broken. */
const BROKEN = 5;
/** Of one commit, for one question. */
const MOST_RUNS = 12;

/** A suite that takes so many times as long as before has hung. */
const SLOWDOWN = 3;

const AVOIDED = "It failed before, and is now skipped or gone.";

const CURE =
  `Pawl reads ${TEST_RUNNERS.flatMap(({ names }) => names).join(", ")} by itself. ` +
  "Have any other runner print TAP, or write JUnit XML to $PAWL_REPORT.";

/** Stops a candidate on which a test that passed on the incumbent is not reported as passed. */
export const testsGate: CreateGate = (criteria, context) =>
  criteria.tests ? new TestsGate(criteria.tests, criteria, context) : undefined;

/** Why a candidate was stopped. */
interface Fault extends CommandFailure {
  names: string[];
  /** They passed in some of its runs. */
  unsteady?: boolean;
  /** Since it ran, they fail on the incumbent too. */
  lasting?: boolean;
  /** A later candidate has been stopped for the same damage. */
  repeated?: boolean;
}

interface Comparison {
  /** The candidate's last. */
  run: TestRun;
  flags: string[];
  fault?: Fault;
}

class TestsGate implements Gate {
  readonly runsCommands = true;
  /** The runs of the incumbent, and of the latest candidates that may become it. */
  private readonly runs = new Map<string, TestRun>();
  private readonly history = new TestHistory();
  /** The latest candidate that was stopped, other than parts of it. */
  private stopped?: { candidate: Candidate; fault: Fault };
  /** Tests that a candidate made unsteady. One lucky pass must not clear its parts, its mend or the next attempt. */
  private readonly unsettled = new Set<string>();
  private announced = false;

  constructor(
    private readonly command: string,
    private readonly criteria: Criteria,
    private readonly context: JudgeContext,
  ) {}

  costMs(): number {
    return this.context.costs?.tests ?? 0;
  }

  async baseline(incumbent: string) {
    const run = await this.incumbentRun(incumbent);
    if (this.context.costs) this.context.costs.tests = run.finished.ms;
    if (!this.announced) this.announce(run);
    this.announced = true;
    return this.progress(run);
  }

  async check(candidate: Candidate): Promise<GateResult> {
    const before = await this.withoutMended(await this.incumbentRun(candidate.base), candidate);
    const known = this.stopped && isPartOf(candidate, this.stopped.candidate) ? this.stopped.fault : undefined;
    const damage = known ? undefined : await this.lastingDamage(candidate.base);
    const compared = damage ? { run: before, flags: [], fault: damage } : await this.compare(before, candidate, known);
    const { run, flags } = compared;
    const fault = compared.fault ?? (await this.withoutNewTests(before, candidate, known));
    if (fault) {
      if (!known) this.stopped = { candidate, fault };
      if (fault.unsteady) for (const name of fault.names) this.unsettled.add(name);
      return { stop: { ...unmeasured("failed", fault.reason, fault.output), gate: "tests" }, flags };
    }

    if (!known) this.unsettled.clear();
    this.history.record(this.outcomes(before, run));
    run.succeeded ||= before.succeeded && !this.criteria.testsAreGoal;
    // The last of several runs may have met another flake, and that test must not slip out of the next comparison.
    for (const name of named(before, "passed"))
      if (!this.history.flaky.has(name)) run.tests.set(name, { name, status: "passed" });
    // Not running a test that failed is no way to finish a loop.
    const avoided = this.criteria.testsAreGoal ? await this.avoided(before, run, candidate) : [];
    const fresh = avoided.filter((name) => before.tests.get(name)?.failure !== AVOIDED);
    if (fresh.length > 0) flags.push(`With this change, the failing ${listed(fresh)} no longer ran.`);
    for (const name of avoided) run.tests.set(name, { name, status: "failed", failure: AVOIDED });
    this.remember(candidate.commit, run);
    const failingNew = this.history.newFailures(before, run);
    if (failingNew.length > 0 && !this.criteria.testsAreGoal) flags.push(`It adds failing ${listed(failingNew)}.`);
    return {
      flags,
      checks: this.progress(run),
      passed: `tests: ${named(run, "passed").length} pass, and none was lost`,
    };
  }

  async unaffectedBy(_broken: string, incumbent: string): Promise<string[]> {
    const before = await this.incumbentRun(incumbent);
    const required = named(before, "passed");
    if (required.length === 0) return [];
    const { checkouts, signal } = this.context;
    // A hang counts as affected, and is not worth waiting for.
    const timeoutMs = 5 * before.finished.ms + 10 * SECOND;
    const run = await runTests(checkouts[1], this.command, { signal, timeoutMs });
    return run.succeeded === before.succeeded && required.every((name) => passes(run, name)) ? [TEST_COMMAND] : [];
  }

  /** For a loop: how many tests pass, and the failures that its next agent is to mend. */
  private progress(run: TestRun): CheckResult[] {
    if (!this.criteria.testsAreGoal) return [];
    const passed = named(run, "passed").length;
    const failing = named(run, "failed").filter((name) => !this.history.flaky.has(name));
    const unexplained = run.finished.code !== 0 && named(run, "failed").length === 0;
    const problem =
      run.problem ??
      (unexplained ? describeExit(run.finished) : passed === 0 && failing.length === 0 ? "passes no test" : undefined);
    const failure = problem
      ? { reason: `the test command ${problem}`, output: clip(run.finished.output, 1500, 0.2) }
      : failing.length > 0
        ? describeLoss(failing, run)
        : undefined;
    const names = failing.filter((name) => run.tests.get(name)?.failure === AVOIDED);
    const avoided = names.length > 0 ? { command: this.command, names } : undefined;
    return [{ name: "tests", failure, passed, total: passed + failing.length, avoided }];
  }

  /** Tests that the change itself adds cannot take the place of one that has gone missing. */
  private async avoided(before: TestRun, run: TestRun, { base, commit, changed }: Candidate): Promise<string[]> {
    const avoided = noLongerRun(before, run);
    const excused = named(before, "failed").filter((name) => !run.tests.has(name) && !avoided.includes(name));
    if (excused.length === 0 || !changed.some(isTestFile) || run.problem) return avoided;
    const written = (await this.context.repository.addedPaths(base, commit)).filter(isTestFile);
    const trimmed = await this.context.repository.withoutFiles(commit, written);
    const alone = noLongerRun(before, await this.run(trimmed));
    return [...avoided, ...excused.filter((name) => alone.includes(name))];
  }

  /** A loop may mend, rename or remove the tests that it wrote. Which those are shows in a run without their files. */
  private async withoutMended(before: TestRun, { base, changed }: Candidate): Promise<TestRun> {
    const { task, repository } = this.context;
    if (!task || !changed.some(isTestFile)) return before;
    const users = await task.usersCommit(base);
    const written = new Set(await repository.addedPaths(users, base));
    const mended = changed.filter((path) => isTestFile(path) && written.has(path));
    if (mended.length === 0) return before;
    const rest = await this.run(await repository.withoutFiles(base, mended));
    // The run's own script may be what runs the user's tests.
    const isScript = rest.problem && mended.some((path) => path.endsWith(".sh") || this.command.includes(path));
    if (isScript && (await repository.pathsIn(users)).some(isTestFile)) return before;
    const tests = [...before.tests].filter(([name, { failure }]) => rest.tests.has(name) || failure === AVOIDED);
    return { ...before, tests: new Map(tests) };
  }

  private async incumbentRun(commit: string): Promise<TestRun> {
    const run = this.runs.get(commit) ?? (await this.firstRun(commit));
    // A loop's task may be to write the code without which no test can even load.
    if (run.problem && !this.criteria.testsAreGoal) throw this.cannotTest(commit, run);
    this.remember(commit, run);
    return run;
  }

  /** A flake in the first run would leave its test, the exit code and all that runs later unguarded. */
  private async firstRun(commit: string): Promise<TestRun> {
    let run = await this.run(commit, 0);
    if (!run.succeeded && !run.problem && !this.criteria.testsAreGoal) {
      const second = await this.run(commit, 1);
      this.learnNames(run, second);
      if (second.succeeded && !second.problem) {
        this.history.record(this.outcomes(second, run));
        run = second;
      }
    }
    this.history.record(this.outcomes(run, run));
    const { command, names = [] } = this.context.task?.checks().find(({ avoided }) => avoided)?.avoided ?? {};
    for (const name of names) {
      // Another command may leave a test out on purpose.
      const status = run.tests.get(name)?.status ?? (command === this.command && "skipped");
      if (status === "skipped") run.tests.set(name, { name, status: "failed", failure: AVOIDED });
    }
    return run;
  }

  private outcomes(before: TestRun, run: TestRun, addsTests = false): Map<string, Outcome> {
    return this.history.outcomes(before, run, Boolean(this.criteria.testsAreGoal) || (addsTests && !before.succeeded));
  }

  /** Runs the candidate until each test is cleared, or one has failed often enough to ask how the incumbent fares. */
  private async compare(before: TestRun, { base, commit, changed }: Candidate, known?: Fault): Promise<Comparison> {
    const addsTests = changed.some(isTestFile);
    let run = await this.run(commit);
    const runs = [run];
    for (;;) {
      for (const each of [before, ...runs]) this.history.rename(each);
      const outcomes = runs.map((each) => this.outcomes(before, each, addsTests));
      const times = (name: string, outcome: Outcome) => outcomes.filter((each) => each.get(name) === outcome).length;
      const isCleared = (name: string) => {
        const [passed, failed] = [times(name, "passed"), times(name, "failed")];
        if (failed > 0 || this.unsettled.has(name)) return failed < 2 && passed >= RECOVERY;
        return passed > 0 || (name === SUITE && runs.length >= FEW);
      };
      const required = [...(outcomes[0]?.keys() ?? [])].filter((name) => !this.history.flaky.has(name));
      const open = required.filter((name) => !isCleared(name));
      if (open.length === 0) {
        const recovered = required.filter((name) => times(name, "failed") > 0);
        const flags =
          recovered.length > 0 ? [`With this change, ${subject(recovered)} passed only when run again.`] : [];
        return { run, flags };
      }

      const stop = (names: string[], more: Partial<Fault> = {}) => {
        const worst = runs.findLast((_, i) => names.some((name) => outcomes[i]?.get(name) === "failed")) ?? run;
        return { run, flags: [], fault: this.describe(before, worst, { names, ...more }) };
      };
      const isKnown = open.some((name) => known?.names.includes(name) && times(name, "failed") > 0);
      if (isKnown || run.unbuilt) return stop(open);

      const proof = open.length > FEW + 1 ? PROOF - 2 : PROOF;
      const repeated = open.filter((name) => times(name, "failed") > 1);
      // The incumbent is run once more in any case.
      const always = repeated.filter(
        (name) =>
          times(name, "passed") === 0 &&
          times(name, "failed") + Math.max(proof / 2, this.history.streak(name) + 1) >= proof,
      );
      const suspects = always.length > 0 ? always : repeated.filter((name) => times(name, "passed") > 0);
      if (suspects.length === 0 && runs.length === MOST_RUNS) return stop(open);
      await this.context.quiet();
      if (suspects.length === 0) {
        run = await this.run(commit);
        runs.push(run);
        continue;
      }
      const unsteady = always.length === 0;
      const { names, lasting } = await this.steadyOn(base, before, suspects, unsteady ? STEADY : proof / 2);
      if (names.length > 0) return stop(names, { unsteady, lasting });
    }
  }

  /**
   * Runs the incumbent until those of `suspects` that are not flaky have passed `streak` times in a row, and returns them.
   * Only a pass and then a failure, with no run of a candidate in between, makes a test flaky. A failure alone may come
   * from what the candidate left in a database or on a port.
   */
  private async steadyOn(base: string, before: TestRun, suspects: string[], streak: number) {
    const { history } = this;
    const hasPassed = new Set<string>();
    let names = suspects;
    for (let runs = 1, failures = 0; ; runs++) {
      const run = await this.run(base);
      if (this.learnNames(before, run)) return { names: [] };
      const outcomes = run.problem ? new Map<string, Outcome>() : this.outcomes(before, run);
      history.record(outcomes);
      // The tests that a crash kept from running are not flaky themselves.
      const isFault = (name: string) => name === SUITE || run.tests.has(name) || outcomes.get(SUITE) !== "failed";
      const flaky = [...hasPassed].filter((name) => outcomes.get(name) === "failed" && isFault(name));
      this.noteFlaky(flaky, base, run);
      for (const [name, outcome] of outcomes) if (outcome === "passed") hasPassed.add(name);

      names = names.filter((name) => !history.flaky.has(name));
      const failing = names.filter((name) => run.problem || outcomes.get(name) === "failed");
      failures = failing.length > 0 ? failures + 1 : 0;
      if (failures === BROKEN) return { names: failing, lasting: true };
      const isSteady =
        failing.length === 0 &&
        names.every((name) => history.streak(name) >= (history.doubted.has(name) ? STEADY : streak));
      if (isSteady || runs === MOST_RUNS) return { names };
    }
  }

  private noteFlaky(names: string[], base: string, run: TestRun): void {
    const fresh = names.filter((name) => !this.history.flaky.has(name));
    if (fresh.length > FEW && fresh.length * 2 > run.tests.size) throw this.noLongerPass(fresh, base, run);
    for (const name of fresh) this.history.flaky.add(name);
    if (fresh.length > 0) this.context.report.warn(`Flaky, and from now on no reason to fail: ${subject(fresh)}.`);
  }

  private learnNames(first: TestRun, second: TestRun): boolean {
    const found = this.history.learnNames(first, second);
    if (found.length === 0) return false;
    for (const run of [first, second, ...this.runs.values()]) this.history.rename(run);
    this.context.report.warn(`Names vary from run to run, and are matched by their steady part: ${listed(found)}.`);
    return true;
  }

  /**
   * A run that stops judges its waiting attempt afresh when it resumes, with the damaged tests as failing already. So the
   * next candidate, which may be the same attempt after its mend, gets the same verdict. The one after it stops the run.
   */
  private async lastingDamage(base: string): Promise<Fault | undefined> {
    const fault = this.stopped?.fault;
    this.stopped = undefined;
    if (!fault?.lasting) return undefined;
    const run = await this.run(base);
    const failing = fault.names.filter((name) => (name === SUITE ? !run.succeeded : !passes(run, name)));
    if (failing.length === 0) return undefined;
    if (fault.repeated) throw this.noLongerPass(failing, base, run);
    return { ...fault, repeated: true };
  }

  private describe(before: TestRun, run: TestRun, fault: Omit<Fault, keyof CommandFailure>): Fault {
    const lost = named(before, "passed").filter((name) => !passes(run, name) && !this.history.flaky.has(name));
    const added = this.history.newFailures(before, run);
    let failure = describeLoss(lost.length > 0 ? lost : added, run);
    if (lost.length === 0 && added.length > 0) failure.reason = `it adds failing ${listed(added)}`;
    if (lost.length === 0 && added.length === 0) {
      const exit = run.finished.code === 0 ? "failed inside a pipeline" : describeExit(run.finished);
      failure = { reason: `the test command ${exit}, though no test failed`, output: run.finished.output };
    }
    const when = fault.unsteady ? "now and then, and never on the incumbent, " : "";
    const since = fault.lasting
      ? ". Since it ran, the incumbent fails too: look for damage outside the checkout, such as in a test database"
      : "";
    return { ...fault, reason: when + failure.reason + since, output: failure.output };
  }

  /** A new test file runs in the same process as the old ones, and could disarm their assertions. */
  private async withoutNewTests(before: TestRun, candidate: Candidate, known?: Fault) {
    const { base, commit, changed } = candidate;
    const { repository } = this.context;
    const suspects = changed.filter((path) => isTestFile(path) && sharesTestProcess(path));
    if (suspects.length === 0 || before.problem) return undefined;
    const added = new Set(await repository.addedPaths(base, commit));
    // Old tests that were open to editing may have come to need the new files.
    if (!suspects.every((path) => added.has(path))) return undefined;
    const trimmed = await repository.withoutFiles(commit, suspects);
    const { fault } = await this.compare(before, { ...candidate, commit: trimmed }, known);
    return fault && { ...fault, reason: `without its new test files, ${fault.reason}` };
  }

  private async run(commit: string, shared?: number): Promise<CommitTestRun> {
    const { gateCheckout, signal, report } = this.context;
    report.activity(`running the tests at ${commit.slice(0, 7)}`);
    const run = await testCommit(gateCheckout, this.command, commit, { signal, timeoutMs: this.timeoutMs, shared });
    this.history.rename(run);
    return run;
  }

  /** A limit that the user did not set is only there to end a hang, so it follows the time that the suite takes. */
  private get timeoutMs(): number | undefined {
    const { timeoutMs = 0, timeoutIsDefault, testsAreGoal } = this.criteria;
    if (!timeoutIsDefault) return this.criteria.timeoutMs;
    const finished = [...this.runs.values()].map((run) => (run.finished.timedOut ? 0 : run.finished.ms));
    // A loop's task may be to mend a test that hangs.
    if (finished.length === 0) return testsAreGoal ? HOUR : undefined;
    return Math.max(timeoutMs, SLOWDOWN * Math.max(...finished));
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
    else report.say(`Tests: ${describePassing(run)}, and must go on passing.`);
    if (failing.length > 0) report.say(describeFailing(failing, run));
    if (run.duplicates.length > 0) {
      const names = count(run.duplicates.length, "test name is", "test names are");
      report.warn(
        `${names} not unique, such as "${oneLine(run.duplicates[0] ?? "")}". Such tests are told apart by their order.`,
      );
    }
  }

  private noLongerPass(names: string[], base: string, run: TestRun): RunStopped {
    const problem = run.problem ?? `no longer reports ${subject(names)} as passed`;
    return this.cannotTest(base, { ...run, problem }, "Mend the machine or the tests.");
  }

  private cannotTest(commit: string, { problem, finished }: TestRun, cure = CURE): RunStopped {
    const opening = `Cannot test commit ${commit.slice(0, 7)}: the test command ${problem}`;
    return new RunStopped("metric-failed", describeObstacle(opening, this.command, finished.output, cure));
  }
}

/** Whether `candidate` looks like some of the commits of `whole`, tried in search of the one at fault. */
function isPartOf(candidate: Candidate, whole: Candidate): boolean {
  const isShorter = (candidate.commits?.length ?? 1) < (whole.commits?.length ?? 1);
  return isShorter && candidate.changed.every((path) => whole.changed.includes(path));
}

function subject(names: string[]): string {
  const tests = names.filter((name) => name !== SUITE);
  return tests.length > 0 ? listed(tests) : "the suite as a whole";
}

/** The tests that failed `before`, and are skipped or missing in `run`. */
function noLongerRun(before: TestRun, run: TestRun): string[] {
  if (run.problem) return [];
  const failed = named(before, "failed");
  const gone = failed.filter((name) => !run.tests.has(name));
  const missing = gone.filter((name) => before.tests.get(name)?.failure !== AVOIDED);
  // A file that could not load is reported as one failure, whose place its tests take once it does.
  const added = [...named(run, "passed"), ...named(run, "failed")].filter((name) => !before.tests.has(name));
  const skipped = failed.filter((name) => run.tests.get(name)?.status === "skipped");
  return [...skipped, ...gone.filter((name) => added.length < missing.length || !missing.includes(name))];
}
