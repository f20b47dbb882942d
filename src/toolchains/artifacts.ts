// What the toolchains' programs read and write beside the sources.
import { posix } from "node:path";
import { ENVIRONMENTS, TOOLCHAINS } from "./all.ts";

const ARTIFACTS = TOOLCHAINS.flatMap(({ artifacts }) => artifacts ?? []);

export const SETUP_INPUTS = ["*.lock", ...ARTIFACTS.flatMap(({ setupInputs }) => setupInputs ?? [])];
export const BUILD_FILES = ARTIFACTS.flatMap(({ buildFiles }) => buildFiles ?? []);
const PACKAGE_FOLDERS = ARTIFACTS.flatMap(({ packages }) => packages ?? []);
export const DEFAULT_COPY = [...ARTIFACTS.flatMap(({ copied }) => copied ?? []), ".env"];
export const CACHES = [".cache", ...ARTIFACTS.flatMap(({ caches }) => caches ?? [])];
export const LAUNCHER_FOLDERS = ARTIFACTS.flatMap(({ launchers }) => launchers ?? []);
export const SHARED_CACHES = ARTIFACTS.flatMap(({ sharedCaches }) => sharedCaches ?? []);
export const HOME_FOLDERS = ARTIFACTS.flatMap(({ homeFolders }) => homeFolders ?? []);
export const CACHE_MARKERS = ["CACHEDIR.TAG", ...ARTIFACTS.flatMap(({ cacheMarkers }) => cacheMarkers ?? [])];
export const COMPILED_EXTENSIONS = ARTIFACTS.flatMap(({ extensions }) => extensions ?? []);

export function isInPackages(path: string): boolean {
  return path.split("/").some((name) => PACKAGE_FOLDERS.includes(name));
}

export function isBytecode(path: string): boolean {
  const name = posix.basename(path);
  return ARTIFACTS.some(({ bytecode }) => bytecode === name);
}

export function isLitter(path: string): boolean {
  return ARTIFACTS.some(({ litter }) => litter?.test(path));
}

/** Whether a path from `root` lies in an environment at its top, of which each checkout has its own. */
export function isInLocalEnvironment(root: string, path: string): boolean {
  return ENVIRONMENTS.some(({ isLocal }) => isLocal?.(posix.join(root, path.split("/")[0] ?? "")));
}
