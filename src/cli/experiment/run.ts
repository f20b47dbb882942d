import type { Command } from "commander";
import type { Builds } from "../../checkouts/builds.ts";
import { UsageError } from "../../core/errors.ts";
import { experimentJob } from "../../jobs/experiment/job.ts";
import { agentsOf } from "../../jobs/experiment/preflight.ts";
import { executeRun } from "../execute-run.ts";
import {
  addClusterFlags,
  addRunFlags,
  agentCount,
  CLUSTER_DEFAULTS,
  type ClusterFlags,
  type RunFlags,
  serverAddress,
  wholeNumber,
} from "../run-flags.ts";
import { addDocArgument, type DocFlags } from "./pick-doc.ts";
import { checkExperiment } from "./validate.ts";

export interface ExperimentFlags extends RunFlags, DocFlags, ClusterFlags {
  temporal?: string;
  maxExperiments?: number;
  parallel?: number;
  /** Set by `pawl optimize`. */
  untilExhausted?: boolean;
}

export function define(command: Command): void {
  addExperimentFlags(addDocArgument(command)).action(async (given: string | undefined, flags: ExperimentFlags) => {
    await runExperiment(given, flags);
  });
}

export function addExperimentFlags(command: Command): Command {
  command
    .option("--max-experiments <n>", "stop after this many attempts (default: 100)", wholeNumber)
    .option("--parallel <n>", "how many agents work at once (default: 1, or one for each worker)", agentCount)
    .option("--temporal <address>", "run on pawl workers, through the Temporal server at host:port", serverAddress);
  return addRunFlags(addClusterFlags(command));
}

/** `answers` are the arguments that a detached run needs besides. Undefined if it detached. */
export async function runExperiment(
  given: string | undefined,
  flags: ExperimentFlags,
  answers: string[] = [],
  builds?: Builds,
) {
  const { temporal: address, remote = CLUSTER_DEFAULTS.remote, queue = CLUSTER_DEFAULTS.queue, agentCommand } = flags;
  if (!address && (flags.remote || flags.queue)) {
    throw new UsageError("--remote and --queue are for a run on workers. Add --temporal ADDRESS, or leave them out.");
  }
  const { doc, repository, workspace, config, template } = await checkExperiment(given, flags);
  const overridden = flags.agent !== undefined || flags.agentCommand !== undefined;
  return executeRun({
    job: experimentJob(doc.experiment, repository, {
      maxAttempts: flags.maxExperiments,
      template,
      untilExhausted: flags.untilExhausted,
    }),
    repository,
    workspace,
    flags,
    builds,
    parallel: flags.parallel,
    cluster: address ? { address, remote, queue, agentCommand } : undefined,
    agents: overridden ? [] : agentsOf(doc),
    tui: config.experiment?.tui ?? false,
    answers: given === undefined ? [doc.experiment.file] : answers,
  });
}
