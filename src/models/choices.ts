import { UsageError } from "../core/errors.ts";
import { didYouMean } from "../core/suggest.ts";
import { oneLine } from "../core/text.ts";
import { type Config, configLayers, type ProviderName } from "../platform/config.ts";
import type { Workspace } from "../platform/workspace.ts";
import { DEFAULT_PROVIDER, isProvider, PROVIDER_NAMES, PROVIDERS } from "./providers.ts";
import { isSubscription, SUBSCRIPTIONS, type Subscription } from "./subscriptions.ts";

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
export interface Choices {
  provider: ProviderName;
  model?: string;
  baseUrl?: Sourced<string>;
  key?: Sourced<string>;
  contextWindow?: number;
  limits: Pick<Config, "connectTimeout" | "modelTimeout" | "modelRetries">;
}

/** `provider/model`, or a bare name. Only a known provider is a prefix, since names hold slashes too. */
export function parseModelSpec(spec: string): ModelSpec {
  const [first = "", ...rest] = spec.trim().split("/");
  const provider = first.toLowerCase();
  if (isProvider(provider) || isSubscription(provider)) return { provider, model: rest.join("/") || undefined };
  return { model: spec.trim() || undefined };
}

export function readChoices(workspace: Workspace, wanted: ModelSpec = {}): Choices {
  const layers = ownedLayers(workspace);
  const flag = wanted.provider ? wanted : parseModelSpec(wanted.model ?? "");
  const selected = flag.provider ? { value: flag.provider, source: undefined } : layers.at(-1)?.owner;
  const provider = knownProvider(selected?.value ?? DEFAULT_PROVIDER, selected?.source);
  const { keyVariable, urlVariable } = PROVIDERS[provider];

  const choices: Choices = { provider, limits: {} };
  for (const { config, source, origin, owner } of layers) {
    // A model or an address is meant for the provider that was selected where it was written, so that naming
    // another never sends that one's key there. A variable with no provider beside it goes with the flag.
    const meantFor = owner?.value ?? (origin === "environment" ? provider : DEFAULT_PROVIDER);
    const own = config.providers?.[provider];
    for (const keys of meantFor === provider ? [own, config] : [own]) {
      choices.model = keys?.model ?? choices.model;
      choices.contextWindow = keys?.contextWindow ?? choices.contextWindow;
      if (keys?.baseUrl) choices.baseUrl = { value: keys.baseUrl, source };
    }
    if (own?.apiKey) choices.key = { value: own.apiKey, source };
    for (const limit of ["connectTimeout", "modelTimeout", "modelRetries"] as const) {
      choices.limits[limit] = config[limit] ?? choices.limits[limit];
    }
  }

  const variable = (source = "") => {
    const value = workspace.env[source]?.trim();
    return value ? { value, source } : undefined;
  };
  if (choices.baseUrl?.source !== "PAWL_BASE_URL") choices.baseUrl = variable(urlVariable) ?? choices.baseUrl;
  return { ...choices, key: variable(keyVariable) ?? choices.key, model: flag.model ?? choices.model };
}

/** The subscription that the environment or the config selects, if they select one. */
export function selectedSubscription(workspace: Workspace): Subscription | undefined {
  const name = ownedLayers(workspace).at(-1)?.owner?.value ?? "";
  return isSubscription(name) ? name : undefined;
}

/** Each layer, weakest first, with the provider that it or one below it selects. */
function ownedLayers(workspace: Workspace) {
  let owner: Sourced<string> | undefined;
  return configLayers(workspace).map((layer) => {
    const { config, source } = layer;
    // Once a provider is named, `openai/gpt-oss-120b` is one of its models.
    const spec = config.provider || owner ? config : parseModelSpec(config.model ?? "");
    if (spec.provider) owner = { value: spec.provider.toLowerCase(), source };
    return { ...layer, config: { ...config, model: spec.model }, owner };
  });
}

function knownProvider(typed: string, source?: string): ProviderName {
  const name = typed.trim().toLowerCase();
  if (isProvider(name)) return name;
  if (isSubscription(name)) {
    throw new UsageError(
      `${source ? `${source}: ` : ""}${name} is a subscription, which only its owner's program may call. ` +
        `Use --agent ${SUBSCRIPTIONS[name].agent}, or a provider that takes a key.`,
    );
  }
  const cure = didYouMean(name, PROVIDER_NAMES) || ` Use one of ${PROVIDER_NAMES.join(", ")}.`;
  throw new UsageError(`${source ? `${source}: ` : ""}"${oneLine(typed, 60)}" is not a known provider.${cure}`);
}
