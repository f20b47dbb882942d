import { join } from "node:path";
import { memoize } from "../core/memoize.ts";
import { type Git, indexEntries } from "./git.ts";
import { withTempDir } from "./paths.ts";

/** For an index of Pawl's own, half of which git would otherwise leave in the user's repository. */
export const UNSPLIT = ["-c", "core.splitIndex=false"];

/** A file's text, or an object that git has already. */
type Content = string | { mode: string; id: string } | undefined;

/** Reads commits and makes new ones. It touches no working tree and no branch. */
export class Commits {
  constructor(readonly git: Git) {}

  resolve(revision: string): Promise<string | undefined> {
    return this.git.ask(["rev-parse", "--quiet", "--verify", "--end-of-options", `${revision}^{commit}`]);
  }

  tipOf(branch: string): Promise<string | undefined> {
    return this.resolve(`refs/heads/${branch}`);
  }

  /** Takes a commit's id. Most attempts share their base, and a git call is a large part of what one costs. */
  readonly treeOf = memoize((commit: string) => this.git.idOf(`${commit}^{tree}`));

  /** A file's content in a commit; undefined if it is not there. */
  read(commit: string, path: string): Promise<string | undefined> {
    return this.git.ask(["cat-file", "blob", `${commit}:${path}`]);
  }

  /** `format` is one of git's, such as `%s` for the subject. */
  async describe(commit: string, format: string): Promise<string> {
    return (await this.git.run(["log", "-1", "--no-show-signature", `--format=${format}`, commit, "--"])).trimEnd();
  }

  async message(commit: string): Promise<string> {
    return `${await this.describe(commit, "%B")}\n`;
  }

  pathsIn(commit: string): Promise<string[]> {
    return this.git.list(["ls-tree", "-r", "-z", "--name-only", commit]);
  }

  changedPaths(from: string, to: string, ...options: string[]): Promise<string[]> {
    return this.git.list(["diff-tree", "-r", "-z", "--name-only", "--no-renames", ...options, from, to]);
  }

  addedPaths(from: string, to: string): Promise<string[]> {
    return this.changedPaths(from, to, "--diff-filter=A");
  }

  isAncestor(ancestor: string, commit: string): Promise<boolean> {
    return this.git.succeeds(["merge-base", "--is-ancestor", ancestor, commit]);
  }

  /** Whether merging `commit` into `into` would change nothing, which is also true after a squash. */
  async isMerged(commit: string, into: string): Promise<boolean> {
    const merged = await this.mergedTree(into, commit);
    return merged !== undefined && merged === (await this.git.idOf(`${into}^{tree}`));
  }

  /** A commit by the user with the files of `tree`, which may be a commit too. */
  async commitTree(tree: string, parents: string[], message: string): Promise<string> {
    const flags = parents.flatMap((parent) => ["-p", parent]);
    return this.git.run([...(await this.asUser()), "commit-tree", `${tree}^{tree}`, ...flags], message);
  }

  /** The change from `base` to `commit`, as one commit on top of `onto`; undefined if they conflict. */
  async rebase(change: { base: string; commit: string }, onto: string, message: string): Promise<string | undefined> {
    // `onto` need not descend from `base`. A stand-in that does makes `base` the merge base.
    const tree = await this.mergedTree(await this.commitTree(onto, [change.base], message), change.commit);
    return tree && this.commitTree(tree, [onto], message);
  }

  /** As `rebase`, with the commit's own message. The same question always gives the same commit. */
  readonly cherryPick = memoize(async (commit: string, parent: string, onto: string, trailer?: string) => {
    if (parent === onto && !trailer) return commit;
    const own = await this.message(commit);
    const message = trailer && (await this.git.run(["interpret-trailers", "--no-divider", "--trailer", trailer], own));
    return this.rebase({ base: parent, commit }, onto, message ? `${message.trimEnd()}\n` : own);
  });

  /** A commit with the tree of `commit` but for these files. One without content is removed. */
  async withFiles(commit: string, files: Map<string, Content>, parent = commit, message = "A change\n") {
    if (files.size === 0) return this.commitTree(commit, [parent], message);
    return withTempDir("index", async (dir) => {
      const git = this.git.with({ GIT_INDEX_FILE: join(dir, "index") });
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
      return this.commitTree(await git.run([...UNSPLIT, "write-tree", "--missing-ok"]), [parent], message);
    });
  }

  withoutFiles(commit: string, paths: string[]): Promise<string> {
    return this.withFiles(commit, new Map(paths.map((path) => [path, undefined])));
  }

  /** Git's options for the user's identity, or Pawl's where none is set. */
  readonly asUser = memoize(async () => {
    const [name, email] = await Promise.all(["user.name", "user.email"].map((key) => this.git.ask(["config", key])));
    return ["-c", `user.name=${name || "Pawl"}`, "-c", `user.email=${email || "pawl@localhost"}`];
  });

  /** Undefined if the two conflict. */
  private mergedTree(ours: string, theirs: string): Promise<string | undefined> {
    return this.git.ask(["merge-tree", "--write-tree", "--no-messages", ours, theirs]);
  }
}
