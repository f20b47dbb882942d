import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/fixtures.ts";

test("optimize builds each commit once and tests the baseline once, from trying the project to the pull request", async () => {
  const repo = project({
    "package.json": JSON.stringify({ scripts: { build: "sh build.sh" } }),
    "build.sh": 'head -c 2 value >> "$HOME/builds"; mkdir dist; cp value dist',
    "test.sh": 'head -c 2 dist/value >> "$HOME/tests"; grep -q "[0-9]" dist/value && echo ok 1; echo 1..1',
    "bench.sh": "sleep 0.$(cat $1)",
    value: "2\n",
  });
  const flags = ["--tests", "sh test.sh", "--yes", "--no-learn", "--max-experiments", "1"];
  const agent = "test -f dist/value && echo 1 > value";
  const { stderr } = await repo.pawl(["optimize", "sh bench.sh dist/value", ...flags, "--agent-command", agent]);
  expect(stderr).toMatch(/Judging an attempt will take .* with its build \(.*\) and its tests \(/);
  expect(repo.git("diff", "--name-only", "main", "refs/pawl/optimize/1")).toBe("value");
  // The pull request's commit is tested once more.
  const logs = ["builds", "tests"].map((log) => readFileSync(join(repo.home, log), "utf8"));
  expect(logs).toEqual(["2\n1\n", "2\n1\n1\n"]);
  const left = readdirSync(repo.env.PAWL_HOME, { recursive: true }).filter((path) => path.includes("builds-"));
  expect(left).toEqual([]);
});

test("a build that fails on the destroyed sources is not tried again for the pull request", async () => {
  const repo = project({
    "package.json": JSON.stringify({ scripts: { build: "sh build.sh" } }),
    "build.sh": 'head -c 2 src/value.js >> "$HOME/builds"; grep -q "^[0-9]" src/value.js && cp -r src dist',
    "bench.sh": "sleep 0.$(cat $1)",
    "test.sh": "echo ok 1; echo 1..1",
    "src/value.js": "2\n",
  });
  const flags = ["--tests", "sh test.sh", "--yes", "--no-learn", "--max-experiments", "1"];
  const { stdout, stderr } = await repo.pawl([
    "optimize",
    "sh bench.sh dist/value.js",
    ...flags,
    "--agent-command",
    "echo 1 > src/value.js",
  ]);
  expect(stdout, stderr).toContain("pawl-pr/optimize");
  expect(readFileSync(join(repo.home, "builds"), "utf8")).toBe("2\n)(1\n");
});
