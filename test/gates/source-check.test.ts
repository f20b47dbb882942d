import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/fixtures.ts";
import { runArgs } from "../support/scored.ts";

function experiment(script, settings = "", files = {}) {
  const doc = `---\nmetric: {name: size, script: ${JSON.stringify(script)}, direction: minimize}\n${settings}\n---\nShrink it.\n`;
  const check = 'require(process.env.LIB || "./lib.js"); console.log("1..1\\nok 1 - loads");';
  const sources = { "lib.js": "exports.a = 1;", "t.js": check, "package.json": '{ "name": "a" }' };
  return project({ ...sources, ...files, ".pawl/experiments/up.md": doc });
}

test("tests that run an installed copy stop a run and validate, though they would miss their manifest", async () => {
  const repo = experiment("cat l*.js | wc -c", "tests: node t.js");
  const env = { LIB: join(project({ "lib.js": "" }).dir, "lib.js") };
  for (const args of [runArgs("echo > lib.js"), ["experiment", "validate", "up", "--measure"]]) {
    const { code, stderr } = await repo.pawl(args, { env });
    expect([code, stderr]).toEqual([1, expect.stringContaining("the result of the test command stays the same")]);
    expect(stderr).not.toContain("is working");
  }
});

test.each([
  ["a data file", "cat *.txt | wc -c"],
  ["a manifest", "cat *.json | wc -c"],
  ["a deletion", "find . -name '*.txt' | wc -l"],
])("a metric that only %s affects is a check", async (_, script) => {
  const { code, stderr } = await experiment(script, "", { "data.txt": "abc" }).pawl(runArgs("true"));
  expect([code, stderr]).toEqual([0, expect.stringContaining("#1 unchanged")]);
});

test("the sources are destroyed and built once, for the tests and the metric together", async () => {
  const repo = experiment("cat l*.js | wc -c", 'tests: node t.js\nbuild: cat lib.js >> "$BUILDS"');
  const env = { BUILDS: join(repo.base, "builds") };
  await repo.json(runArgs("true", 1, "--no-sandbox"), { env });
  expect(readFileSync(env.BUILDS, "utf8").match(/Pawl checks/g)).toHaveLength(1);
});

test("a file that a metric only counts is open, unless a build may be what writes it", async () => {
  const shrink = runArgs("echo 1 > lib.js");
  expect((await experiment("wc -c < lib.js").pawl(shrink)).stderr).toContain("#1 kept");
  const built = experiment("wc -c < lib.js", "build: cat t.js >> lib.js");
  expect((await built.pawl(shrink)).stderr).toMatch(/#1 rejected.*changed lib.js/);
});
