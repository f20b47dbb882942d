import type { Toolchain } from "../toolchain.ts";
import { v8Profiler } from "./profiler.ts";
import { project } from "./project.ts";
import { dependencies, protection } from "./protection.ts";
import { testRunner } from "./tests.ts";

export const node: Toolchain = {
  extensions: ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"],
  comment: "//",
  projects: [project],
  dependencies,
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
  profilers: [v8Profiler],
};
