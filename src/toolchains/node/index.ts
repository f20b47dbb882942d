import type { Toolchain } from "../toolchain.ts";
import { environment } from "./environment.ts";
import { v8Profiler } from "./profiler.ts";
import { project } from "./project.ts";
import { dependencies, protection } from "./protection.ts";
import { testRunner } from "./tests.ts";

const MEAN_RATE = `awk '{ for (i = 2; i <= NF; i++) if ($i == "ops/sec") { gsub(",", "", $(i-1)); sum += log($(i-1)); n++ } } END { if (n) print exp(sum / n) }'`;

export const node: Toolchain = {
  extensions: ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"],
  comment: "//",
  projects: [project],
  dependencies,
  artifacts: {
    setupInputs: ["*package.json", "*-lock.json", "*-lock.yaml", "*.lockb", "*npm-shrinkwrap.json"],
    packages: ["node_modules"],
    copied: ["node_modules"],
    caches: ["node_modules", ".eslintcache", ".turbo", ".next", ".nx", ".parcel-cache", "*.tsbuildinfo"],
    litter: /\.(cpuprofile|heapprofile|heapsnapshot)$|(^|\/)\.nyc_output(\/|$)/,
  },
  environment,
  protection,
  testRunner,
  benchmarkTools: [
    {
      format: "vitest",
      command: /\bvitest bench\b/,
      output: /\bhz +min +max +mean\b/,
      flags: '--outputJson "$PAWL_REPORT"',
    },
  ],
  // Benchmark.js prints lines such as `parse x 1,234 ops/sec ±0.5%`.
  printedRate: { output: / x [\d,.]+ ops\/sec ±/, filter: MEAN_RATE },
  profilers: [v8Profiler],
};
