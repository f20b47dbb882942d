import type { Agent } from "../../agents/agent.ts";
import { createAgent } from "../../agents/registry.ts";
import { UsageError } from "../../core/errors.ts";
import { loadConfig } from "../../platform/config.ts";
import { requireRepository } from "../../platform/repository.ts";
import { workspaceOf } from "../../platform/workspace.ts";
import { type ExperimentDoc, loadExperiment } from "../../runs/experiment/doc.ts";
import { preflight } from "../../runs/experiment/preflight.ts";
import { loadRunTemplate } from "../../runs/experiment/run-template.ts";
import { warn } from "../print.ts";
import { type DocFlags, pickDoc } from "./pick-doc.ts";

/** What `validate` and `run` both check. Throws at a fault, and prints the warnings. */
export async function checkExperiment(given: string | undefined, flags: DocFlags) {
  const repository = await requireRepository(process.cwd(), process.env);
  const workspace = workspaceOf(repository, process.env);
  const config = loadConfig(workspace);
  const doc = loadExperiment(await pickDoc(given, flags, workspace, config), workspace);
  const { template, warnings } = loadRunTemplate(workspace);
  for (const warning of [...doc.warnings, ...warnings, ...(await preflight(doc, repository))]) warn(warning);
  return { doc, repository, config, template };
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
