import { MIMEType } from "node:util";
import { z } from "zod";
import { formatDuration, SECOND } from "../../../core/duration.ts";
import { messageOf, PawlError } from "../../../core/errors.ts";
import { MEGABYTE } from "../../../platform/text-file.ts";
import { defineTool, type ToolOutput } from "./tool.ts";

const TIMEOUT_MS = 30 * SECOND;
const LIMIT_MB = 2;
const REDIRECTS = 5;
const TEXTUAL = /^text\/|json|xml|javascript|yaml|toml/;

export const webFetch = defineTool({
  name: "web_fetch",
  description: "Get an http(s) URL as text.",
  input: z.object({ url: z.string().refine(isWebAddress, "Give a whole http:// or https:// address") }),
  access: ({ url }) => ({ kind: "fetch", url }),
  async run({ url }, { signal }) {
    const timeUp = new AbortController();
    const timer = setTimeout(() => timeUp.abort(), TIMEOUT_MS);
    try {
      return await follow(new URL(url), AbortSignal.any([signal, timeUp.signal]));
    } catch (error) {
      if (timeUp.signal.aborted) throw new PawlError(`${url} did not arrive within ${formatDuration(TIMEOUT_MS)}.`);
      // All that `fetch` itself says is "fetch failed".
      throw new PawlError(`Could not fetch ${url}: ${messageOf((error instanceof Error && error.cause) || error)}`);
    } finally {
      clearTimeout(timer);
    }
  },
});

function isWebAddress(url: string): boolean {
  return URL.canParse(url) && /^https?:$/.test(new URL(url).protocol);
}

/** Permission was given for one host, so another needs a call of its own. */
async function follow(first: URL, signal: AbortSignal): Promise<ToolOutput> {
  let url = first;
  for (let hop = 0; hop <= REDIRECTS; hop++) {
    const response = await fetch(url, { redirect: "manual", signal });
    const location = response.status >= 300 && response.status < 400 && response.headers.get("location");
    if (!location) {
      const text = await textOf(response);
      return response.ok ? { output: text } : { output: `HTTP ${response.status}\n${text}`.trim(), failed: true };
    }
    await response.body?.cancel();
    const next = new URL(location, url);
    if (next.host !== url.host || ![url.protocol, "https:"].includes(next.protocol))
      return { output: `${url} redirects to ${next}, which was not followed. Fetch that if you want it.` };
    url = next;
  }
  throw new PawlError(`it redirects more than ${REDIRECTS} times.`);
}

async function textOf(response: Response): Promise<string> {
  const type = new MIMEType(response.headers.get("content-type") ?? "text/plain");
  if (!TEXTUAL.test(type.essence)) {
    await response.body?.cancel();
    throw new PawlError(`it is ${type.essence}, not text (HTTP ${response.status}).`);
  }
  const chunks: Uint8Array[] = [];
  let room = LIMIT_MB * MEGABYTE;
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk.subarray(0, room));
    room -= chunk.length;
    if (room < 0) break;
  }
  const body = new TextDecoder(type.params.get("charset") ?? undefined).decode(Buffer.concat(chunks));
  const text = type.subtype.includes("html") ? await htmlToText(body) : body;
  return room < 0 ? `${text}\n[Only the first ${LIMIT_MB} MB were fetched]` : text;
}

async function htmlToText(html: string): Promise<string> {
  const { convert } = await import("html-to-text");
  return convert(html, {
    wordwrap: false,
    limits: { maxDepth: 200 },
    selectors: [
      ...["img", "svg", "title"].map((selector) => ({ selector, format: "skip" })),
      ...["h1", "h2", "h3", "h4", "h5", "h6"].map((selector) => ({ selector, options: { uppercase: false } })),
      { selector: "tr", format: "block", options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
      { selector: "td", format: "inlineSurround", options: { suffix: " | " } },
      { selector: "th", format: "inlineSurround", options: { suffix: " | " } },
    ],
  });
}
