import { existsSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import type { Command } from "commander";
import { UsageError } from "../../core/errors.ts";
import { count, shellQuote } from "../../core/text.ts";
import { assistantsOf } from "../../jobs/assist.ts";
import { readPrompt } from "../../jobs/loop/brief.ts";
import { draftPlan } from "../../jobs/loop/draft.ts";
import { DEFAULT_CHECK_TIMEOUT, type LoopSettings } from "../../jobs/loop/job.ts";
import { findLoop, openLoop } from "../../jobs/loop/open.ts";
import { runNameOf } from "../../runs/record/records.ts";
import { chooseAgents } from "../execute-run.ts";
import { showProgress } from "../experiment/validate.ts";
import { untilInterrupted } from "../interrupt.ts";
import { note, print, printJson, warn } from "../print.ts";
import { addAgentFlags, addAssistFlag, nonEmpty, type RunFlags } from "../run-flags.ts";
import { confirmConfinement } from "../unconfined.ts";
import { withRunStore } from "../workspace-runs.ts";
import { addCheckoutFlags } from "./checkout-flags.ts";

type Flags = RunFlags & LoopSettings;

export function define(command: Command): void {
  command
    .argument("[prompt]", "the task (default: prompt.md)")
    .option("--plan <file>", "the file to write (default: plan.md, beside the prompt)", nonEmpty);
  addAssistFlag(addAgentFlags(addCheckoutFlags(command)))
    .option("--json", "print the result as an object")
    .action(plan);
}

async function plan(given: string | undefined, flags: Flags): Promise<void> {
  const { env } = process;
  const place = await findLoop(given, process.cwd(), env, warn);
  const task = readPrompt(place.prompt);
  const file = resolve(flags.plan ?? join(dirname(place.prompt), "plan.md"));
  const shown = relative(process.cwd(), file);
  if (existsSync(file)) throw new UsageError(`${shown} already exists. Edit it, or name another file with --plan.`);
  if (/\.json$/i.test(file))
    throw new UsageError("A plan is drafted in Markdown. Give --plan a name that ends in .md.");
  const agents = assistantsOf(chooseAgents({ flags, agents: [] }), flags.assistCommand);
  if (agents.length === 0)
    throw new UsageError("An --agent-command only makes attempts. To draft a plan, give --agent or --assist-command.");

  const { job, repository } = await openLoop(place, { ...flags, plan: undefined, learn: false }, env, {
    say: note,
    warn,
  });
  const workspace = { ...place.workspace, env };
  await confirmConfinement(job.criteria, workspace, flags);
  const name = runNameOf(place.prompt);
  const { report, steps } = showProgress();
  const request = {
    ...{ task, agents, repository, workspace, report, steps, limits: flags },
    criteria: { ...job.criteria, sandbox: flags.sandbox },
    base: await repository.git.idOf("HEAD"),
    runDir: await withRunStore(async (store) => store.dirOf(name), workspace),
    timeoutMs: flags.checkTimeout ?? DEFAULT_CHECK_TIMEOUT,
  };
  note("An agent is drafting the plan.");
  const draft = await untilInterrupted((signal) =>
    draftPlan({ ...request, signal }, name.replace(/[^\w.-]+|^\W/g, "_"), file),
  ).finally(() => steps.stop());
  if (!draft) return;

  const { setup, reference, sameOutput } = draft.commands;
  const options = {
    ...{ plan: shown, reference, "same-output": sameOutput, setup },
    ...{ agent: flags.agent?.join(), "agent-command": flags.agentCommand },
    ...{ copy: flags.copy, link: flags.link, "link-writable": flags.linkWritable },
  };
  const args = Object.entries(options).flatMap(([flag, values = []]) =>
    [values].flat().flatMap((value) => [`--${flag}`, value]),
  );
  const command = ["pawl", "loop", "run", ...(given ? [given] : []), ...args].map(shellQuote).join(" ");
  const scripts = draft.folder ? `, and its scripts in ${draft.folder}/` : "";
  note(`Wrote ${shown} with ${count(draft.items, "item")}${scripts}. Read it and change what you like. Then run:`);
  if (!flags.json) return print(command);
  printJson({
    plan: file,
    items: draft.items,
    command,
    reference: reference ?? null,
    sameOutput: sameOutput ?? null,
    setup: setup ?? null,
  });
}
