import { hash } from "node:crypto";
import { accessSync, chmodSync, constants, readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { resolve } from "node:path";
import { PawlError } from "../../../core/errors.ts";
import { expandHome, userHome } from "../../../platform/paths.ts";
import { MEGABYTE, writeAtomically, writeWithFolders } from "../../../platform/text-file.ts";
import type { ToolContext } from "./tool.ts";

/** The largest file that is held in memory whole. */
export const WHOLE_LIMIT = 8 * MEGABYTE;

export interface FoundFile {
  /** As the model gave it. */
  path: string;
  real: string;
  stats: Stats;
}

export function absolutePath(path: string, { cwd, env }: Pick<ToolContext, "cwd" | "env">): string {
  return resolve(cwd, expandHome(path, userHome(env)));
}

export function findIfPresent(path: string, context: ToolContext): FoundFile | undefined {
  const absolute = absolutePath(path, context);
  const stats = statSync(absolute, { throwIfNoEntry: false });
  if (!stats) return undefined;
  // Opening a pipe or a device can block for ever.
  if (!stats.isFile() && !stats.isDirectory()) throw new PawlError(`${path} is a pipe, socket or device, not a file.`);
  return { path, real: realpathSync.native(absolute), stats };
}

export function find(path: string, context: ToolContext): FoundFile {
  const found = findIfPresent(path, context);
  if (!found) throw new PawlError(`${path} does not exist. Relative paths start at ${context.cwd}.`);
  return found;
}

export function asFile(found: FoundFile): FoundFile {
  if (found.stats.isDirectory()) throw new PawlError(`${found.path} is a folder, not a file.`);
  return found;
}

export function asFolder(found: FoundFile): FoundFile {
  if (!found.stats.isDirectory()) throw new PawlError(`${found.path} is a file, not a folder.`);
  return found;
}

/** By content, since timestamps miss a quick second change and flag a mere touch. */
export function fingerprint({ real, stats }: FoundFile): string {
  if (stats.size > WHOLE_LIMIT) return `${stats.size}@${stats.mtimeMs}`;
  return hash("sha256", readFileSync(real), "base64");
}

const DIFF_TIMEOUT_MS = 500;

export interface FileChange {
  path: string;
  /** Undefined if the old content is too large to show. */
  before: string | undefined;
  after: string;
}

export function refuseIfChanged(file: FoundFile, { seen }: ToolContext): void {
  const known = seen.get(file.real);
  if (known !== undefined && known !== fingerprint(file))
    throw new PawlError(`${file.path} has changed since you read it. Read it again first.`);
}

/** Replaces a file at once, so that a kill leaves the old or the new. Links to it and its mode stay. */
export function applyChange({ path, after }: FileChange, context: ToolContext): void {
  const existing = findIfPresent(path, context);
  if (existing) {
    const { real, stats } = asFile(existing);
    accessSync(real, constants.W_OK);
    writeAtomically(real, after, stats.mode);
    chmodSync(real, stats.mode);
  } else {
    writeWithFolders(absolutePath(path, context), after);
  }
  const written = find(path, context);
  context.seen.set(written.real, fingerprint(written));
}

export async function diffOf({ path, before, after }: FileChange): Promise<string | undefined> {
  if (before === undefined) return undefined;
  const { createTwoFilesPatch } = await import("diff");
  const options = { context: 3, timeout: DIFF_TIMEOUT_MS };
  return createTwoFilesPatch(path, path, before, after, undefined, undefined, options)?.replace(/^.*?^(?=--- )/ms, "");
}
