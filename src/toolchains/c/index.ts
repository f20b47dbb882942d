import { perf } from "../perf.ts";
import type { Toolchain } from "../toolchain.ts";
import { cmake, EXTENSIONS, make } from "./project.ts";

export const c: Toolchain = {
  extensions: EXTENSIONS,
  comment: "//",
  projects: [cmake, make],
  checkSettings: /(^|\/)\.clang-(format|tidy)$/,
  artifacts: {
    sharedCaches: ["ccache", "sccache", "zig", "bazel", "bazelisk", "vcpkg"],
    buildFiles: [...cmake.manifests, ...make.manifests],
    caches: ["*.o"],
    cacheMarkers: ["CMakeCache.txt"],
  },
  environment: { codePaths: ["LIBRARY_PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "PKG_CONFIG_PATH"] },
  benchmarkTools: [
    {
      format: "google-benchmark",
      output: /^Benchmark +Time +CPU +Iterations/m,
      flags: '--benchmark_out="$PAWL_REPORT"',
      fixedWork: /min_time=\d+x/,
      variable: 'BENCHMARK_OUT="$PAWL_REPORT"',
    },
  ],
  profilers: [perf],
};
