import { join } from "node:path";
import { shellQuote } from "../../core/text.ts";
import { looksLikeTest, type ProjectFolder } from "../folder.ts";
import { readReport } from "../formats/report.ts";
import { UnreadableResults } from "../formats/results.ts";
import type { TestRunner } from "../toolchain.ts";

export const TEST_FILES = /(^|\/)test_[^/]*\.py$/;

/** `timed` are the files that hold pytest-benchmark's tests. */
export function testCommands(folder: ProjectFolder, python: string, timed: string[]): string[] {
  const tests = folder
    .matching(/\.py$/)
    .filter((file) => (looksLikeTest(file) || TEST_FILES.test(file)) && !timed.includes(file));
  // Among the tests, each benchmark need run only once.
  const pytest = [...(timed.length > 0 ? [" --benchmark-disable"] : []), ""].map(
    (flag) => `${python} -m pytest -q${flag}`,
  );
  const start = ["tests", "test"].find((dir) => tests.some((file) => file.startsWith(`${dir}/`)));
  const unittest = `${python} -m unittest discover${start && !folder.has(`${start}/__init__.py`) ? ` -s ${start}` : ""}`;
  const usesUnittest = tests.some((file) => /\bunittest\b/.test(folder.read(file)));
  return tests.length > 0 ? [...pytest, ...(usesUnittest ? [unittest] : [])] : [];
}

export const testRunner: TestRunner = {
  names: ["pytest"],
  command: /\bpytest\b/,
  install(_hooks, results, env) {
    const pytestOptions = `--continue-on-collection-errors --junitxml=${shellQuote(join(results, "pytest.xml"))}`;
    return { PYTEST_ADDOPTS: `${env.PYTEST_ADDOPTS ?? ""} ${pytestOptions}`.trim() };
  },
  reportOption: /--junit-?xml/,
  read(stdout, reports) {
    const report = reports.find((file) => file.endsWith("/pytest.xml"));
    if (report && pytestRuns(stdout) > 1) {
      throw new UnreadableResults('starts pytest more than once, so each needs a report: --junitxml="$PAWL_REPORT-1"');
    }
    return report ? readReport(report) : [];
  },
};

/** Each run overwrites the report. From version 9, `pytest -q` does not mention it, and only its last line shows a run. */
function pytestRuns(stdout: string[]): number {
  const lines = (pattern: RegExp) => stdout.filter((line) => pattern.test(line)).length;
  // What a test printed may hold the last line of a pytest that the test started.
  const summaries = lines(/^-+ Captured /) > 0 ? 0 : lines(/^(=+ )?\d+ (passed|failed|skipped)\b.* in \d+\.\d+s\b/);
  return Math.max(summaries, lines(/generated xml file: .*\/hooked\/pytest\.xml/));
}
