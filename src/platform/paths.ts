import {
  accessSync,
  chmodSync,
  constants,
  type Dirent,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  type Stats,
  statSync,
} from "node:fs";
import { rm } from "node:fs/promises";
import { homedir, tmpdir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { unlessRefused } from "../core/errors.ts";

/** An environment is passed down, never read from `process`, since one daemon serves clients with different ones. */
export type Env = Record<string, string | undefined>;

export function userHome(env: Env): string {
  return env.HOME || homedir();
}

/** Reads a leading `~` as a shell does. */
export function expandHome(path: string, home: string): string {
  return path.replace(/^~(?=\/|$)/, () => home);
}

export function pawlHome(env: Env): string {
  return resolve(env.PAWL_HOME || join(userHome(env), ".pawl"));
}

/** Makes a folder that only its owner can enter, and returns its path. */
export function privateDir(...parts: string[]): string {
  const path = join(...parts);
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}

/** A socket's path holds 104 bytes on macOS, whose own `$TMPDIR` takes over half of them. */
const LONGEST_TMPDIR = 40;

/** A new private folder, by a real path that is short enough for programs to make Unix sockets below it. */
export function shortTempDir(env: Env): string {
  const usual = realpathSync(env.TMPDIR || tmpdir());
  return mkdtempSync(join(Buffer.byteLength(usual) > LONGEST_TMPDIR ? realpathSync("/tmp") : usual, "pawl-"));
}

/** Whether `path` is `folder` or lies below it. Links are not followed. */
export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith("../");
}

export function isInsideAny(folders: readonly string[], path: string): boolean {
  return folders.some((folder) => isInside(folder, path));
}

/** A relative path, and each folder above it up to `.`. */
export function withParents(path: string): string[] {
  return path === "." || /^(\/|\.\.(\/|$))/.test(path) ? ["."] : [path, ...withParents(dirname(path))];
}

/** A file that ships with Pawl. This code runs from `dist/` or, in tests, from `src/platform/`. */
export function packageFile(...parts: string[]): string {
  const here = dirname(fileURLToPath(import.meta.url));
  return join(here, basename(here) === "dist" ? ".." : "../..", ...parts);
}

export const VERSION: string = JSON.parse(readFileSync(packageFile("package.json"), "utf8")).version;

/** The full path of a program on the environment's PATH. A full path is only checked. */
export function which(program: string, env: Env): string | undefined {
  const folders = (env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const candidates = isAbsolute(program) ? [program] : folders.map((folder) => join(folder, program));
  return candidates.find((path) => isFile(path) && mayAccess(path, constants.X_OK));
}

// A path here may be any word of a command or a brief: absent, too long for a name, or another user's. None of these throws.

export function statOf(path: string, stat = statSync): Stats | undefined {
  return unlessRefused(() => stat(path, { throwIfNoEntry: false }));
}

export function isFile(path: string): boolean {
  return statOf(path)?.isFile() ?? false;
}

export function isFolder(path: string): boolean {
  return statOf(path)?.isDirectory() ?? false;
}

/** Undefined if the path leads nowhere. */
export function realPathOf(path: string): string | undefined {
  return unlessRefused(() => realpathSync(path));
}

/** Whether `path` is there, and still lies in `folder` once links are followed. */
export function leadsInside(folder: string, path: string): boolean {
  const real = realPathOf(path);
  return real !== undefined && isInside(realpathSync(folder), real);
}

/** Undefined for what is no link. */
export function linkTarget(path: string): string | undefined {
  // Most paths are no link, and an exception for each would be slow.
  return statOf(path, lstatSync)?.isSymbolicLink() ? unlessRefused(() => readlinkSync(path)) : undefined;
}

/** `mode` is such as `constants.W_OK`. */
export function mayAccess(path: string, mode: number): boolean {
  try {
    accessSync(path, mode);
    return true;
  } catch {
    return false;
  }
}

export function entriesOf(folder: string): Dirent[] {
  return unlessRefused(() => readdirSync(folder, { withFileTypes: true })) ?? [];
}

export function namesIn(folder: string): string[] {
  return unlessRefused(() => readdirSync(folder)) ?? [];
}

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

const WHOLE = { recursive: true, force: true };

/** Removes a file or a folder, if it is there. Commands leave folders that cannot be written, as Go does. */
export function removeTree(path: string): void {
  try {
    rmSync(path, WHOLE);
  } catch {
    unlockFolders(path);
    rmSync(path, WHOLE);
  }
}

/** The same for a folder that may be large. */
export async function removeFolder(path: string): Promise<void> {
  await rm(path, WHOLE).catch(() => removeTree(path));
}

/** Lends a new private folder, by its real path, and removes it afterwards. */
export async function withTempDir<T>(name: string, use: (dir: string) => Promise<T>, parent = tmpdir()): Promise<T> {
  const dir = realpathSync(mkdtempSync(join(parent, `pawl-${name}-`)));
  return use(dir).finally(() => removeTree(dir));
}
