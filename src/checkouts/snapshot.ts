import { createHash } from "node:crypto";
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../core/errors.ts";
import { oneLine } from "../core/text.ts";
import { isFolder, removeTree } from "../platform/paths.ts";
import { isLitter } from "../toolchains/file-kinds.ts";
import type { Clone } from "./clone.ts";
import { contentOf, filtersOf, undoFilterBypasses } from "./filters.ts";
import { GITLINK } from "./submodules.ts";

/** What running, profiling, patching and editing leave behind. */
const LITTER =
  /(\.(log(\.\d+)?|orig|rej|bak|tmp|sw[op])|~|(^|\/)(nohup\.out|gmon\.out|perf\.data(\.old)?|(call|cache)grind\.out\.\d+|\.DS_Store))$/i;

/** Errors of the machine rather than of one file. The work stays in its checkout until they are fixed. */
const MACHINE_FAULT =
  /No space left|quota exceeded|Input\/output error|Read-only file|index\.lock|insert into database|unable to write/i;

export interface Snapshot {
  commit: string;
  changed: string[];
  warnings: string[];
  /** The commit's, where it is known without asking git. */
  tree?: string;
  /** New files that look like source, and that an ignore rule keeps out of the commit. */
  ignored?: string[];
}

export interface SnapshotRules {
  /** Whether a path was copied or linked into the checkout, or made by `setup` or a training run. */
  isPrivate(path: string): boolean;
  /** Whether a change to a path would get the attempt rejected. */
  isProtected(path: string): boolean;
}

interface Change {
  path: string;
  /** The path's own bytes, which need not be UTF-8. */
  rawPath: Buffer;
  added: boolean;
  gitlink: boolean;
  /** The blob that it replaces, if only a regular file's content changed. */
  oldBlob?: string;
}

/**
 * Commits whatever the agent left on top of `base`: its own commits, then the uncommitted rest.
 * Private paths, nested repositories and the unfiltered content of filtered files never enter a commit.
 */
export async function snapshot(clone: Clone, base: string, message: string, rules: SnapshotRules): Promise<Snapshot> {
  const { git } = clone;
  mkdirSync(clone.dir, { recursive: true });
  const startedAtBase = clone.isAt(base);
  if (!startedAtBase) await clone.resumeFrom(base);
  const warnings = await restoreSubmodules(clone);
  const { filtered, undone, warnings: bypasses } = await undoFilterBypasses(clone);
  warnings.push(...bypasses);

  const excluded = (change: Change) => change.gitlink || (change.added && rules.isPrivate(change.path));
  const hasCommits = !startedAtBase || hasOwnObjects(join(clone.dir, ".git"));
  const isRefused = (change: Change) => excluded(change) || undone.has(change.path);
  const adopted = hasCommits ? await adoptCommits(clone, base, isRefused) : undefined;
  const refused = await stageAll(clone, filtered);
  const nested = refused.filter((path) => path.endsWith("/")).map((path) => path.slice(0, -1));
  const files = refused.filter((path) => !path.endsWith("/"));
  if (files.length > 0) warnings.push(`Left out of the attempt, since git refuses them: ${oneLine(files.join(", "))}`);

  const diff = ["diff-index", "--cached", "--raw", "-z", "--no-renames", "--ignore-submodules=none", base];
  const changes = parseRaw(await git.bytes(diff));
  const litter = changes.filter(
    ({ path, added }) =>
      added && (LITTER.test(path) || isLitter(path)) && rules.isProtected(path) && !adopted?.paths.has(path),
  );
  // What `undoFilterBypasses` could not reach, since its name is not UTF-8.
  const unfiltered = changes.filter(({ path }) => {
    const filter = path.includes("\ufffd") ? filtered.get(path) : undefined;
    return filter && !clone.settings.filters.includes(filter);
  });
  const leftOut = new Set([...changes.filter(excluded), ...litter, ...unfiltered]);
  for (const change of changes) if (await isUntouched(clone, change, filtered.get(change.path))) leftOut.add(change);
  if (leftOut.size > 0) {
    const paths = pathspecs([...leftOut].map(({ rawPath }) => rawPath));
    await git.run(["reset", "--quiet", base, "--pathspec-from-file=-", "--pathspec-file-nul"], paths);
  }
  for (const path of [...nested, ...changes.filter(({ gitlink }) => gitlink).map(({ path }) => path)]) {
    warnings.push(`${path} is a git repository of its own, and is left out of the attempt.`);
  }
  if (litter.length > 0) {
    const paths = oneLine(litter.map(({ path }) => path).join(", "));
    warnings.push(`Left out of the attempt, as leftovers in a place that it may not change: ${paths}`);
  }

  const changed = changes.filter((change) => !leftOut.has(change)).map(({ path }) => path);
  if (!adopted && changed.length === 0) return { commit: base, changed, warnings };
  const tree = await git.run(["write-tree", ...(clone.settings.partial ? ["--missing-ok"] : [])]);
  if (adopted && tree === (await git.idOf(`${adopted.head}^{tree}`))) {
    return { commit: adopted.head, tree, changed, warnings };
  }
  return {
    commit: await git.run(["commit-tree", tree, "-p", adopted?.head ?? base], message),
    tree,
    changed,
    warnings,
  };
}

