import { cpSync, existsSync, mkdtempSync, renameSync } from "node:fs";
import { basename, join } from "node:path";
import { UsageError } from "../../core/errors.ts";
import { type Env, namesIn, removeTree, statOf } from "../../platform/paths.ts";
import { type Repository, requireRepository, startRepository } from "../../platform/repository.ts";
import type { Job } from "../../runs/job.ts";
import { DEFAULT_COPY, isInPackages } from "../../toolchains/file-kinds.ts";

export const TEMPLATE = "workspace_template";
export const WORKSPACE = "workspace";

/** The folder's `workspace/`, made from its template if it is not there yet. */
export async function openTemplateWorkspace(folder: string, env: Env): Promise<Repository> {
  const [template, dir] = [join(folder, TEMPLATE), join(folder, WORKSPACE)];
  if (!existsSync(join(dir, ".git"))) await create(template, dir, env);
  refreshEnvFile(template, dir);
  return requireRepository(dir, env);
}

/** Made beside its place and then moved there, so that a kill never leaves half a workspace. */
async function create(template: string, dir: string, env: Env): Promise<void> {
  if (namesIn(dir).length > 0) {
    throw new UsageError(`${dir} holds files but is no git repository. Archive it and start afresh: pawl loop reset`);
  }
  const draft = mkdtempSync(`${dir}.new-`);
  try {
    cpSync(template, draft, { recursive: true, verbatimSymlinks: true, filter: (path) => basename(path) !== ".git" });
    await startRepository(
      draft,
      env,
      "Start from the template",
      DEFAULT_COPY.filter((name) => name === ".env" || isInPackages(name)),
    );
    renameSync(draft, dir);
  } finally {
    removeTree(draft);
  }
}

/** A key that is added to the template later still reaches the agent. */
function refreshEnvFile(template: string, dir: string): void {
  const modified = (path: string) => statOf(path)?.mtimeMs ?? 0;
  const [own, example, target] = [join(template, ".env"), join(template, ".env.example"), join(dir, ".env")];
  if (modified(own) > modified(target)) cpSync(own, target, { dereference: true });
  else if (!existsSync(target) && existsSync(example)) cpSync(example, target, { dereference: true });
}

/** Keeps the files of `workspace/` at the last kept commit, without overwriting what someone changed there. */
export function resultsFolderIn({ root, git }: Repository): Job["resultsFolder"] {
  return {
    dir: root,
    async update(incumbent, report) {
      if (await git.succeeds(["merge", "--quiet", "--ff-only", incumbent])) return;
      report.warn(
        `${root} has changes of your own, so its files stay as they are. To catch up there: git merge ${incumbent.slice(0, 12)}`,
      );
    },
  };
}
