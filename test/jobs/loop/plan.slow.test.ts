import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { markPlan, parsePlan } from "../../../src/jobs/loop/plan-file.ts";
import { project } from "../../support/fixtures.ts";
import { inTurn } from "../../support/scored.ts";

const loop = (agent, ...flags) => ["loop", "run", "--no-learn", "--agent-command", agent, ...flags];
const summaries = (items) => items.map(({ title, ticked, check }) => [title, ticked, check]);

test("a checklist reads the same however it is typed, and a box with boxes in it is their heading", () => {
  const plan = `# Plan\n\n* [X] Old\n1. [ ] Parser\n\t+ [ ] Numbers\n\t  Also floats.\n\n\t  Check: \`make test\`\n\t+ [x] Words
- [a](link)\n\`\`\`\n- [ ] In code\n\`\`\`\n- [ ] Numbers\n`;
  const items = parsePlan("plan.md", plan);
  expect(summaries(items)).toEqual([
    ["Old", true, undefined],
    ["Numbers", false, "make test"],
    ["Words", true, undefined],
    ["Numbers", false, undefined],
  ]);
  const heading = parsePlan("plan.md", "- [ ] Both\n  Check: `all`\n  - [ ] One\n  - [ ] Two\n    Check: `two`");
  expect(heading.map(({ check }) => check)).toEqual([undefined, "(two) && (all)"]);
  expect(items[1].text).toBe("Numbers\nAlso floats.\nCheck: `make test`\nPart of: Parser");
  const crlf = plan.replaceAll("\n", "\r\n");
  expect(markPlan("plan.md", crlf, (key) => (key === items[1].key ? true : undefined))).toBe(
    crlf.replace("[ ] Parser", "[x] Parser").replace("[ ] Numbers", "[x] Numbers"),
  );
});

test.for([
  "<!-- - [ ] No -->",
  "<!--\n- [ ] No\n```\n-->",
  "````md\n```\n- [ ] No\n```\n````",
  "~~~\n```\n<!--\n- [ ] No\n~~~",
  "```inline```",
])("%j holds no item, and hides none after it", (block) => {
  expect(parsePlan("plan.md", `- [ ] One\n${block}\n- [ ] Two`).map(({ text }) => text)).toEqual(["One", "Two"]);
});

test("a checklist copied from a web page, with no-break spaces, is read and marked", () => {
  const plan = "-\u00a0[\u00a0]\u00a0Parse\n";
  expect(summaries(parsePlan("plan.md", plan))).toEqual([["Parse", false, undefined]]);
  expect(markPlan("plan.md", plan, () => true)).toBe("-\u00a0[x]\u00a0Parse\n");
});

test("a prd.json is worked through by priority, in either of its layouts", () => {
  const userStories = [
    { id: "US-1", title: "Later", priority: 2, passes: false, acceptanceCriteria: ["It works"], notes: "" },
    { id: "US-2", title: "First", priority: 1, passes: true, check: ["a", "b"] },
  ];
  const text = JSON.stringify({ project: "P", userStories }, null, 2);
  const items = parsePlan("prd.json", text);
  expect(summaries(items)).toEqual([
    ["First", true, "(a) && (b)"],
    ["Later", false, undefined],
  ]);
  expect(items[1].text).toBe("Later\n- It works");
  expect(JSON.parse(markPlan("prd.json", text, () => true)).userStories.map(({ passes }) => passes)).toEqual([
    true,
    true,
  ]);
  expect(parsePlan("PRD.JSON", '[{ "description": "Log in", "steps": ["Open it"] }]')[0].text).toBe(
    "Log in\n- Open it",
  );
});

test.for([
  ["plan.md", "# Nothing\n", "plan.md:1: the plan has no items"],
  ["plan.md", "- [ ] One\n\n- [] Two\n", 'plan.md:3: "- [] Two" is not an item'],
  ["plan.md", "- [ ] One\n-[ ] Two\n", "plan.md:2:"],
  ["plan.md", "- [ ] One\n```\n- [ ] Two\n", "plan.md:2: this code block is never closed"],
  ["plan.md", "- [ ] One\n<!-- Later\n- [ ] Two\n", "plan.md:2: this comment block is never closed"],
  ["plan.md", "- [ ]\n", "plan.md:1:"],
  ["prd.json", '{ "userStories": [\n{ "title": "A" },\n{ "id": "B" }\n] }', "prd.json:3: this item has no title"],
  ["prd.json", '{ "tasks": [\n{ "title": "A", "passes": "maybe" }] }', "prd.json:2: passes"],
  ["prd.json", '{\n"tasks": [{ "title": "A" }\n', "is not valid JSON"],
])("a broken plan names its line: %s %j", ([file, text, message]) => {
  expect(() => parsePlan(file, text)).toThrow(message);
});

