import { expect, test } from "vitest";
import { optimize } from "../../../src/tui/chat/commands/optimize.ts";
import { undo } from "../../../src/tui/chat/commands/undo.ts";

/** Runs a command against a daemon that gives `answers`, and returns what it asked for and started. */
async function run(command, argument, answers) {
  const seen = {};
  async function chat(method, params) {
    seen[method] = params;
    return answers[method];
  }
  const client = { chat, settings: {}, current: async () => ({ provider: "openai", model: "m", cwd: "/" }) };
  const runs = { optimize: { name: "run", requireStopped() {}, start: (line) => Object.assign(seen, { line }) } };
  await command.run({ client, runs, screen: { restoreDraft() {} } }, argument);
  return seen;
}

test.each([
  ["", true],
  ["--tests 'npm test' --max-cost=5", true],
  ["node bench.js", false],
  [`"node bench.js" --max-cost 5`, false],
  ["--no-review 'node bench.js'", false],
])("/optimize %s takes the conversation as its goal: %s", async (argument, takesIt) => {
  const { line } = await run(optimize, argument, { "chat.export": "Translate the README" });
  expect(line.includes("Translate the README")).toBe(takesIt);
});

const TURN = {
  "checkpoints.list": [{ id: 1, files: ["a"], uncertain: [], conversation: true }],
  "chat.rewind": { done: true },
};

test.each([
  ["", { files: true, conversation: true, reason: "" }],
  ["Files: we never edit Vendor/", { files: true, conversation: false, reason: "we never edit Vendor/" }],
  ["生成されたファイルは編集しない", { files: true, conversation: true, reason: "生成されたファイルは編集しない" }],
])("/undo %s asks for %j", async (argument, request) => {
  expect((await run(undo, argument, TURN))["chat.rewind"]).toMatchObject(request);
});

test("a slip after /undo is no reason, and takes nothing back", async () => {
  await expect(run(undo, "fils", TURN)).rejects.toThrow("/undo takes files or conversation");
});
