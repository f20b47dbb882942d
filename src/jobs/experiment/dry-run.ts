// All that a run does before its first attempt, with no agent and nothing on record, and what that shows.

import { Checkout } from "../../checkouts/checkout.ts";
import { withTemporaryCheckouts } from "../../checkouts/temporary.ts";
import { formatDuration } from "../../core/duration.ts";
import type { Reporter } from "../../core/reporter.ts";
import { count, oneLine } from "../../core/text.ts";
import { runTests, type TestRun } from "../../gates/tests/run-tests.ts";
import { experimentJudge } from "../../measure/keep-rule.ts";
import { stateSchema, withStates } from "../../measure/metric-state.ts";
import { Profiles } from "../../measure/profile/profile.ts";
import { measuringMs } from "../../measure/verdict.ts";
import type { Repository } from "../../platform/repository.ts";
import type { Workspace } from "../../platform/workspace.ts";
import { RunHost } from "../../runs/host.ts";
import { Scheduler } from "../../runs/scheduler.ts";
import type { Experiment } from "./experiment.ts";
import { criteriaOf, profileOf } from "./job.ts";

const TEST_RUNS = 3;
const FUNCTIONS_SHOWN = 5;

interface DryRunContext {
  repository: Repository;
  workspace: Workspace;
  /** The revision that the run would start from. */
  from: string;
  sandbox?: boolean;
  report: Reporter;
  signal: AbortSignal;
}

/** Throws `RunStopped` where a run would stop. */
export async function dryRun(experiment: Experiment, context: DryRunContext): Promise<string[]> {
  const { repository, workspace, report, signal } = context;
  const commit = await repository.git.run(["rev-parse", context.from]);
  const criteria = { ...criteriaOf(experiment, repository), sandbox: context.sandbox };
  return withTemporaryCheckouts(repository, workspace, criteria, async (source) => {
    const findings: string[] = [];
    let state: unknown;
    const evaluator = new RunHost(source, workspace, new Scheduler()).evaluator(
      { criteria, createJudge: experimentJudge },
      {
        signal,
        state: {
          load: () => state,
          save(saved) {
            state = saved;
          },
        },
        report: { ...report, say: (text) => findings.push(text) },
        spend() {},
        budgetLeft: () => Number.POSITIVE_INFINITY,
        requireBudget() {},
      },
    );
    await evaluator.baseline(commit);
    findings.push(describeSourceCheck(evaluator.unaffected));

    const checkout = new Checkout(source, "dry-run");
    const setUpMs = await timeToPrepare(checkout, commit, signal);
    const buildMs = await timeToPrepare(checkout, commit, signal);
    findings.unshift(
      `A checkout takes ${formatDuration(setUpMs)} to make, and ${formatDuration(buildMs)} for each further commit.`,
    );
    const tests = await repeatTests(experiment, checkout, commit, context);
    if (tests.length > 0) findings.push(describeFlakes(tests));

    const settings = profileOf(experiment);
    const profile = settings && (await new Profiles(settings, checkout, report, signal).of(commit));
    if (profile)
      findings.push(["The profile starts:", ...profile.text.split("\n").slice(0, FUNCTIONS_SHOWN)].join("\n  "));

    let gatesMs = tests.length > 0 ? buildMs + Math.min(...tests.map(({ finished }) => finished.ms)) : 0;
    for (const command of experiment.sameOutput)
      gatesMs += (await checkout.run(command, { timeoutMs: experiment.timeoutMs, signal })).ms;
    const chain = withStates(experiment.metrics, stateSchema.safeParse(state).data?.incumbent.tracks);
    const total = (bound: "usual" | "most") => formatDuration(buildMs + gatesMs + measuringMs(chain, bound));
    const besides = `the agent's turn${experiment.review === false ? "" : " and any review of a keep"}`;
    return [
      ...findings,
      `With its build and its gates, an attempt will take about ${total("usual")}, and up to ${total("most")}, besides ${besides}.`,
    ];
  });
}

/** The baseline has shown that it can be prepared. */
async function timeToPrepare(checkout: Checkout, commit: string, signal: AbortSignal): Promise<number> {
  const started = performance.now();
  checkout.invalidate();
  await checkout.prepare(commit, signal);
  return performance.now() - started;
}

async function repeatTests(
  { tests, timeoutMs }: Experiment,
  checkout: Checkout,
  commit: string,
  context: DryRunContext,
) {
  const { report, signal } = context;
  const runs: TestRun[] = [];
  while (tests && runs.length < TEST_RUNS) {
    report.activity(`looking for flaky tests, run ${runs.length + 1} of ${TEST_RUNS}`);
    runs.push(await runTests(checkout, tests, { signal, timeoutMs }));
    await timeToPrepare(checkout, commit, signal);
  }
  return runs;
}

function describeFlakes(runs: TestRun[]): string {
  const passes = (name: string) => runs.filter(({ tests }) => tests.get(name)?.status === "passed").length;
  const names = new Set(runs.flatMap(({ tests }) => [...tests.keys()]));
  const flaky = [...names].filter((name) => passes(name) > 0 && passes(name) < runs.length);
  if (flaky.length === 0) return `No test was flaky in ${runs.length} runs.`;
  const listed = flaky.slice(0, 10).map((name) => `${oneLine(name)} (passed ${passes(name)} of ${runs.length} runs)`);
  return [
    `${count(flaky.length, "test is", "tests are")} flaky. A run allows for that, at the cost of running tests again:`,
    ...listed,
  ].join("\n  ");
}

function describeSourceCheck(unaffected: string[] | undefined): string {
  if (!unaffected) return "Whether the checkout's code is what runs is not known, since every file is protected.";
  if (unaffected.length === 0) return "The checkout's code is what runs: destroying it changes the results.";
  return `The checkout's code may NOT be what runs: destroying it makes no difference to ${unaffected.join(", ")}.`;
}
