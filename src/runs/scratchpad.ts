import { gitAt } from "../platform/git.ts";
import { isInside } from "../platform/paths.ts";
import type { Job } from "./job.ts";
import type { RunBase } from "./run.ts";

export function outsideScratchpad({ scratchpad }: Job, paths: string[]): string[] {
  return scratchpad ? paths.filter((path) => !isInside(scratchpad, path)) : paths;
}

/** Puts the last attempt's notes into a fresh checkout of `base`, unless the branch has newer ones. */
export async function carryScratchpad({ job, journal, env }: RunBase, dir: string, base: string): Promise<void> {
  const { notes } = journal.record;
  if (!job.scratchpad || !notes) return;
  const git = gitAt(dir, env);
  const branchChangedThem =
    (await git.ask(["diff-tree", "--quiet", "-r", notes.base, base, "--", job.scratchpad])) === undefined;
  // This fails only if there are no notes on either side.
  if (!branchChangedThem) await git.ask(["restore", `--source=${notes.commit}`, "--", job.scratchpad]);
}
