// The commented doc that `pawl optimize` and `pawl experiment init` write.

import { stringify } from "yaml";
import { LOAD_FORMATS } from "../../core/metric.ts";
import { oneLine } from "../../core/text.ts";
import { globMatcher } from "../../platform/globs.ts";
import type { Scoring } from "../../toolchains/benchmark-tools.ts";
import type { Project } from "../../toolchains/detect.ts";
import { DEFAULT_COPY } from "../../toolchains/file-kinds.ts";

export interface DocPlan {
  project: Project;
  /** Lines for the top of the doc. */
  notes: string[];
  agents: string[];
  review: boolean;
  metric: Scoring & { timeout?: string; expensive?: boolean };
  tests?: string;
  sameOutput?: string;
  lineCost?: string;
  protect: string[];
  edit?: string[];
  brief: string;
}

const TEST_GLOBS = [
  "test/**",
  "tests/**",
  "spec/**",
  "**/__tests__/**",
  "**/*.{test,spec}.*",
  "**/*_test.*",
  "**/test_*.*",
];

/** The usual places for tests that a project has, less those that an earlier one covers. */
export function testGlobs(files: string[]): string[] {
  const found: string[] = [];
  for (const glob of TEST_GLOBS) {
    if (files.some(globMatcher([glob, ...found.map((earlier) => `!${earlier}`)]))) found.push(glob);
  }
  return found;
}

export function docText(plan: DocPlan): string {
  const { project, metric, agents } = plan;
  const scored = LOAD_FORMATS.some((format) => format === metric.format)
    ? `format: ${metric.format} # the score is the throughput
    # select: latency # or p99`
    : metric.format
      ? `format: ${metric.format} # the score is the geometric mean of the benchmarks that it reports
    # select: "*parse*" # or only of these`
      : metric.measure
        ? "measure: time # or cpu, instructions, memory"
        : `direction: ${metric.direction} # maximize, minimize or stable; the script prints the score after its name, or alone on its last line`;
  const few = [
    "    expensive: true # few runs, and one idea a turn; take this out if a run is quick",
    "    # early_stop: 30% # end a run that is clearly behind by then",
    "    # target: 1 # the run is done when this is reached",
  ];

  const sections = [
    plan.notes.map((note) => `# ${oneLine(note, 400)}`),
    [
      "# One agent, or several that take turns: [claude-code, codex]. With a model: claude-code:anthropic/claude-opus-4.7",
      key("agent", agents.length > 1 ? agents : agents[0], "claude-code"),
    ],
    [
      "# What to improve. Every command runs at the root of a clean checkout, so commit what it needs.",
      "metric:",
      `  - ${key("name", metric.name)}`,
      `    ${key("script", metric.script)}`,
      `    ${scored}`,
      ...(metric.expensive ? few : []),
      `    ${key("timeout", metric.timeout, "10m")}`,
      "    # min_gain: 3% # the smallest gain worth keeping; by default it follows from the measured noise",
    ],
    [
      plan.tests
        ? "# Every test that passes must go on passing. The tests and the runner's settings are protected."
        : metric.expensive
          ? "# Every test that passes must go on passing."
          : "# NO TESTS WERE FOUND. Without them, a change that is fast and wrong can be kept.",
      key("tests", plan.tests, "./run-tests"),
      "# The exit code and stdout of these commands must stay the same. One that heeds PAWL_SIZE is timed too.",
      key("same_output", plan.sameOutput, "./print-results"),
      "# The project's linters, formatters and type checkers. One that passes now must pass on each keep.",
      key("checks", project.checks, "[./lint]"),
      "# A second agent reads each change before it is kept, and may veto a shortcut. Or name the agent.",
      plan.review ? "# review: false" : "review: false",
    ],
    [
      "# The gain that each added line must earn: ten lines must gain 1%. Tests, docs and removed lines are free.",
      key("line_cost", plan.lineCost, "0.1%"),
    ],
    [
      "# The agent is shown the hottest functions. Or false, or a command that prints a profile.",
      key("profile", metric.expensive ? undefined : "auto", "auto"),
    ],
    metric.expensive
      ? [
          "# The best commit's files to hold on to, and a measurement at once for each value.",
          "# artifacts: [ckpt.pt]",
          "# slots: { CUDA_VISIBLE_DEVICES: [0, 1] }",
        ]
      : [],
    ["# Small gains are stacked, and a stall opens a side line. Or greedy.", "search: adaptive"],
    [
      "# Setup runs once in each checkout, and when a lockfile changes. Build runs for each commit, and is not timed.",
      key("setup", project.setup, "./install-dependencies"),
      key("build", project.build, "make"),
      "# Ignored files that each checkout needs. Large ones are shared by symlink.",
      key("copy", project.copy, `[${DEFAULT_COPY.join(", ")}]`),
      key("link", project.link, "[data]"),
    ],
    [
      "# An attempt that changes these is rejected. This doc and the benchmarks are protected already.",
      key("protect", plan.protect, "[docs/**]"),
      "# Or the other way round: nothing else may change.",
      key("edit", plan.edit, "[src/**]"),
      "# max_experiments: 50 # over all runs of this doc",
    ],
  ];
  const settings = sections.filter((lines) => lines.length > 0).map((lines) => lines.join("\n"));
  return `---\n${settings.join("\n\n")}\n---\n${plan.brief.trim()}\n`;
}

/** The text of a doc that `docText` wrote, with these commands as its `same_output`. */
export function withSameOutput(text: string, commands: string[]): string {
  return text.replace(/^(# )?same_output: .*/m, () => key("same_output", commands));
}

/** A key without a value is left as a comment, with an example. */
function key(name: string, value: string | string[] | undefined, example = ""): string {
  if (!value?.length) return `# ${name}: ${example}`;
  if (Array.isArray(value)) return `${name}: [${value.map((item) => JSON.stringify(item)).join(", ")}]`;
  return `${name}: ${/\p{Cc}/u.test(value) ? JSON.stringify(value) : stringify(value, { lineWidth: 0 }).trimEnd()}`;
}
