import { perf } from "../perf.ts";
import type { Toolchain } from "../toolchain.ts";
import { cmake, EXTENSIONS, make } from "./project.ts";

export const c: Toolchain = {
  extensions: EXTENSIONS,
  comment: "//",
  projects: [cmake, make],
  benchmarkTools: [
    {
      format: "google-benchmark",
      output: /^Benchmark +Time +CPU +Iterations/m,
      flags: '--benchmark_out="$PAWL_REPORT"',
      variable: 'BENCHMARK_OUT="$PAWL_REPORT"',
    },
  ],
  profilers: [perf],
};
