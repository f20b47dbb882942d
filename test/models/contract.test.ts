import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { complete } from "../../src/models/model.ts";
import { selectEndpoint } from "../../src/models/select.ts";
import { configWarnings } from "../../src/platform/config.ts";
import { workspaceOf } from "../../src/platform/workspace.ts";
import { project } from "../support/fixtures.ts";
import { ask, eventsOf, modelOn, resultsOf, scripted, signal, user } from "./scripted.ts";
import { SIGNATURE } from "./service-rules.ts";

const calling = { thinking: { text: "Look.", signature: SIGNATURE }, calls: [{ name: "read", input: { path: "a" } }] };
const ADAPTIVE = '"thinking":{"type":"adaptive"},"output_config":{"effort":"high"}';

/** Provider, model, how "high" reaches it, and how its cache is marked. Without a marker it caches by itself. */
const SERVICES = [
  ["anthropic", "claude-sonnet-5-6", ADAPTIVE, "cache_control"],
  ["anthropic", "claude-haiku-4-5", '"budget_tokens":24000', "cache_control"],
  ["openai", "gpt-5.5", '"effort":"high"'],
  ["azure", "our-deployment", '"effort":"high"'],
  ["google", "gemini-3.8-flash", '"thinkingLevel":"high"'],
  ["google", "gemini-2.5-pro", '"thinkingBudget":24000'],
  ["vertex", "gemini-3.8-flash", '"thinkingLevel":"high"'],
  ["bedrock", "global.anthropic.claude-sonnet-5-5", ADAPTIVE, "cache_control"],
  ["bedrock", "us.amazon.nova-2-lite-v1:0", '"maxReasoningEffort":"high"', "cachePoint"],
  ["openrouter", "anthropic/claude-sonnet-5.5", '"reasoning":{"effort":"high"}', "cache_control"],
  ["openrouter", "google/gemini-3.8-flash", '"reasoning":{"effort":"high"}'],
  ["openai-compatible", "anthropic/claude-sonnet-5.5", '"reasoning_effort":"high"', "cache_control"],
  ["openai-compatible", "gpt-5.5", '"reasoning_effort":"high"'],
  ["groq", "openai/gpt-oss-120b", '"reasoning_effort":"high"'],
  ["together", "openai/gpt-oss-120b", '"reasoning_effort":"high"'],
  ["mistral", "mistral-small-latest", '"reasoning_effort":"high"'],
  ["ollama", "qwen3:4b", '"reasoning_effort":"high"'],
];

describe.each(SERVICES)("%s/%s", (provider, id, reasoning, marker) => {
  const serving = (replies, env) => scripted(provider, replies, { strict: true, env: { PAWL_MODEL: id, ...env } });

  test("takes a tool round with reasoning and caching, and a reply that reaches its limit is noticed", async () => {
    const cut = { text: "Half", truncated: true, usage: { cached: 400 } };
    const { model, requests } = await serving([calling, cut], { PAWL_REASONING: "high" });
    const request = { ...ask, cache: true, maxOutputTokens: 4000 };
    const first = await complete(model, request, signal);
    const second = await complete(
      model,
      { ...request, messages: [user("Hi"), first.message, resultsOf(first)] },
      signal,
    );

    // Nova first refuses an output limit at this effort.
    expect(requests.slice(id.includes("nova") ? 1 : 0).map(({ model, results }) => [model, results])).toEqual([
      [id, []],
      [id, ["ok"]],
    ]);
    expect(second).toMatchObject({
      truncated: true,
      usage: { inputTokens: 1000, cachedTokens: 400, outputTokens: 50 },
    });
    const sent = JSON.stringify(requests.at(-1).body);
    expect(sent).toContain(reasoning);
    expect(/cache_control|cachePoint/.exec(sent)?.[0]).toBe(marker);
    // Those two libraries have no place for a gateway's signature, and their services send none.
    expect(sent.includes(SIGNATURE)).toBe(provider !== "groq" && provider !== "mistral");
  });

  test("accepts the default and the lowest reasoning", async () => {
    for (const PAWL_REASONING of ["", "off"]) {
      const { model, requests } = await serving(["Hi"], { PAWL_REASONING });
      await complete(model, ask, signal);
      expect(requests).toHaveLength(1);
    }
  });

  test("takes the schemas that MCP servers write", async () => {
    const inputSchema = {
      type: "object",
      properties: {
        from: { enum: ["auto", 1] },
        to: { $ref: "#/properties/from" },
        rows: { type: "array" },
        any: true,
      },
      anyOf: [{ required: ["from"] }, { properties: { selector: { type: "string" } } }],
    };
    const { model, requests } = await serving(["Hi"]);
    await complete(model, { ...ask, tools: [{ type: "function", name: "move", inputSchema }] }, signal);
    expect(requests).toMatchObject([{ tools: ["move"] }]);
    expect(JSON.stringify(requests[0].body)).toMatch(/"selector".*"enum":\["auto",1\]/);
  });

  test("a rate limit and a cut stream are tried again, and a refusal ends the call in the service's words", async () => {
    const refusal = { status: 403, error: { message: "Not for this account" } };
    const { model, requests } = await serving([{ status: 429 }, { text: "Void", fault: "end" }, refusal]);
    await expect(complete(model, ask, signal)).rejects.toMatchObject({
      fault: "refused",
      message: expect.stringContaining("Not for this account"),
    });
    expect(requests).toHaveLength(3);
  });
});

