import { createHash } from "node:crypto";
import { readFileSync, realpathSync, type Stats, statSync } from "node:fs";
import { resolve } from "node:path";
import { PawlError } from "../../../core/errors.ts";
import { userHome } from "../../../platform/paths.ts";
import { MEGABYTE } from "../../../platform/text-file.ts";
import type { ToolContext } from "./tool.ts";

/** The largest file that is held in memory whole. */
export const WHOLE_LIMIT = 8 * MEGABYTE;

export interface Found {
  /** As the model gave it. */
  path: string;
  real: string;
  stats: Stats;
}

export function absolutePath(path: string, { cwd, env }: ToolContext): string {
  return resolve(
    cwd,
    path.replace(/^~(?=\/|$)/, () => userHome(env)),
  );
}

export function findIfPresent(path: string, context: ToolContext): Found | undefined {
  const absolute = absolutePath(path, context);
  const stats = statSync(absolute, { throwIfNoEntry: false });
  if (!stats) return undefined;
  // Opening a pipe or a device can block for ever.
  if (!stats.isFile() && !stats.isDirectory()) throw new PawlError(`${path} is a pipe, socket or device, not a file.`);
  return { path, real: realpathSync.native(absolute), stats };
}

export function find(path: string, context: ToolContext): Found {
  const found = findIfPresent(path, context);
  if (!found) throw new PawlError(`${path} does not exist. Relative paths start at ${context.cwd}.`);
  return found;
}

export function asFile(found: Found): Found {
  if (found.stats.isDirectory()) throw new PawlError(`${found.path} is a folder, not a file.`);
  return found;
}

export function asFolder(found: Found): Found {
  if (!found.stats.isDirectory()) throw new PawlError(`${found.path} is a file, not a folder.`);
  return found;
}

/** By content, since timestamps miss a quick second change and flag a mere touch. */
export function fingerprint({ real, stats }: Found): string {
  if (stats.size > WHOLE_LIMIT) return `${stats.size}@${stats.mtimeMs}`;
  return createHash("sha256").update(readFileSync(real)).digest("base64");
}
