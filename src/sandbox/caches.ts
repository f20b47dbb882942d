import { type Dirent, existsSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { type Env, entriesOf, isInsideAny, userHome } from "../platform/paths.ts";
import { readTextIfPresent } from "../platform/text-file.ts";

/** Caches that are written all the time and can be rebuilt without a network: each one's variable and usual folder. */
const BUILD_CACHES = {
  GOCACHE: "go-build",
  PIP_CACHE_DIR: "pip",
  CCACHE_DIR: "ccache",
  ZIG_GLOBAL_CACHE_DIR: "zig",
  GOLANGCI_LINT_CACHE: "golangci-lint",
};
/** Gradle cannot start without writing in its home. This is what it needs of the user's, and how deep it takes locks. */
const GRADLE_HOME = new Map(
  Object.entries({ wrapper: 4, jdks: 1, "gradle.properties": 0, "init.d": 0, "init.gradle": 0, "init.gradle.kts": 0 }),
);
/** A folder with more entries than this is linked whole. */
const MOST_LINKS = 200;

interface CacheOptions {
  cwd: string;
  env: Env;
  /** A cache in one of these is used as it is. */
  allowWrite: string[];
  /** No host can be reached. */
  offline: boolean;
}

/**
 * Makes caches in `dir` for sandboxed commands, and returns the variables that point tools there. What the user has
 * downloaded is linked in, so it can be read without a network, while the sandbox keeps it from being changed.
 */
export function privateCaches(dir: string, { cwd, env, allowWrite, offline }: CacheOptions): Record<string, string> {
  const usual = env.XDG_CACHE_HOME || join(userHome(env), ".cache");
  const variables: Record<string, string> = {};
  const redirect = (variable: string, own: string, name: string) => {
    const allowed = isInsideAny(allowWrite, own);
    variables[variable] = allowed ? own : join(dir, name);
    return !allowed;
  };

  for (const [variable, name] of Object.entries(BUILD_CACHES))
    redirect(variable, env[variable] || join(usual, name), name);
  redirect("npm_config_cache", env.npm_config_cache || join(userHome(env), ".npm"), "npm");
  if (env.CARGO_TARGET_DIR?.startsWith("/")) redirect("CARGO_TARGET_DIR", env.CARGO_TARGET_DIR, "cargo-target");
  if (redirect("XDG_CACHE_HOME", usual, "xdg")) {
    const skipped = ["uv", ...Object.values(BUILD_CACHES)];
    mkdirSync(join(dir, "xdg"), { recursive: true });
    for (const entry of entriesOf(usual).filter(({ name }) => !skipped.includes(name))) {
      const depth = entriesOf(join(usual, entry.name)).length > MOST_LINKS ? 0 : 1;
      mirror(entry, usual, join(dir, "xdg"), depth);
    }
  }

  const gradle = env.GRADLE_USER_HOME || join(userHome(env), ".gradle");
  if (redirect("GRADLE_USER_HOME", gradle, "gradle")) {
    mkdirSync(join(dir, "gradle"), { recursive: true });
    for (const entry of entriesOf(gradle)) {
      const depth = GRADLE_HOME.get(entry.name);
      if (depth !== undefined) mirror(entry, gradle, join(dir, "gradle"), depth);
    }
    if (existsSync(join(gradle, "caches", "modules-2")))
      variables.GRADLE_RO_DEP_CACHE = env.GRADLE_RO_DEP_CACHE || join(gradle, "caches");
  }

  const uv = env.UV_CACHE_DIR || join(usual, "uv");
  if (redirect("UV_CACHE_DIR", uv, "uv")) mirrorUvCache(uv, join(dir, "uv"), cwd);
  // Otherwise uv fails on checking whether what it has is still the newest.
  return {
    ...variables,
    ...(offline && { UV_OFFLINE: "1" }),
    ...(process.platform === "linux" && { UV_LINK_MODE: "copy" }),
  };
}

/** What build backends need. A lock file does not list those. */
const BUILD_PACKAGES =
  /^(setuptools.*|wheel|packaging|pathspec|pluggy|trove-classifiers|editables|tomli|vcs-versioning)$/;

/**
 * `uv run` installs what a checkout lacks, so it needs the user's packages. It copies from no linked folder, so each
 * file is linked, and only for the packages that the project names.
 */
function mirrorUvCache(from: string, to: string, cwd: string): void {
  const [project, lock] = ["pyproject.toml", "uv.lock"].map((name) =>
    normalName(readTextIfPresent(join(cwd, name)) ?? ""),
  );
  if (!project) return;
  const isNeeded = (folder: Dirent) => {
    const [, name, version] = /^([^-]+)-(.+)\.dist-info$/.exec(folder.name)?.map(normalName) ?? [];
    if (!name) return false;
    const locked = new RegExp(`^name = "${name.replace(/[^\w-]/g, "")}"\\r?\\nversion = "(.*)"`, "gm");
    const versions = [...(lock?.matchAll(locked) ?? [])].map((match) => match[1]);
    return (
      versions.includes(version) || BUILD_PACKAGES.test(name) || (versions.length === 0 && project.includes(`"${name}`))
    );
  };
  for (const bucket of entriesOf(from)) {
    const [source, target] = [join(from, bucket.name), join(to, bucket.name)];
    if (!/^(archive|wheels|simple|flat-index|sdists)-/.test(bucket.name)) continue;
    mkdirSync(target, { recursive: true });
    for (const entry of entriesOf(source)) {
      if (!bucket.name.startsWith("archive-")) mirror(entry, source, target, 4);
      else if (entriesOf(join(source, entry.name)).some(isNeeded)) mirror(entry, source, target, Infinity);
    }
  }
}

/** As Python compares the names of packages. */
function normalName(text: string): string {
  return text.toLowerCase().replace(/[_.]/g, "-");
}

/** Makes real folders for `depth` levels, and links for all else. Lock files are left out: they are opened to write. */
function mirror(entry: Dirent, from: string, to: string, depth: number): void {
  const [source, target] = [join(from, entry.name), join(to, entry.name)];
  if (/\.lo?ck$/.test(entry.name) && depth < Infinity) return;
  if (depth === 0 || !entry.isDirectory()) return void symlinkSync(source, target);
  mkdirSync(target);
  for (const child of entriesOf(source)) mirror(child, source, target, depth - 1);
}
