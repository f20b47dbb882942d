import { captures, inTables, sections } from "../manifests.ts";
import type { FileChange, Protection, Toolchain } from "../toolchain.ts";

export const dependencies: Toolchain["dependencies"] = [
  [/(^|\/)[^/]*requirements[^/]*\.(txt|in)$/, (text) => captures(text, /^\s*([A-Za-z\d][\w.-]*)/gm)],
  [/(^|\/)(pyproject\.toml|setup\.py)$/, (text) => [...inLists(text), ...inTables(text)]],
];

/** The quoted requirements in Python's lists. An extra, as in `"a[b]"`, closes no list. */
const inLists = (text: string) => {
  const list = String.raw`\s*=\s*\[((?:"[^"]*"|'[^']*'|[^\]"'])*)\]`;
  const lists = [
    ...captures(text, new RegExp(`(?:dependencies|requires)${list}`, "g")),
    ...captures(sections(text, /^\[(project\.optional-dependencies|dependency-groups)\]/), new RegExp(list, "g")),
  ];
  return lists
    .flatMap((items) => captures(items, /"([\w.-]+)[^"]*"|'[^']*'/g).concat(captures(items, /(?:^|,)\s*'([\w.-]+)/g)))
    .filter(Boolean);
};

/** Source code that has the framework in hand can disarm every assertion. */
const TEST_FRAMEWORK = /^[ \t]*(import|from) +(_?pytest|unittest)\b/m;

export const protection: Protection = {
  runnerFiles: [
    /(^|\/)(\.?pytest\.(ini|toml)|conftest\.py|(site|user)customize\.py)$/,
    // `python -m pytest` looks in the current folder first.
    /^(src\/)?(_?pytest|unittest)(\.py$|\/)/,
  ],
  runnerSettings: [
    [
      /(^|\/)(pyproject\.toml|setup\.cfg|tox\.ini)$/,
      (text) => sections(text, /^\[.*\bpytest|^\s*"?(tool\.)?pytest"?\./m),
    ],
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
