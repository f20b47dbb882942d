import { existsSync, realpathSync } from "node:fs";
import { basename, dirname } from "node:path";
import { escapeRegExp } from "../core/text.ts";
import type { Env } from "./paths.ts";
import { findRepository, type Repository } from "./repository.ts";
import { storeNamedAfter, storeOfRepository } from "./store-location.ts";

/** A project, as Pawl's store sees it. All worktrees and subfolders of one repository are one workspace. */
export interface Workspace {
  /** The top of the working tree or, outside git, the folder itself. */
  root: string;
  repository?: Repository;
  /** Holds the workspace's database, checkouts and transcripts. It is made on first use. */
  storeDir: string;
  /** The environment of the person who is working here. */
  env: Env;
}

export async function findWorkspace(cwd: string, env: Env): Promise<Workspace> {
  const repository = await findRepository(cwd, env);
  // The `workspace/` that a task loop makes from a template belongs with the folder around it.
  if (repository && basename(repository.root) === "workspace" && existsSync(`${repository.root}_template`)) {
    return findWorkspace(dirname(repository.root), env);
  }
  return workspaceOf(repository ?? realpathSync(cwd), env);
}

export function workspaceOf(place: Repository | string, env: Env): Workspace {
  if (typeof place === "string") return { root: place, storeDir: storeNamedAfter(place, env), env };
  return { root: place.root, repository: place, storeDir: storeOfRepository(place.commonDir, env), env };
}

/** Replaces the path of each of the workspace's checkouts with `.`, since checkouts are temporary. */
export function withoutCheckouts(text: string, { storeDir }: Pick<Workspace, "storeDir">): string {
  const store = escapeRegExp(storeDir);
  return text.replace(new RegExp(`(file://)?${store}/(runs|workers/\\d+)/[^/]+/checkouts/[\\w-]+`, "g"), ".");
}