test("Pawl marks an item done by its checks, puts a failing one aside, and picks up the user's edits", async () => {
  const plan =
    "\ufeff- [ ] One\r\n  check: `test -f one`\r\n- [ ] Hard\r\n- [ ] There\r\n  check: `true` passes\r\n  Verify: that it is there\r\n";
  const repo = project({ "plan.md": plan });
  const seen = join(repo.base, "seen");
  const agent = inTurn(
    "touch half",
    `cat > ${seen}; touch one; echo '- [ ] Added' >> ${repo.dir}/plan.md`,
    "sed -i 's/ ] Hard/x] Hard/' plan.md; echo Done",
    "touch broken",
    "echo Tried >> notes.md",
    "true",
    "touch added",
  );
  const { stdout } = await repo.pawl(loop(agent, "--plan", "plan.md", "--check", "test ! -f broken"));

  expect(stdout).toContain("Plan: 3 of 4 items done.\nPut aside: Hard\nStopped (stalled): 1 item kept failing: Hard");
  const rows = await repo.json(["loop", "journal"]);
  expect(rows.map(({ status }) => status).join()).toBe("kept,kept,kept,discarded,kept,unchanged,kept");
  expect(readFileSync(seen, "utf8")).toMatch(
    /## Your item[^#]*One[^#]*0 of 3 items done[\s\S]*`test -f one`.*It fails now/,
  );
  expect(repo.git("show", "pawl/prompt:plan.md").match(/\[.\] \w+/g)).toEqual(["[x] One", "[ ] Hard", "[x] There"]);
  expect(repo.read("plan.md")).toBe(`${plan}- [ ] Added\n`);

  const veto = `if [ -e vetoed ]; then echo '{"verdict":"reject","reason":"Not whole"}'; else echo '{"verdict":"accept"}'; fi`;
  const again = loop(
    "touch $([ $PAWL_ATTEMPT = 8 ] && echo vetoed || echo hard)",
    "--plan",
    "plan.md",
    "--review-command",
    veto,
  );
  expect(await repo.json(again)).toMatchObject({ stop: "done", attempts: 2, kept: 1 });
});

test("--tests sets aside a lost test, shows the count and the failures, and ends when all pass", async () => {
  const tests = `const test = require("node:test"), { readFileSync } = require("node:fs");
for (const name of ["a", "b", "c"]) test(name, (t) => {
  const state = readFileSync("state", "utf8");
  if (state.includes("skip " + name)) return t.skip();
  if (!state.includes(name + "!")) throw new Error("lacks " + name);
});`;
  const repo = project({ "prompt.md": "Make them pass.", "all.test.js": tests, state: "a!", ".gitignore": "data\n" });
  repo.write({ "data/big": "" });
  const seen = join(repo.base, "seen");
  const agent = inTurn(
    "echo 'b! c!' > state",
    "echo 'a! b! skip c' > state",
    `cat > ${seen}; ls data && echo 'a! b! c!' > state`,
  );
  const { stdout } = await repo.pawl(loop(agent, "--tests", "node --test", "--link", "data"));

  expect(stdout).toContain("Stopped (done): all tests pass");
  expect(await repo.json(["loop", "journal"])).toMatchObject([
    { status: "failed", gate: "tests" },
    { status: "kept", reason: expect.stringContaining("2 of 3 tests pass"), scores: { "passing tests": 2 } },
    { status: "kept", reason: expect.stringContaining("3 of 3 tests pass") },
  ]);
  expect(readFileSync(seen, "utf8")).toMatch(/Now 2 of 3 tests pass:\n.*FAILED.*c\n.*now skipped[\s\S]*lacks a/);
});

test("a failing test that goes missing finishes no loop, unlike a file that loads at last", async () => {
  const repo = project({
    "prompt.md": "Make them pass.",
    "all.test.js": `for (const [name, run] of Object.entries(require("./lib.js"))) require("node:test")(name, run);`,
  });
  const exporting = (b) => `echo 'module.exports = { a() {}, ${b} }' > lib.js`;
  const agent = inTurn(exporting("b() { throw 1 }"), exporting(""), exporting("b() {}"));
  expect(await repo.json(loop(agent, "--tests", "node --test"))).toMatchObject({ stop: "done", attempts: 3 });
  expect(await repo.json(["loop", "journal"])).toMatchObject([
    { reason: expect.stringContaining("1 of 2 tests pass") },
    { reason: expect.stringContaining("1 of 2 tests pass"), flags: [expect.stringContaining('b" no longer ran')] },
    { reason: expect.stringContaining("2 of 2 tests pass") },
  ]);
});

test("while the task is unfinished, adding to notes is kept but stalls, unlike adding to the work", async () => {
  const repo = project({ "prompt.md": "Write the book.", "progress.txt": "Begun." });
  const agent =
    "if [ $PAWL_ATTEMPT = 2 ]; then mkdir history; echo More >> history/status-codes.md; else echo Blocked >> progress.txt; touch NOTES.md; fi";
  const summary = await repo.json(loop(agent, "--until", "false", "--stall", "2"));
  expect(summary).toMatchObject({ stop: "stalled", attempts: 4, kept: 4 });
});
