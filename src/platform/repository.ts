import { realpathSync } from "node:fs";
import { messageOf, UsageError } from "../core/errors.ts";
import { type Git, gitAt, requireRecentGit } from "./git.ts";
import type { Env } from "./paths.ts";

export interface Repository {
  /** The top of the working tree. */
  root: string;
  /** Where the objects and refs are, which all linked worktrees share. */
  commonDir: string;
  git: Git;
}

export async function findRepository(cwd: string, env: Env): Promise<Repository | undefined> {
  const found = await gitAt(cwd, env).ask([
    "rev-parse",
    "--path-format=absolute",
    "--show-toplevel",
    "--git-common-dir",
  ]);
  const [root, commonDir, more] = found?.split("\n") ?? [];
  if (more) {
    await requireRecentGit(env); // Before 2.31, git prints `--path-format` back as a line.
    throw new UsageError(`The path of this repository has a line break in it. Rename ${JSON.stringify(cwd)}.`);
  }
  if (!root || !commonDir) return undefined;
  return { root: realpathSync(root), commonDir: realpathSync(commonDir), git: gitAt(root, env) };
}

/** The repository around `cwd`, which must have a commit to start from. */
export async function requireRepository(cwd: string, env: Env): Promise<Repository> {
  const [repository] = await Promise.all([findRepository(cwd, env), requireRecentGit(env)]);
  const commit = 'git add -A && git commit -m "Start"';
  if (!repository) {
    const refusal = await gitAt(cwd, env).run(["rev-parse", "--show-toplevel"]).catch(messageOf);
    if (/not a git repository \(or any/.test(refusal)) {
      throw new UsageError(`${cwd} is not in a git repository. Make one: git init && ${commit}`);
    }
    // Git's own message says what is wrong, and for a repository of another owner how to allow it.
    throw new UsageError(`Git cannot work in ${cwd}: ${refusal.replace(/^.*?fatal: /s, "")}`);
  }
  if (!(await resolveCommit(repository, "HEAD"))) {
    throw new UsageError(`${repository.root} has no commit yet. Make the first: ${commit}`);
  }
  return repository;
}

export function resolveCommit(repository: Repository, revision: string): Promise<string | undefined> {
  return repository.git.ask(["rev-parse", "--quiet", "--verify", "--end-of-options", `${revision}^{commit}`]);
}

/** A file's content in a commit; undefined if it is not there. */
export function readCommitted(repository: Repository, commit: string, path: string): Promise<string | undefined> {
  return repository.git.ask(["cat-file", "blob", `${commit}:${path}`]);
}

export function isAncestor(repository: Repository, ancestor: string, commit: string): Promise<boolean> {
  return repository.git.succeeds(["merge-base", "--is-ancestor", ancestor, commit]);
}

/** `origin`, or else the first. */
export async function defaultRemote({ git }: Repository): Promise<string> {
  const remotes = (await git.run(["remote"])).split("\n");
  return remotes.includes("origin") ? "origin" : remotes[0] || "origin";
}
