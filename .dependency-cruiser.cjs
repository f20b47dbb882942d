// A folder imports only from the rows below its own. docs/architecture.md says what each is for.
const rows = [
  ["cli"],
  ["tui", "report", "mcp", "library"],
  ["daemon", "cluster"],
  ["jobs"],
  ["runs"],
  ["gates", "measure"],
  ["checkouts"],
  ["toolchains"],
  ["learning"],
  ["agents"],
  ["memory", "models", "sandbox", "shell"],
  ["platform"],
  ["core"],
];

// The same holds between the parts of these folders. A file that is not listed is above them all.
const parts = {
  jobs: [["agent-tools"], ["optimize", "compare", "finish"], ["experiment", "loop"], ["assist.ts"]],
  runs: [
    ["turn"],
    ["learning.ts"],
    ["stop-rules.ts", "scheduler.ts"],
    ["job.ts"],
    ["search"],
    ["git"],
    ["series"],
    ["record"],
  ],
  gates: [
    ["review", "tests", "protection"],
    ["behaviour.ts", "gate.ts"],
  ],
  measure: [["instruments", "profile"]],
  toolchains: [
    ["python", "node", "rust", "go", "c", "jvm", "others.ts"],
    ["perf.ts", "chores.ts"],
    ["toolchain.ts"],
    ["formats", "folder.ts", "profiler.ts"],
  ],
};

function layering(parent, layers) {
  return layers.flatMap((row, index) =>
    row.map((part) => ({
      name: `${parent}/${part}-imports-only-from-below`,
      severity: "error",
      from: { path: `^${parent}/${part}(/|$)` },
      to: { path: `^${parent}/`, pathNot: `^${parent}/(${[part, ...layers.slice(index + 1).flat()].join("|")})(/|$)` },
    })),
  );
}

module.exports = {
  forbidden: [
    ...layering("src", rows),
    ...Object.entries(parts).flatMap(([folder, layers]) => layering(`src/${folder}`, layers)),
    {
      name: "toolchains-are-reached-through-their-list",
      severity: "error",
      from: { pathNot: "^src/toolchains/(all\\.ts$|\\w+/)" },
      to: { path: "^src/toolchains/(?!formats/)\\w+/" },
    },
    { name: "core-does-no-io", severity: "error", from: { path: "^src/core/" }, to: { dependencyTypes: ["core"] } },
    {
      name: "no-cycles",
      severity: "error",
      from: {},
      to: { circular: true },
    },
  ],
  options: { tsPreCompilationDeps: true, doNotFollow: { path: "node_modules" } },
};
