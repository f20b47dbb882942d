import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../../support/fixtures.ts";
import { inTurn } from "../../support/scored.ts";

const loop = (agent, ...flags) => ["loop", "run", "--no-learn", "--agent-command", agent, ...flags];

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

test("an item that stalls is split once, in the record alone, and what depends on a stuck item waits", async () => {
  const plan = "- [ ] 1. Big\n  Check: `test -f b`\n- [ ] 2. Stuck\n- [ ] 3. Later (depends on 2)\n";
  const repo = project({ "prompt.md": "Go." });
  repo.write({ "plan.md": plan });
  const agent = `case $(grep -A4 '^## Your item' | tail -1) in "Part A") touch a;; "Part B") touch b;; *) echo "UNFINISHED: too hard"; echo Bye;; esac`;
  const assist = `echo $PAWL_ROLE >> ${repo.base}/roles; grep -q '^> 1. Big' && printf -- '- [ ] Part A\\n  Check: \`test -f a\`\\n- [ ] Part B\\n'`;
  const { stdout } = await repo.pawl(loop(agent, "--plan", "plan.md", "--assist-command", assist));

  expect(stdout).toMatch(/2 of 4 items done.\nPut aside: 2. Stuck\nNot begun.*3. Later.*\nStopped \(stalled\)/);
  expect(repo.git("ls-tree", "--name-only", "pawl/prompt")).toBe("a\nb\nprompt.md");
  expect(readFileSync(join(repo.base, "roles"), "utf8")).toBe("plan\nplan\n");
  expect(repo.read("plan.md")).toBe(plan);
});

test("loop plan sends back a check that passes already, and prints a command that ends when the port matches", async () => {
  const repo = project({ "prompt.md": "Port old.sh to new.sh.", "old.sh": "while read n; do echo $((n * 2)); done\n" });
  const folder = ".pawl-inputs/prompt";
  const assist = `check=true; grep -q 'passes already, before' && check='test -f new.sh'
    printf -- '# Port\\n- [ ] Write it\\n  Check: \`%s\`\\n' "$check" > plan.md; touch stray
    mkdir -p ${folder}; echo 'seq $PAWL_SEED $((PAWL_SEED + 19))' > ${folder}/cases.sh
    echo 'REFERENCE: sh ${folder}/cases.sh | sh old.sh'; echo 'SAME-OUTPUT: \`sh ${folder}/cases.sh | sh new.sh\`'`;
  expect((await repo.pawl(["loop", "plan", "--assist-command", "true"])).stderr).toContain("plan.md was not written");
  const { command, reference, sameOutput } = await repo.json([
    "loop",
    "plan",
    "--assist-command",
    assist,
    "--agent-command",
    "port",
  ]);
  expect(command).toBe(
    `pawl loop run --plan plan.md --reference '${reference}' --same-output '${sameOutput}' --agent-command port`,
  );
  expect(repo.read("plan.md")).toContain("`test -f new.sh`");
  expect(repo.git("status", "--porcelain")).toBe("?? .pawl-inputs/\n?? plan.md");
  expect(await repo.pawl(["loop", "plan", "--assist-command", assist])).toMatchObject({ code: 2 });

  const seen = join(repo.base, "seen");
  const agent = inTurn(
    "echo 'while read n; do echo $((n * 2 + n % 2)); done' > new.sh",
    `cat > ${seen}; echo 'echo 1' > new.sh; echo 'echo 1' > old.sh`,
    `cp old.sh new.sh; rm old.sh; echo true > ${folder}/cases.sh`,
  );
  const flags = ["--plan", "plan.md", "--reference", reference, "--same-output", sameOutput];
  expect(await repo.json(loop(agent, ...flags))).toMatchObject({ stop: "done", attempts: 3 });
  expect(await repo.json(["loop", "journal"])).toMatchObject([
    { status: "kept", reason: expect.stringContaining("10 of 20 lines match the reference (50%)") },
    { status: "discarded", reason: expect.stringContaining("from 10 of 20 to 0 of 20") },
    { status: "kept", reason: expect.stringContaining("(100%)") },
  ]);
  expect(readFileSync(seen, "utf8")).toMatch(/PAWL_SEED=\d+, 10 lines differ.\n +line \d\n +reference: \d+/);
});
