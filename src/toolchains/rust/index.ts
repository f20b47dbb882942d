import { inTables } from "../manifests.ts";
import { perf } from "../perf.ts";
import type { Toolchain } from "../toolchain.ts";
import { environment } from "./environment.ts";
import { project } from "./project.ts";
import { protection } from "./protection.ts";
import { testRunner } from "./tests.ts";

export const rust: Toolchain = {
  extensions: ["rs"],
  comment: "//",
  projects: [project],
  testFiles: /_tests\.rs$/,
  dependencies: [[/(^|\/)Cargo\.toml$/, inTables]],
  artifacts: { buildFiles: ["Cargo.toml"] },
  environment,
  protection,
  testRunner,
  benchmarkTools: [
    {
      format: "criterion",
      command: /\bcargo (\+\S+ )?bench\b/,
      output: /\btime: +\[[\d.]+ |\bbench: +[\d,.]+ ns\/iter/,
    },
  ],
  profilers: [perf],
};
