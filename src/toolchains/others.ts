// The little that Pawl knows of languages that have no module.

import { captures } from "../core/text.ts";
import type { Toolchain } from "./toolchain.ts";

/** Test runners that may run tests in any language. */
export const OTHER_RUNNERS = /\b(bats|rspec|ctest|phpunit|tox|nox|(dotnet|swift|mix) test)\b/;

export const others: Toolchain[] = [
  {
    extensions: ["rb"],
    comment: "#",
    dependencies: [[/(^|\/)Gemfile$/, (text) => captures(text, /^\s*gem ["']([^"']+)/gm)]],
    artifacts: { setupInputs: ["*Gemfile"] },
    environment: { codePaths: ["RUBYLIB", "BUNDLE_GEMFILE"] },
    protection: { runnerFiles: [/(^|\/)\.rspec$/], testsShareProcess: true },
  },
  { extensions: ["php"], protection: { runnerFiles: [/(^|\/)phpunit\.xml(\.dist)?$/] } },
  { extensions: ["cs", "swift", "zig", "dart"], comment: "//", testFiles: /Tests?\.cs$/ },
  {
    extensions: ["pl", "pm", "r", "jl", "ex", "exs"],
    comment: "#",
    environment: { codePaths: ["PERL5LIB", "JULIA_PROJECT"] },
  },
  { extensions: ["lua", "hs"], comment: "--" },
  { extensions: ["ml"] },
  // A spec is a test in any language but these few.
  { extensions: [], testFiles: /[._-]spec\.(?!(py|rs|go|c|h|md)$)\w+$/ },
];
