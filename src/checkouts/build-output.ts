import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { isInside, isInsideAny } from "../platform/paths.ts";
import { readJsonIfValid, writeAtomically } from "../platform/text-file.ts";
import { isBytecode } from "../toolchains/file-kinds.ts";
import type { Clone } from "./clone.ts";
import type { Changes, Entry } from "./copy-files.ts";
import { walk } from "./leftovers.ts";

/** The paths that differ from the commit: untracked ones, of which a folder stands for all in it, and committed ones. */
async function differingPaths(clone: Clone): Promise<{ untracked: string[]; committed: string[] }> {
  const listed = await clone.git.list(["ls-files", "-z", "-t", "--others", "--directory", "--modified"]);
  const tagged = (tag: string) =>
    listed.filter((line) => line.startsWith(tag)).map((line) => line.slice(2).replace(/\/$/, ""));
  const [untracked, committed] = [tagged("?"), tagged("C").filter((path) => !clone.submodules.has(path))];
  for (const [folder, submodule] of clone.submodules) {
    const inside = await differingPaths(submodule.clone);
    untracked.push(...inside.untracked.map((path) => join(folder, path)));
    committed.push(...inside.committed.map((path) => join(folder, path)));
  }
  return { untracked, committed };
}

/** All that differs from the commit outside the `provided` paths. Undefined if a name is not UTF-8, and so cannot be copied. */
export async function findChanges(clone: Clone, provided: string[]): Promise<Changes | undefined> {
  const { untracked, committed } = await differingPaths(clone);
  const written: Entry[] = [];
  let names = [...untracked, ...committed].join();
  for (const top of [...untracked, ...committed]) {
    await walk(clone.dir, top, (path, stat) => {
      if (isBytecode(path) || isInsideAny(provided, path)) return false;
      if (stat.isDirectory()) names += readdirSync(join(clone.dir, path)).join();
      return Boolean(written.push([path, stat]));
    });
  }
  return names.includes("\ufffd") ? undefined : { written, removed: committed };
}

/** A build may also rewrite a source, as a formatter does, and an agent's change to that must not be dropped. */
const GENERATED = /(^|\/)(dist|build|out|gen|generated|man)\/|[._](min|gen|generated|bundle|umd|esm)\.|\.map$/;

const outputSchema = z.object({ untracked: z.array(z.string()), committed: z.array(z.string()) });

/** On disk, since the snapshot may be taken by a later invocation. */
const recordIn = (stateDir: string) => join(stateDir, "output.json");

/** Notes what a build has just made, and hides it from the agent's own git. `provided` is hidden already. */
export async function recordOutput(clone: Clone, stateDir: string, provided: string[]): Promise<void> {
  const differing = await differingPaths(clone);
  const isOwn = (path: string) => !isInsideAny([...clone.submodules.keys()], path);
  // A folder that is only there to hold a provided file is not the build's.
  const isProvided = (path: string) => provided.some((other) => isInside(other, path) || isInside(path, other));
  const untracked = differing.untracked.filter((path) => !isProvided(path));
  const rewritten = differing.committed.filter(isOwn);
  const committed = rewritten.filter((path) => GENERATED.test(path));
  writeAtomically(recordIn(stateDir), JSON.stringify({ untracked, committed }));
  await restore(
    clone,
    rewritten.filter((path) => !committed.includes(path)),
  );
  clone.hide([...provided, ...untracked]);
  await clone.hideFromGuests(committed);
}

/** Puts back the committed files that the build rewrote, and returns the other paths that it made. */
export async function setOutputAside(clone: Clone, stateDir: string, base: string): Promise<string[]> {
  const output = readJsonIfValid(recordIn(stateDir), outputSchema);
  await restore(clone, output?.committed ?? [], base);
  return output?.untracked ?? [];
}

export function forgetOutput(stateDir: string): void {
  rmSync(recordIn(stateDir), { force: true });
}

async function restore({ git }: Clone, paths: string[], commit = "HEAD"): Promise<void> {
  const pathspecs = paths.map((path) => `:(literal)${path}\0`).join("");
  if (pathspecs) await git.run(["checkout", commit, "--pathspec-from-file=-", "--pathspec-file-nul"], pathspecs);
}
