import type { Toolchain } from "../toolchain.ts";
import { benchmarkTools } from "./benchmarks.ts";
import { environment } from "./environment.ts";
import { v8Profiler } from "./profiler.ts";
import { project } from "./project.ts";
import { dependencies, protection } from "./protection.ts";
import { testRunner } from "./tests.ts";

export const node: Toolchain = {
  extensions: ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"],
  comment: "//",
  projects: [project],
  failureStart: /\berror TS\d+:/,
  checkSettings:
    /(^|\/)((eslint|prettier)\.config\.\w+|\.(eslint|prettier|oxlint)(rc[\w.]*|ignore)|biome\.jsonc?|tsconfig[\w.-]*\.json)$/,
  dependencies,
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
