import { tomlKeys } from "../../core/toml.ts";
import { perf } from "../perf.ts";
import type { Toolchain } from "../toolchain.ts";
import { environment } from "./environment.ts";
import { project } from "./project.ts";
import { protection } from "./protection.ts";
import { testRunner } from "./tests.ts";

const DEPENDENCY_TABLES = ["", "workspace.", "target.*."].flatMap((scope) =>
  ["", "dev-", "build-"].map((kind) => `${scope}${kind}dependencies`),
);

export const rust: Toolchain = {
  extensions: ["rs"],
  comment: "//",
  projects: [project],
  failureStart: /\berror\[\w+\]:|panicked at/,
  checkSettings: /(^|\/)\.?(rustfmt|clippy)\.toml$/,
  testFiles: /_tests\.rs$/,
  dependencies: [[/(^|\/)Cargo\.toml$/, (text) => tomlKeys(text, ...DEPENDENCY_TABLES)]],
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
