import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { SECOND } from "../../core/duration.ts";
import { gitAt } from "../../platform/git.ts";
import type { Env } from "../../platform/paths.ts";

const FRESH_MS = 5 * SECOND;
const WALK_LIMIT = 10_000;

/** The files under `cwd` that git does not ignore. One listing serves a burst of keys. */
export function fileLister(cwd: string, env: Env): () => Promise<string[]> {
  let last: { at: number; files: Promise<string[]> } | undefined;
  const list = () =>
    gitAt(cwd, env)
      .list(["ls-files", "-z", "--cached", "--others", "--exclude-standard"])
      .catch(() => walk(cwd));
  return () => {
    if (!last || Date.now() - last.at > FRESH_MS) last = { at: Date.now(), files: list() };
    return last.files;
  };
}

/** Outside git the folder may be a whole home, so this takes the nearest files and stops. */
async function walk(root: string): Promise<string[]> {
  const folders = [""];
  const files: string[] = [];
  for (const folder of folders) {
    if (files.length + folders.length > WALK_LIMIT) break;
    for (const entry of await readdir(join(root, folder), { withFileTypes: true }).catch(() => [])) {
      if (entry.name.startsWith(".") || entry.name === "node_modules") continue;
      (entry.isDirectory() ? folders : files).push(join(folder, entry.name));
    }
  }
  return files;
}
