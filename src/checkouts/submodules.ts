import { existsSync } from "node:fs";
import { join } from "node:path";
import picomatch from "picomatch";
import { UsageError } from "../core/errors.ts";
import { shellQuote } from "../core/text.ts";
import { type Git, indexEntries } from "../platform/git.ts";
import { type Repository, requireRepository } from "../platform/repository.ts";

/** The mode of a submodule's entry in a tree. */
export const GITLINK = "160000";

/** The commit of each submodule in the index of the working tree `dir`, by path. */
export async function listSubmodules(git: Git, dir: string): Promise<Map<string, string>> {
  const entries = existsSync(join(dir, ".gitmodules")) ? await indexEntries(git) : [];
  return new Map(entries.filter(({ tag, mode }) => tag === "H" && mode === GITLINK).map(({ path, id }) => [path, id]));
}

/** The user's own checkout of a submodule, which must have `commit`. Undefined if they have not checked it out. */
export async function submoduleRepository(
  { root, env }: Repository,
  path: string,
  commit: string,
): Promise<Repository | undefined> {
  if (!existsSync(join(root, path, ".git"))) return undefined;
  const repository = await requireRepository(join(root, path), env);
  if (await repository.resolve(commit)) return repository;
  throw new UsageError(
    `The submodule ${path} lacks the commit ${commit.slice(0, 7)}. Fetch it: git -C ${shellQuote(join(root, path))} fetch`,
  );
}

/** The submodules that the user has checked out, by path. Git lists none of their untracked files from outside. */
export async function checkedOutSubmodules({ git, root, env }: Repository): Promise<Map<string, Repository>> {
  const found = new Map<string, Repository>();
  for (const path of (await listSubmodules(git, root)).keys()) {
    if (existsSync(join(root, path, ".git"))) found.set(path, await requireRepository(join(root, path), env));
  }
  return found;
}

/** Gitignore-style patterns for the whole repository, as they read from inside one of its folders. */
export function patternsInside(folder: string, patterns: string[]): string[] {
  return patterns.flatMap((pattern) => {
    const [, negation = "", glob = ""] = /^(!?)(.*)$/s.exec(pattern) ?? [];
    if (!glob.replace(/\/$/, "").includes("/")) return pattern;
    const parts = glob.replace(/^\.?\//, "").split("/");
    for (const name of folder.split("/")) {
      if (parts[0] === "**") break;
      if (!picomatch.isMatch(name, parts.shift() || "/", { dot: true })) return [];
    }
    return parts.join("") ? `${negation}/${parts.join("/")}` : [];
  });
}
