import { writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { shellQuote } from "../../core/text.ts";
import { privateDir } from "../../platform/paths.ts";
import { looksLikeTest, type ProjectFolder } from "../folder.ts";
import { UnreadableResults } from "../formats/results.ts";
import { readReport } from "../formats/test-reports.ts";
import type { TestRunner } from "../toolchain.ts";
import { LOAD_HIDDEN_SITECUSTOMIZE } from "./sitecustomize.ts";

export const TEST_FILES = /(^|\/)test_[^/]*\.py$/;

/** Where a project says how its contributors run the tests. */
const CHORES = /^(tox\.ini|noxfile\.py|pyproject\.toml|setup\.cfg|pytest\.ini|makefile|\.github\/workflows\/.*)$/i;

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
  if (!usesUnittest) return tests.length > 0 ? pytest : [];
  const chores = folder.matching(CHORES).map((file) => folder.read(file));
  const prefersUnittest =
    chores.some((text) => /-m unittest\b/.test(text)) && !chores.some((text) => /\bpytest\b/.test(text));
  return prefersUnittest ? [unittest, ...pytest] : [...pytest, unittest];
}

/** Every Python process loads this at its start. It imports nothing, so that no program finds itself changed. */
const SITECUSTOMIZE = `
import os, sys

def report_each_test(module):
    run = module.TextTestRunner.run
    def run_and_report(runner, suite):
        results = os.environ.get("PAWL_TEST_RESULTS")
        if not results or "PYTEST_CURRENT_TEST" in os.environ:
            return run(runner, suite)
        names = []
        make_result = runner._makeResult
        def make_watched_result():
            result = make_result()
            start = result.startTest
            def start_test(test):
                names.append(test.id())
                start(test)
            result.startTest = start_test
            return result
        runner._makeResult = make_watched_result
        # Runners that a test starts in turn are left alone.
        del os.environ["PAWL_TEST_RESULTS"]
        try:
            result = run(runner, suite)
        finally:
            os.environ["PAWL_TEST_RESULTS"] = results
            del runner._makeResult
        write(results, names, result)
        return result
    module.TextTestRunner.run = run_and_report

def write(results, names, result):
    import json, time
    def name_of(test):
        return (test.test_case if type(test).__name__ == "_SubTest" else test).id()
    others = {name_of(test): {"status": "skipped"} for test, _ in result.skipped + result.expectedFailures}
    surprises = [(test, "It was expected to fail.") for test in result.unexpectedSuccesses]
    for test, failure in result.errors + result.failures + surprises:
        others[name_of(test)] = {"status": "failed", "failure": str(failure)}
    names += sorted(set(others) - set(names))
    with open(os.path.join(results, "%f.unittest.pawl" % time.time()), "w") as out:
        json.dump([dict(others.get(name, {"status": "passed"}), path=[name]) for name in names], out)

def keep_junitxml(module):
    consider = module.PytestPluginManager.consider_pluginarg
    module.PytestPluginManager.consider_pluginarg = lambda self, arg: None if arg == "no:junitxml" else consider(self, arg)

PATCHES = {"unittest.runner": report_each_test, "_pytest.config": keep_junitxml}

class Patcher:
    def find_spec(self, name, path=None, target=None):
        if name not in PATCHES:
            return None
        from importlib.machinery import PathFinder, SourceFileLoader
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            load = spec.loader.exec_module
            def load_and_patch(module):
                load(module)
                PATCHES[name](module)
            spec.loader.exec_module = load_and_patch
        return spec

sys.meta_path.insert(0, Patcher())
${LOAD_HIDDEN_SITECUSTOMIZE}`;

/** A script that sets PYTHONPATH would drop the hook. */
const PYTHON_WRAPPER = `
case "$PYTHONPATH" in *"$hooks/python"*) ;; *) export PYTHONPATH="$hooks/python\${PYTHONPATH:+:$PYTHONPATH}" ;; esac
exec "$real" "$@"`;

export const testRunner: TestRunner = {
  names: ["pytest", "unittest"],
  command: /\b(pytest|unittest)\b/,
  wrappers: { python: PYTHON_WRAPPER, python3: PYTHON_WRAPPER },
  install(hooks, results, env) {
    const folder = privateDir(hooks, "python");
    writeFileSync(join(folder, "sitecustomize.py"), SITECUSTOMIZE);
    const report = `--junitxml=${shellQuote(join(results, "pytest.xml"))}`;
    return {
      PYTEST_ADDOPTS: `${env.PYTEST_ADDOPTS ?? ""} --continue-on-collection-errors ${report}`.trim(),
      PYTHONPATH: [folder, env.PYTHONPATH].filter(Boolean).join(delimiter),
    };
  },
  reportOption: /--junit-?xml/,
  read(stdout, reports) {
    if (reports.some((file) => file.endsWith("/pytest.xml")) && pytestRuns(stdout) > 1) {
      throw new UnreadableResults('starts pytest more than once, so each needs a report: --junitxml="$PAWL_REPORT-1"');
    }
    return reports.filter((file) => /\/pytest\.xml$|\.unittest\.pawl$/.test(file)).flatMap(readReport);
  },
};

/** Each run overwrites the report. From version 9, `pytest -q` does not mention it, and only its last line shows a run. */
function pytestRuns(stdout: string[]): number {
  const lines = (pattern: RegExp) => stdout.filter((line) => pattern.test(line)).length;
  // What a test printed may hold the last line of a pytest that the test started.
  const summaries = lines(/^-+ Captured /) > 0 ? 0 : lines(/^(=+ )?\d+ (passed|failed|skipped)\b.* in \d+\.\d+s\b/);
  return Math.max(summaries, lines(/generated xml file: .*\/hooked\/pytest\.xml/));
}
