// A scripted command writes the generator here. The code that it drives, and every measurement, is real.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { assistantsOf } from "../../src/jobs/assist.ts";
import { findGenerator } from "../../src/jobs/optimize/write-generator.ts";
import { requireRepository } from "../../src/platform/repository.ts";
import { workspaceOf } from "../../src/platform/workspace.ts";
import { project } from "../support/fixtures.ts";
import { gated, reviewer } from "../support/gated.ts";
import { inTurn, journalOf, runArgs } from "../support/scored.ts";

const lib = (rounds, first = "") =>
  `exports.digest = function digest(n, length) { ${first}; let h = n; for (let i = 0; i < ${rounds} * length; i++) h = (h * 31 + i) % 1000003; return h < 0 ? h : n + length; };\n`;
const generator = (call = "digest(seed + n, size)") => `const { digest } = require("../../lib.js");
const seed = Number(process.env.PAWL_SEED ?? 1), size = Number(process.env.PAWL_SIZE ?? 1);
for (let n = 0; n < 10; n++) console.log(${call});\n`;
const INPUTS = "node .pawl-inputs/optimize/inputs.js";

test("a generator is tried before it is used, is not paid for twice, and reaches the author and no commit", async () => {
  const repo = project({
    "lib.js": lib(9e5),
    "package.json": "{}",
    "bench/run.js": 'for (let n = 0; n < 40; n++) console.log(require("../lib.js").digest(n, 1));',
  });
  const idle = generator("((h) => { for (let i = 0; i < 3e6 * size; i++) h = (h * 31) % 1000003; return h; })(seed)");
  repo.write({ "../home/1.js": idle, "../home/2.js": generator() });
  const assist = `cat >> ~/prompts; echo $PAWL_ROLE >> ~/roles; mkdir -p .pawl-inputs/optimize
cp ~/$(($(wc -l < ~/roles))).js .pawl-inputs/optimize/inputs.js; echo "COMMAND: ${INPUTS}"`;
  const agent = `${INPUTS} > ~/tried; echo broken > .pawl-inputs/optimize/inputs.js; sed -i.bak s/900000/100000/ lib.js; rm lib.js.bak`;
  const args = [
    "optimize",
    "node bench/run.js",
    "--tests",
    "node bench/run.js >/dev/null",
    "--yes",
    "--no-learn",
    "--agent-command",
    agent,
  ];
  const inHome = (name) => readFileSync(join(repo.home, name), "utf8");

  expect((await repo.pawl([...args, "--no-run"])).stderr).toMatch(
    /no generator of inputs: .*--assist-command.*unchecked/,
  );
  await repo.pawl([...args, "--no-run", "--assist-command", assist]);
  expect(inHome("prompts")).toMatch(
    /digest {2}lib.js[\s\S]*only 0% of its time goes to the code in which the benchmark/,
  );
  const { stderr } = await repo.pawl([...args, "--assist-command", assist, "--max-experiments", "1", "--no-finish"]);
  expect(inHome("roles")).toBe("generator\ngenerator\n");
  expect(inHome("tried")).toMatch(/^2\n3\n/);
  expect(await journalOf(repo), stderr).toMatchObject([
    { status: "kept", generated: [{ size: 1 }, { size: 10, command: INPUTS }] },
  ]);
  expect(repo.git("diff", "--name-only", "main", "pawl/optimize")).toBe("lib.js");
});

test.each([
  ["differs from itself", "Math.random()", "Two runs with PAWL_SEED"],
  ["ignores the seed", "size", "whatever PAWL_SEED is"],
  ["ignores the size", "seed", "whatever PAWL_SIZE is"],
])("a generator that %s is refused", async (_, printed, problem) => {
  const repo = project({ "lib.js": "" });
  repo.write({ "../home/1.js": generator(printed) });
  const assist = `mkdir -p .pawl-inputs/optimize; cp ~/1.js .pawl-inputs/optimize/inputs.js; echo "COMMAND: ${INPUTS}"`;
  const repository = await requireRepository(repo.dir, repo.env);
  const warnings = [];
  const found = await findGenerator({
    ...{ name: "optimize", benchmark: "true", goal: "", agents: assistantsOf([], assist), limits: {} },
    ...{ repository, workspace: workspaceOf(repository, repo.env), runDir: join(repo.base, "run") },
    base: repo.git("rev-parse", "HEAD"),
    criteria: { checkout: { link: [] }, metrics: [], sandbox: false },
    report: { say() {}, activity() {}, warn: (text) => warnings.push(text) },
    signal: new AbortController().signal,
  });
  expect(found).toEqual({ problem: "the agent wrote no usable one" });
  expect(warnings).toEqual([expect.stringContaining(problem), expect.stringContaining(problem)]);
  expect(existsSync(join(repo.dir, ".pawl-inputs"))).toBe(false);
});

test("what is wrong, slow or leaky only at the larger size is rejected, and a gain that is not there needs a reviewer", async () => {
  const repo = gated("same_output: node tools/gen/inputs.js", {
    "lib.js": lib(2e5),
    "tools/gen/inputs.js": generator(),
  });
  const versions = [
    lib(2e5, "if (length > 5) n++"),
    lib("2e5 * (length > 5 ? 6 : 1)"),
    lib(1.2e5, "(exports.kept ??= []).push(Buffer.alloc(1e6 * length, 1))"),
  ];
  repo.write(Object.fromEntries(versions.map((text, n) => [`../home/${n}.js`, text])));
  const agent = inTurn(
    ...versions.map((_, n) => `echo 90 > value; cp ~/${n}.js lib.js`),
    "echo 90 > value; echo >> tools/gen/inputs.js",
    "echo 11 > value",
  );
  await repo.pawl(runArgs(agent, 5, "--no-learn"));
  await repo.pawl(runArgs("echo 12 > value", 1, "--no-learn", "--review-command", reviewer({ verdict: "accept" })));
  expect((await journalOf(repo)).map(({ status, reason }) => `${status}: ${reason}`)).toEqual(
    [
      /^rejected: .*PAWL_SEED=\d+ PAWL_SIZE=10: line 1 was/,
      /^rejected: .*slower/,
      /^rejected: .*memory grows out of proportion/,
      /^rejected: .*tools\/gen\/inputs.js, which same_output runs/,
      /^rejected: it gains 89% on score, and under a tenth as much/,
      /^kept/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
  expect(readFileSync(join(repo.home, "prompts"), "utf8")).toContain("1. The gain may exist only on the benchmark");
});
