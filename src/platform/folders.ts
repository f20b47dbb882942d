import { chmodSync, lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";

/** The size of a file, or of all in a folder that can be read. Links are not followed. */
export function bytesIn(path: string): number {
  const stat = lstatSync(path, { throwIfNoEntry: false });
  if (!stat?.isDirectory()) return stat?.size ?? 0;
  const readable = (stat.mode & 0o500) === 0o500;
  return readable ? readdirSync(path).reduce((sum, name) => sum + bytesIn(join(path, name)), 0) : 0;
}

/** Lets a folder be emptied, though Go's module cache or a test of permissions has left parts of it read-only. */
export function unlockFolders(path: string): void {
  const stat = lstatSync(path, { throwIfNoEntry: false });
  if (!stat?.isDirectory()) return;
  if ((stat.mode & 0o700) !== 0o700) chmodSync(path, stat.mode | 0o700);
  for (const entry of readdirSync(path, { withFileTypes: true })) {
    if (entry.isDirectory()) unlockFolders(join(path, entry.name));
  }
}
