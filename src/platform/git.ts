import { spawn } from "node:child_process";
import { statfsSync } from "node:fs";
import { buffer, text } from "node:stream/consumers";
import { codeOf, PawlError, UsageError } from "../core/errors.ts";
import { tagChild } from "./descendants.ts";
import type { Env } from "./paths.ts";

export interface Git {
  /** What the command printed, less the final line feed. Throws if it fails. */
  run(args: string[], input?: string | Buffer): Promise<string>;
  /** The same as bytes, for contents and file names that may not be UTF-8. */
  bytes(args: string[], input?: string | Buffer): Promise<Buffer>;
  /** The same, but undefined if it fails: for commands that answer with their exit code. */
  ask(args: string[], input?: string): Promise<string | undefined>;
  succeeds(args: string[], input?: string): Promise<boolean>;
  /** The fields printed by a command that was given `-z`. */
  list(args: string[]): Promise<string[]>;
  /** The id of a revision that must exist, such as `HEAD` or `main^{tree}`. */
  idOf(revision: string): Promise<string>;
  /** Whether two commits have the same files, at all paths or at these. */
  agree(a: string, b: string, ...paths: string[]): Promise<boolean>;
  /** The same git, with these variables too. */
  with(variables: Env): Git;
}

const SETTINGS = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "commit.gpgSign=false", "gc.auto=0"];

/** Set inside git hooks and aliases, these would point every git command at the user's own repository. */
const LOCATION = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|PREFIX)$/;

/** Editors and hooks set these, and Pawl's pathspecs would then match other files. */
const DEFAULT_PATHSPECS = Object.fromEntries(
  ["LITERAL", "GLOB", "NOGLOB", "ICASE"].map((kind) => [`GIT_${kind}_PATHSPECS`, undefined]),
);

export function withoutGitLocation(env: Env): Env {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !LOCATION.test(name)));
}

/** Git in a folder, with hooks, fsmonitor and signing off, and never asking a question. */
export function gitAt(cwd: string, env: Env, overrides: Env = {}): Git {
  const gitEnv = {
    ...withoutGitLocation(env),
    LC_ALL: "C",
    GIT_TERMINAL_PROMPT: "0",
    GIT_OPTIONAL_LOCKS: "0",
    ...DEFAULT_PATHSPECS,
    ...overrides,
  };

  async function execute(args: string[], input?: string | Buffer) {
    // In a session of its own, so that Ctrl+C cannot cut a ref update short.
    const child = spawn("git", [...SETTINGS.flatMap((setting) => ["-c", setting]), ...args], {
      cwd,
      env: tagChild(gitEnv).env,
      detached: true,
    });
    const exited = new Promise<number | null>((resolve, reject) => {
      child.once("exit", resolve);
      child.once("error", (error) => {
        const missing = `git cannot be started in ${cwd}. Check that git is installed and the folder exists.`;
        reject(codeOf(error) === "ENOENT" ? new PawlError(missing) : error);
      });
    });
    child.stdin.on("error", () => {}).end(input);
    const [code, stdout, stderr] = await Promise.all([exited, buffer(child.stdout), text(child.stderr)]);
    return { ok: code === 0, stdout, stderr: stderr.trim() };
  }

  async function bytes(args: string[], input?: string | Buffer) {
    const { ok, stdout, stderr } = await execute(args, input);
    if (ok) return stdout;
    const command = args.find((arg, index) => !arg.startsWith("-") && args[index - 1] !== "-c");
    // Git does not always say why it could not write.
    const full = /unable to write/.test(stderr) && statfsSync(cwd).bavail < 256;
    throw new PawlError(`git ${command} failed in ${cwd}: ${full ? "No space left on device" : stderr}`);
  }

  const decode = (stdout: Buffer) => stdout.toString().replace(/\n$/, "");
  const run: Git["run"] = (args, input) => bytes(args, input).then(decode);
  const succeeds: Git["succeeds"] = async (args, input) => (await execute(args, input)).ok;
  return {
    run,
    bytes,
    succeeds,
    idOf: (revision) => run(["rev-parse", revision]),
    agree: (a, b, ...paths) => succeeds(["diff-tree", "--quiet", "-r", a, b, "--", ...paths]),
    ask: (args, input) => execute(args, input).then(({ ok, stdout }) => (ok ? decode(stdout) : undefined)),
    list: async (args) => (await run(args)).split("\0").filter(Boolean),
    with: (variables) => gitAt(cwd, env, { ...overrides, ...variables }),
  };
}

/** The first with `merge-tree --write-tree`. */
export const OLDEST_GIT = "2.38";
export const GIT_SOURCE = "https://git-scm.com/downloads";

export async function gitVersion(env: Env): Promise<string | undefined> {
  return (await gitAt("/", env).ask(["--version"]))?.match(/\d+(\.\d+)+/)?.[0];
}

/** Older ones, such as Ubuntu 22.04's, fail on an unknown option, or would make every merge look like a conflict. */
export async function requireRecentGit(env: Env): Promise<void> {
  const version = await gitVersion(env);
  if (version && version.localeCompare(OLDEST_GIT, "en", { numeric: true }) < 0) {
    throw new UsageError(`git ${version} is too old. Get ${OLDEST_GIT} or later from ${GIT_SOURCE}`);
  }
}

/** The untracked paths: all, or those that `options` of `git ls-files` choose. A folder stands for all in it. */
export async function untrackedPaths(git: Git, ...options: string[]): Promise<string[]> {
  const listed = await git.list(["ls-files", "-z", "--others", "--directory", ...options]);
  // Git also lists a folder in which everything is ignored, just ahead of what is in it.
  return listed
    .filter((path, index) => !(path.endsWith("/") && listed[index + 1]?.startsWith(path)))
    .map((path) => path.replace(/\/$/, ""));
}

/** What the index holds. The `tag` is "H", or "S" for a file outside a sparse checkout. */
export async function indexEntries(git: Git, ...pathspecs: string[]) {
  return (await git.list(["ls-files", "-z", "-t", "--stage", "--", ...pathspecs])).map((entry) => {
    const [tag, mode, id = ""] = entry.split(" ");
    return { tag, mode, id, path: entry.slice(entry.indexOf("\t") + 1) };
  });
}