/**
 * Whether a file that git calls modified is just as it was checked out. That happens to one that was committed before
 * its attributes were, such as `text` or `filter=lfs`, and under a filter that never gives the same output twice.
 */
async function isUntouched(clone: Clone, { path, rawPath, oldBlob }: Change, filter?: string): Promise<boolean> {
  if (!oldBlob) return false;
  const content = contentOf(clone, rawPath);
  if (content.length === 0) return false;
  const hash = createHash(oldBlob.length === 40 ? "sha1" : "sha256").update(`blob ${content.length}\0`);
  if (hash.update(content).digest("hex") === oldBlob) return true;
  if (filter === "lfs" || !(filter || content.includes("\r\n") || content.includes("$Id"))) return false;
  return content.equals(await clone.git.bytes(["cat-file", "--filters", `--path=${path}`, oldBlob]));
}

/** A commit in a submodule would exist nowhere but in this checkout. Removing one is a change like any other. */
async function restoreSubmodules(clone: Clone): Promise<string[]> {
  if (clone.submodules.size === 0) return [];
  const listing = await clone.git.ask(["config", "-z", "--file", ".gitmodules", "--get-regexp", "\\.path$"]);
  const declared = listing?.split("\0").map((entry) => entry.slice(entry.indexOf("\n") + 1)) ?? [];
  const warnings: string[] = [];
  for (const [path, { clone: submodule, commit }] of clone.submodules) {
    if (!clone.hasFolder(path)) continue;
    if (!declared.includes(path) && (await wasDeclared(clone, path))) {
      // What is left in its folder are now ordinary files.
      removeTree(join(submodule.dir, ".git"));
      await clone.git.run(["update-index", "--force-remove", "--", path]);
      continue;
    }
    const status = await submodule.git.ask([
      "status",
      "--porcelain",
      "--ignore-submodules",
      "--untracked-files=normal",
    ]);
    if (status !== "") warnings.push(`Changes inside the submodule ${path} are left out of the attempt.`);
    await submodule.reset(commit);
  }
  return warnings;
}

function wasDeclared({ git }: Clone, path: string): Promise<boolean> {
  const search = ["config", "--blob", ":.gitmodules", "--fixed-value", "--get-regexp", "\\.path$", path];
  return git.succeeds(search);
}

/**
 * Fetches the agent's commits and returns their tip and paths, if they build on `base` and hold nothing excluded.
 * Otherwise the snapshot is one commit of the files as they are.
 */
