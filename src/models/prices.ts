import type { Usage } from "../core/trace.ts";
import { loadConfig } from "../platform/config.ts";
import { ANY_MODEL, type Prices } from "../platform/config-schema.ts";
import type { Workspace } from "../platform/workspace.ts";

export interface Tokens extends Pick<Usage, "inputTokens" | "cachedTokens" | "outputTokens"> {
  /** Part of the input, as cache reads are. */
  cacheWriteTokens?: number;
}

/** Where a model is served, since hosts charge differently for the same one. */
export interface PriceSource {
  /** From the config. They win over the price list. */
  prices?: Prices;
  provider?: string;
  baseUrl?: string;
}

/** The price list's names for those providers that it calls something else. */
const LISTED_AS: Record<string, string> = { bedrock: "aws", vertex: "google" };

/** `providers.<name>.prices` for a model. Without a provider, as for an outside agent, only an entry by name counts. */
export function configuredPrices(workspace: Workspace, model: string, provider?: string): Prices | undefined {
  const sections = Object.entries<{ prices?: Record<string, Prices> } | undefined>(
    loadConfig(workspace).providers ?? {},
  );
  const entries = sections.flatMap(([name, keys]) =>
    provider === undefined || name === provider ? Object.entries(keys?.prices ?? {}) : [],
  );
  const named = (wanted: string) => entries.find(([name]) => name.toLowerCase() === wanted.toLowerCase())?.[1];
  return named(model) ?? (provider ? named(ANY_MODEL) : undefined);
}

/**
 * The cost in USD, or null if no price is known. Long requests cost more per token, so tokens that were summed
 * over several `requests` are priced as that many equal ones.
 */
export async function estimatePrice(
  model: string,
  tokens: Tokens,
  requests = 1,
  source: PriceSource = {},
): Promise<number | null> {
  const { cachedTokens, cacheWriteTokens = 0, outputTokens } = tokens;
  const inputTokens = Math.max(tokens.inputTokens, cachedTokens + cacheWriteTokens);
  if (source.prices) {
    const { input, output, cachedInput = input, cacheWrite = input } = source.prices;
    const uncached = inputTokens - cachedTokens - cacheWriteTokens;
    return (
      (uncached * input + cachedTokens * cachedInput + cacheWriteTokens * cacheWrite + outputTokens * output) / 1e6
    );
  }
  const usage = {
    input_tokens: Math.max(inputTokens / requests, cachedTokens / requests + cacheWriteTokens / requests),
    cache_read_tokens: cachedTokens / requests,
    cache_write_tokens: cacheWriteTokens / requests,
    output_tokens: outputTokens / requests,
  };
  const price = await lookUp(usage, model, source);
  return price && price.total_price * requests;
}

/** The warning for a model that has no price, if it has none. */
export async function missingPrice(model: string, source: PriceSource): Promise<string | undefined> {
  if (source.prices || (await lookUp({}, model, source))) return undefined;
  const cure = howToSetPrice(model, source.provider);
  return `No price is known for ${model}, so --max-cost cannot hold unless the service reports its cost. ${cure}`;
}

export function howToSetPrice(model: string, provider = "<name>"): string {
  const prices = `{ ${JSON.stringify(model)}: { "input": …, "output": … } }`;
  return `Set providers.${provider}.prices in Pawl's config to ${prices}, in dollars for a million tokens.`;
}

/** In tokens, if the list has it. */
export async function listedWindow(model: string, source: PriceSource): Promise<number | undefined> {
  return (await lookUp({}, model, source))?.model.context_window;
}

/** The host's own entry, else the maker's for Claude, GPT and Gemini, else that of the newest model of the same line. */
async function lookUp(usage: Record<string, number>, model: string, { provider, baseUrl }: PriceSource) {
  // The price list takes 50 ms to load, and most commands never need it.
  const { calcPrice, findProvider } = await import("@pydantic/genai-prices");
  const atHost = () => {
    if (!provider) return calcPrice(usage, model.slice(model.lastIndexOf("/") + 1));
    const host = provider === "openai-compatible" ? findProvider({ providerApiUrl: baseUrl })?.id : provider;
    return host ? calcPrice(usage, model, { providerId: LISTED_AS[host] ?? host }) : null;
  };
  const listed = atHost();
  const [name, maker] = /(claude|gemini|gpt(?=-\d))-[\w.-]+/.exec(model) ?? [];
  if (listed || !name) return listed;
  const providerId = maker === "claude" ? "anthropic" : maker === "gemini" ? "google" : "openai";
  const newest = () =>
    findProvider({ providerId })
      ?.models.map(({ id }) => id)
      .filter((id) => lineOf(id) === lineOf(name))
      .sort((a, b) => versionOf(a).localeCompare(versionOf(b), "en", { numeric: true }))
      .at(-1);
  return calcPrice(usage, name, { providerId }) ?? calcPrice(usage, newest() ?? name, { providerId });
}

/** The name without its version: `gpt-6.3-astra` is a `gpt-astra`. */
function lineOf(model: string): string {
  return /claude-[a-z]+(?=-)/.exec(model)?.[0] ?? model.replace(/-([\d.]+|preview|latest)/g, "");
}

function versionOf(model: string): string {
  return model.match(/\d+/g)?.join(" ") ?? "";
}
