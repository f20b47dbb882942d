// `pawl-check`: the gates that need no reviewer and no holdout, on the working tree against the turn's base.

import { z } from "zod";
import { type JudgeContext, OUTSIDE_A_RUN } from "../../checkouts/judge-context.ts";
import type { Candidate } from "../../core/judge.ts";
import { clip, joinLines } from "../../core/text.ts";
import { unmeasured } from "../../core/verdict.ts";
import { checksGate } from "../../gates/checks.ts";
import type { Gate, GateResult } from "../../gates/gate.ts";
import { protectionGate } from "../../gates/protection/protection.ts";
import { sameOutputGate } from "../../gates/same-output.ts";
import { secretsGate } from "../../gates/secrets.ts";
import { describeLoss } from "../../gates/tests/messages.ts";
import { named, passes, runTests } from "../../gates/tests/run-tests.ts";
import { compareAtSizes } from "../../measure/sizes.ts";
import { workspaceOf } from "../../platform/workspace.ts";
import type { Workbench } from "./workbench.ts";

export async function checkWorkingTree(bench: Workbench): Promise<{ text: string; passed: boolean }> {
  const { base, criteria } = bench.settings;
  const commit = await bench.workingTree();
  if (commit === base) return { text: "Nothing has changed in this turn.", passed: true };
  const candidate = { base, commit, changed: await bench.source.repository.changedPaths(base, commit) };
  const context = judgeContext(bench);
  const gates = [secretsGate, protectionGate, checksGate, sameOutputGate].flatMap(
    (create) => create(criteria, context) ?? [],
  );
  const all: Gate[] = [...gates, { check: (candidate) => checkTests(bench, candidate) }];

  const passed: string[] = [];
  for (const gate of all) {
    const { stop, ...result } = (await gate.check?.(candidate)) ?? {};
    if (stop) {
      const { reason, output } = stop.feedback;
      return { text: joinLines([`Pawl would stop this: ${reason}.`, output]), passed: false };
    }
    if (result.passed) passed.push(result.passed);
  }
  return { text: `Passed: ${passed.join("; ") || "there is nothing to check"}.`, passed: true };
}

/** One run, against one of the base for the whole turn. The real gate takes several to tell a flake, which the agent can see itself. */
async function checkTests(bench: Workbench, { base, commit }: Candidate): Promise<GateResult> {
  const { signal, settings } = bench;
  const { tests: command, timeoutMs } = settings.criteria;
  const checkout = bench.view();
  const failed = (reason: string, output: string) => ({ stop: unmeasured("failed", reason, clip(output, 4000, 0.2)) });
  const unbuilt = await checkout.prepare(commit, signal);
  if (unbuilt) return failed(unbuilt.reason, unbuilt.output);
  if (!command) return {};

  const run = await runTests(checkout, command, { signal, timeoutMs });
  const before = await bench.remembered(
    "tests",
    z.object({ passing: z.array(z.string()), succeeded: z.boolean() }),
    async () => {
      await checkout.prepare(base, signal);
      const first = await runTests(checkout, command, { signal, timeoutMs });
      return { passing: named(first, "passed"), succeeded: first.succeeded };
    },
  );
  const passing = named(run, "passed").length;
  // Some names vary from run to run.
  const lost = before.passing.filter(
    (name) => !passes(run, name) && (run.tests.has(name) || passing < before.passing.length),
  );
  if (lost.length > 0 || run.problem) {
    const { reason, output } = describeLoss(lost, run);
    return failed(reason, output);
  }
  if (before.succeeded && !run.succeeded) return failed("the test command fails", run.finished.output);
  return { passed: `tests: ${passing} pass, and none was lost` };
}

function judgeContext(bench: Workbench): JudgeContext {
  const { source, report, signal } = bench;
  const context: JudgeContext = {
    compareAtSizes: (request) => compareAtSizes(context, request),
    ...{ repository: source.repository, workspace: workspaceOf(source.repository, source.env), report, signal },
    ...{ checkouts: bench.views(), gateCheckout: bench.view(), reviewCheckout: bench.view() },
    referenceCheckout: bench.view(),
    state: { load: () => undefined, save() {} },
    budgetLeft: () => 0,
    ...OUTSIDE_A_RUN,
  };
  return context;
}