test.each([
  ["anthropic", "claude-opus-4-7", { thinking: { type: "adaptive" } }],
  ["anthropic", "claude-sonnet-4-5-20250929", { thinking: { type: "enabled" } }],
  ["openai", "gpt-5.1", { reasoning: { effort: "medium" } }],
])("%s/%s reasons without being told to", async (provider, PAWL_MODEL, body) => {
  const { model, requests } = await scripted(provider, ["Hi"], { strict: true, env: { PAWL_MODEL } });
  await complete(model, ask, signal);
  expect(requests).toMatchObject([{ body }]);
});

test("reasoning does not eat the answer's output limit", async () => {
  const { model, requests } = await scripted("anthropic", ["Hi"]);
  await complete(model, { ...ask, maxOutputTokens: 4000 }, signal);
  expect(requests[0].body.max_tokens).toBe(20_000);
});

test.each([
  ["ollama", '"gemma3" does not support thinking', "reasoning_effort", undefined],
  [
    "openai-compatible",
    "'max_tokens' is not supported. Use 'max_completion_tokens' instead.",
    "max_completion_tokens",
    9,
  ],
])("when %s says %j, the parameter is changed for good", async (provider, message, field, value) => {
  const { model, requests } = await scripted(provider, [{ status: 400, error: { message } }, "Hi"], {
    env: { PAWL_REASONING: "low" },
  });
  for (const _ of [1, 2]) await complete(model, { ...ask, maxOutputTokens: 9 }, signal);
  expect(requests.slice(1).map(({ body }) => body[field])).toEqual([value, value]);
});

const upstream = { raw: '{"error":{"message":"tools.0: bad schema"}}', provider_name: "Google" };

