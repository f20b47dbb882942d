import { existsSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { basename, join, relative } from "node:path";
import { firstMissing, shellQuote } from "../../core/text.ts";
import { type Env, isInside, realPathOf, removeTree, userHome } from "../../platform/paths.ts";
import { readTextIfPresent } from "../../platform/text-file.ts";
import { reportingStages } from "../../shell/pipelines.ts";
import type { BenchmarkTool, Environment, Protection, Toolchain } from "../toolchain.ts";
import { v8Profiler } from "./profiler.ts";
import { project } from "./project.ts";
import { membersOf, parseManifest, parseScripts } from "./scripts.ts";
import { testRunner } from "./tests.ts";

const environment: Environment = {
  codePaths: ["NODE_PATH", "npm_config_local_prefix", "INIT_CWD"],
  forCommand: scriptShell,
  workspacePackageIn,
};

/** Has npm and pnpm start the package's scripts through a shell that reports on their pipelines too. */
function scriptShell(command: string, dir: string, env: Env): Env {
  if (!/\bp?npm\b/.test(command) || !existsSync(join(dir, ".git"))) return {};
  const scripts = [...parseScripts(readTextIfPresent(join(dir, "package.json"))).values()];
  const rewrite = (script: string) => reportingStages(script, { root: dir, folders: [dir] });
  const piped = scripts.filter((script) => rewrite(script) !== script);
  const settings = [dir, userHome(env)].map((folder) => readTextIfPresent(join(folder, ".npmrc")));
  if (piped.length === 0 || env.npm_config_script_shell || settings.join().includes("script-shell")) return {};
  const cases = piped.map((script) => `${shellQuote(script)}) exec /bin/sh -c ${shellQuote(rewrite(script))};;`);
  const shell = join(dir, ".git", "pawl-script-shell");
  // An earlier command may have left a link there.
  removeTree(shell);
  writeFileSync(shell, `#!/bin/sh\ncase "$2" in\n${cases.join("\n")}\nesac\nexec /bin/sh "$@"\n`, { mode: 0o755 });
  return { npm_config_script_shell: shell };
}

function workspacePackageIn(root: string, path: string): string | undefined {
  if (basename(path) !== "node_modules") return undefined;
  const modules = realpathSync(join(root, path));
  const names = readdirSync(modules).flatMap((name) =>
    name.startsWith("@") ? readdirSync(join(modules, name)).map((inner) => `${name}/${inner}`) : name,
  );
  return names.find((name) => {
    const real = realPathOf(join(modules, name)) ?? modules;
    return isInside(root, real) && !relative(root, real).split("/").includes("node_modules");
  });
}

const DEPENDENCY_KEYS = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
const RUNNER_KEYS = ["jest", "mocha", "ava", "tap"];

function dependenciesIn(text: string): string[] {
  const manifest = parseManifest(text);
  return DEPENDENCY_KEYS.flatMap((key) => Object.keys(membersOf(manifest[key])));
}

const protection: Protection = {
  runnerFiles: [
    /(^|\/)(jest\.(config|setup)|vitest\.(config|workspace|projects|setup)|ava\.config|node\.config)\.[\w.]+$/,
    /(^|\/)(\.mocharc\.\w+|\.taprc)$|(^|\/)__mocks__\//,
  ],
  runnerSettings: [
    [/(^|\/)package\.json$/, (text) => JSON.stringify(RUNNER_KEYS.map((key) => parseManifest(text)[key]))],
    [/(^|\/)vite\.config\.\w+$/, (text) => (/\btest\s*:/.test(text) ? text : "")],
  ],
  loadsTestFramework:
    /\b(require\(|import\(?|from) *["'](tape?|chai|expect|ava|mocha|vitest|node:test|@jest\/globals)["']/,
  async inlineTestChange({ before, after }) {
    const lost = firstMissing(inSourceTests(before), inSourceTests(after));
    return lost && `alters the in-source test at "${lost}"`;
  },
  testsShareProcess: true,
  detectsRunner: [
    /\b(require\.cache|JEST_WORKER_ID|NODE_TEST_CONTEXT|env\.VITEST)\b/,
    /\bNODE_ENV *[!=]==? *["']test["']|\bargv\[[01]\]\.(endsWith|includes)\b/,
  ],
  replacesClock: /\b(Date\.now|performance\.now|process\.hrtime(\.bigint)?)\s*=[^=]/,
};

/** The lines of vitest's block of tests, without their indentation. */
function inSourceTests(text: string): string[] {
  return /^if \(import\.meta\.vitest\) \{$[\s\S]*?^\}/m.exec(text)?.[0].match(/\S(.*\S)?/g) ?? [];
}

const benchmarkTools: BenchmarkTool[] = [
  { format: "vitest", command: /\bvitest bench\b/, output: /\bhz +min +max +mean\b/, flags: vitestFlags },
  { format: "benchmark-js", output: / x [\d,.]+ ops\/sec ±/ },
];

/** Version 5 has no `--outputJson`, and earlier ones have no JSON reporter for benchmarks. */
function vitestFlags(output: string, root?: string): string {
  const manifest = root && readTextIfPresent(join(root, "node_modules", "vitest", "package.json"));
  const [, major] = /\bRUN +v(\d+)\./.exec(output) ?? /"version": *"(\d+)\./.exec(manifest ?? "") ?? [];
  return Number(major) >= 5 ? '--reporter=json --outputFile="$PAWL_REPORT"' : '--outputJson "$PAWL_REPORT"';
}

export const node: Toolchain = {
  extensions: ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"],
  comment: "//",
  projects: [project],
  failureStart: /\berror TS\d+:/,
  checkSettings:
    /(^|\/)((eslint|prettier)\.config\.\w+|\.(eslint|prettier|oxlint)(rc[\w.]*|ignore)|biome\.jsonc?|tsconfig[\w.-]*\.json)$/,
  dependencies: [[/(^|\/)package\.json$/, dependenciesIn]],
  pawlSeed: { expression: (fallback) => `Number(process.env.PAWL_SEED ?? ${fallback})` },
  artifacts: {
    sharedCaches: ["node", "node-gyp", "pnpm", "yarn", "deno", "typescript"],
    setupInputs: ["*package.json", "*-lock.json", "*-lock.yaml", "*.lockb", "*npm-shrinkwrap.json"],
    packages: ["node_modules"],
    copied: ["node_modules"],
    // pnpm writes the project's path into them.
    launchers: ".bin",
    caches: ["node_modules", ".eslintcache", ".turbo", ".next", ".nx", ".parcel-cache", "*.tsbuildinfo"],
    litter: /\.(cpuprofile|heapprofile|heapsnapshot)$|(^|\/)\.nyc_output(\/|$)/,
  },
  environment,
  protection,
  testRunner,
  benchmarkTools,
  profilers: [v8Profiler],
};
