import { chmodSync, existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/fixtures.ts";

const DOC = ".pawl/experiments/optimize.md";
const FILES = {
  "package.json": JSON.stringify({ scripts: {} }),
  "lib.js": "exports.answer = 42;",
  "bench.js": 'console.log(require("./lib.js").answer);',
};
const TESTS = ["--tests", "echo 1..1; echo ok 1"];

/** An agent that leaves a trace, so that a test can tell that nothing was spent. */
function unpaid(repo) {
  const trace = join(repo.base, "paid");
  return async (...args) => {
    const result = await repo.pawl(["optimize", ...args, "--agent-command", `touch ${trace}`]);
    expect(existsSync(trace)).toBe(false);
    expect(repo.git("branch", "--list", "pawl/*")).toBe("");
    return result;
  };
}

test("with no terminal and no --yes, the doc is written and shown, and nothing starts", async () => {
  const repo = project({ ...FILES, "sub/keep": "" });
  const { code, stderr } = await unpaid(repo)(`node ${repo.dir}/bench.js`, ...TESTS);
  expect(stderr).toMatch(/Project: Node with npm.*1 of 1 pass.*measure: time.*no terminal.*--yes/s);
  expect(code).toBe(2);
  expect(repo.read(DOC)).toMatch(
    /script: node \.\/bench\.js\n.*\nsame_output: node \.\/bench\.js\n.*\nprofile: auto\n/s,
  );
});

test("a test script whose linter fails already gives way to all its steps, and the user is told why", async () => {
  const scripts = { test: "npm run lint && npm run unit", lint: "echo untidy; exit 1", unit: "node --test" };
  const files = { "package.json": JSON.stringify({ scripts }), "a.test.js": 'require("node:test")("a", () => {});' };
  const { stderr } = await unpaid(project({ ...FILES, ...files }))("node bench.js");
  expect(stderr).toMatch(/Tests: .*npm run unit.* \(1 of 1 pass.*\n.*because `npm run test` reported no tests.*untidy/);
});

test("an unedited doc follows the command, and an edited one is never overwritten", async () => {
  const repo = project(FILES);
  const optimize = unpaid(repo);
  await optimize("echo one");
  await optimize("echo two");
  const edited = `\uFEFF${repo.read(DOC).replaceAll("\n", "\r\n")}Look at the lexer.\r\n`;
  expect(edited).toContain("script: echo two");
  repo.write({ [DOC]: edited });
  expect((await optimize("echo two")).stderr).toContain(`Using ${DOC} as it is`);
  expect(await optimize("echo three", "--yes")).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/was edited.*echo two.*--name/),
  });
  expect(repo.read(DOC)).toBe(edited);
});

test.each([
  ["fails", ["echo oops >&2; exit 3"], /exited with code 3\.\noops\nNothing was started/],
  ["never ends", ["sleep 600", "--max-time", "1s"], /had not ended after 1s/],
  ["is not committed", ["node new.js"], /names new\.js, which is not committed.*git add new\.js/],
  ["has a broken report", ["echo 1", "--tests", 'echo "<testsuite" > "$PAWL_REPORT"'], /--tests cannot .*well-formed/],
  ["has a report elsewhere", ["echo 1", "--tests", "true --junitxml=a.xml"], /--tests cannot .*Leave out --junitxml/],
  ["has failing tests", ["echo 1", "--tests", "exit 1"], /--tests cannot be used: .*exited with code 1/],
  ["is missing", [], /of no kind that Pawl knows.*no committed benchmark.*--goal/],
  ["is not quoted", ["node", "new.js"], /in quotes/],
  [
    "prints times, and has no tests",
    ["echo 1.5 s"],
    /no kind that Pawl knows.*NO TESTS, so nothing guards behaviour\..*--tests/s,
  ],
])("a command that %s is named with its cure, and nothing is spent", async (_, args, message) => {
  const repo = project({ "notes.txt": "" });
  repo.write({ "new.js": "" });
  const { code, stderr } = await unpaid(repo)(...args, "--yes");
  expect(stderr).toMatch(message);
  expect(code).not.toBe(0);
});

