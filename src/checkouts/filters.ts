import { hash } from "node:crypto";
import { lstatSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { unlessRefused } from "../core/errors.ts";
import { oneLine } from "../core/text.ts";
import type { Git } from "../platform/git.ts";
import { removeTree, statOf } from "../platform/paths.ts";
import type { Clone } from "./clone.ts";

/** The filter of each path that has one: by the attributes in the index or, with `onDisk`, in the working tree. */
export async function filtersOf(git: Git, paths: string[], { onDisk = false } = {}): Promise<Map<string, string>> {
  const input = paths.map((path) => `${path}\0`).join("");
  const output = await git.run(["check-attr", "-z", "--stdin", ...(onDisk ? [] : ["--cached"]), "filter"], input);
  const found = [...output.matchAll(/([^\0]*)\0filter\0([^\0]*)\0/g)];
  const named = found.filter(([, , name = ""]) => !["unspecified", "unset", "set"].includes(name));
  return new Map(named.map(([, path = "", name = ""]) => [path, name]));
}

/**
 * Undoes each change in the working tree by which a filtered file's content would be stored unfiltered. The index
 * must be that of the attempt's base. Returns the filtered paths, the undone ones and a warning for each kind.
 */
export async function undoFilterBypasses(clone: Clone) {
  const { git, settings } = clone;
  const warnings: string[] = [];
  const undone = new Set<string>();
  if (!clone.hasAttributes) return { filtered: new Map<string, string>(), undone, warnings };
  const tracked = new Set(await git.list(["ls-files", "-z"]));
  const added = await git.list(["ls-files", "-z", "--others", "--exclude-standard"]);
  const filtered = await filtersOf(git, [...tracked, ...added]);
  if (filtered.size === 0) return { filtered, undone, warnings };

  async function undo(paths: string[], reason: string): Promise<void> {
    if (paths.length === 0) return;
    for (const path of paths) undone.add(path);
    for (const path of paths) if (!tracked.has(path)) removeTree(join(clone.dir, path));
    const restored = paths.filter((path) => tracked.has(path)).map((path) => `${path}\0`);
    await git.run(["checkout-index", "--force", "-z", "--stdin"], restored.join(""));
    warnings.push(`Left out of the attempt, since ${reason}: ${oneLine(paths.join(", "))}`);
  }

  // LFS hides nothing, and is set up or not for all files alike.
  const guarded = [...filtered].filter(([, name]) => name !== "lfs").map(([path]) => path);
  const now = await filtersOf(git, guarded, { onDisk: true });
  // Where a file of attributes is deleted, git falls back on the index, but only until the deletion is staged.
  const changedAttributes = await git.list(["ls-files", "-z", "--modified", "--others", "--", "*.gitattributes"]);
  const deleted = changedAttributes.some((path) => !exists(clone, path));
  if (guarded.some((path) => deleted || now.get(path) !== filtered.get(path))) {
    await undo(changedAttributes, "it would take a git filter off files that have one");
  }

  const withoutCommand = guarded.filter((path) => !settings.filters.includes(filtered.get(path) ?? ""));
  if (withoutCommand.length > 0) {
    const changed = new Set([...added, ...(await git.list(["ls-files", "-z", "--modified"]))]);
    const unfiltered = withoutCommand.filter((path) => changed.has(path) && exists(clone, path));
    await undo(unfiltered, `the git filter "${filtered.get(unfiltered[0] ?? "")}" is not set up in this repository`);
  }

  const plain = added.filter((path) => !filtered.has(path) && !undone.has(path));
  if (guarded.length > 0 && plain.length > 0) {
    const sources = guarded.filter((path) => tracked.has(path));
    await undo(
      await findCopies(clone, sources, plain),
      "it is a filtered file, copied or moved to where it has no filter",
    );
  }
  return { filtered, undone, warnings };
}

/** Those of `candidates` that have the content of one of `sources`, or the name of one that is gone. */
async function findCopies(clone: Clone, sources: string[], candidates: string[]): Promise<string[]> {
  const contents = new Set<string>();
  const names = new Set<string>();
  for (const path of sources) {
    const gone = !exists(clone, path);
    if (gone && clone.settings.sparse) continue;
    if (gone) names.add(basename(path));
    const bytes = gone ? await clone.git.bytes(["cat-file", "--filters", `:0:${path}`]) : contentOf(clone, path);
    if (bytes.length > 0) contents.add(hash("sha256", bytes));
  }
  return candidates.filter((path) => names.has(basename(path)) || contents.has(hash("sha256", contentOf(clone, path))));
}

function exists({ dir }: Clone, path: string): boolean {
  return statOf(join(dir, path), lstatSync) !== undefined;
}

/** Empty for all but a regular file that can be read. */
export function contentOf({ dir }: Clone, path: string | Buffer): Buffer {
  const file = Buffer.concat([Buffer.from(`${dir}/`), Buffer.from(path)]);
  return unlessRefused(() => lstatSync(file).isFile() && readFileSync(file)) || Buffer.of();
}
