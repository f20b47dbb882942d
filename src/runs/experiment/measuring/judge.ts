import type { Judge, JudgeContext } from "../../job.ts";
import type { Metric } from "../experiment.ts";
import { KeepRule } from "./keep-rule.ts";
import { checkoutMeter } from "./meter.ts";

/** The keep rule on real checkouts and commands. */
export function experimentJudge(metrics: Metric[], context: JudgeContext): Judge {
  return new KeepRule(metrics, checkoutMeter(context), context);
}
