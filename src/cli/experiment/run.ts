import type { Command } from "commander";
import { experimentJob } from "../../runs/experiment/job.ts";
import { executeRun } from "../execute-run.ts";
import { addRunFlags, type RunFlags, wholeNumber } from "../run-flags.ts";
import { agentsOf, checkExperiment } from "./checks.ts";
import { addDocArgument, type DocFlags } from "./pick-doc.ts";

interface Flags extends RunFlags, DocFlags {
  maxExperiments?: number;
}

export function define(command: Command): void {
  addDocArgument(command).option("--max-experiments <n>", "stop after this many attempts (default: 100)", wholeNumber);
  addRunFlags(command);
  command.action(async (given: string | undefined, flags: Flags) => {
    const { doc, repository, config, template } = await checkExperiment(given, flags);
    const overridden = flags.agent !== undefined || flags.agentCommand !== undefined;
    await executeRun({
      job: experimentJob(doc.experiment, repository, { maxAttempts: flags.maxExperiments, template }),
      repository,
      env: process.env,
      flags,
      agents: overridden ? [] : agentsOf(doc),
      tui: config.experiment?.tui ?? false,
      answers: given === undefined ? [doc.experiment.file] : [],
    });
  });
}
