import type { CheckoutSource } from "../../checkouts/checkout.ts";
import type { Criteria } from "../../core/criteria.ts";
import type { Reporter } from "../../core/reporter.ts";
import { RunStopped } from "../../core/stop.ts";
import { experimentJudge } from "../../measure/keep-rule.ts";
import type { Workspace } from "../../platform/workspace.ts";
import type { Evaluator } from "../../runs/evaluator.ts";
import { type RunContext, RunHost } from "../../runs/host.ts";
import { Scheduler } from "../../runs/scheduler.ts";
import { DEFAULT_LIMITS } from "../../runs/stop-rules.ts";
import type { AssistLimits } from "../assist.ts";

interface Context {
  workspace: Workspace;
  report: Reporter;
  signal: AbortSignal;
  limits?: AssistLimits;
}

/** An experiment's gates and judge outside any run. Nothing that they find goes on record. */
export function standaloneEvaluator(
  source: CheckoutSource,
  criteria: Criteria,
  { workspace, report, signal, limits = {} }: Context,
): Evaluator {
  let state: unknown;
  const budgetLeft = () => limits.maxCost ?? DEFAULT_LIMITS.maxCostUsd;
  const run: RunContext = {
    signal,
    report,
    budgetLeft,
    state: {
      load: () => state,
      save(saved) {
        state = saved;
      },
    },
    spend(usd, account = "billed") {
      if (account === "billed") limits.maxCost = budgetLeft() - usd;
    },
    requireBudget() {
      if (budgetLeft() <= 0) throw new RunStopped("max-cost", "the budget is spent");
    },
  };
  return new RunHost(source, workspace, new Scheduler()).evaluator({ criteria, createJudge: experimentJudge }, run);
}
