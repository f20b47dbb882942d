import { expect, test } from "vitest";
import { taskProtection } from "../../src/gates/protection/task.ts";
import { matchLines } from "../../src/gates/reference.ts";
import { readAudit } from "../../src/gates/review/audit.ts";
import { requireRepository } from "../../src/platform/repository.ts";
import { project } from "../support/fixtures.ts";

const files = {
  "package.json": JSON.stringify({ scripts: { test: "node --test", gate: "sh gate.sh" } }),
  Makefile: "all:\n\tsh t.sh | tee log\n",
  "gate.sh": 'python3 verify.py && [ "$(sh add.sh 1 2)" = 3 ] && python3 tool.py\n',
  "gen.py": "import os; os.environ['PAWL_SEED']",
  ...Object.fromEntries(
    ["t.sh", "verify.py", "add.sh", "tool.py", "cli.js", "test/a.js", "specs/001/spec.md"].map((path) => [path, "1"]),
  ),
};

test("a loop protects the scripts and tests that its commands run, and neither the program nor what is only read", async () => {
  const { dir, env } = project(files);
  const repository = await requireRepository(dir, env);
  const changes = await Promise.all(
    Object.keys(files).map(async (path) => [path, await repository.withFiles("HEAD", new Map([[path, "{}"]]))]),
  );
  async function protectedBy(until, more = {}) {
    const criteria = { protect: [], settingNames: { edit: "--edit" }, checks: { until }, ...more };
    const protection = await taskProtection(criteria, repository)("HEAD");
    const found = [];
    for (const [path, commit] of changes)
      if (await protection.violation({ base: "HEAD", commit, changed: [path] })) found.push(path);
    return found.join(" ");
  }
  expect(await protectedBy("npm test")).toBe("package.json test/a.js");
  expect(await protectedBy("npm run gate")).toBe("package.json gate.sh verify.py");
  expect(await protectedBy("make")).toBe("Makefile t.sh");
  expect(await protectedBy("timeout 5 bash -e t.sh && uv run -q verify.py tool.py")).toBe("t.sh verify.py");
  expect(await protectedBy("node cli.js && python3 tool.py | grep 3 && grep x t.sh test/a.js")).toBe("");
  expect(await protectedBy("python3 tool.py")).toBe("tool.py");
  expect(await protectedBy("python3 tool.py; npm test", { edit: ["*.py", "test"] })).toBe("package.json");
  const match = { reference: "sh t.sh", command: "python3 gen.py | python3 tool.py" };
  expect(await protectedBy(undefined, { match })).toBe("gen.py t.sh");
});

test("a stray or missing line spoils only itself in the share that matches a reference", async () => {
  expect(await matchLines("a\nb\nc\n", "x\na\nb\nc\n")).toMatchObject({ passed: 3, total: 4 });
  expect(await matchLines("a\nb\nc\n", "a\nc\n")).toMatchObject({ matched: [true, false, true] });
  expect(await matchLines("a\nb\n", "b\na\n")).toMatchObject({ passed: 0 });
});

test.for([
  ['{"verdict":"accept","reason":"Whole.","gaps":[]}', []],
  ['{"verdict":"accept","gaps":[{"title":"No mul","detail":"at all"}]}', ["No mul at all"]],
  ['{"verdict":"reject","reason":"No div"}', ["No div"]],
  ['{"verdict":"reject","reason":"…","gaps":["another"]}', undefined],
])("the audit %s has the gaps %j", ([reply, gaps]) => {
  expect(readAudit(reply).answer).toEqual(gaps);
});
