import { readlinkSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { indexEntries } from "../platform/git.ts";
import { isInside, linkTarget, realPathOf } from "../platform/paths.ts";
import type { Repository } from "../platform/repository.ts";
import { smallText } from "../platform/text-file.ts";
import { LAUNCHER_FOLDERS } from "../toolchains/file-kinds.ts";
import { walk } from "./leftovers.ts";

// Links that would lead from a checkout back to the code in the user's own tree.

const SYMLINK = "120000";

/** Points the links in a copy of `path` where they would point in a clone that the user had set up themselves. */
export async function repointCopy(checkout: string, root: string, path: string): Promise<void> {
  const source = realpathSync(join(root, path));
  await walk(checkout, path, (file, stat) => {
    const place = join(checkout, file);
    if (stat.isSymbolicLink()) {
      const text = readlinkSync(place);
      const target = resolve(source, relative(path, dirname(file)), text);
      if (isInside(source, target))
        relink(place, isAbsolute(text) ? join(checkout, path, relative(source, target)) : text);
      else relink(place, counterpartOf(target, root, checkout));
    } else if (stat.isFile() && LAUNCHER_FOLDERS.includes(basename(dirname(file)))) {
      const text = smallText(place, 64 * 1024) ?? "";
      const repointed = text.replaceAll(`${root}/`, () => `${checkout}/`);
      if (text.startsWith("#!") && repointed !== text) writeFileSync(place, repointed);
    }
    return true;
  });
}

/** By the real path, since `npm link` leads to the user's tree by way of a global folder. */
function counterpartOf(target: string, root: string, checkout: string): string {
  const inTree = [target, realPathOf(target) ?? target].find((path) => isInside(root, path));
  return inTree ? join(checkout, relative(root, inTree)) : target;
}

export function relink(link: string, target: string): void {
  if (resolve(dirname(link), readlinkSync(link)) === resolve(dirname(link), target)) return;
  rmSync(link);
  symlinkSync(target, link);
}

/** The committed links that name a committed path of the user's tree by its absolute path, with that path. */
export async function committedAbsoluteLinks({ root, git }: Repository): Promise<[link: string, target: string][]> {
  const entries = await indexEntries(git);
  return entries.flatMap(({ mode, path }): [string, string][] => {
    const target = mode === SYMLINK ? linkTarget(join(root, path)) : undefined;
    if (!target || !isAbsolute(target) || !isInside(root, target)) return [];
    return entries.some((other) => isInside(target, join(root, other.path))) ? [[path, target]] : [];
  });
}
