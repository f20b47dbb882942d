// All that a run does before its first attempt, with no agent and nothing on record, and what that shows.

import { Checkout } from "../../checkouts/checkout.ts";
import { type Place, withTemporaryCheckouts } from "../../checkouts/temporary.ts";
import { MINUTE } from "../../core/duration.ts";
import { count, oneLine } from "../../core/text.ts";
import { testCommit } from "../../gates/tests/run-tests.ts";
import { Profiles } from "../../measure/profile/profile.ts";
import type { TestRun } from "../../toolchains/formats/results.ts";
import type { Experiment } from "./doc.ts";
import { criteriaOf, profileOf } from "./job.ts";
import { standaloneEvaluator } from "./standalone.ts";

const TEST_RUNS = 3;
const SLOW_SUITE_MS = MINUTE;
const FUNCTIONS_SHOWN = 5;

interface DryRunContext extends Place {
  /** The revision that the run would start from. */
  from: string;
  sandbox?: boolean;
}

/** Throws `RunStopped` where a run would stop. */
export async function dryRun(experiment: Experiment, context: DryRunContext): Promise<string[]> {
  const { repository, report, signal } = context;
  const commit = await repository.git.idOf(context.from);
  const criteria = { ...criteriaOf(experiment, repository), sandbox: context.sandbox };
  return withTemporaryCheckouts(context, criteria, async (source) => {
    const findings: string[] = [];
    const quiet = { ...report, say: (text: string) => findings.push(text) };
    const limits = { maxCost: Number.POSITIVE_INFINITY };
    const evaluator = standaloneEvaluator(source, criteria, { ...context, report: quiet, limits });
    await evaluator.baseline(commit);
    findings.push(describeSourceCheck(evaluator.unaffected));

    // The evaluator is done with this one, which is set up already.
    const checkout = new Checkout(source, "gates");
    const tests = await repeatTests(experiment, checkout, commit, context);
    if (tests.length > 1) findings.push(describeFlakes(tests));

    const settings = profileOf(experiment);
    const profile = settings && (await new Profiles(settings, checkout, report, signal).of(commit));
    if (profile)
      findings.push(["The profile starts:", ...profile.text.split("\n").slice(0, FUNCTIONS_SHOWN)].join("\n  "));
    return findings;
  });
}

/** The first runs are the baseline's. A slow suite is not repeated: a run finds its flakes as it meets them. */
async function repeatTests(
  { tests, timeoutMs }: Experiment,
  checkout: Checkout,
  commit: string,
  context: DryRunContext,
) {
  const { report, signal } = context;
  const runs: TestRun[] = [];
  while (tests && runs.length < TEST_RUNS && (runs[0]?.finished.ms ?? 0) < SLOW_SUITE_MS) {
    report.activity(`looking for flaky tests, run ${runs.length + 1} of ${TEST_RUNS}`);
    const options = { signal, shared: runs.length, timeoutMs: runs.length > 0 ? timeoutMs : undefined };
    runs.push(await testCommit(checkout, tests, commit, options));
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
