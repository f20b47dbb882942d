import { captures } from "../../core/text.ts";
import { tomlKeys, tomlSettings, tomlValues } from "../../core/toml.ts";
import type { FileChange, Protection, Toolchain } from "../toolchain.ts";

export const dependencies: Toolchain["dependencies"] = [
  [/(^|\/)[^/]*requirements[^/]*\.(txt|in)$/, (text) => captures(text, /^\s*([A-Za-z\d][\w.-]*)/gm)],
  [/(^|\/)pyproject\.toml$/, inPyproject],
  [/(^|\/)setup\.py$/, inSetupScript],
];

const REQUIREMENT_LISTS = [
  ...["project.dependencies", "project.optional-dependencies.*", "dependency-groups.*", "build-system.requires"],
  ...["tool.*.dev-dependencies", "tool.pdm.dev-dependencies.*", "tool.hatch.envs.*.dependencies"],
];

function inPyproject(text: string): string[] {
  const listed = tomlValues(text, ...REQUIREMENT_LISTS).flat();
  return [
    ...listed.flatMap((requirement) => (typeof requirement === "string" && requirement.match(/^[\w.-]+/)) || []),
    ...tomlKeys(text, "tool.poetry.dependencies", "tool.poetry.dev-dependencies", "tool.poetry.group.*.dependencies"),
  ];
}

/** An extra, as in `"a[b]"`, closes no list. */
function inSetupScript(text: string): string[] {
  const lists = captures(text, /(?:dependencies|requires)\s*=\s*\[((?:"[^"]*"|'[^']*'|[^\]"'])*)\]/g);
  return lists.flatMap((items) => captures(items, /(?:^|,)\s*(?:#.*\s*)*["']([\w.-]+)/g));
}

/** Source code that has the framework in hand can disarm every assertion. */
const TEST_FRAMEWORK = /^[ \t]*(import|from) +(_?pytest|unittest)\b/m;

export const protection: Protection = {
  runnerFiles: [
    /(^|\/)(\.?pytest\.(ini|toml)|conftest\.py|(site|user)customize\.py)$/,
    // `python -m pytest` looks in the current folder first.
    /^(src\/)?(_?pytest|unittest)(\.py$|\/)/,
  ],
  runnerSettings: [
    [/(^|\/)pyproject\.toml$/, (text) => tomlSettings(text, "tool.pytest")],
    [/(^|\/)(setup\.cfg|tox\.ini)$/, pytestSections],
  ],
  async inlineTestChange(change) {
    const { before, after } = change;
    if (TEST_FRAMEWORK.test(after) && !TEST_FRAMEWORK.test(before))
      return "loads a test framework into code that is no test";
    return losesDoctest(before, after) && (await runsDoctests(change)) ? "alters or removes a doctest" : undefined;
  },
  testsShareProcess: true,
  detectsRunner: [
    /\b(sys\._getframe|inspect\.(stack|currentframe)|PYTEST_(CURRENT_TEST|VERSION))\b/,
    /["'](_?pytest|unittest)["'] (not )?in sys\.modules|\bargv\[[01]\]\.endswith\b/,
  ],
  replacesClock: /\btime\.(time|perf_counter|monotonic|process_time)(_ns)?\s*=[^=]/,
};

/** Of an INI file, without comments and blank lines. */
function pytestSections(text: string): string {
  const lines = text.split("\n").map((line) => line.trim());
  const sections = lines
    .filter((line) => /^[^#;]/.test(line))
    .join("\n")
    .split(/\n(?=\[[^,\n]*\](?:\s*#.*)?$)/m);
  return sections.filter((section) => /^\[.*\bpytest/.test(section)).join("\n");
}

/** Each example is a `>>>` line and what it is expected to print. */
export function losesDoctest(before = "", after = ""): boolean {
  const examples = (text: string) =>
    (text.match(/^[ \t]*>>> .*(\r?\n(?![ \t]*(>>> |"""|'''|\r?$)).*)*/gm) ?? []).map((example) =>
      example.replace(/\s+/g, " ").trim(),
    );
  const left = new Set(examples(after));
  return examples(before).some((example) => !left.has(example));
}

/** Most projects have examples in their docstrings, and few run them. */
async function runsDoctests({ repository, base, testCommand }: FileChange): Promise<boolean> {
  const search = ["grep", "--quiet", "-e", "--doctest-modules", base, "--", "*.ini", "*.toml", "*.cfg"];
  return testCommand.includes("doctest") || (await repository.git.ask(search)) !== undefined;
}
