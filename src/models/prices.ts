export interface Tokens {
  /** All input, cache reads and writes included. */
  inputTokens: number;
  cachedTokens: number;
  cacheWriteTokens?: number;
  outputTokens: number;
}

// The price list takes long to load, and most commands never need it.
let loading: Promise<typeof import("@pydantic/genai-prices")> | undefined;
function priceList() {
  loading ??= import("@pydantic/genai-prices");
  return loading;
}

/**
 * The list price in USD, or null for a model that the list lacks. Long requests cost more per token, so tokens
 * that were summed over several `requests` are priced as that many equal ones.
 */
async function priceOf(model: string, tokens: Tokens, requests = 1, provider?: string): Promise<number | null> {
  const reads = tokens.cachedTokens / requests;
  const writes = (tokens.cacheWriteTokens ?? 0) / requests;
  const usage = {
    input_tokens: Math.max(tokens.inputTokens / requests, reads + writes),
    cache_read_tokens: reads,
    cache_write_tokens: writes,
    output_tokens: tokens.outputTokens / requests,
  };
  const price = await lookUp(usage, model, provider);
  return price && price.total_price * requests;
}

/** As `priceOf`, but a Claude or GPT model newer than the list is priced as the last one of its family. */
export async function estimatePrice(
  model: string,
  tokens: Tokens,
  requests = 1,
  provider?: string,
): Promise<number | null> {
  const listed = await priceOf(model, tokens, requests, provider);
  const family = familyOf(model);
  if (listed !== null || !family) return listed;
  const { findProvider } = await priceList();
  const version = (id: string) => id.match(/\d+/g)?.join(" ") ?? "";
  const newest = findProvider({ providerId: family.startsWith("claude") ? "anthropic" : "openai" })
    ?.models.map(({ id }) => id)
    .filter((id) => familyOf(id) === family)
    .sort((a, b) => version(a).localeCompare(version(b), "en", { numeric: true }))
    .at(-1);
  return newest ? priceOf(newest, tokens, requests) : null;
}

/** The name without its version: `gpt-6.3-astra` is a `gpt-astra`. */
function familyOf(model: string): string | undefined {
  return /claude-[a-z]+(?=-)|gpt-\d[\w.-]*/.exec(model)?.[0].replace(/-[\d.]+/g, "");
}

/** In tokens, if the list has it. */
export async function listedWindow(model: string, provider: string): Promise<number | undefined> {
  return (await lookUp({}, model, provider))?.model.context_window;
}

/** Hosts charge differently for one open model, so a known provider is asked for by name. */
async function lookUp(usage: Record<string, number>, model: string, providerId?: string) {
  const { calcPrice } = await priceList();
  return calcPrice(usage, providerId ? model : model.slice(model.lastIndexOf("/") + 1), { providerId });
}