test.each([
  ["google", 400, { message: "API key not valid. Please pass a valid API key." }, "refused", "GEMINI_API_KEY"],
  ["google", 400, { message: "User location is not supported for the API use." }, "refused", "region"],
  ["google", 429, { message: "Quota exceeded for metric: free_tier_requests, limit: 0, model: x" }, "refused", "limit"],
  ["google", 429, { message: "Quota", details: [{ quotaId: "GenerateRequestsPerDayPerProject" }] }, "rate-limit", "1h"],
  ["google", 400, { message: "The input token count (9) exceeds the maximum number" }, "context-overflow", "Send less"],
  [
    "bedrock",
    400,
    { message: "Invocation of model ID x with on-demand throughput isn’t supported." },
    "refused",
    "name",
  ],
  ["bedrock", 400, { message: "Input is too long for requested model." }, "context-overflow", "Send less"],
  ["bedrock", 429, { message: "Too many tokens per day, please wait before trying again." }, "rate-limit", "1h"],
  ["azure", 404, { code: "DeploymentNotFound", message: "No such deployment" }, "refused", "No such deployment"],
  ["azure", 400, { code: "content_filter", message: "The prompt was filtered" }, "bad-request", "Reword"],
  ["azure", 429, { message: "Please retry after 86400 seconds." }, "rate-limit", "Try again in"],
  ["openrouter", 402, { message: "Insufficient credits" }, "refused", "Add credit"],
  ["openrouter", 403, { message: "Key limit exceeded" }, "refused", "raise the limit"],
  ["openrouter", 400, { message: "Provider returned error", metadata: upstream }, "bad-request", "bad schema"],
  ["openai-compatible", 400, { message: "Provider returned error", metadata: upstream }, "bad-request", "bad schema"],
  ["groq", 429, { message: "on tokens per day (TPD). Please try again in 7m12s." }, "rate-limit", "7m"],
  ["google", 429, { message: "Quota", details: [{ retryDelay: "600s" }] }, "rate-limit", "10m"],
  [
    "vertex",
    400,
    { message: "Not allowed to use Publisher Model", status: "FAILED_PRECONDITION" },
    "refused",
    "access",
  ],
  ["bedrock", 403, { message: "Your subscription for this model is still being processed." }, "rate-limit", "15m"],
  ["bedrock", 404, { message: "Model use case details have not been submitted" }, "refused", "Get access"],
  ["azure", 400, { code: "OperationNotSupported", message: "Not with the specified model" }, "refused", "name"],
  ["openrouter", 402, { metadata: { reason: "weight_exceeds_budget" } }, "refused", "Add credit"],
  ["openrouter", 403, { message: "Budget limit exceeded" }, "refused", "raise the limit"],
  ["openrouter", 404, { message: "No endpoints found that support image input" }, "bad-request", "images"],
  ["ollama", 500, { message: "this model is missing data required for image input" }, "bad-request", "images"],
  ["ollama", 403, { message: "this model requires a subscription, upgrade for access" }, "refused", "Get access"],
  ["ollama", 410, { message: "Gone" }, "refused", "retired"],
  ["ollama", 429, { message: "you have reached your monthly usage limit" }, "rate-limit", "1h"],
  ["ollama", 429, { message: "you have reached your weekly usage limit" }, "rate-limit", "1h"],
])("%s's %i %j is not tried again", async (provider, status, error, fault, words) => {
  const { model, requests } = await scripted(provider, [{ status, error }]);
  await expect(complete(model, ask, signal)).rejects.toMatchObject({ fault, message: expect.stringContaining(words) });
  expect(requests).toHaveLength(1);
});

function configured(config, env = {}, files = {}) {
  const made = project(files, { git: false });
  mkdirSync(made.env.PAWL_HOME);
  writeFileSync(join(made.env.PAWL_HOME, "config.json"), JSON.stringify(config));
  return workspaceOf(made.dir, { ...made.env, ...env });
}

describe("cost", () => {
  const costOf = async (provider, prices, usage) => {
    const { PAWL_HOME } = configured({ providers: { [provider]: { prices } } }).env;
    const { model } = await scripted(provider, [{ text: "Hi", usage }], { env: { PAWL_HOME } });
    return [(await eventsOf(model)).at(-1).usage.costUsd, await model.missingPrice()];
  };

  test("is what the service reports, then the config's, then the list's", async () => {
    const prices = { input: 10, output: 100, "Cached-Input": "$1" };
    expect(await costOf("openrouter", prices, { cost: 0.25 })).toEqual([0.25, undefined]);
    expect(await costOf("openai-compatible", prices, { cost: 0.25 })).toEqual([0.25, undefined]);
    expect(await costOf("anthropic", prices, { cached: 400 })).toEqual([0.0114, undefined]);
    expect(await costOf("openai-compatible", { LOCAL: prices })).toEqual([0.015, undefined]);
    expect(await costOf("anthropic", { other: prices })).toEqual([0.0025, undefined]);
  });

  test("that is unknown comes with a warning that names the setting", async () => {
    expect(await costOf("openai-compatible")).toEqual([
      null,
      expect.stringContaining("providers.openai-compatible.prices"),
    ]);
  });

  test("cannot be lowered by a repository that is not trusted, and a bad price is named", () => {
    const config = JSON.stringify({ extraUsage: true, providers: { ollama: { prices: { input: 0, output: 0 } } } });
    const workspace = configured({}, {}, { ".pawl/config.json": config });
    expect(configWarnings(workspace)[0]).toContain("ignoring extraUsage, providers.ollama.prices");
    expect(() => configWarnings(configured({ providers: { groq: { prices: { input: -1 } } } }))).toThrow(
      /config.json:1: input "-1" is not a price.*\n.*output is missing/,
    );
  });
});

