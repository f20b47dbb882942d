// The little that Pawl knows of languages that have no module.
import { captures } from "./manifests.ts";
import type { Toolchain } from "./toolchain.ts";

export const others: Toolchain[] = [
  {
    extensions: ["rb"],
    comment: "#",
    dependencies: [[/(^|\/)Gemfile$/, (text) => captures(text, /^\s*gem ["']([^"']+)/gm)]],
    protection: { runnerFiles: [/(^|\/)\.rspec$/] },
  },
  {
    extensions: ["java", "kt", "scala"],
    comment: "//",
    testFiles: /Tests?\.(java|kt)$/,
    dependencies: [[/(^|\/)pom\.xml$/, (text) => captures(text, /<artifactId>([^<]+)/g)]],
    benchmarkTools: [{ format: "jmh", output: /^# JMH version/m, flags: '-rf json -rff "$PAWL_REPORT"' }],
  },
  { extensions: ["php"], protection: { runnerFiles: [/(^|\/)phpunit\.xml(\.dist)?$/] } },
  { extensions: ["cs", "swift", "zig", "dart"], comment: "//", testFiles: /Tests?\.cs$/ },
  { extensions: ["pl", "pm", "r", "jl", "ex", "exs"], comment: "#" },
  { extensions: ["lua", "hs"], comment: "--" },
  { extensions: ["ml"] },
];
