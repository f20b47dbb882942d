import type { Agent } from "../../agents/agent.ts";
import { createAgent } from "../../agents/registry.ts";
import { UsageError } from "../../core/errors.ts";
import { loadConfig } from "../../platform/config.ts";
import { requireRepository } from "../../platform/repository.ts";
import { workspaceOf } from "../../platform/workspace.ts";
import { startingPoint } from "../../runs/branch.ts";
import { findSupplies, SupplyError } from "../../runs/checkouts/supplies.ts";
import { type ExperimentDoc, loadExperiment } from "../../runs/experiment/doc.ts";
import { preflight } from "../../runs/experiment/preflight.ts";
import { loadRunTemplate } from "../../runs/experiment/run-template.ts";
import { warn } from "../print.ts";
import { withRunStore } from "../workspace-runs.ts";
import { type DocFlags, pickDoc } from "./pick-doc.ts";

/** What `validate` and `run` both check. Throws at a fault, and prints the warnings. */
export async function checkExperiment(given: string | undefined, flags: DocFlags) {
  const repository = await requireRepository(process.cwd(), process.env);
  const workspace = workspaceOf(repository, process.env);
  const config = loadConfig(workspace);
  const doc = loadExperiment(await pickDoc(given, flags, workspace, config), workspace);
  const { template, warnings } = loadRunTemplate(workspace);
  const { name, provisions } = doc.experiment;
  const from = await startingPoint(repository, name, await withRunStore((store) => store.run(name)));
  for (const warning of [...doc.warnings, ...warnings, ...(await preflight(doc, repository, from))]) warn(warning);
  const supplies = await findSupplies(repository, provisions).catch((error) => {
    throw error instanceof SupplyError ? new UsageError(`${doc.at(error.key)}: ${error.message}`) : error;
  });
  return { doc, repository, config, template, from, supplies };
}

export function agentsOf({ experiment, at }: ExperimentDoc): Agent[] {
  return experiment.agents.map((spec, index) => {
    try {
      return createAgent(spec);
    } catch (error) {
      throw error instanceof UsageError ? new UsageError(`${at("agent", index)}: ${error.message}`) : error;
    }
  });
}