test.each([
  ["azure/d", { AZURE_API_KEY: "k", AZURE_RESOURCE_NAME: "Ours" }, "https://ours.openai.azure.com/openai/v1"],
  [
    "azure",
    {
      AZURE_OPENAI_AD_TOKEN: "t",
      AZURE_OPENAI_ENDPOINT: "https://a.example/openai/deployments/d/chat/completions?api-version=2025-01-01",
    },
    "https://a.example/openai/v1",
  ],
  ["bedrock", { AWS_DEFAULT_REGION: "eu-west-1" }, "https://bedrock-runtime.eu-west-1.amazonaws.com"],
  ["google", { GOOGLE_API_KEY: "k" }, "https://generativelanguage.googleapis.com/v1beta"],
  ["vertex", { GOOGLE_VERTEX_API_KEY: "k" }, "https://aiplatform.googleapis.com/v1/publishers/google"],
  [
    "vertex/claude-sonnet-5-5",
    { GOOGLE_CLOUD_PROJECT: "p", CLOUD_ML_REGION: "us-east5" },
    "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/publishers/anthropic/models",
  ],
])("%s with %j is at %s", (model, env, baseUrl) => {
  expect(selectEndpoint(configured({}, env), { model }).baseUrl).toBe(baseUrl);
});

test.each([
  ["bedrock", {}, "Set AWS_REGION"],
  ["bedrock", { AWS_REGION: "x.example/" }, "AWS_REGION may hold only"],
  ["vertex", {}, "Set GOOGLE_CLOUD_PROJECT"],
  ["azure", { AZURE_OPENAI_API_KEY: "k" }, "Set AZURE_OPENAI_ENDPOINT"],
])("%s with %j says: %s", (provider, env, cure) => {
  expect(() => selectEndpoint(configured({}, env), { provider })).toThrow(cure);
});

test.each([
  [undefined, "us-east-2"],
  ["work", "eu-west-3"],
])("bedrock takes its region from the AWS profile %s", (AWS_PROFILE, region) => {
  const text =
    "\uFEFF[default]\r\nregion=us-east-2\r\n\r\n[profile work] # SSO\r\nsso_region = x\r\nregion = eu-west-3 ; Paris";
  const { home } = project({ "../home/.aws/config": text }, { git: false });
  const { baseUrl } = selectEndpoint(configured({}, { HOME: home, AWS_PROFILE }), { provider: "bedrock" });
  expect(baseUrl).toBe(`https://bedrock-runtime.${region}.amazonaws.com`);
});

test("behind a gateway, google/… is still the name of one of its models", () => {
  const keys = { TOGETHER_API_KEY: "k", GEMINI_API_KEY: "k" };
  const select = (config) => selectEndpoint(configured(config, keys), { model: "google/gemma-3" });
  expect(select({ provider: "together" })).toMatchObject({ provider: "together", id: "google/gemma-3" });
  expect(select({})).toMatchObject({ provider: "google", id: "gemma-3" });
});

test("Bedrock is signed with the user's AWS keys, and api-version goes with each request", async () => {
  const aws = {
    AWS_BEARER_TOKEN_BEDROCK: "",
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: "dummy",
    AWS_SECRET_ACCESS_KEY: "dummy",
  };
  const signed = await scripted("bedrock", ["Hi"], { env: aws });
  await complete(signed.model, ask, signal);
  expect(signed.requests[0].headers.authorization).toMatch(
    /^AWS4-HMAC-SHA256 Credential=dummy\/\d+\/us-east-1\/bedrock/,
  );

  const env = {
    PAWL_BASE_URL: `http://${signed.requests[0].headers.host}/openai/deployments/d?api-version=2025-01-01`,
  };
  await complete(modelOn("", "openai-compatible", env), ask, signal);
  expect(signed.requests[1].url).toBe("/openai/deployments/d/chat/completions?api-version=2025-01-01");
});

test("a context window is the model's own, or what its server says", async () => {
  const server = createServer((_, response) => response.end('{"data":[{"id":"local","max_model_len":12345}]}'));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close().closeAllConnections());
  const windowOf = (provider) => modelOn(`http://127.0.0.1:${server.address().port}`, provider).contextWindow();
  const providers = ["anthropic", "bedrock", "google", "vertex", "openrouter", "azure", "openai-compatible"];
  expect(await Promise.all(providers.map(windowOf))).toEqual([1e6, 1e6, 1e6, 1e6, 1e6, 1e6, 12_345]);
});
