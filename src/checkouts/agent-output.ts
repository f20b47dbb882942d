// An agent's checkout is built. What the build made stays out of its commits, whether or not the project ignores it.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { isInside } from "../platform/paths.ts";
import { readJsonIfValid, writeAtomically } from "../platform/text-file.ts";
import { differingPaths } from "./builds.ts";
import type { Clone } from "./clone.ts";

/** A build may also rewrite a source, as a formatter does, and an agent's change to that must not be dropped. */
const GENERATED = /(^|\/)(dist|build|out|gen|generated|man)\/|[._](min|gen|generated|bundle|umd|esm)\.|\.map$/;

const outputSchema = z.object({ untracked: z.array(z.string()), committed: z.array(z.string()) });

/** On disk, since the snapshot may be taken by a later invocation. */
const recordIn = (stateDir: string) => join(stateDir, "output.json");

/** Notes what a build has just made, and hides it from the agent's own git. `provided` is hidden already. */
export async function recordOutput(clone: Clone, stateDir: string, provided: string[]): Promise<void> {
  const differing = await differingPaths(clone);
  const isOwn = (path: string) => ![...clone.submodules.keys()].some((folder) => isInside(folder, path));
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
