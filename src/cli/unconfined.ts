import { agreeToUnguardedLinks, type Commands, refusal, riskOfStarting } from "../checkouts/confinement.ts";
import { UsageError } from "../core/errors.ts";
import type { Workspace } from "../platform/workspace.ts";
import { warn } from "./print.ts";
import { askOnce, canAsk, isYes } from "./questions.ts";

/**
 * Throws if an agent's code would run unconfined, unless the user says yes. The answer goes into `flags` and the
 * environment, where the run finds it.
 */
export async function confirmConfinement(
  criteria: Commands,
  workspace: Workspace,
  flags: { sandbox?: boolean },
  ask: (question: string) => Promise<string> = askOnce,
): Promise<void> {
  const found = await riskOfStarting({ ...criteria, sandbox: flags.sandbox }, workspace);
  if (!found) return;
  if (!canAsk()) throw refusal(found.risk);
  warn(found.risk);
  const what = found.kind === "sandbox" ? "the agents' commands and that code" : "that code";
  if (!isYes(await ask(`Run ${what} with all of your rights? [y/N]`))) throw new UsageError("Nothing was started.");
  if (found.kind === "platform") return agreeToUnguardedLinks(criteria, workspace);
  if (found.kind === "sandbox") flags.sandbox = false;
  else for (const env of [process.env, workspace.env]) env.PAWL_SANDBOX_MEASURED_CODE = "false";
}
