import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";

/** An environment is passed down, never read from `process`, since one daemon serves clients with different ones. */
export type Env = Record<string, string | undefined>;

export function userHome(env: Env): string {
  return env.HOME || homedir();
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

/** Whether `path` is `folder` or lies below it. Links are not followed. */
export function isInside(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** A file that ships with Pawl. This code runs from `dist/` or, in tests, from `src/platform/`. */
export function packageFile(...parts: string[]): string {
  const here = dirname(fileURLToPath(import.meta.url));
  return join(here, basename(here) === "dist" ? ".." : "../..", ...parts);
}
