import { existsSync } from "node:fs";
import { join } from "node:path";
import { SECOND } from "../../../core/duration.ts";
import { messageOf } from "../../../core/errors.ts";
import { oneLine } from "../../../core/text.ts";
import type { Env } from "../../../platform/paths.ts";
import { isTrusted } from "../../../platform/trust.ts";
import type { Workspace } from "../../../platform/workspace.ts";
import { readOnlyProject } from "../../../sandbox/read-only-project.ts";
import { keyless } from "../tools/keyless.ts";
import type { Tool } from "../tools/tool.ts";
import { serverConfig, serverEntries } from "./config.ts";
import type { McpTools } from "./connection.ts";

export interface McpServers extends McpTools {
  servers: McpServerStatus[];
}

/** Clients rely on these fields: add to them, rename none. */
export interface McpServerStatus {
  name: string;
  tools: string[];
  /** Why it is not connected. */
  problem: string | null;
}

/** Above this many characters of definitions, the servers' tools are described on demand. */
const LARGEST_DEFINITIONS = 10_000;

type Warn = (text: string) => void;

/** The tools of the servers in a trusted workspace's `.mcp.json`. Whatever goes wrong with one is a warning. */
export async function openMcpTools(
  workspace: Workspace,
  env: Env,
  warn: Warn,
  { checkout, startMs = 20 * SECOND }: { checkout?: string; startMs?: number } = {},
): Promise<McpServers> {
  const { entries, trusted } = readEntries(workspace, warn);
  // Servers start in the user's tree, where a run's agent cannot have edited them.
  const launcher = checkout && entries.length > 0 ? await readOnlyProject(workspace, checkout) : [];
  const place = { cwd: workspace.root, env: keyless(env), startMs, launcher };
  const opening = entries.map(async ([name, entry]): Promise<Partial<McpTools> & Omit<McpServerStatus, "tools">> => {
    if (!trusted) return { name, problem: "this repository is not trusted. Run `pawl trust`." };
    try {
      const config = serverConfig(entry, place.env);
      const { connect } = await import("./connection.ts");
      return { name, problem: null, ...(await connect(name, config, place)) };
    } catch (error) {
      const problem = oneLine(messageOf(error), 400);
      warn(`.mcp.json: going on without the server "${name}": ${problem}`);
      return { name, problem };
    }
  });
  const servers = await Promise.all(opening);
  const tools = distinct(
    servers.flatMap(({ tools = [] }) => tools),
    warn,
  );
  const size = JSON.stringify(tools.map(({ description, jsonSchema }) => [description, jsonSchema])).length;
  return {
    servers: servers.map(({ name, problem, tools = [] }) => ({ name, problem, tools: tools.map((tool) => tool.name) })),
    tools: tools.map((tool) => ({ ...tool, onDemand: size > LARGEST_DEFINITIONS })),
    async close() {
      await Promise.allSettled(servers.map((server) => server.close?.()));
    },
  };
}

function readEntries(workspace: Workspace, warn: Warn): { entries: [string, unknown][]; trusted: boolean } {
  const path = join(workspace.root, ".mcp.json");
  try {
    const entries = existsSync(path) ? serverEntries(path) : [];
    const trusted = entries.length === 0 || isTrusted(workspace);
    if (!trusted) {
      warn(
        ".mcp.json: its servers were not started, since this repository is not trusted. Run `pawl trust` to use them.",
      );
    }
    return { entries, trusted };
  } catch (error) {
    warn(`.mcp.json: going on without its servers: ${oneLine(messageOf(error), 400)}`);
    return { entries: [], trusted: false };
  }
}

/** A provider refuses a whole request in which two tools share a name. */
function distinct(tools: Tool[], warn: Warn): Tool[] {
  const byName = new Map<string, Tool>();
  for (const tool of tools) {
    if (byName.has(tool.name)) warn(`.mcp.json: a second tool named ${tool.name} is left out. Rename its server.`);
    else byName.set(tool.name, tool);
  }
  return [...byName.values()];
}
