import { tomlSettings } from "../../core/toml.ts";
import type { Protection } from "../toolchain.ts";

const TEST_SETTINGS = [
  ...["test", "bench", "profile.test", "profile.bench", "package.autotests", "package.autobenches"],
  ...["lib", "bin.*", "example.*"].flatMap((target) =>
    ["test", "doctest", "bench", "harness"].map((key) => `${target}.${key}`),
  ),
];

export const protection: Protection = {
  runnerFiles: [/(^|\/)(\.cargo\/config(\.toml)?|\.config\/nextest\.toml)$/],
  runnerSettings: [[/(^|\/)Cargo\.toml$/, (text) => tomlSettings(text, ...TEST_SETTINGS)]],
  inlineTestChange: async (change) => (await import("./inline-tests.ts")).inlineTestChange(change),
  detectsRunner: [/cfg!\(test\)|cfg!?\((not\()?debug_assertions\)/],
};
