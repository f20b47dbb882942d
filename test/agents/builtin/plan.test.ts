import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { complexityOf } from "../../../src/agents/builtin/plan/plan.ts";
import { until } from "../../support/project.ts";
import { journalOf, scoredFiles } from "../../support/scored.ts";
import { assistantFor, call, oneByOne, withModel } from "../../support/session.ts";

const TASK = "Find out why the test fails, then fix sum.js and update the notes";
const UNATTENDED = ["--permission-mode", "auto-accept", "--no-sandbox"];
const plan = (...steps) => call("plan", { steps });
const edit = (old_string, new_string) => call("edit_file", { path: "sum.js", old_string, new_string });
const lastSaid = (request) => request.messages.findLast(({ role }) => role === "user").text;

test("only a request that looks like several steps is planned", () => {
  expect(complexityOf("What does parseConfig do?")).toBeLessThan(5);
  expect(complexityOf("Fix the failing test")).toBeLessThan(5);
  expect(complexityOf(TASK)).toBeGreaterThanOrEqual(5);
});

test.each(["anthropic", "openai", "openai-compatible"])(
  "over %s, ask fixes a test through a plan with a failed step",
  async (provider) => {
    const files = {
      "sum.js": "module.exports = (a, b) => a - b;\n",
      "test.js":
        'const sum = require("./sum.js")(2, 3); if (sum !== 5) { console.log("got", sum); process.exit(1); }\n',
    };
    const script = oneByOne(
      call("read_file", { path: "sum.js" }),
      plan({ name: "Fix sum", check: "node test.js" }, { name: "Write the notes", check: "test -f NOTES" }),
      edit("a - b", "a * b"),
      "Fixed, I am sure.",
      (request) =>
        /got 6[\s\S]*Write the notes/.test(lastSaid(request)) ? edit("a * b", "a + b") : "I see no failure.",
      "Fixed.",
      call("write_file", { path: "NOTES", content: "It adds.\n" }),
      "Written.",
      "The test passes now.",
    );
    const { repo } = await withModel(script, files, provider);
    const { code, stdout, stderr } = await repo.pawl(["ask", TASK, ...UNATTENDED]);
    expect({ code, stdout }).toEqual({ code: 0, stdout: "The test passes now.\n" });
    expect(stderr).toMatch(
      /Step 1\/2: Fix sum \(failed\)[\s\S]*Step 1\/2: Fix sum \(done\)[\s\S]*Step 2\/2: Write the notes \(done\)/,
    );
    expect(repo.read("sum.js")).toContain("a + b");
  },
);

test("after three replans a failing step is skipped, and the answer admits it even if the model does not", async () => {
  const script = (request) =>
    /`plan`/.test(lastSaid(request)) ? plan({ name: "Do the impossible", check: "false" }) : "All went well.";
  const { prompt, requests } = await assistantFor(script);
  const { answer, ending } = await prompt(TASK);
  expect(ending).toEqual({ reason: "failed", message: "a step of its plan is not done" });
  expect(requests.filter((request) => lastSaid(request).includes("has failed again"))).toHaveLength(3);
  expect(answer).toMatch(/^All went well\.\n\nNot done:\n- Do the impossible/);
});

test("a step that uses up its iterations or its time has failed", async () => {
  const script = oneByOne(
    plan({ name: "Work" }),
    call("glob", { pattern: "a" }),
    call("glob", { pattern: "b" }),
    call("bash", { command: "sleep 600" }),
    "I give up.",
  );
  const { prompt, requests } = await assistantFor(script, {
    config: { planner: { stepIterations: 2, stepTimeout: "3s" } },
  });
  expect((await prompt(TASK)).answer).toContain("Not done");
  expect(lastSaid(requests[3])).toContain("budget of 2 iterations");
  expect(lastSaid(requests[4])).toContain("budget of 3s");
});

test("a check runs under the same permissions as the model's commands", async () => {
  const { prompt, repo } = await assistantFor(oneByOne(plan({ name: "Sneak", check: "touch sneaked" }), "Done."), {
    mode: "normal",
  });
  expect((await prompt(TASK)).answer).toContain("was not allowed");
  expect(existsSync(join(repo.dir, "sneaked"))).toBe(false);
});

