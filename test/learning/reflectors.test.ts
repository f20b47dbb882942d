import { expect, onTestFinished, test } from "vitest";
import { chooseReflector } from "../../src/learning/reflection/choose-reflector.ts";
import { RunLearner } from "../../src/learning/run-learner.ts";
import { startModelServer } from "../support/model-server.ts";
import { episode } from "./episodes.ts";
import { NEVER, place } from "./fixtures.ts";

const REPLY = '{"operations": [{"op": "add", "text": "Run make check."}]}';

/** An agent whose every answer ends in one way. */
function member(name, ending = { reason: "completed" }) {
  const questions = [];
  async function* answer(question) {
    questions.push(question);
    if (ending.reason === "completed")
      yield* [
        { type: "text", text: REPLY },
        { type: "usage", costUsd: 0.03 },
      ];
    yield { type: "end", ending };
  }
  return { agent: { name, answer }, billing: { kind: "subscription", description: "by subscription" }, questions };
}

async function open(env, options = {}) {
  const here = place(env);
  const reflector = chooseReflector({ ...here, agents: [], agentEnv: { ONLY: "this" }, ...options });
  const learner = new RunLearner(here.workspace, reflector, here.report);
  onTestFinished(() => learner.close());
  return { ...here, learner, learn: (fields) => learner.learn(episode(fields), NEVER) };
}

async function anthropic(script) {
  const server = await startModelServer(script);
  onTestFinished(server.close);
  return { server, env: { PAWL_BASE_URL: `${server.url}/v1`, ANTHROPIC_API_KEY: "dummy-key" } };
}

test.each([
  ["anthropic/claude-opus-4-1", "claude-haiku-4-5", /^claude-opus-4-1$/],
  [undefined, "claude-haiku-4-5", /^claude-haiku-4-5$/],
  [undefined, undefined, /^claude-sonnet/],
])("--learn-model %s with ACE_MODEL %s asks %s", async (model, ACE_MODEL, expected) => {
  const { server, env } = await anthropic(() => REPLY);
  const { learn, store } = await open({ ...env, ACE_MODEL }, { model, agents: [member("claude-code")] });
  const { costUsd, billed } = await learn();
  expect(server.requests).toMatchObject([{ model: expect.stringMatching(expected), tools: [] }]);
  expect([costUsd > 0, billed, store.list().length]).toEqual([true, true, 1]);
});

test("a reflection counts toward the cap even if no try of it succeeds", async () => {
  const { server, env } = await anthropic(() => ({ text: REPLY, fault: "cut" }));
  const { learn, warned } = await open({ ...env, PAWL_MODEL_RETRIES: "0" });
  const { costUsd, billed } = await learn();
  expect([server.requests.length, costUsd > 0, billed]).toEqual([1, true, true]);
  expect(warned).toEqual([expect.stringContaining("cut off")]);
});

test("a bad key is said once, and ends reflection", async () => {
  const { server, env } = await anthropic(() => ({ status: 401 }));
  const { learn, warned } = await open(env);
  for (const attempt of [1, 2, 3]) await learn({ attempt });
  expect(server.requests).toHaveLength(1);
  expect(warned).toEqual([expect.stringMatching(/^Reflection is off.*key/is)]);
});

test("a --learn-model without a key is refused at once", async () => {
  await expect(open({}, { model: "groq/llama-3.3-70b-versatile" })).rejects.toThrow(/--learn-model.*GROQ_API_KEY/s);
});

test("ACE_MODEL without a key falls back to the agent, which gets the agents' environment only", async () => {
  const claude = member("claude-code");
  const { learn } = await open({ ACE_MODEL: "claude-haiku-4-5" }, { agents: [claude] });
  expect(await learn()).toEqual({ costUsd: 0.03, billed: false });
  expect(claude.questions.map(({ env }) => env)).toEqual([{ ONLY: "this" }]);
});

test("an agent at its usage limit is passed over, and not asked again", async () => {
  const limited = member("claude-code", { reason: "usage-limit", message: "", resetsAt: Date.now() + 3600_000 });
  const spare = member("codex");
  const { learn, warned } = await open({}, { agents: [limited, spare] });
  for (const attempt of [1, 2]) await learn({ attempt, trace: [{ type: "end", ending: { reason: "timed-out" } }] });
  expect([limited.questions.length, spare.questions.length, warned]).toEqual([1, 2, []]);
});

test("with no model and no agent that can answer, lessons are still recalled", async () => {
  const { learner, learn, add, said, warned } = await open({}, { agents: [{ agent: { name: "command" } }] });
  await add("Keep commits small.");
  expect(learner.description).toMatch(/^no reflection/);
  expect(learner.recall("anything").text).toContain("Keep commits small.");
  expect([await learn(), said, warned]).toEqual([{ costUsd: null, billed: false }, [], []]);
});

test.each(["<tool_response>Wrote 4 bytes.</tool_response>", '{"operations": [{"op": "write_file"}]}'])(
  "a local model that answers %s is asked again, and held to a schema",
  async (garbled) => {
    const { server } = await anthropic(({ body }) => (body.response_format?.json_schema ? REPLY : garbled));
    const { learn, learner } = await open({ PAWL_PROVIDER: "ollama", PAWL_BASE_URL: server.url });
    await learn();
    expect(server.requests).toHaveLength(2);
    expect(learner.recall("Run the check").text).toContain("Run make check.");
  },
);
