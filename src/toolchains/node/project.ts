import { posix } from "node:path";
import { shellQuote } from "../../core/text.ts";
import { Chores, REWRITES } from "../chores.ts";
import { isBenchmarkScript, type ProjectFolder } from "../folder.ts";
import type { Conventions, ProjectKind } from "../toolchain.ts";
import { MANIFEST, parseManifest, parseScripts, type Scripts } from "./scripts.ts";
import { installed, testCommands } from "./tests.ts";

export const project: ProjectKind = {
  manifests: [MANIFEST],
  programs: /^(node|npm|npx|pnpm|yarn|tsx|ts-node|vitest)$/,
  runsLooseFiles: true,
  exampleBenchmark: "node bench.js",
  read,
};

const MANAGERS = {
  pnpm: { lockfile: "pnpm-lock.yaml", install: "pnpm install --frozen-lockfile", inEach: "pnpm -r run" },
  yarn: { lockfile: "yarn.lock", install: "yarn install --frozen-lockfile", inEach: "yarn workspaces run" },
  npm: { lockfile: "package-lock.json", install: "npm ci", inEach: "npm run --workspaces --if-present" },
};

function read(folder: ProjectFolder): Conventions {
  const { top } = folder;
  const inWorkspace = top.has("pnpm-workspace.yaml") || "workspaces" in parseManifest(top.read(MANIFEST));
  const owner = inWorkspace ? top : folder;
  const declared = String(parseManifest(owner.read(MANIFEST)).packageManager);
  const names = ["pnpm", "yarn", "npm"] as const;
  const manager =
    names.find((name) => declared.startsWith(`${name}@`)) ??
    names.find((name) => owner.exists(MANAGERS[name].lockfile) || owner.exists(`node_modules/.${name}`)) ??
    (owner.has("pnpm-workspace.yaml") ? "pnpm" : "npm");
  const isYarn2 = manager === "yarn" && owner.has(".yarnrc.yml");
  const inEach = isYarn2 ? "yarn workspaces foreach --all --topological run" : MANAGERS[manager].inEach;
  const inOwner = (command: string) => folder.runIn(owner, command);

  const scripts = parseScripts(folder.read(MANIFEST));
  const run = (script: string) => `${manager} run ${shellQuote(script)}`;
  const manifests = inWorkspace ? owner.matching(/(^|\/)package\.json$/) : [MANIFEST];
  const withScript = (name: string) => manifests.filter((path) => parseScripts(owner.read(path)).has(name));
  const builds = withScript("build");
  const needsBuild = manifests.some((path) => isBuilt(owner, path)) || namesBuildOutput(folder);
  const install = owner.has(MANAGERS[manager].lockfile) ? MANAGERS[manager].install : `${manager} install`;
  const needsPackages = manifests.some((path) => /"(dev)?dependencies"\s*:\s*\{\s*"/i.test(owner.read(path)));

  return {
    kind: `Node with ${manager}${inWorkspace ? " workspaces" : ""}`,
    setup: needsPackages && !owner.exists("node_modules") ? inOwner(isYarn2 ? "yarn install" : install) : undefined,
    build:
      builds.length > 0 && needsBuild
        ? inOwner(builds.includes(MANIFEST) ? run("build") : `${inEach} build`)
        : undefined,
    tests: [
      ...testCommands(folder, scripts, run),
      ...(inWorkspace && owner === folder && withScript("test").length > 0 ? [`${inEach} test`] : []),
      ...(owner === folder ? [] : testCommands(owner, parseScripts(owner.read(MANIFEST)), run).map(inOwner)),
    ],
    checks: checkCommands(folder, scripts, run),
    benchmarks: benchmarksOf(folder, scripts, run),
  };
}

/** Whether what the package exports is made by its build, and not written by hand. */
function isBuilt(folder: ProjectFolder, manifest: string): boolean {
  const { main, module, exports, bin } = parseManifest(folder.read(manifest));
  const entries = JSON.stringify([main, module, exports, bin]).match(/(?<=")[^"*]+\.[cm]?js(?=")/g) ?? [];
  const inPackage = (path: string) => posix.join(posix.dirname(manifest), path);
  const hasSources = folder.files.some((file) => file.startsWith(inPackage("src/")));
  return entries.some((path) => !folder.has(inPackage(path)) || (hasSources && !/^(\.\/)?(src|bin)\//.test(path)));
}

function namesBuildOutput({ command }: ProjectFolder): boolean {
  return /(^|[\s/])(dist|build|out)\//.test(command);
}

function benchmarksOf(folder: ProjectFolder, scripts: Scripts, run: (script: string) => string): string[] {
  const named = [...scripts].filter(([name, body]) => /^(bench|perf)/i.test(name) && !/\binstall\b/.test(body));
  const suites = folder.matching(/\.bench(mark)?\.[cm]?[jt]sx?$/, /["']vitest["']/);
  const files = folder
    .matching(/\.[cm]?js$/)
    .filter((file) => isBenchmarkScript(file) && !suites.includes(file))
    .filter((file) => !named.some(([, body]) => body.includes(file)));
  return [
    ...named.map(([name]) => run(name)),
    ...suites.map((file) => `${installed(folder, "vitest") ?? "npx vitest"} bench --run ${shellQuote(file)}`),
    ...files.map((file) => `node ${shellQuote(file)}`),
  ];
}

const CHECK_SCRIPT =
  /^((test|check)[:-])?(lint(:\w+)?|eslint|type-?checks?|types|tsc|(format|fmt|prettier)([:-]check)?|check)$/;

/** For each tool: its configuration, and the arguments with which it only checks. */
const TOOLS: [program: string, settings: RegExp, usual: string][] = [
  ["eslint", /^(eslint\.config\.\w+|\.eslintrc(\.\w+)?)$/, "."],
  ["biome", /^biome\.jsonc?$/, "check ."],
  ["oxlint", /^\.oxlintrc\.json$/, "."],
  ["prettier", /^(prettier\.config\.\w+|\.prettierrc(\.\w+)?)$/, "--check ."],
  ["tsc", /^tsconfig\.json$/, "--noEmit"],
];

const CHECKERS = new RegExp(`\\b(${TOOLS.map(([program]) => program).join("|")}|standard|xo|jshint|tsd|vue-tsc)\\b`);

/** The package's own scripts, and the configured tools that none of those runs. */
function checkCommands(folder: ProjectFolder, scripts: Scripts, run: (script: string) => string): string[] {
  const own = [...scripts].filter(
    ([name, body]) => CHECK_SCRIPT.test(name) && CHECKERS.test(body) && !REWRITES.test(body),
  );
  const chores = new Chores(folder, { launchers: "npx " });
  const direct = TOOLS.flatMap(([name, settings, usual]) => {
    const program = installed(folder, name);
    const isRun = own.some(([, body]) => new RegExp(`\\b${name}\\b`).test(body));
    if (!program || isRun || folder.matching(settings).length === 0) return [];
    // Called in any other way, tsc would build.
    return `${program} ${(name !== "tsc" && chores.argumentsOf(name)) || usual}`;
  });
  return [...own.map(([name]) => run(name)), ...direct];
}
