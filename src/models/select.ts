import { join } from "node:path";
import { MINUTE, SECOND } from "../core/duration.ts";
import { UsageError } from "../core/errors.ts";
import { loadConfig, type ProviderName } from "../platform/config.ts";
import { type Env, pawlHome } from "../platform/paths.ts";
import type { Workspace } from "../platform/workspace.ts";
import { createModel } from "./client.ts";
import { type Model, ModelError } from "./model.ts";
import { configuredPrices } from "./prices.ts";
import { DEFAULT_PROVIDER, explainToken, PROVIDERS } from "./providers.ts";
import {
  type Endpoint,
  type ModelSettings,
  type ModelSpec,
  readModelSettings,
  selectedSubscription,
} from "./settings.ts";
import { proxyFor } from "./transport.ts";

/** The model that `wanted`, the environment and the config select, in that order. Nothing is loaded or sent yet. */
export function selectModel(workspace: Workspace, wanted?: ModelSpec): Model {
  return createModel(selectEndpoint(workspace, wanted));
}

/** Whether a provider or a model that Pawl can call was chosen, or the default provider has a key. */
export function hasModel(workspace: Workspace): boolean {
  if (selectedSubscription(workspace)) return false;
  if (loadConfig(workspace).provider) return true;
  const { provider, model, key } = readModelSettings(workspace);
  return Boolean(model ?? key) || provider !== DEFAULT_PROVIDER;
}

export function selectEndpoint(workspace: Workspace, wanted?: ModelSpec): Endpoint {
  const settings = readModelSettings(workspace, wanted);
  const { provider, limits } = settings;
  const { defaultModel, selfHosted, completeUrl } = PROVIDERS[provider];
  const configFile = join(pawlHome(workspace.env), "config.json");
  const { env } = workspace;
  const url = checkedUrl(settings, configFile, env);
  const id = settings.model ?? defaultModel ?? /\/deployments\/([^/]+)/.exec(url.pathname)?.[1];
  if (!id) {
    throw new UsageError(`${provider} needs a model. Set PAWL_MODEL, or providers.${provider}.model in ${configFile}.`);
  }
  const key = checkedKey(settings, configFile, env);
  const address = url.origin + url.pathname.replace(/\/+$/, "");
  const baseUrl = completeUrl?.(address, { id, env, hasKey: key !== undefined }) ?? withVersion(address, provider);
  return {
    provider,
    id,
    baseUrl,
    apiVersion: (!completeUrl && url.searchParams.get("api-version")) || undefined,
    proxy: proxyFor(baseUrl, env),
    key,
    env,
    reasoning: loadConfig(workspace).reasoning,
    prices: configuredPrices(workspace, id, provider),
    contextWindow: settings.contextWindow,
    connectMs: limits.connectTimeout ?? 15 * SECOND,
    idleMs: limits.modelTimeout ?? (selfHosted ? 20 : 5) * MINUTE,
    retries: limits.modelRetries ?? 5,
    backoffMs: SECOND / 2,
  };
}

function checkedUrl({ provider, baseUrl, key }: ModelSettings, configFile: string, env: Env): URL {
  if (!baseUrl) {
    const { baseUrl: fixed, urlFrom, urlVariable = "PAWL_BASE_URL" } = PROVIDERS[provider];
    const usual = fixed ?? urlFrom?.(env, key !== undefined);
    if (usual) return new URL(usual);
    throw new UsageError(
      `${provider} needs the server's address. Set ${urlVariable}, or providers.${provider}.baseUrl in ${configFile}.`,
    );
  }
  const url = URL.canParse(baseUrl.value) ? new URL(baseUrl.value) : undefined;
  const query = [...(url?.searchParams.keys() ?? [])].filter((name) => name !== "api-version");
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || query.length > 0) {
    throw new UsageError(
      `${baseUrl.source}: the base URL must start with http:// or https://, and hold no password or query but ` +
        "api-version. Write it like http://localhost:8080/v1.",
    );
  }
  return url;
}

/** Servers are given with and without their /v1. Those that speak OpenAI's protocols may have any other path. */
function withVersion(address: string, provider: ProviderName): string {
  const whole = address.endsWith("/v1") || (new URL(address).pathname !== "/" && provider.startsWith("openai"));
  return whole ? address.replace(/\/(chat\/completions|responses)$/, "") : `${address}/v1`;
}

function checkedKey({ provider, key, baseUrl }: ModelSettings, configFile: string, env: Env): ModelSettings["key"] {
  const { keyVariable, selfHosted, login } = PROVIDERS[provider];
  if (!key) {
    if (selfHosted || login?.usable(env)) return undefined;
    const cure = `Set ${keyVariable}, or providers.${provider}.apiKey in ${configFile}.`;
    throw new ModelError("refused", `There is no API key for ${provider}. ${cure}`);
  }
  if (key.value.startsWith("sk-ant-oat")) {
    throw new ModelError(
      "refused",
      `${key.source} holds a Claude subscription token. Anthropic's terms reserve those for its own clients, so ` +
        "Pawl does not send it. Use an API key, or remove it and reach the subscription with --agent claude-code.",
    );
  }
  const token = explainToken(key.value, provider, baseUrl !== undefined);
  if (token) throw new ModelError("refused", `${key.source} ${token}`);
  if (/[^ -~]/.test(key.value)) {
    throw new ModelError("refused", `${key.source}: the key holds a line break or a stray character. Copy it again.`);
  }
  return key;
}
