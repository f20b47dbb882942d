import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/fixtures.ts";

const DOC =
  "---\nmetric:\n  name: size\n  script: sh size.sh\n  direction: minimize\nstatus: {state: open}\n---\nShrink it.\n";

test("the starter is valid once its metric exists, from a subfolder, and a missing agent is a warning", async () => {
  const scripts = { test: "true", "metric:duration": "node bench.mjs" };
  const repo = project({ "package.json": JSON.stringify({ scripts }), "bench.mjs": "", "test/a.js": "" });
  const cwd = join(repo.dir, "test");
  expect((await repo.pawl(["experiment", "init", "l'été rapide"], { cwd })).code).toBe(0);
  expect((await repo.pawl(["experiment", "init", "l'été rapide"])).stderr).toContain("already exists");
  const { code, stdout, stderr } = await repo.pawl(["experiment", "validate"], { cwd });
  expect(stderr).toMatch(/^warning: .*claude/i);
  expect(stdout).toMatch(/pawl\/l'été-rapide.*test\/\*\*.*bench\.mjs/s);
  expect(code).toBe(0);
});

test("of several docs none is guessed, and a journal is empty before any run", async () => {
  const repo = project({ ".pawl/experiments/a.md": DOC, ".poe-code/experiments/b.md": DOC });
  const refused = await repo.pawl(["experiment", "validate"]);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringMatching(/a\.md\n.*b\.md/) });
  expect(await repo.json(["experiment", "journal", "--yes"])).toEqual([]);
  expect((await repo.pawl(["experiment", "journal", "b"])).stdout).toMatch(/b has no attempts yet.*state open/s);
});

test("install writes the skill, and replaces an edited one only when forced", async () => {
  const skill = ".claude/skills/pawl-experiment-plan/SKILL.md";
  const repo = project({ [skill]: "mine" }, { git: false });
  expect((await repo.pawl(["experiment", "install"])).code).toBe(2);
  expect(repo.read(skill)).toBe("mine");
  await repo.pawl(["experiment", "install", "--force", "--global", "--agent", "opencode"]);
  expect(readFileSync(join(repo.home, ".config/opencode/skills/pawl-experiment-plan/SKILL.md"), "utf8")).toContain(
    "PAWL_SEED",
  );
  await repo.pawl(["experiment", "install", "--force"]);
  expect(repo.read(skill)).toMatch(/^---\nname: pawl-experiment-plan/);
});

test("a run keeps a gain, rejects an edit to the metric, and stops at the doc's cap over all invocations", async () => {
  const repo = project({
    "package.json": JSON.stringify({ scripts: { "metric:size": "sh size.sh" } }),
    "size.sh": "cat size",
    size: "10",
  });
  repo.write({ ".poe-code/experiments/l'été 1.md": DOC.replace("status", "max_experiments: 2\nstatus") });
  const agent = 'if [ "$PAWL_ATTEMPT" = 1 ]; then echo 5 > size; else echo "echo 0" > size.sh; fi; echo Shrunk';
  const run = (...flags) => repo.json(["experiment", "run", "--agent-command", agent, ...flags]);
  expect(await run("--max-experiments", "1")).toMatchObject({ attempts: 1, kept: 1, branch: "pawl/l'été-1" });
  expect(await run()).toMatchObject({ stop: "max-experiments", attempts: 1, kept: 0 });
  const { stdout } = await repo.pawl(["experiment", "journal"]);
  expect(stdout).toMatch(/1 +kept .*2 +rejected .*changed size\.sh.*"edit".*2 attempts, 1 kept/s);
});

test("a metric is looked for where the run would start: on its branch, until that is merged", async () => {
  const repo = project({ "a.md": DOC });
  repo.git("switch", "-qc", "pawl/a");
  repo.commit({ "gain.txt": "", "old.sh": "" });
  repo.git("switch", "-q", "main");
  repo.commit({ "size.sh": "" });
  const validate = () => repo.pawl(["experiment", "validate", "a.md"]);
  expect(await validate()).toMatchObject({ code: 2, stderr: expect.stringMatching(/on pawl\/a.*git merge pawl\/a/) });
  repo.write({ "a.md": DOC.replace("size.sh", "old.sh") });
  expect(await validate()).toMatchObject({ code: 0, stdout: expect.stringContaining("old.sh (named by") });
  repo.write({ "a.md": DOC });
  repo.git("merge", "-q", "--no-edit", "pawl/a");
  expect((await validate()).code).toBe(0);
});

test("validate finds a link that a run would refuse, with its line", async () => {
  const repo = project({ "a.md": DOC.replace("status", "link: [data]\nstatus"), "size.sh": "" });
  const { code, stderr } = await repo.pawl(["experiment", "validate", "a.md"]);
  expect(stderr).toContain("a.md:6: link: there is no data");
  expect(code).toBe(2);
});

test("from a subfolder too, validate checks the built-in agent with the repository's config", async () => {
  const doc = "---\nagent: pawl\nmetric: { name: n, script: echo 1, direction: maximize }\n---\nRaise it.";
  const repo = project({ "sub/a.md": doc, ".pawl/config.json": '{ "provider": "ollama" }' });
  const { code, stderr } = await repo.pawl(["experiment", "validate", "a.md"], { cwd: join(repo.dir, "sub") });
  expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
});

test("the starter protects the tests where the project keeps them", async () => {
  const repo = project({ "tests/test_a.py": "", "web/__tests__/b.test.js": "", "pkg/c_test.go": "", "latest.js": "" });
  await repo.pawl(["experiment", "init", "a"]);
  expect(repo.read(".pawl/experiments/a.md")).toContain('protect: ["tests/**", "**/__tests__/**", "**/*_test.*"]\n');
});
