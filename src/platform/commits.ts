import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PawlError } from "../core/errors.ts";
import { type Git, gitAt, indexEntries, requireRecentGit } from "./git.ts";
import { type Env, withTempDir } from "./paths.ts";
import type { Repository } from "./repository.ts";

/** Git's options for the user's identity, or Pawl's where none is set. */
async function asUser(git: Git): Promise<string[]> {
  const [name, email] = await Promise.all([git.ask(["config", "user.name"]), git.ask(["config", "user.email"])]);
  return ["-c", `user.name=${name || "Pawl"}`, "-c", `user.email=${email || "pawl@localhost"}`];
}

/** A commit by the user, on no branch, with the files of `tree`, which may be a commit too. */
export async function commitTree(git: Git, tree: string, parents: string[], message: string): Promise<string> {
  const flags = parents.flatMap((parent) => ["-p", parent]);
  return git.run([...(await asUser(git)), "commit-tree", `${tree}^{tree}`, ...flags], message);
}

/** The tree that merging two commits gives; undefined if they conflict. No working tree is touched. */
function mergedTree(git: Git, ours: string, theirs: string): Promise<string | undefined> {
  return git.ask(["merge-tree", "--write-tree", "--no-messages", ours, theirs]);
}

/** Whether merging `commit` into `into` would change nothing, which is also true after a squash. */
export async function isMerged({ git }: Pick<Repository, "git">, commit: string, into: string): Promise<boolean> {
  const merged = await mergedTree(git, into, commit);
  return merged !== undefined && merged === (await git.idOf(`${into}^{tree}`));
}

/** The change from `base` to `commit`, as one commit on top of `onto`; undefined if they conflict. */
export async function rebase(
  repository: Repository,
  change: { base: string; commit: string },
  onto: string,
  message: string,
): Promise<string | undefined> {
  const identity = await asUser(repository.git);
  const commitOn = (tree: string, parent: string) =>
    repository.git.run([...identity, "commit-tree", tree, "-p", parent], message);
  // `onto` need not descend from `base`. A stand-in that does makes `base` the merge base.
  const tree = await mergedTree(repository.git, await commitOn(`${onto}^{tree}`, change.base), change.commit);
  return tree && commitOn(tree, onto);
}

/** The worktree that has a branch checked out, if one does. */
export async function checkedOutIn({ git }: Repository, ref: string): Promise<string | undefined> {
  const fields = await git.list(["worktree", "list", "--porcelain", "-z"]);
  const before = fields.slice(0, Math.max(0, fields.indexOf(`branch ${ref}`)));
  return before.findLast((field) => field.startsWith("worktree "))?.slice("worktree ".length);
}

export async function requireNotCheckedOut(repository: Repository, branch: string): Promise<void> {
  const worktree = await checkedOutIn(repository, `refs/heads/${branch}`);
  if (!worktree) return;
  throw new PawlError(
    `${branch} is checked out in ${worktree}, and Pawl never moves a branch under you. Switch to another branch there.`,
  );
}

export function changedPaths({ git }: Repository, from: string, to: string): Promise<string[]> {
  return git.list(["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to]);
}

export function addedPaths({ git }: Repository, from: string, to: string): Promise<string[]> {
  return git.list(["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A", from, to]);
}

/** For an index of Pawl's own, half of which git would otherwise leave in the user's repository. */
export const UNSPLIT = ["-c", "core.splitIndex=false"];

/** A file's text, or an object that git has already. */
type Content = string | { mode: string; id: string } | undefined;

/** A commit on no branch, with the tree of `commit` but for these files. One without content is removed. */
export async function withFiles(
  repository: Repository,
  commit: string,
  files: Map<string, Content>,
  parent = commit,
  message = "A change\n",
): Promise<string> {
  if (files.size === 0) return commitTree(repository.git, commit, [parent], message);
  return withTempDir("index", async (dir) => {
    const git = repository.git.with({ GIT_INDEX_FILE: join(dir, "index") });
    await git.run([...UNSPLIT, "read-tree", commit]);
    const old = new Map((await indexEntries(git)).map((entry) => [entry.path, entry]));
    let entries = "";
    for (const [path, content] of files) {
      const { mode, id } = old.get(path) ?? {};
      if (typeof content === "string") {
        const blob = await git.run(["hash-object", "-w", "--stdin"], content);
        entries += `${mode === "100755" ? mode : "100644"} ${blob}\t${path}\0`;
      } else if (content) entries += `${content.mode} ${content.id}\t${path}\0`;
      // To git, an entry with the mode 0 is one to remove.
      else if (id) entries = `0 ${id}\t${path}\0${entries}`;
    }
    await git.run([...UNSPLIT, "update-index", "-z", "--index-info"], entries);
    return commitTree(git, await git.run([...UNSPLIT, "write-tree", "--missing-ok"]), [parent], message);
  });
}

/** Makes a folder a repository whose one commit holds its files. Those that match `leftOut` never enter a commit. */
export async function startRepository(dir: string, env: Env, message: string, leftOut: string[] = []): Promise<void> {
  await requireRecentGit(env);
  const git = gitAt(dir, env);
  await git.run(["init", "--quiet", "--template=", "--initial-branch=main"]);
  mkdirSync(join(dir, ".git", "info"));
  writeFileSync(join(dir, ".git", "info", "exclude"), leftOut.map((pattern) => `${pattern}\n`).join(""));
  await git.run(["add", "--all"]);
  await git.run([...(await asUser(git)), "commit", "--quiet", "--allow-empty", "--file=-"], message);
}
