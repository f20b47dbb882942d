import { cpSync, existsSync, lstatSync, mkdirSync, readdirSync, type Stats } from "node:fs";
import { basename, join } from "node:path";
import { setImmediate } from "node:timers/promises";
import picomatch from "picomatch";
import { untrackedPaths } from "../platform/git.ts";
import { removeTree } from "../platform/paths.ts";
import { CACHES, isBytecode, isLitter, isMarkedCache, toolchainOf } from "../toolchains/file-kinds.ts";
import type { Clone } from "./clone.ts";
import type { Changes, Entry } from "./copy-files.ts";

// Git cleans a checkout of all that is not in its commit, except the folders that were copied in or that set-up made.
// This file finds what builds and agents leave in those, and among the files that git ignores.

/** What tools keep for their own speed, and a loop's notes. An agent's checkout keeps them for the next attempt. */
export const TOOL_CACHES = [...CACHES, ".agent"];
/** What nobody would miss from a commit. */
const OUTPUT = /^(dist|coverage|\.DS_Store)$|\.(log|tmp|out|so|a|d)$/;

const CHECKPOINT =
  /\.(ckpt|pth?|pth\.tar|safetensors|keras|h5|gguf)$|(^|\/)(events\.out\.tfevents\.[^/]*|slurm-\d+\.out)$/;
const TRACKER =
  /(^|\/)(wandb|mlruns|mlartifacts|lightning_logs|tb_logs|\.aim|\.neptune|\.cometml-runs|checkpoints?(-\d+)?)\//;
const RESULTS = /\.(jsonl?|[ct]sv|np[yz]|pkl|pickle|joblib|bin|onnx|png|svg|pdf|gz|db)$/;

/** Whether a new file is what a training run writes. Results may be the work itself, unless it may not change them. */
export function isTrainingOutput(path: string, isProtected: boolean): boolean {
  // A project may have a package called checkpoint.
  const isTracked = TRACKER.test(path) && (!toolchainOf(path) || /(^|\/)wandb\/[^/]*run-/.test(path));
  return CHECKPOINT.test(path) || isTracked || (isProtected && RESULTS.test(path));
}

/** What an agent has left that git ignores: the folders of build tools, and the files that may be source. */
export async function findIgnoredFiles(clone: Clone, isPrivate: (path: string) => boolean) {
  const ignored = await untrackedPaths(clone.git, "--ignored", "--exclude-standard");
  const isToolCache = picomatch(TOOL_CACHES, { dot: true });
  const paths = ignored.filter((path) => !isPrivate(path) && !path.split("/").some((name) => isToolCache(name)));
  const caches = paths.filter((path) => isMarkedCache(join(clone.dir, path)));
  // What the user's own tree has too is what their build makes.
  const isOutput = (path: string) =>
    OUTPUT.test(basename(path)) || isLitter(path) || existsSync(join(clone.repository.root, path));
  return { caches, sources: paths.filter((path) => !caches.includes(path) && !isOutput(path)).slice(0, 20) };
}

/** By path, what tells a file from a changed one. */
export type Listing = Record<string, string>;

/** Calls `visit` for `path` and all below it, following no link. A folder for which it returns false is not entered. */
export async function walk(dir: string, path: string, visit: (path: string, stat: Stats) => boolean): Promise<void> {
  const stat = lstatSync(join(dir, path), { throwIfNoEntry: false });
  if (!stat || !visit(path, stat) || !stat.isDirectory()) return;
  // A large tree must not hold up a worker's heartbeat.
  await setImmediate();
  for (const name of readdirSync(join(dir, path))) await walk(dir, `${path}/${name}`, visit);
}

/** Bytecode beside a file that has not changed is not stale, and making it again for each commit would be slow. */
export async function listFiles(dir: string, top: string): Promise<Listing> {
  const listing: Listing = {};
  await walk(dir, top, (path, stat) => {
    if (!isBytecode(path)) listing[path] = stampOf(stat);
    return !isBytecode(path);
  });
  return listing;
}

export async function changesIn(dir: string, top: string, listing: Listing): Promise<Changes> {
  const [written, missing]: [Entry[], Set<string>] = [[], new Set(Object.keys(listing))];
  await walk(dir, top, (path, stat) => {
    if (isBytecode(path)) return false;
    if (listing[path] !== stampOf(stat)) written.push([path, stat]);
    missing.delete(path);
    return true;
  });
  return { written, removed: [...missing] };
}

/** Removes from `top` what is not in its listing. Returns the listed paths that were changed or removed. */
export async function removeAdditions(dir: string, top: string, listing: Listing): Promise<string[]> {
  const missing = new Set(Object.keys(listing));
  await walk(dir, top, (path, stat) => {
    if (isBytecode(path)) return false;
    if (listing[path] === stampOf(stat)) return missing.delete(path);
    if (listing[path] === undefined) removeTree(join(dir, path));
    return false;
  });
  return [...missing];
}

/** Puts a listed path back from the user's tree. False if theirs is not what was listed. */
export function restoreFile(dir: string, root: string, path: string, listing: Listing): boolean {
  const stat = lstatSync(join(root, path), { throwIfNoEntry: false });
  if (!stat || stat.isSymbolicLink() || stampOf(stat) !== listing[path]) return false;
  removeTree(join(dir, path));
  if (stat.isDirectory()) mkdirSync(join(dir, path));
  else cpSync(join(root, path), join(dir, path), { preserveTimestamps: true });
  return true;
}

/** In whole milliseconds, which is what a copy keeps. */
function stampOf(stat: Stats): string {
  return stat.isDirectory() ? "folder" : `${stat.size}:${Math.round(stat.mtimeMs)}`;
}
