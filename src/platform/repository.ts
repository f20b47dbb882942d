import { realpathSync } from "node:fs";
import { join } from "node:path";
import { messageOf, PawlError, UsageError } from "../core/errors.ts";
import { Commits } from "./commits.ts";
import { gitAt, requireRecentGit, withoutGitLocation } from "./git.ts";
import type { Env } from "./paths.ts";
import { writeWithFolders } from "./text-file.ts";

export class Repository extends Commits {
  constructor(
    /** The top of the working tree. */
    readonly root: string,
    /** Where the objects and refs are, which all linked worktrees share. */
    readonly commonDir: string,
    /** The user's, without the variables that would point git at another repository. */
    readonly env: Env,
    overrides?: Env,
  ) {
    super(gitAt(root, env, overrides));
  }

  /** The worktree that has a branch checked out, if one does. */
  async checkedOutIn(branch: string): Promise<string | undefined> {
    const fields = await this.git.list(["worktree", "list", "--porcelain", "-z"]);
    const before = fields.slice(0, Math.max(0, fields.indexOf(`branch refs/heads/${branch}`)));
    return before.findLast((field) => field.startsWith("worktree "))?.slice("worktree ".length);
  }

  async requireNotCheckedOut(branch: string): Promise<void> {
    const worktree = await this.checkedOutIn(branch);
    if (!worktree) return;
    throw new PawlError(
      `${branch} is checked out in ${worktree}, and Pawl never moves a branch under you. Switch to another branch there.`,
    );
  }

  /** `origin`, or else the first. */
  async defaultRemote(): Promise<string> {
    const remotes = (await this.git.run(["remote"])).split("\n");
    return remotes.includes("origin") ? "origin" : remotes[0] || "origin";
  }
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
  return new Repository(realpathSync(root), realpathSync(commonDir), withoutGitLocation(env));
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
  if (!(await repository.resolve("HEAD"))) {
    throw new UsageError(`${repository.root} has no commit yet. Make the first: ${commit}`);
  }
  return repository;
}

/** Makes a folder a repository whose one commit holds its files. Those that match `leftOut` never enter a commit. */
export async function startRepository(dir: string, env: Env, message: string, leftOut: string[] = []): Promise<void> {
  await requireRecentGit(env);
  const { git, asUser } = new Commits(gitAt(dir, env));
  await git.run(["init", "--quiet", "--template=", "--initial-branch=main"]);
  writeWithFolders(join(dir, ".git", "info", "exclude"), leftOut.map((pattern) => `${pattern}\n`).join(""));
  await git.run(["add", "--all"]);
  await git.run([...(await asUser()), "commit", "--quiet", "--allow-empty", "--file=-"], message);
}
