import { UsageError } from "../core/errors.ts";
import type { Reasoning } from "../core/reasoning.ts";
import { chosenFrom } from "../core/suggest.ts";
import { type Config, configLayers, type ProviderName } from "../platform/config.ts";
import type { Prices } from "../platform/config-schema.ts";
import type { Env } from "../platform/paths.ts";
import type { Workspace } from "../platform/workspace.ts";
import {
  DEFAULT_PROVIDER,
  isProvider,
  isSubscription,
  PROVIDER_NAMES,
  PROVIDERS,
  SUBSCRIPTIONS,
  type Subscription,
} from "./providers.ts";
import type { Route } from "./transport.ts";

export interface ModelSpec {
  provider?: string;
  model?: string;
}

/** A value, with the file or variable that gave it. */
export interface Sourced<T> {
  value: T;
  source: string;
}

/** What the flags, the environment and the config say about one provider. */
export interface ModelSettings {
  provider: ProviderName;
  model?: string;
  baseUrl?: Sourced<string>;
  key?: Sourced<string>;
  contextWindow?: number;
  limits: Pick<Config, "connectTimeout" | "modelTimeout" | "modelRetries">;
}

/** All that is needed to call one model. */
export interface Endpoint extends Route {
  provider: ProviderName;
  id: string;
  key?: Sourced<string>;
  contextWindow?: number;
  reasoning?: Reasoning;
  prices?: Prices;
  /** Where a cloud's region and credentials are read. */
  env: Env;
  retries: number;
  /** The first wait between tries, when the provider names none. */
  backoffMs: number;
}

/** Gateways and hosts of open models have names that start with these, such as `google/gemma-3-27b-it`. */
const AMBIGUOUS_PREFIX = /^(google|openrouter|azure|bedrock|vertex)$/;

/** `provider/model`, or a bare name. Where `workspace` selects a gateway, an ambiguous prefix is part of the name. */
export function parseModelSpec(spec: string, workspace?: Workspace): ModelSpec {
  return splitSpec(spec, () => {
    if (!workspace || selectedSubscription(workspace)) return false;
    const { provider, baseUrl } = readModelSettings(workspace);
    if (spec.trim().toLowerCase().startsWith(`${provider}/`)) return false;
    return (
      /^(together|openrouter|openai-compatible)$/.test(provider) || (/^(openai|anthropic)$/.test(provider) && !!baseUrl)
    );
  });
}

function splitSpec(spec: string, usesGateway: () => boolean): ModelSpec {
  const [first = "", ...rest] = spec.trim().split("/");
  const provider = first.toLowerCase();
  const known = isProvider(provider) || isSubscription(provider);
  if (!known || (rest.length > 0 && AMBIGUOUS_PREFIX.test(provider) && usesGateway())) {
    return { model: spec.trim() || undefined };
  }
  return { provider, model: rest.join("/") || undefined };
}

export function readModelSettings(workspace: Workspace, wanted: ModelSpec = {}): ModelSettings {
  const layers = layersWithProvider(workspace);
  const flag = wanted.provider ? wanted : parseModelSpec(wanted.model ?? "", workspace);
  const chosen = flag.provider ? { value: flag.provider, source: undefined } : layers.at(-1)?.selected;
  const provider = knownProvider(chosen?.value ?? DEFAULT_PROVIDER, chosen?.source);
  const { keyVariable, otherKeyVariables = [], urlVariable } = PROVIDERS[provider];

  const settings: ModelSettings = { provider, limits: {} };
  for (const { config, source, origin, selected } of layers) {
    // A model or address belongs to the provider that its own layer selects. Otherwise, naming a second provider
    // would send that provider's key to the first one's address. A variable without a provider follows the flag.
    const meantFor = selected?.value ?? (origin === "environment" ? provider : DEFAULT_PROVIDER);
    const own = config.providers?.[provider];
    for (const keys of meantFor === provider ? [own, config] : [own]) {
      settings.model = keys?.model ?? settings.model;
      settings.contextWindow = keys?.contextWindow ?? settings.contextWindow;
      if (keys?.baseUrl) settings.baseUrl = { value: keys.baseUrl, source };
    }
    if (own?.apiKey) settings.key = { value: own.apiKey, source };
    for (const limit of ["connectTimeout", "modelTimeout", "modelRetries"] as const) {
      settings.limits[limit] = config[limit] ?? settings.limits[limit];
    }
  }

  const variable = (source = "") => {
    const value = workspace.env[source]?.trim();
    return value ? { value, source } : undefined;
  };
  if (settings.baseUrl?.source !== "PAWL_BASE_URL") settings.baseUrl = variable(urlVariable) ?? settings.baseUrl;
  return {
    ...settings,
    key: [keyVariable, ...otherKeyVariables].map(variable).find(Boolean) ?? settings.key,
    model: flag.model ?? settings.model,
  };
}

/** The subscription that the environment or the config selects, if they select one. */
export function selectedSubscription(workspace: Workspace): Subscription | undefined {
  const name = layersWithProvider(workspace).at(-1)?.selected?.value ?? "";
  return isSubscription(name) ? name : undefined;
}

/** Each layer, weakest first, with the provider that it or one below it selects. */
function layersWithProvider(workspace: Workspace) {
  let selected: Sourced<string> | undefined;
  const layers = configLayers(workspace);
  const gateway = Boolean(workspace.env.ANTHROPIC_BASE_URL) || layers.some(({ config }) => config.baseUrl);
  return layers.map((layer) => {
    const { config, source } = layer;
    // Once a provider is named, `openai/gpt-oss-120b` is one of its models.
    const spec = config.provider || selected ? config : splitSpec(config.model ?? "", () => gateway);
    if (spec.provider) selected = { value: spec.provider.toLowerCase(), source };
    return { ...layer, config: { ...config, model: spec.model }, selected };
  });
}

function knownProvider(typed: string, source?: string): ProviderName {
  const name = typed.trim().toLowerCase();
  const place = source ? `${source}: ` : "";
  if (isSubscription(name)) {
    throw new UsageError(
      `${place}${name} is a subscription, which only its owner's program may call. ` +
        `Use --agent ${SUBSCRIPTIONS[name].agent}, or a provider that takes a key.`,
    );
  }
  return chosenFrom(PROVIDER_NAMES, typed, `${place}the provider`);
}
