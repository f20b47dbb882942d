import { expect, test } from "vitest";
import { markPlan, parsePlan } from "../../../src/jobs/loop/plan-file.ts";

const summaries = (items) => items.map(({ title, ticked, check }) => [title, ticked, check]);
const open = (file, text) => parsePlan(file, text).flatMap(({ title, ticked }) => (ticked ? [] : title));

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
  expect(items[1].text).toBe("Numbers\nAlso floats.\nCheck: `make test`\nPart of: Parser\nUnder: Plan");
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
  expect(parsePlan("plan.md", `- [ ] One\n${block}\n- [ ] Two`).map(({ title }) => title)).toEqual(["One", "Two"]);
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

test.for([
  ["  Check: `false`", "false"],
  ["  Check: false", "false"],
  ["  **Check:** `false`", "false"],
  ["  - **Verify**: `test -f a` passes.", "test -f a"],
  ["Check: `false`", "false"],
  ["\nCHECK : ``echo `a` ``", "echo `a`"],
  ["  _Verification: run `false`_", "false"],
  ["  Check:\n  ```sh\n  false\n  ```", "false"],
  ["  Check:\n\n```console\n$ false\nsome output\n```", "false"],
  ["  Check:\n  ```\n  false\n  true\n  ```", "(false) && (true)"],
  ["  Check:\n  ```\n  cd a\n  false\n  ```", "sh -ec 'cd a\nfalse'"],
  ["  - Checks:\n    - `false`\n    - `true`\n  - More words", "(false) && (true)"],
  ["  Check: `true` and `false`", "(true) && (false)"],
  ["  Do it well. Check: `false`", "false"],
  ["  Test: `sh a.sh`", "sh a.sh"],
  ["\n## Verification\n\n```sh\nfalse\n```", "false"],
  ["  Test: `tests/a.py`", undefined],
  ["\n## Notes\nBuild and test: `sh a.sh`", undefined],
  ["  Check that it is quick", undefined],
])("the check %j is run", ([typed, check]) => {
  expect(parsePlan("plan.md", `- [ ] Parse\n${typed}\n`).map((item) => item.check)).toEqual([check]);
});

test.for([
  "Check: `false` fails",
  "Check: `false",
  "Check: that it works",
  "Check:",
  'Verify: `echo "a`',
  "Check: nosuch",
])("the check %j is refused with its line, unless its item is done", (typed) => {
  expect(() => parsePlan("plan.md", `- [ ] Parse\n  ${typed}\n`)).toThrow("plan.md:2: ");
  expect(parsePlan("plan.md", `- [x] Parse\n  ${typed}\n`)).toHaveLength(1);
});

test("what is to be verified in words gets a warning", () => {
  const [item] = parsePlan("plan.md", "- [ ] Parse\n  - Verify: make sure that `Header` is exported\n");
  expect(item).toMatchObject({ check: undefined, warnings: [expect.stringContaining("plan.md:2: ")] });
});

test("headings and their text reach the agent, and dependencies order the work", () => {
  const plan = `---\nname: x\n---\n# Uploads\nUse the queue.\n- [P] means parallel\n## Phase 1: Retry\n**Goal**: none is lost
- [ ] T001 [P] Service (depends on T003, T002)\n- [ ] T002 Model\n\n**Checkpoint**: later\n## Phase 2\n- [ ] T003 Table\n- [ ] ~~T004 Cache~~\n`;
  expect(open("tasks.md", plan).map((title) => title.slice(0, 4))).toEqual(["T003", "T002", "T001"]);
  expect(parsePlan("tasks.md", plan)[1].text).toBe(
    "T002 Model\nUnder: Phase 1: Retry\n**Goal**: none is lost\nUnder: Uploads\nUse the queue.\n- [P] means parallel",
  );
  expect(() => parsePlan("a.md", "- [ ] 1. A\n  Depends on: 2\n- [ ] 2. B (blocked by #1)")).toThrow("a.md:1: these");
});

test("Kiro's marks and numbers are read, and a ticked box hides no open one but an optional one", () => {
  const plan = `- [x] 1. A\n  - [x] 1.1 B\n  - [ ] 1.2 C\n  - [ ]* 1.3 D\n- [ ] 2. E\n- [-] 2.1 F\n- [~] 3. G\n  - [ ]* 3.1 H\n`;
  expect(open("tasks.md", plan)).toEqual(["1.2 C", "2.1 F", "3. G", "3.1 H"]);
  expect(markPlan("tasks.md", plan, () => true)).toBe(plan.replace(/\[[ ~-]\](?!\* 1)/g, "[x]"));
  expect(open("plan.md", "## [ ] One\nText\n## [x] Two\n> - [ ] Three")).toEqual(["One", "Three"]);
});

test("task-master's tags, statuses, subtasks and dependencies count", () => {
  const subtasks = [
    { id: 1, title: "Form", status: "in-progress", dependencies: [2] },
    { id: 2, title: "Route", status: "pending" },
  ];
  const tasks = [
    { id: 1, title: "Schema", status: "done" },
    { id: 2, title: "Login", status: "pending", priority: "high", dependencies: [1, 4], details: "By mail.", subtasks },
    { id: 3, title: "Themes", status: "cancelled" },
    { id: 4, title: "Users", status: "pending", priority: "low" },
  ];
  const text = JSON.stringify({ other: { tasks: [{ title: "No" }] }, master: { tasks } });
  expect(open("tasks.json", text)).toEqual(["Users", "Route", "Form"]);
  expect(parsePlan("tasks.json", text)[2].text).toBe("Route\nPart of: Login\nBy mail.");
  const marked = JSON.parse(markPlan("tasks.json", text, () => true)).master.tasks;
  expect(marked.map(({ status }) => status)).toEqual(["done", "done", "cancelled", "done"]);
  expect(() => parsePlan("a.json", '[{ "title": "A", "status": "dun" }]')).toThrow("a.json:1: status");
  expect(() => parsePlan("a.json", '[{ "title": "A", "dependsOn": ["B"] }]')).toThrow("it depends on B");
});