test("--tests runs in the project's virtualenv, though that is not active", async () => {
  const repo = project({ "setup.py": "", ".gitignore": ".venv\n", "check.py": 'print("1..1\\nok 1")' });
  repo.write({ ".venv/pyvenv.cfg": "", ".venv/bin/python": "#!/bin/sh\necho 1..1; echo ok 1\n" });
  chmodSync(join(repo.dir, ".venv/bin/python"), 0o755);
  const { stderr } = await unpaid(repo)("echo 1", "--tests", "python check.py");
  expect(stderr).toContain("Tests: .venv/bin/python check.py (1 of 1 pass");
});

test("with no agent installed, it says what it looked for", async () => {
  const { code, stderr } = await project(FILES).pawl(["optimize", "echo 1", ...TESTS, "--yes"]);
  expect(stderr).toMatch(/No agent can run here.*claude-code: .*codex: /s);
  expect(code).toBe(1);
});

test("without a command, the project's own benchmarks are offered", async () => {
  const repo = project({ ...FILES, "benchmarks/parse.js": "" });
  const { code, stderr } = await unpaid(repo)();
  expect(stderr).toMatch(/1 {2}node bench\.js\n {2}2 {2}node benchmarks\/parse\.js\n.*--yes for the first/);
  expect(code).toBe(2);
});

test("a script that is itself the program to improve is opened to the agent, and its tests are not", async () => {
  const primes =
    "let sum = 0; (function count() { for (let i = 0; i < 5e7; i++) sum = (sum + i) % 7; })(); console.log(sum);";
  const repo = project({ "primes.js": primes, "lib/a.js": "", "lib/a.test.js": "" });
  await unpaid(repo)("node primes.js");
  expect(repo.read(DOC)).toContain('\nedit: ["lib/**/*.js", "primes.js", "!lib/a.test.js"]');
});

test("validate --measure reports the baseline, flaky tests and an attempt's time, and leaves no run behind", async () => {
  const repo = project({
    "tests.sh":
      'grep -q 123 lib/a.js || exit 1; echo 1..2; echo ok 1 - steady; if rm "$HOME/once" 2>/dev/null; then echo not ok 2 - moody; else touch "$HOME/once"; echo ok 2 - moody; fi',
    "a.md":
      "---\nmetric: { name: size, script: cat lib/*.js | wc -c, direction: minimize }\ntests: sh tests.sh\n---\nShrink it.",
    "lib/a.js": "12345",
  });
  const { code, stdout } = await repo.pawl(["experiment", "validate", "a.md", "--measure"]);
  expect(stdout).toMatch(
    /Baseline: size 5, exact.*an attempt will take about.*code is what runs.*1 test is flaky.*moody \(passed [12] of 3 runs\)/s,
  );
  expect(code).toBe(0);
  expect(await repo.json(["status"])).toEqual([]);
  expect(repo.git("for-each-ref", "--format=%(refname)")).toBe("refs/heads/main");

  repo.commit({ "a.md": repo.read("a.md").replace("tests:", "build: exit 4\ntests:") });
  expect(await repo.pawl(["experiment", "validate", "a.md", "--measure"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("build exited with code 4"),
  });
});

test("the starters of both kinds of run use the project's own commands", async () => {
  const repo = project({ "go.mod": "", "a.go": "", "a_test.go": "func BenchmarkA(" });
  await repo.pawl(["experiment", "init"]);
  expect(repo.read(".pawl/experiments/experiment.md")).toMatch(
    /-bench \..*\n {4}format: go .*\ntests: go test -count=1 \.\/\.\.\./s,
  );
  expect((await repo.pawl(["loop", "init"])).stderr).toContain("--tests 'go test -count=1 ./...'");
  expect(repo.read("prompt.md")).toContain("Test with `go test -count=1 ./...`");
});
