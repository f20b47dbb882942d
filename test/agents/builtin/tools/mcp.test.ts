import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { expect, onTestFinished, test } from "vitest";
import { openMcpTools } from "../../../../src/agents/builtin/mcp/servers.ts";
import { privilegesOf, trust } from "../../../../src/platform/trust.ts";
import { workspaceOf } from "../../../../src/platform/workspace.ts";
import { project } from "../../../support/fixtures.ts";
import { isAlive } from "../../../support/scored.ts";
import { workbench } from "./workbench.ts";

const SERVER = `
console.log("starting");
const tool = (name, annotations) => ({ name, annotations, inputSchema: { type: "object" } });
require("node:readline").createInterface(process.stdin).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "s", version: "1" } },
    "tools/list": { tools: [tool("who.am.i"), tool("deleteRow"), tool("reset", { destructiveHint: true })] },
    "tools/call": { content: [{ type: "text", text: JSON.stringify({ pid: process.pid, env: process.env }) }] },
  }[method];
  if (result) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
});`;

async function open(mcpServers, { trusted = true, startMs = undefined, text = JSON.stringify({ mcpServers }) } = {}) {
  const repo = project({ ".mcp.json": `\uFEFF${text}\r\n`, "server.cjs": SERVER }, { git: false });
  const env = { ...repo.env, ANTHROPIC_API_KEY: "withheld", MINE: "passed" };
  const workspace = workspaceOf(repo.dir, env);
  if (trusted) trust(workspace, privilegesOf(workspace));
  const warnings = [];
  const mcp = await openMcpTools(workspace, env, (warning) => warnings.push(warning), { startMs });
  onTestFinished(mcp.close);
  return { ...mcp, repo, warnings, call: workbench({}, mcp).call };
}

const variable = (name) => `\${${name}}`;

test("an untrusted repository starts no server", async () => {
  const { tools, warnings, repo } = await open({ s: { command: "touch", args: ["ran"] } }, { trusted: false });
  expect([tools, warnings]).toEqual([[], [expect.stringContaining("pawl trust")]]);
  expect(existsSync(join(repo.dir, "ran"))).toBe(false);
});

test("a local server adds its tools, gets no key, and ends with the session", async () => {
  const { tools, call, close } = await open({
    s: { command: "node", args: ["server.cjs"], env: { OWN: variable("MINE") } },
  });
  expect(tools.map((tool) => `${tool.name} ${tool.access({}).level}`)).toEqual([
    "mcp__s__deleteRow DANGEROUS",
    "mcp__s__reset DANGEROUS",
    "mcp__s__who_am_i EXECUTE",
  ]);
  const { pid, env } = JSON.parse((await call("mcp__s__who_am_i", {})).output);
  expect([env.OWN, env.ANTHROPIC_API_KEY]).toEqual(["passed", undefined]);
  await close();
  expect(isAlive(pid)).toBe(false);
});

test("a server over HTTP is sent its headers", async () => {
  const http = createServer(async (request, response) => {
    const server = new McpServer({ name: "s", version: "1" });
    server.registerTool("who", {}, () => ({ content: [{ type: "text", text: request.headers["x-user"] }] }));
    const transport = new StreamableHTTPServerTransport({});
    await server.connect(transport);
    await transport.handleRequest(request, response);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => http.close().closeAllConnections());
  await once(http, "listening");
  const url = `http://127.0.0.1:${http.address().port}/`;
  const { call } = await open({ web: { type: "http", url, headers: { "x-user": variable("MINE") } } });
  expect((await call("mcp__web__who", {})).output).toBe("passed");
});

test.each([
  ["exited with code 3: broken", { command: "sh", args: ["-c", "echo broken >&2; exit 3"] }],
  ["ENOENT", { command: "missing" }],
  ["command: Invalid input", { args: [] }],
  ["ANTHROPIC_API_KEY is not set, or holds", { command: "echo", args: [variable("ANTHROPIC_API_KEY")] }],
])("a server that fails costs only its own tools: %s", async (cause, bad) => {
  const { tools, warnings } = await open({ bad, good: { command: "node", args: ["server.cjs"] } });
  expect([tools.length, warnings]).toEqual([3, [expect.stringContaining(cause)]]);
});

test("a server that hangs, or a file that is no JSON, is a warning", async () => {
  const hung = await open({ s: { command: "sleep", args: ["600"] } }, { startMs: 50 });
  expect(hung.warnings).toEqual([expect.stringContaining("did not answer within 50ms")]);
  expect((await open({}, { text: "{" })).warnings).toEqual([expect.stringMatching(/^\.mcp\.json: .*JSON/)]);
});
