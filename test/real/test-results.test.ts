// Each runner is the real one, started as a project would start it.
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CommandRunner } from "../../src/checkouts/executor.ts";
import { runTests } from "../../src/gates/tests/run-tests.ts";
import { packageFile } from "../../src/platform/paths.ts";
import { project, thirdParty } from "../support/fixtures.ts";
import { allowGo, allowRust } from "../support/toolchains.ts";
import { projectFolder } from "./projects.js";

async function resultsOf(repo, command) {
  const { tests, problem, finished } = await runTests(new CommandRunner(repo.dir, repo.env), command, {});
  const all = [...tests.values()];
  return {
    problem: problem && `${problem}\n${finished.output}`,
    statuses: Object.fromEntries(all.map(({ name, status }) => [name, status])),
    failures: all.map(({ failure }) => failure ?? "").join(""),
  };
}

const npmTest = (script) => ({ "package.json": JSON.stringify({ scripts: { test: script } }) });

const SUITE = `describe("sums", () => {
  it("adds", () => {});
  it("carries", () => { throw new Error("off by one"); });
  it.skip("waits", () => {});
});`;

const SUITE_RESULTS = {
  problem: undefined,
  statuses: {
    "a.test.js > sums > adds": "passed",
    "a.test.js > sums > carries": "failed",
    "a.test.js > sums > waits": "skipped",
  },
  failures: expect.stringContaining("off by one"),
};

test.each([
  ["vitest", "vitest run --globals", packageFile("node_modules")],
  ["jest", "NODE_OPTIONS=--no-warnings jest --runInBand", join(projectFolder("minimist"), "node_modules")],
])("%s behind npm test reports each test", async (_, script, modules) => {
  const repo = project({ ...npmTest(script), "a.test.js": SUITE });
  symlinkSync(modules, join(repo.dir, "node_modules"));
  expect(await resultsOf(repo, "npm test")).toEqual(SUITE_RESULTS);
});

test.each(["node --test", "node --test --test-reporter=tap", "tsx --test a.test.js"])(
  "%s behind npm test reports each test",
  async (script) => {
    const repo = project({
      ...npmTest(script),
      "a.test.js": `const { describe, it } = require("node:test");\n${SUITE}`,
    });
    symlinkSync(packageFile("node_modules"), join(repo.dir, "node_modules"));
    expect(await resultsOf(repo, "npm test")).toMatchObject(SUITE_RESULTS);
  },
);

test("tape's assertions are named after their tests", async () => {
  const folder = projectFolder("minimist");
  const inPlace = { dir: join(folder, "source"), env: project().env };
  const { statuses } = await resultsOf(inPlace, "../node_modules/.bin/tape 'test/*.js'");
  expect(Object.keys(statuses)).toHaveLength(153);
  expect(statuses["whitespace should be whitespace > should be strictly equal"]).toBe("passed");
});

test("pytest reports each test, also beside a file that cannot be imported, and two runs need two reports", async () => {
  const repo = thirdParty("mistune", {
    "own/test_a.py": `import pytest\ndef test_adds(): pass\ndef test_carries(): assert 1 == 2, "off by one"\n@pytest.mark.skip\ndef test_waits(): pass\n`,
    "own/test_b.py": "import missing\n",
  });
  expect(await resultsOf(repo, ".venv/bin/pytest -q own")).toEqual({
    statuses: {
      "own.test_a > test_adds": "passed",
      "own.test_a > test_carries": "failed",
      "own.test_a > test_waits": "skipped",
      "own.test_b": "failed",
    },
    failures: expect.stringContaining("off by one"),
  });
  const twice = await resultsOf(repo, "for i in 1 2; do .venv/bin/pytest -q own/test_a.py; done");
  expect(twice.problem).toContain("starts pytest more than once");
});

test.each(["go test ./...", "go test -json ./..."])("%s reports each test and subtest", async (command) => {
  const suite = (name) => `package ${name}\nimport "testing"
func TestSums(t *testing.T) {
  t.Run("adds", func(t *testing.T) { t.Parallel() })
  t.Run("carries", func(t *testing.T) { t.Error("off by one") })
}
func TestWaits(t *testing.T) { t.Skip() }\n`;
  const repo = project({ "go.mod": "module m\ngo 1.19\n", "a/a_test.go": suite("a"), "b/b_test.go": suite("b") });
  allowGo(repo);
  const inPackage = (name) => ({
    [`${name} > TestSums`]: "failed",
    [`${name} > TestSums/adds`]: "passed",
    [`${name} > TestSums/carries`]: "failed",
    [`${name} > TestWaits`]: "skipped",
  });
  expect(await resultsOf(repo, command)).toEqual({
    statuses: { ...inPackage("m/a"), ...inPackage("m/b") },
    failures: expect.stringContaining("off by one"),
  });
});

test("cargo reports each test of every target after one has failed, and doc-tests without their line", async () => {
  const repo = project({
    "Cargo.toml": '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": `/// \`\`\`\n/// sums::add();\n/// \`\`\`\npub fn add() {}
#[test] fn carries() { panic!("off by one") }\n#[test] #[ignore] fn waits() {}\n`,
    "tests/more.rs": "#[test] #[should_panic] fn adds() { panic!() }\n",
  });
  allowRust(repo);
  expect(await resultsOf(repo, "cargo test -q --offline")).toEqual({
    statuses: {
      "sums src/lib.rs > carries": "failed",
      "sums src/lib.rs > waits": "skipped",
      "more tests/more.rs > adds": "passed",
      "sums doc-tests > src/lib.rs - add": "passed",
    },
    failures: expect.stringContaining("off by one"),
  });
});
