// What the conventions of the toolchains say that a file is for.

import { existsSync } from "node:fs";
import { posix } from "node:path";
import picomatch from "picomatch";
import { ENVIRONMENTS, TOOLCHAINS } from "./all.ts";
import { looksLikeTest } from "./folder.ts";
import type { Toolchain } from "./toolchain.ts";

const BENCHMARK_FOLDER = /(^|\/)_*(bench|benches|benchmarks?|perf)_*\//i;
const BENCHMARK_NAME = /(^|[/._-])bench(es|marks?)?([._-][^/]*)?$|Benchmarks?\.\w+$/;
const PROSE = /(^|\/)(readme|changelog|notes)[^/]*$/i;

const RUNNER_FILES = TOOLCHAINS.flatMap(({ protection }) => protection?.runnerFiles ?? []);
const RUNNER_SETTINGS = TOOLCHAINS.flatMap(({ protection }) => protection?.runnerSettings ?? []);
const MANIFESTS = TOOLCHAINS.flatMap(({ dependencies }) => dependencies ?? []);

/** Undefined for a file that is not source code. */
export function toolchainOf(path: string): Toolchain | undefined {
  const extension = posix.extname(path).slice(1).toLowerCase();
  return TOOLCHAINS.find(({ extensions }) => extensions.includes(extension));
}

/** A test, or the data and helpers beside it. */
export function isTestFile(path: string): boolean {
  return (looksLikeTest(path) || TOOLCHAINS.some(({ testFiles }) => testFiles?.test(path))) && !PROSE.test(path);
}

export function sharesTestProcess(path: string): boolean {
  return path.endsWith(".sh") || Boolean(toolchainOf(path)?.protection?.testsShareProcess);
}

/** A benchmark, or the data beside it. */
export function isBenchmarkFile(path: string): boolean {
  const isNamed = BENCHMARK_NAME.test(path) && !path.endsWith(".md");
  const isOwn = TOOLCHAINS.some(({ benchmarkFiles }) => benchmarkFiles?.test(path));
  return (BENCHMARK_FOLDER.test(path) || isNamed || isOwn) && !PROSE.test(path);
}

export function mayConfigureRunner(path: string): boolean {
  return toolchainConfiguredBy(path) !== undefined;
}

export function toolchainConfiguredBy(path: string): Toolchain | undefined {
  return TOOLCHAINS.find(({ protection: { runnerFiles = [], runnerSettings = [] } = {} }) =>
    [...runnerFiles, ...runnerSettings.map(([name]) => name)].some((name) => name.test(path)),
  );
}

/** Whether a change to a file alters how tests or benchmarks are run. A side on which there is no file is undefined. */
export function changesRunner(path: string, before: string | undefined, after: string | undefined): boolean {
  if (RUNNER_FILES.some((name) => name.test(path))) return true;
  return RUNNER_SETTINGS.some(([name, part]) => name.test(path) && part(before ?? "") !== part(after ?? ""));
}

export function mayConfigureCheck(path: string): boolean {
  return TOOLCHAINS.some(({ checkSettings }) => checkSettings?.test(path));
}

export function isManifest(path: string): boolean {
  return MANIFESTS.some(([name]) => name.test(path));
}

/** The names of the packages that a manifest asks for, without their versions. */
export function declaredDependencies(path: string, text: string): string[] {
  return MANIFESTS.flatMap(([name, read]) => (name.test(path) ? read(text) : [])).map((name) => name.toLowerCase());
}

/** Whether a part of this file may configure a test runner. */
export function configuresRunner(path: string): boolean {
  return RUNNER_SETTINGS.some(([file]) => file.test(path));
}

const ARTIFACTS = TOOLCHAINS.flatMap(({ artifacts }) => artifacts ?? []);

export const SETUP_INPUTS = ["*.lock", ...ARTIFACTS.flatMap(({ setupInputs }) => setupInputs ?? [])];
export const isSetupInput = picomatch(SETUP_INPUTS, { basename: true, dot: true });
export const BUILD_FILES = ARTIFACTS.flatMap(({ buildFiles }) => buildFiles ?? []);
const PACKAGE_FOLDERS = ARTIFACTS.flatMap(({ packages }) => packages ?? []);
export const DEFAULT_COPY = [...ARTIFACTS.flatMap(({ copied }) => copied ?? []), ".env"];
export const CACHES = [".cache", ...ARTIFACTS.flatMap(({ caches }) => caches ?? [])];
export const LAUNCHER_FOLDERS = ARTIFACTS.flatMap(({ launchers }) => launchers ?? []);
export const SHARED_CACHES = ARTIFACTS.flatMap(({ sharedCaches }) => sharedCaches ?? []);
export const HOME_FOLDERS = ARTIFACTS.flatMap(({ homeFolders }) => homeFolders ?? []);
const CACHE_MARKERS = ["CACHEDIR.TAG", ...ARTIFACTS.flatMap(({ cacheMarkers }) => cacheMarkers ?? [])];
export const COMPILED_EXTENSIONS = ARTIFACTS.flatMap(({ extensions }) => extensions ?? []);

export function isInPackages(path: string): boolean {
  return path.split("/").some((name) => PACKAGE_FOLDERS.includes(name));
}

/** Whether a tool has marked a folder as its own. */
export function isMarkedCache(dir: string): boolean {
  return CACHE_MARKERS.some((marker) => existsSync(posix.join(dir, marker)));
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
