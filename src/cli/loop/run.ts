import { resolve } from "node:path";
import type { Command } from "commander";
import { UsageError } from "../../core/errors.ts";
import { asksBetweenIterations } from "../../jobs/loop/ace-settings.ts";
import { readPrompt } from "../../jobs/loop/brief.ts";
import type { LoopSettings } from "../../jobs/loop/job.ts";
import { findLoop, openLoop } from "../../jobs/loop/open.ts";
import { executeRun } from "../execute-run.ts";
import { note, warn } from "../print.ts";
import { questions } from "../questions.ts";
import { addAssistFlag, addRunFlags, nonEmpty, type RunFlags, repeatable, wholeNumber } from "../run-flags.ts";
import { addCheckoutFlags } from "./checkout-flags.ts";

interface Flags extends RunFlags, LoopSettings {
  step?: boolean;
}

export function define(command: Command): void {
  command
    .argument("[prompt]", "the task, reread at each iteration (default: prompt.md)")
    .option("--max-iterations <n>", "stop after this many (default: 100)", wholeNumber)
    .option("--stall <n>", "stop after this many in a row without progress; 0 never does (default: 4)", wholeNumber)
    .option("--check <command>", "set aside an iteration that turns this from passing to failing", nonEmpty)
    .option("--until <command>", "end as done when this passes on a clean checkout", nonEmpty)
    .option("--tests <command>", "set aside an iteration that loses a passing test, and end when all pass", nonEmpty)
    .option("--plan <file>", "work through a Markdown checklist or a JSON task list, an item at a time", (file) =>
      resolve(nonEmpty(file)),
    )
    .option(
      "--reference <command>",
      "prints the results to match, on the starting commit, for a fresh PAWL_SEED",
      nonEmpty,
    )
    .option(
      "--same-output <command>",
      "end as done when this prints what --reference does, for the same seeds",
      nonEmpty,
    )
    .option("--protect <glob>", "reject an iteration that changes these files; repeatable", repeatable)
    .option("--edit <glob>", "open files that would be protected, such as your tests; repeatable", repeatable)
    .option("--step", "ask before each further iteration");
  addAssistFlag(addRunFlags(addCheckoutFlags(command))).action(run);
}

async function run(given: string | undefined, flags: Flags): Promise<void> {
  const { env } = process;
  const place = await findLoop(given, process.cwd(), env, warn);
  if (given !== undefined) readPrompt(place.prompt);
  const step = flags.step || asksBetweenIterations(place.workspace.env);
  if (step && flags.detach)
    throw new UsageError("A detached loop cannot ask between iterations. Leave out --step, or set AUTO_MODE=true.");

  const loop = await openLoop(place, flags, env, { say: note, warn });
  const user = step ? questions() : undefined;
  await executeRun({
    ...loop,
    flags: step ? { ...flags, tui: false } : flags,
    proceed: user && ((signal) => user.confirm("Run another iteration?", signal)),
    user,
    agents: [],
    tui: false,
  }).finally(() => user?.close());
}