async function adoptCommits(clone: Clone, base: string, excluded: (change: Change) => boolean) {
  const theirs = join(clone.dir, ".git");
  const head = await clone
    .gitWith({ GIT_DIR: theirs, GIT_OBJECT_DIRECTORY: undefined })
    .ask(["rev-parse", "--verify", "HEAD"]);
  if (!head || head === base) return undefined;

  const both = clone.gitWith({ GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(theirs, "objects")) });
  if (!(await both.succeeds(["merge-base", "--is-ancestor", base, head]))) return undefined;
  const commits = await both.run(["rev-list", `${base}..${head}`]);
  const diffEach = ["diff-tree", "--stdin", "--root", "-m", "-r", "--raw", "-z", "--no-commit-id", "--no-renames"];
  const changes = parseRaw(await both.bytes(diffEach, `${commits}\n`));
  const paths = new Set(changes.map(({ path }) => path));
  // The agent's git may have run without the filter.
  if (changes.some(excluded) || (clone.hasAttributes && (await filtersOf(clone.git, [...paths])).size > 0)) {
    return undefined;
  }

  const fetch = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"];
  if (!(await clone.git.succeeds(["-c", "protocol.file.allow=always", ...fetch, theirs, "HEAD"]))) return undefined;
  await clone.git.run(["read-tree", "--reset", "-i", head]);
  return { head, paths };
}

/** Spares a git call for the many agents that never commit. */
function hasOwnObjects(gitDir: string): boolean {
  const objects = join(gitDir, "objects");
  const entries = isFolder(objects) ? readdirSync(objects, { recursive: true, encoding: "utf8" }) : [];
  return entries.some((entry) => !/^(info|pack$)/.test(entry));
}

/** Returns the paths that git refuses, such as an unreadable file or, ending in `/`, a repository without a commit. */
async function stageAll({ git, settings }: Clone, filtered: Map<string, string>): Promise<string[]> {
  // Unless a filter is required, git stores a file unfiltered when the filter fails.
  const required = settings.filters.flatMap((name) => ["-c", `filter.${name}.required=true`]);
  const add = ["add", "--all", "--sparse"];
  if (await git.succeeds([...required, ...add])) return [];

  /** One refused path fails a whole `git add`, so the list is halved until that path stands alone. */
  async function stageEach(paths: Buffer[]): Promise<string[]> {
    try {
      // Git also runs filters on files that it is not asked to add, and one that fails there must not stop the rest.
      const options = paths.some((path) => filtered.has(String(path))) ? required : [];
      await git.run([...options, ...add, "--pathspec-from-file=-", "--pathspec-file-nul"], pathspecs(paths));
      return [];
    } catch (error) {
      if (paths.length === 0 || MACHINE_FAULT.test(messageOf(error))) throw error;
      if (paths.length === 1) return paths.map(String);
      const half = Math.ceil(paths.length / 2);
      return [...(await stageEach(paths.slice(0, half))), ...(await stageEach(paths.slice(half)))];
    }
  }
  return stageEach(fieldsOf(await git.bytes(["ls-files", "-z", "--others", "--modified", "--exclude-standard"])));
}

function pathspecs(paths: Buffer[]): Buffer {
  return Buffer.concat(paths.flatMap((path) => [Buffer.from(":(literal)"), path, Buffer.of(0)]));
}

/** What git printed under `-z`. Latin-1 keeps every byte. */
function fieldsOf(output: Buffer): Buffer[] {
  const fields = output.toString("latin1").split("\0").slice(0, -1);
  return fields.map((field) => Buffer.from(field, "latin1"));
}

/** `git diff --raw -z` prints `:<old mode> <new mode> <old id> <new id> <status>`, then the path. */
function parseRaw(output: Buffer): Change[] {
  const fields = fieldsOf(output);
  return fields.flatMap((rawPath, index) => {
    if (index % 2 === 0) return [];
    const [oldMode, mode, blob, , status] = String(fields[index - 1])
      .slice(1)
      .split(" ");
    const oldBlob = oldMode === mode && mode?.startsWith("100") ? blob : undefined;
    return { path: String(rawPath), rawPath, added: status === "A", gitlink: mode === GITLINK, oldBlob };
  });
}
