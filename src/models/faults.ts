import { SECOND } from "../core/duration.ts";
import { oneLine } from "../core/text.ts";
import type { Endpoint } from "./client.ts";
import type { ModelFault } from "./model.ts";
import { PROVIDERS } from "./providers.ts";

export interface Diagnosis {
  fault: ModelFault;
  /** What happened, in the provider's words where it gave any. */
  cause: string;
  cure: string;
  /** How long the provider asked us to wait. */
  waitMs?: number;
}

// Statuses alone mislead: OpenAI reports an empty account as 429, Anthropic as 400, and an error inside a stream has none.
const NO_CREDIT = /insufficient_quota|credit.balance|billing_error|spend_limit|specified .*usage limits/i;
const BAD_KEY = /authentication_error|permission_error|invalid_api_key/;
const TOO_LONG =
  /prompt is too long|request_too_large|context.(length|window|size|limit)|reduce the length of the messages|max_new_tokens. must be/i;
const NO_TOOLS =
  /not support (tool|function)|(tools?|function).{0,20}not (supported|enabled)|support tool use|enable-auto-tool-choice|--jinja/i;

/** Reads whatever a library threw or a stream reported. */
export function diagnose(error: unknown, { provider, id, baseUrl, key }: Endpoint, now: number): Diagnosis {
  const { status, said, codes, headers } = factsOf(error);
  const matches = (pattern: RegExp) => pattern.test(`${codes} ${said}`);
  // Some servers quote the key that they refuse. A placeholder such as "x" would mask ordinary words.
  const masked = key && key.value.length >= 8 ? said.replaceAll(key.value, "[key]") : said;
  const cause = oneLine([status && `HTTP ${status}`, masked].filter(Boolean).join(": "), 300).replace(/\.$/, "");
  const as = (fault: ModelFault, cure: string) => ({ fault, cause, cure, waitMs: retryAfter(headers, now) });

  if (status === 402 || matches(NO_CREDIT)) return as("refused", `Add credit, or raise the limit, at ${provider}.`);
  if (status === 401 || status === 403 || matches(BAD_KEY)) {
    return as("refused", key ? `Check the key in ${key.source}.` : `Set ${PROVIDERS[provider].keyVariable}.`);
  }
  // A request that is larger than a whole minute's allowance will not fit after any wait.
  if (status === 413 || matches(/request too large/i) || (status !== 429 && matches(TOO_LONG))) {
    return as("context-overflow", "Send less, or choose a model with a larger context window.");
  }
  if (status === 429 || matches(/rate_limit/)) return as("rate-limit", "Try again later, or choose another model.");
  if (matches(NO_TOOLS)) return as("no-tool-support", "Choose a model that can call tools.");
  if (status === 404 || matches(/model_not_found|model_decommissioned|invalid_model/)) {
    const cure = provider === "ollama" ? `Run \`ollama pull ${id}\`, or check` : "Check the model's name and";
    return as("refused", `${cure} the address, ${baseUrl}.`);
  }
  if (status && status < 400) return as("refused", `Pawl follows no redirect from ${baseUrl}. Give the final address.`);
  // Groq's 498 means no capacity, and its tool_use_failed a garbled call, which another sample may get right.
  const passing = status ? status >= 498 || status === 408 || status === 409 : !matches(/invalid_request_error/);
  return passing || matches(/tool_use_failed/)
    ? as("unreachable", `Check that ${baseUrl} is up, or try again later.`)
    : as("bad-request", "Check that the model and the server support this request.");
}

/** The libraries wrap errors in several ways, so this reads them by shape, from the outside in. */
function factsOf(error: unknown) {
  const chain: unknown[] = [];
  for (let link = error; link && chain.length < 6; link = field(link, "cause") ?? field(link, "error")) {
    chain.push(link);
  }
  const texts = (...names: string[]) =>
    chain.flatMap((link) => names.map((name) => field(link, name))).filter((text) => typeof text === "string");
  const code = field(error, "statusCode");
  const status = typeof code === "number" && code >= 300 ? code : undefined;
  const [body = ""] = texts("responseBody");
  const message = texts("message").findLast(Boolean) ?? (body || texts("code")[0]) ?? String(error);
  return {
    status,
    said: message === "aborted" ? "the reply was cut off" : message,
    codes: [...texts("type", "code"), body.slice(0, 2000)].join(" "),
    headers: field(error, "responseHeaders"),
  };
}

function field(value: unknown, name: string): unknown {
  return typeof value === "object" && value !== null ? Reflect.get(value, name) : undefined;
}

function retryAfter(headers: unknown, now: number): number | undefined {
  const header = (name: string) => String(field(headers, name) || Number.NaN);
  const after = header("retry-after");
  const wait = [Number(header("retry-after-ms")), Number(after) * SECOND, Date.parse(after) - now].find(
    Number.isFinite,
  );
  return wait === undefined ? undefined : Math.max(0, wait);
}
