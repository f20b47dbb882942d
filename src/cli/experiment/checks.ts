import { loadConfig } from "../../platform/config.ts";
import { requireRepository } from "../../platform/repository.ts";
import { workspaceOf } from "../../platform/workspace.ts";
import { checkDoc } from "../../runs/experiment/check.ts";
import { warn } from "../print.ts";
import { type DocFlags, pickDoc } from "./pick-doc.ts";

/** What `validate` and `run` both check. Throws at a fault, and prints the warnings. */
export async function checkExperiment(given: string | undefined, flags: DocFlags) {
  const repository = await requireRepository(process.cwd(), process.env);
  const workspace = workspaceOf(repository, process.env);
  const config = loadConfig(workspace);
  const file = await pickDoc(given, flags, workspace, config);
  return { repository, config, ...(await checkDoc(file, repository, workspace, warn)) };
}
