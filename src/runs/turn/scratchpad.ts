import type { Git } from "../../platform/git.ts";
import { isInside } from "../../platform/paths.ts";
import type { RunRecord } from "../record/records.ts";

export function outsideScratchpad(scratchpad: string | undefined, paths: string[]): string[] {
  return scratchpad ? paths.filter((path) => !isInside(scratchpad, path)) : paths;
}

/** Puts the last attempt's notes into a fresh checkout of `base`, unless the branch has newer ones. */
export async function restoreScratchpad(git: Git, scratchpad: string, { notes }: RunRecord, base: string) {
  if (!notes || !(await git.agree(notes.base, base, scratchpad))) return;
  // This fails only if there are no notes on either side.
  await git.ask(["restore", `--source=${notes.commit}`, "--", scratchpad]);
}
