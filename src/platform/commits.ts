import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gitAt, requireRecentGit } from "./git.ts";
import type { Env } from "./paths.ts";
import type { Repository } from "./repository.ts";

export interface Identity {
  name: string;
  email: string;
}

/** The user's git identity, or Pawl's where none is set. */
export async function identityOf({ git }: Pick<Repository, "git">): Promise<Identity> {
  const [name, email] = await Promise.all([git.ask(["config", "user.name"]), git.ask(["config", "user.email"])]);
  return { name: name || "Pawl", email: email || "pawl@localhost" };
}

/** The tree that merging two commits gives; undefined if they conflict. No working tree is touched. */
export function mergedTree({ git }: Repository, ours: string, theirs: string): Promise<string | undefined> {
  return git.ask(["merge-tree", "--write-tree", "--no-messages", ours, theirs]);
}

/** Whether merging `commit` into `into` would change nothing, which is also true after a squash. */
export async function isMerged(repository: Repository, commit: string, into: string): Promise<boolean> {
  return (await mergedTree(repository, into, commit)) === (await repository.git.run(["rev-parse", `${into}^{tree}`]));
}

/** The change from `base` to `commit`, as one commit on top of `onto`; undefined if they conflict. */
export async function rebase(
  repository: Repository,
  change: { base: string; commit: string },
  onto: string,
  message: string,
): Promise<string | undefined> {
  const identity = await asUser(repository);
  const commitTree = (tree: string, parent: string) =>
    repository.git.run([...identity, "commit-tree", tree, "-p", parent], message);
  // `onto` need not descend from `base`. A stand-in that does makes `base` the merge base.
  const tree = await mergedTree(repository, await commitTree(`${onto}^{tree}`, change.base), change.commit);
  return tree && commitTree(tree, onto);
}

/** The worktree that has a branch checked out, if one does. */
export async function checkedOutIn({ git }: Repository, ref: string): Promise<string | undefined> {
  const fields = await git.list(["worktree", "list", "--porcelain", "-z"]);
  const before = fields.slice(0, Math.max(0, fields.indexOf(`branch ${ref}`)));
  return before.findLast((field) => field.startsWith("worktree "))?.slice("worktree ".length);
}

export function changedPaths({ git }: Repository, from: string, to: string): Promise<string[]> {
  return git.list(["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to]);
}

export function addedPaths({ git }: Repository, from: string, to: string): Promise<string[]> {
  return git.list(["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A", from, to]);
}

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
  const { git } = repository;
  async function treeWith(tree: string | undefined, changes: [path: string, content: Content][]): Promise<string> {
    const listed = tree ? await git.list(["ls-tree", "--full-tree", "-z", tree]) : [];
    const entries = new Map(listed.map((entry) => [entry.slice(entry.indexOf("\t") + 1), entry.split(/[ \t]/, 3)]));
    for (const name of new Set(changes.map(([path]) => path.replace(/\/.*/s, "")))) {
      const [mode = "100644", type, id] = entries.get(name) ?? [];
      const below = changes.filter(([path]) => path.startsWith(`${name}/`));
      const text = changes.find(([path]) => path === name)?.[1];
      if (below.length > 0) {
        const inner = await treeWith(
          type === "tree" ? id : undefined,
          below.map(([path, content]) => [path.slice(name.length + 1), content]),
        );
        entries.set(name, ["040000", "tree", inner]);
      } else if (text === undefined) entries.delete(name);
      else if (typeof text !== "string")
        entries.set(name, [text.mode, text.mode === "160000" ? "commit" : "blob", text.id]);
      else
        entries.set(name, [
          mode === "100755" ? mode : "100644",
          "blob",
          await git.run(["hash-object", "-w", "--stdin"], text),
        ]);
    }
    return git.run(
      ["mktree", "-z", "--missing"],
      [...entries].map(([name, fields]) => `${fields.join(" ")}\t${name}\0`).join(""),
    );
  }
  const tree = files.size > 0 ? await treeWith(commit, [...files]) : `${commit}^{tree}`;
  return git.run([...(await asUser(repository)), "commit-tree", tree, "-p", parent], message);
}

/** Makes a folder a repository whose one commit holds its files. Those that match `leftOut` never enter a commit. */
export async function startRepository(dir: string, env: Env, message: string, leftOut: string[] = []): Promise<void> {
  await requireRecentGit(env);
  const git = gitAt(dir, env);
  await git.run(["init", "--quiet", "--template=", "--initial-branch=main"]);
  mkdirSync(join(dir, ".git", "info"));
  writeFileSync(join(dir, ".git", "info", "exclude"), leftOut.map((pattern) => `${pattern}\n`).join(""));
  await git.run(["add", "--all"]);
  await git.run([...(await asUser({ git })), "commit", "--quiet", "--allow-empty", "--file=-"], message);
}

export async function asUser(repository: Pick<Repository, "git">): Promise<string[]> {
  const { name, email } = await identityOf(repository);
  return ["-c", `user.name=${name}`, "-c", `user.email=${email}`];
}
