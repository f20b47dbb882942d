import { expect, test } from "vitest";
import { hasModel, selectEndpoint } from "../../src/models/select.ts";
import { parseModelSpec } from "../../src/models/settings.ts";
import { workspaceOf } from "../../src/platform/workspace.ts";
import { project } from "../support/fixtures.ts";

const KEYS = { ANTHROPIC_API_KEY: "a", GROQ_API_KEY: "g" };
const LOCAL = "http://127.0.0.1:1";
const GROQ = "https://api.groq.com/openai/v1";

function workspace(env, user = {}, repository = {}) {
  const files = { "../home/.pawl/config.json": JSON.stringify(user), ".pawl/config.json": JSON.stringify(repository) };
  const made = project(files, { git: false });
  return workspaceOf(made.dir, { ...made.env, ...env });
}

test("only a known provider is a prefix", () => {
  expect(parseModelSpec("Groq/openai/gpt-oss")).toEqual({ provider: "groq", model: "openai/gpt-oss" });
  expect(parseModelSpec("meta-llama/Llama-3")).toEqual({ model: "meta-llama/Llama-3" });
});

test.each([
  [{}, {}, {}, { provider: "anthropic", id: "claude-sonnet-5-6" }],
  [{ ANTHROPIC_BASE_URL: `${LOCAL}/x/` }, {}, {}, { baseUrl: `${LOCAL}/x/v1` }],
  [
    { ACECLAW_PROVIDER: "Groq", PAWL_MODEL: "openai/x" },
    { provider: "ollama" },
    {},
    { provider: "groq", id: "openai/x" },
  ],
  [{ PAWL_MODEL: "groq/x" }, {}, {}, { provider: "groq", id: "x" }],
  [{ PAWL_BASE_URL: LOCAL }, {}, { provider: "groq" }, { baseUrl: `${LOCAL}/v1` }],
  [
    { PAWL_PROVIDER: "ollama", PAWL_BASE_URL: LOCAL, PAWL_MODEL: "x" },
    {},
    { provider: "groq" },
    { baseUrl: GROQ, id: "openai/gpt-oss-120b" },
  ],
  [{ PAWL_PROVIDER: "groq" }, { provider: "ollama", baseUrl: LOCAL }, {}, { baseUrl: GROQ }],
  [
    {},
    { providers: { mistral: { apiKey: "m", model: "x" } } },
    { provider: "mistral" },
    { key: { value: "m" }, id: "x" },
  ],
])("environment %j, config %j and flags %j select %j", (env, user, wanted, expected) => {
  expect(selectEndpoint(workspace({ ...KEYS, ...env }, user), wanted)).toMatchObject(expected);
});

test.each([
  [{ PAWL_PROVIDER: "groq", OPENAI_API_KEY: "o" }, /no API key for groq\. Set GROQ_API_KEY/],
  [{ PAWL_PROVIDER: "antropic" }, /^PAWL_PROVIDER: .*Did you mean "anthropic"/],
  [{ PAWL_PROVIDER: "openai-compatible" }, /Set PAWL_BASE_URL/],
  [{ ...KEYS, PAWL_BASE_URL: "localhost:8080" }, /^PAWL_BASE_URL: .*http:\/\//],
  [{ ANTHROPIC_API_KEY: "sk-ant-oat01-x" }, /subscription token/],
])("%j is refused with the cure", (env, message) => {
  expect(() => selectEndpoint(workspace(env))).toThrow(message);
});

test("there is a model when one was chosen, or the default has a key", () => {
  const envs = [{}, { GROQ_API_KEY: "g" }, KEYS, { PAWL_PROVIDER: "ollama" }, { PAWL_MODEL: "x" }];
  expect(envs.map((env) => hasModel(workspace(env)))).toEqual([false, false, true, true, true]);
});

test("a repository picks the model, but no address or key, and `models list` says so once", async () => {
  const config = { provider: "groq", model: "x", baseUrl: LOCAL, providers: { groq: { apiKey: "r", baseUrl: LOCAL } } };
  expect(selectEndpoint(workspace(KEYS, {}, config))).toMatchObject({ id: "x", baseUrl: GROQ, key: { value: "g" } });

  const made = project({ ".pawl/config.json": JSON.stringify(config) }, { git: false });
  const { stdout, stderr } = await made.pawl(["models", "list", "--json"]);
  expect(JSON.parse(stdout).filter((row) => row.selected)).toMatchObject([
    { provider: "groq", model: "x", ready: false },
  ]);
  expect(stderr.match(/pawl trust/g)).toHaveLength(1);
});
