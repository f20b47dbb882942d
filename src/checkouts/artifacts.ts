import { constants, realpathSync } from "node:fs";
import { cp } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../core/errors.ts";
import type { Reporter } from "../core/reporter.ts";
import { leadsInside, namesIn, privateDir, removeTree } from "../platform/paths.ts";

export function artifactsFolder(runDir: string, commit = ""): string {
  return join(runDir, "artifacts", commit);
}

/** Copies of the files that the doc's `artifacts` names, in a folder for each commit that may yet be the best. */
export class Artifacts {
  constructor(
    private readonly runDir: string,
    private readonly paths: string[],
    private readonly report: Reporter,
  ) {}

  /** After a run. Its files replace those of an earlier one. A link that leads out of the checkout is not followed. */
  async hold(checkout: string, commit: string): Promise<void> {
    for (const path of this.paths) {
      const from = join(checkout, path);
      if (!leadsInside(checkout, from)) continue;
      const to = join(privateDir(artifactsFolder(this.runDir, commit)), path);
      removeTree(to);
      await cp(realpathSync(from), to, {
        recursive: true,
        verbatimSymlinks: true,
        mode: constants.COPYFILE_FICLONE,
      }).catch((error) => {
        removeTree(to);
        this.report.warn(`The artifact ${path} of ${commit.slice(0, 7)} could not be saved: ${messageOf(error)}`);
      });
    }
  }

  keepOnly(commits: string[]): void {
    const folder = artifactsFolder(this.runDir);
    for (const commit of namesIn(folder)) if (!commits.includes(commit)) removeTree(join(folder, commit));
  }
}
