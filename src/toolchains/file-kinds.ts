// What the conventions of the toolchains say that a file is for.
import { posix } from "node:path";
import { TOOLCHAINS } from "./all.ts";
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
