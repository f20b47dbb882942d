import type { CheckoutSource } from "../../checkouts/checkout.ts";
import type { Place } from "../../checkouts/temporary.ts";
import type { Criteria } from "../../core/criteria.ts";
import { experimentJudge } from "../../measure/keep-rule.ts";
import type { Evaluator } from "../../runs/evaluator.ts";
import { RunHost } from "../../runs/host.ts";
import { type AssistLimits, budgetOf } from "../assist.ts";

/** An experiment's gates and judge outside any run. Nothing that they find goes on record. */
export function standaloneEvaluator(
  source: CheckoutSource,
  criteria: Criteria,
  { workspace, report, signal, limits = {} }: Place & { limits?: AssistLimits },
): Evaluator {
  let saved: unknown;
  const save = (state: unknown) => {
    saved = state;
  };
  const run = { signal, report, ...budgetOf(limits), state: { load: () => saved, save } };
  return new RunHost(source, workspace).evaluator({ criteria, createJudge: experimentJudge }, run);
}
