import { constants, statSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UsageError } from "../core/errors.ts";
import { count, oneLine, shellQuote } from "../core/text.ts";
import type { Git } from "../platform/git.ts";
import { mayAccess } from "../platform/paths.ts";
import type { Repository } from "../platform/repository.ts";
import { filtersOf } from "./filters.ts";
import { type GitSettings, readGitSettings } from "./git-settings.ts";
import { fetchLfsObjects } from "./lfs.ts";
import { listSubmodules, submoduleRepository } from "./submodules.ts";

/** Throws if checkouts of this repository cannot be made, or their work not be saved. Returns what they will lack. */
export async function checkRepository(repository: Repository): Promise<string[]> {
  return [...checkAccess(repository), ...(await checkContents(repository))];
}

function checkAccess({ commonDir }: Repository): string[] {
  for (const folder of ["objects", "refs"].map((name) => join(commonDir, name))) {
    if (!mayAccess(folder, constants.W_OK)) {
      throw new UsageError(
        `${folder} cannot be written, and attempts are saved there. Run Pawl as its owner, or in a clone of your own.`,
      );
    }
  }
  const { uid, mode } = statSync(join(commonDir, "objects"));
  const sharedWithGroup = (mode & 0o2020) === 0o2020;
  if (uid === (process.getuid?.() ?? uid) || sharedWithGroup) return [];
  return [
    `${commonDir} belongs to user ${uid}, whose git cannot write to the folders that this run adds. Afterwards, run: chown -R ${uid} ${shellQuote(commonDir)}`,
  ];
}

async function checkContents(repository: Repository): Promise<string[]> {
  const { git, root } = repository;
  const settings = await readGitSettings(repository);
  const warnings = await checkFilters(repository, settings);
  if (settings.sparse) {
    warnings.push("This is a sparse partial clone, so checkouts hold only the folders that yours does.");
  }
  const { pointers } = await fetchLfsObjects(repository, settings, git, "HEAD");
  if (pointers.length > 0) {
    warnings.push(
      `Your Git LFS settings skip ${count(pointers.length, "file")}, so checkouts have only their pointers: ${oneLine(pointers.join(", "))}. To get them: git lfs fetch --exclude=''`,
    );
  }
  for (const [path, commit] of await listSubmodules(git, root)) {
    const submodule = await submoduleRepository(repository, path, commit);
    if (submodule) warnings.push(...(await checkContents(submodule)).map((text) => `In ${path}: ${text}`));
    else
      warnings.push(`The submodule ${path} is empty in checkouts. To fill it: git submodule update --init --recursive`);
  }
  return warnings;
}

/** Tries each filter on one of its files. */
async function checkFilters({ git, root }: Repository, settings: GitSettings): Promise<string[]> {
  const entries = await git.list(["ls-files", "-z", "-t", "--", ":(exclude,attr:!filter)"]);
  // Not one in conflict, outside a sparse partial clone, or with a name that cannot be passed to git.
  const usable = settings.sparse ? /^H [^\ufffd]*$/ : /^[HS] [^\ufffd]*$/;
  const paths = entries.filter((entry) => usable.test(entry)).map((entry) => entry.slice(2));
  if (paths.length === 0) return [];
  const examples = new Map([...(await filtersOf(git, paths))].map(([path, name]) => [name, path]));
  const warnings: string[] = [];
  for (const [name, path] of examples) {
    if (name === "annex") {
      warnings.push('Checkouts lack the content of git-annex files. Keep what a run needs in a folder under "link".');
    } else if (settings.filters.includes(name)) {
      await tryFilter(git, name, path).catch((error) => {
        throw new UsageError(
          `The git filter "${name}" fails on ${path} in ${root}. Install or unlock what it needs. ${oneLine(messageOf(error), 400)}`,
        );
      });
    } else if (name === "lfs") {
      warnings.push(
        `Git LFS is not set up, so files such as ${path} are only pointers. Install it, then: git lfs install && git lfs pull`,
      );
    } else {
      warnings.push(
        `The git filter "${name}" is not set up, so changes to files such as ${path} are left out. If it hides nothing: git config ${shellQuote(`filter.${name}.clean`)} cat`,
      );
    }
  }
  return warnings;
}

/** In both directions. Git fails only if the filter is required; if not, snapshots leave its files out. */
async function tryFilter(git: Git, name: string, path: string): Promise<void> {
  if (name === "lfs") await git.run(["lfs", "version"]);
  else
    await git.run(
      ["hash-object", "--stdin", `--path=${path}`],
      await git.bytes(["cat-file", "--filters", `:0:${path}`]),
    );
}
