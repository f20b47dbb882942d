import { requireRepository } from "../platform/repository.ts";
import { findWorkspace, workspaceOf } from "../platform/workspace.ts";

export const workspaceHere = () => findWorkspace(process.cwd(), process.env);

export async function repositoryHere() {
  const repository = await requireRepository(process.cwd(), process.env);
  return { repository, workspace: workspaceOf(repository, process.env) };
}
