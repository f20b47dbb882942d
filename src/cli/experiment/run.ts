import { type Command, InvalidArgumentError } from "commander";
import { experimentJob } from "../../runs/experiment/job.ts";
import { executeRun } from "../execute-run.ts";
import { addRunFlags, type RunFlags, wholeNumber } from "../run-flags.ts";
import { agentsOf, checkExperiment } from "./checks.ts";
import { addDocArgument, type DocFlags } from "./pick-doc.ts";

interface Flags extends RunFlags, DocFlags {
  maxExperiments?: number;
  parallel?: number;
}

export function define(command: Command): void {
  addDocArgument(command).option("--max-experiments <n>", "stop after this many attempts (default: 100)", wholeNumber);
  command.option("--parallel <n>", "how many agents work at once (default: 1)", laneCount);
  addRunFlags(command);
  command.action(async (given: string | undefined, flags: Flags) => {
    const { doc, repository, config, template } = await checkExperiment(given, flags);
    const overridden = flags.agent !== undefined || flags.agentCommand !== undefined;
    await executeRun({
      job: experimentJob(doc.experiment, repository, { maxAttempts: flags.maxExperiments, template }),
      repository,
      env: process.env,
      flags,
      parallel: flags.parallel,
      agents: overridden ? [] : agentsOf(doc),
      tui: config.experiment?.tui ?? false,
      answers: given === undefined ? [doc.experiment.file] : [],
    });
  });
}

function laneCount(text: string): number {
  const lanes = wholeNumber(text);
  if (lanes < 1 || lanes > 1000) throw new InvalidArgumentError("Give a number from 1 to 1000.");
  return lanes;
}
