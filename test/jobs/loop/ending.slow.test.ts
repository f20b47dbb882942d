import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../../support/fixtures.ts";
import { inTurn } from "../../support/scored.ts";

const loop = (agent, ...flags) => ["loop", "run", "--no-learn", "--agent-command", agent, ...flags];
const rows = (repo) => repo.json(["loop", "journal"]);
const testOf = (name, body = "") => `require("node:test")("${name}", (t) => { ${body} });`;
const writing = (file, text) => `echo '${text}' > ${file}`;

test("the run may mend its own tests, which end nothing, until the user commits to them", async () => {
  const repo = project({ "prompt.md": "Build it.", "user.test.js": testOf("old") });
  const agent = inTurn(
    writing("own.test.js", testOf("first")),
    writing("own.test.js", testOf("renamed")),
    writing("user.test.js", testOf("old", "1")),
    writing("own.test.js", testOf("renamed", "2")),
    "echo UNFINISHED: stuck",
  );
  const run = (...flags) => repo.pawl(loop(agent, "--tests", "node --test", ...flags));
  expect((await run("--max-iterations", "3")).stdout).toContain("Stopped (max-iterations)");
  repo.git("switch", "pawl/prompt");
  repo.write({ "own.test.js": testOf("renamed", "1") });
  repo.commit();
  repo.git("switch", "main");

  expect((await run()).stdout).toMatch(/There was no audit.*\nStopped \(done\).*\n3 attempts/);
  expect(await rows(repo)).toMatchObject([
    { status: "kept" },
    { status: "kept", flags: ["It changes existing tests: own.test.js."] },
    { status: "rejected", reason: expect.stringContaining("--edit") },
    { status: "rejected" },
    { status: "unchanged" },
    { status: "unchanged" },
  ]);
  expect((await run()).stdout).toMatch(/Stopped \(done\).*\n0 attempts/);
});

test("a test script that the run wrote does not end it under --until", async () => {
  const repo = project({ "prompt.md": "Build it." });
  const script = (text) => writing("package.json", JSON.stringify({ scripts: { test: text } }));
  const summary = await repo.json(loop(inTurn(script("true"), script("exit 0")), "--until", "npm test"));
  expect(summary).toMatchObject({ stop: "done", attempts: 3 });
  expect((await rows(repo))[1].flags).toEqual([expect.stringContaining("changed the script test")]);
});

test.for([
  ["skipped", writing("lib.js", "exports.skip = true")],
  ["replaced by the agent's", `${writing("lib.js", "exports.gone = true")}; ${writing("own.test.js", testOf("new"))}`],
])("a failing test that is %s still fails after a resume", async ([, agent]) => {
  const tests = `const lib = require("./lib.js"); ${testOf("a")} if (!lib.gone) ${testOf("b", "if (!lib.skip) throw 1; t.skip()")}`;
  const repo = project({ "prompt.md": "Mend it.", "lib.js": "", "user.test.js": tests });
  for (const _ of [1, 2]) {
    const summary = await repo.json(loop(agent, "--tests", "node --test", "--max-iterations", "1"));
    expect(summary.stop).toBe("max-iterations");
  }
});

test("an audit's gaps become further work, and a run that ends with gaps names them", async () => {
  const repo = project({ "prompt.md": "Add a, b and c." });
  const seen = join(repo.base, "seen");
  const reviewer = `if [ $PAWL_ROLE = audit ] && [ ! -f c ]; then echo '{"verdict":"reject","gaps":["There is no c."]}'; else echo '{"verdict":"accept"}'; fi`;
  const run = (agent) => repo.json(loop(agent, "--until", "test -f a", "--review-command", reviewer));

  const first = await run("echo $PAWL_ATTEMPT > a");
  expect(first).toMatchObject({ stop: "stalled", attempts: 5, gaps: ["There is no c."] });
  expect(await run(`cat > ${seen}; touch c`)).toMatchObject({ stop: "done", attempts: 1 });
  expect(readFileSync(seen, "utf8")).toMatch(/## What is still missing[^#]*- There is no c\./);
});

test("a run whose audit fails is not done", async () => {
  const repo = project({ "prompt.md": "Go." });
  const { code, stderr } = await repo.pawl(loop("true", "--until", "true", "--review-command", "echo Looks fine"));
  expect([code, stderr]).toEqual([1, expect.stringContaining("could not be audited")]);
});

test("UNFINISHED holds an item open, even one whose check passes", async () => {
  const repo = project({ "plan.md": "- [ ] One\n  Check: `test -f a`\n" });
  const agent = inTurn("touch a; echo '**UNFINISHED:** half of it'", "touch b");
  expect(await repo.json(loop(agent, "--plan", "plan.md"))).toMatchObject({ stop: "done", attempts: 2 });
});
