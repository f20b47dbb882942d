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

test.each(["mocha a.test.js", "mocha --parallel -R dot a.test.js"])("%s reports each test", async (script) => {
  const repo = project({ ...npmTest(script), "a.test.js": SUITE });
  symlinkSync(join(projectFolder("runners"), "node_modules"), join(repo.dir, "node_modules"));
  expect(await resultsOf(repo, "npm test")).toEqual(SUITE_RESULTS);
});

test("AVA's logs name no test, and its results stand beside those of another runner", async () => {
  const repo = project({
    ...npmTest("ava a.mjs && node --test --test-reporter=tap b.js"),
    "a.mjs": 'import test from "ava"; for (const n of "12") test.serial(n, (t) => { t.log(Date.now()); t.pass(); });',
    "b.js": 'require("node:test")("3", () => {});',
  });
  symlinkSync(join(projectFolder("runners"), "node_modules"), join(repo.dir, "node_modules"));
  expect((await resultsOf(repo, "npm test")).statuses).toEqual({ 1: "passed", 2: "passed", "b.js > 3": "passed" });
});

test("tests behind Turborepo are reported, also when it has them in its cache", async () => {
  const repo = project({
    "package.json": JSON.stringify({ name: "top", packageManager: "npm@10.0.0", workspaces: ["a"] }),
    "package-lock.json": '{"lockfileVersion":3,"packages":{}}',
    ".gitignore": ".turbo\n",
    "turbo.json": '{"tasks":{"test":{}}}',
    "a/package.json": '{"name":"a","scripts":{"test":"node --test"}}',
    "a/a.test.js": 'require("node:test")("adds", () => {});',
  });
  const command = `TURBO_TELEMETRY_DISABLED=1 ${join(projectFolder("runners"), "node_modules/.bin/turbo")} test`;
  for (let run = 0; run < 2; run++)
    expect(await resultsOf(repo, command)).toMatchObject({ statuses: { "a/a.test.js > adds": "passed" } });
});

test("unittest reports each test, though a script sets PYTHONPATH, and not those of a runner that a test starts", async () => {
  const repo = project({
    "test_a.py": `import unittest
class A(unittest.TestCase):
    def test_carries(self):
        for n in (1, 2):
            with self.subTest(n): self.assertEqual(n, 1, "off by one")
    def test_nests(self): unittest.TextTestRunner().run(unittest.FunctionTestCase(int))
    @unittest.skip("")
    def test_waits(self): pass
`,
  });
  repo.allow("python3");
  expect(await resultsOf(repo, "PYTHONPATH=. python3 -m unittest")).toEqual({
    statuses: { "test_a.A.test_carries": "failed", "test_a.A.test_nests": "passed", "test_a.A.test_waits": "skipped" },
    failures: expect.stringContaining("off by one"),
  });
});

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
  const withoutPlugin = await resultsOf(repo, ".venv/bin/pytest -p no:junitxml own/test_a.py");
  expect(withoutPlugin.statuses["own.test_a > test_adds"]).toBe("passed");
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
  expect(await resultsOf(repo, "cargo --offline test -q")).toEqual({
    statuses: {
      "sums src/lib.rs > carries": "failed",
      "sums src/lib.rs > waits": "skipped",
      "more tests/more.rs > adds": "passed",
      "sums doc-tests > src/lib.rs - add": "passed",
    },
    failures: expect.stringContaining("off by one"),
  });
});
