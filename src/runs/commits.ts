import type { Repository } from "../platform/repository.ts";

export interface Identity {
  name: string;
  email: string;
}

/** The user's git identity, or Pawl's where none is set. */
export async function identityOf({ git }: Repository): Promise<Identity> {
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
  const { name, email } = await identityOf(repository);
  const commitTree = (tree: string, parent: string) =>
    repository.git.run(
      ["-c", `user.name=${name}`, "-c", `user.email=${email}`, "commit-tree", tree, "-p", parent],
      message,
    );
  // `onto` need not descend from `base`. A stand-in that does makes `base` the merge base.
  const tree = await mergedTree(repository, await commitTree(`${onto}^{tree}`, change.base), change.commit);
  return tree && commitTree(tree, onto);
}

export function changedPaths({ git }: Repository, from: string, to: string): Promise<string[]> {
  return git.list(["diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to]);
}