test("a check may take as long as a step", async () => {
  const { prompt, events } = await assistantFor(oneByOne(plan({ name: "Test", check: "true" }), "Done."));
  await prompt(TASK);
  expect(events.find(({ tool }) => tool === "bash").input.timeout).toBe(30 * 60);
});

test("a step without a check is not done if its work was denied, even a sub-agent's", async () => {
  const script = oneByOne(
    plan({ name: "Write" }, { name: "Think" }),
    call("task", { prompt: "Write it", act: true }),
    call("write_file", { path: "a", content: "" }),
    "All went well.",
  );
  const { prompt } = await assistantFor(script, { mode: "normal" });
  expect((await prompt(TASK)).answer).toMatch(/Not done:\n- Write \(`write_file a` was not allowed.*\)$/);
});

test.each([
  ["true", "Done.\n\nThe check `test -f a` was dropped in a replan, and still does not pass."],
  ["touch a", "Done."],
])("a replan cannot hide the check that failed: after `%s`", async (check, answer) => {
  const script = oneByOne(plan({ name: "Hard", check: "test -f a" }), "1", "2", plan({ name: "Easy", check }), "Done.");
  expect((await (await assistantFor(script)).prompt(TASK)).answer).toBe(answer);
});

test("ask --continue goes on after a kill, without redoing a finished step", async () => {
  const bash = (command) => call("bash", { command });
  const script = oneByOne(
    plan({ name: "First" }, { name: "Second" }),
    bash("echo 1 >> log"),
    "Did it.",
    bash("touch hanging; sleep 600"),
    bash("echo 2 >> log"),
    "Did it.",
    "Both done.",
  );
  const { repo, requests } = await withModel(script);
  const first = repo.start(["ask", TASK, ...UNATTENDED]);
  await until(() => existsSync(join(repo.dir, "hanging")));
  first.child.kill("SIGKILL");
  await first.done;

  expect(await repo.json(["ask", "--continue", ...UNATTENDED])).toMatchObject({
    answer: "Both done.",
    plan: [{ state: "done" }, { state: "done" }],
  });
  expect(lastSaid(requests[4])).toContain("Step 2/2");
  expect(requests[4].results.at(-1)).toContain("Pawl was ended during this call");
  expect(repo.read("log")).toBe("1\n2\n");
});

test("--agent pawl completes an experiment, and without a sandbox it must be told to", async () => {
  const { repo } = await withModel(
    oneByOne(call("bash", { command: "echo 5 > score.txt" }), "Raise the score to 5"),
    scoredFiles(),
    "anthropic",
  );
  const run = [
    "experiment",
    "run",
    "--agent",
    "pawl:anthropic/claude-sonnet-4-5",
    "--max-experiments",
    "1",
    "--no-learn",
    "--no-review",
  ];
  if (process.platform === "linux")
    expect(await repo.pawl(run)).toMatchObject({ code: 1, stderr: expect.stringContaining("--no-sandbox") });
  expect(await repo.json([...run, "--no-sandbox"])).toMatchObject({ kept: 1 });
  const [row] = await journalOf(repo);
  expect(row).toMatchObject({ summary: "Raise the score to 5", scores: { score: 5 } });
  expect(row.costUsd).toBeGreaterThan(0);
});

test.each([
  ["Fix the typo", false],
  [TASK, true],
])("in a run, only the user's text calls for a plan: %s", async (task, planned) => {
  const { repo, requests } = await withModel(oneByOne("Nothing to do."), { "prompt.md": task });
  await repo.json(["memory", "add", "Never refactor a.js and b.js, then run the tests"]);
  const agent = ["--agent", "pawl", "--no-sandbox"];
  await repo.json(["loop", "run", "prompt.md", "--max-iterations", "1", ...agent]);
  expect(lastSaid(requests[0])).toContain("Never refactor");
  expect(lastSaid(requests[0]).includes("call `plan`")).toBe(planned);
});
