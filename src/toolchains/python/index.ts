import type { Toolchain } from "../toolchain.ts";
import { cProfile } from "./profiler.ts";
import { project } from "./project.ts";
import { dependencies, protection } from "./protection.ts";
import { TEST_FILES, testRunner } from "./tests.ts";

export const python: Toolchain = {
  extensions: ["py", "pyx"],
  comment: "#",
  projects: [project],
  testFiles: TEST_FILES,
  dependencies,
  protection,
  testRunner,
  benchmarkTools: [
    {
      format: "pytest-benchmark",
      command: /--benchmark-(only|json)/,
      output: /^-+ benchmark.*: \d+ tests -+$/m,
      flags: '--benchmark-json="$PAWL_REPORT"',
      variable: 'PYTEST_ADDOPTS="--benchmark-json=$PAWL_REPORT"',
    },
  ],
  profilers: [cProfile],
};
