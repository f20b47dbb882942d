import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  CallToolResultSchema,
  type ContentBlock,
  type JSONRPCMessage,
  JSONRPCMessageSchema,
  type Tool as ToolListing,
} from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { formatDuration, MINUTE } from "../../../core/duration.ts";
import { messageOf, PawlError } from "../../../core/errors.ts";
import { parseJson } from "../../../core/json.ts";
import { clip } from "../../../core/text.ts";
import { lines } from "../../../platform/output.ts";
import { type Env, VERSION } from "../../../platform/paths.ts";
import { type Child, describeExit, startProcess } from "../../../platform/process.ts";
import { defineTool, type Tool } from "../tools/tool.ts";
import type { ServerConfig } from "./config.ts";

const CALL_TIMEOUT_MS = 10 * MINUTE;
const DESCRIPTION_LIMIT = 2000;
const DESTRUCTIVE = /(^|[^a-z])(delete|remove|move|drop|destroy|purge|truncate|wipe)($|[^a-z])/i;

export interface McpTools {
  tools: Tool[];
  close(): Promise<void>;
}

export async function connect(
  server: string,
  config: ServerConfig,
  { cwd, env, startMs, launcher }: { cwd: string; env: Env; startMs: number; launcher: string[] },
): Promise<McpTools> {
  const transport =
    "url" in config
      ? new StreamableHTTPClientTransport(new URL(config.url), { requestInit: { headers: config.headers } })
      : new ChildTransport(
          startProcess(config.command, config.args, {
            cwd,
            env: { ...env, ...config.env },
            launcher,
            interactive: true,
          }),
        );
  const client = new Client({ name: "pawl", version: VERSION });
  const close = () => transport.close();
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(reject, startMs, new PawlError(`it did not answer within ${formatDuration(startMs)}`));
  });
  try {
    const listings = await Promise.race([client.connect(transport).then(() => listTools(client)), late]);
    return { tools: listings.map((listing) => toolOf(server, listing, client)), close };
  } catch (error) {
    const ending = transport instanceof ChildTransport && transport.ending;
    await close();
    throw ending ? new PawlError(ending) : error;
  } finally {
    clearTimeout(timer);
  }
}

/** By name, so that every session sends the same list and the provider's cache holds. */
async function listTools(client: Client): Promise<ToolListing[]> {
  if (!client.getServerCapabilities()?.tools) return [];
  const listings: ToolListing[] = [];
  let cursor: string | undefined;
  do {
    const page = await client.listTools({ cursor });
    listings.push(...page.tools);
    cursor = page.nextCursor;
  } while (cursor);
  return listings.sort((a, b) => (a.name < b.name ? -1 : 1));
}

function toolOf(server: string, listing: ToolListing, client: Client): Tool {
  // The characters and the length that every provider accepts.
  const name = `mcp__${server}__${listing.name}`.replace(/[^\w-]/g, "_").slice(0, 64);
  // A server's word can raise a call's level, and never lower it.
  const destructive =
    listing.annotations?.destructiveHint || DESTRUCTIVE.test(listing.name.replace(/(?<=[a-z])(?=[A-Z])/g, "_"));
  return defineTool({
    name,
    description: clip(listing.description ?? "", DESCRIPTION_LIMIT, 1),
    input: z.record(z.string(), z.unknown()),
    // OpenAI refuses an object's schema that has no `properties`.
    jsonSchema: { properties: {}, ...listing.inputSchema },
    access: () => ({ kind: "other", level: destructive ? "DANGEROUS" : "EXECUTE", subject: name }),
    async run(input, { signal }) {
      // The SDK never takes its listener off a signal, so each call gets one of its own.
      const options = { signal: AbortSignal.any([signal]), timeout: CALL_TIMEOUT_MS };
      const answer = await client.callTool({ name: listing.name, arguments: input }, undefined, options);
      const { content, structuredContent, isError } = CallToolResultSchema.parse(answer);
      const output = content.map(textOf).join("\n") || (structuredContent ? JSON.stringify(structuredContent) : "");
      return { output, failed: isError };
    },
  });
}

function textOf(block: ContentBlock): string {
  if (block.type === "text") return block.text;
  if (block.type === "resource_link") return block.uri;
  if (block.type === "resource" && "text" in block.resource) return block.resource.text;
  return `[${block.type} left out: only text is passed on]`;
}

/** In place of the SDK's own transport, whose servers would outlive a Pawl that was killed. */
class ChildTransport implements Transport {
  onmessage?: Transport["onmessage"];
  onclose?: Transport["onclose"];
  /** How the server ended, once it has. */
  ending: string | undefined;
  private reading: Promise<void> | undefined;

  constructor(private readonly child: Child) {}

  async start(): Promise<void> {
    this.reading = this.read()
      .catch(messageOf)
      .then((ending) => {
        this.ending = ending;
        this.onclose?.();
      });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.child.stdin.write(`${JSON.stringify(message)}\n`);
  }

  async close(): Promise<void> {
    this.child.stdin.end();
    this.child.stop();
    await this.reading;
  }

  private async read(): Promise<string> {
    let stderrTail = "";
    this.child.stderr.on("data", (chunk) => {
      stderrTail = (stderrTail + chunk).slice(-300);
    });
    for await (const line of lines(this.child.stdout)) {
      // Many servers log to stdout between their messages.
      const message = parseJson(JSONRPCMessageSchema, line);
      if (message) this.onmessage?.(message);
    }
    return `it ${describeExit(await this.child.exited)}${stderrTail && `: ${stderrTail}`}`;
  }
}
