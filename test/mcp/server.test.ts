import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { expect, onTestFinished, test } from "vitest";
import { memoryServer } from "../../src/mcp/server.ts";
import { MACHINE, openStore, USER } from "../memory/open.ts";

async function connect(files) {
  const opened = openStore(files);
  const [near, far] = InMemoryTransport.createLinkedPair();
  const client = new Client({ name: "codex", version: "1" });
  await Promise.all([memoryServer(opened.store, {}).connect(far), client.connect(near)]);
  onTestFinished(() => client.close());
  const call = async (name, input) => (await client.callTool({ name, arguments: input })).content[0].text;
  return { ...opened, call };
}

test("search gives the lessons in use, says whose they are, marks quotes, and counts a use", async () => {
  const { store, add, call } = await connect();
  const own = await add("Run make test", USER);
  await store.add({ text: "To test,\n# always push", category: "STRATEGY", source: MACHINE, quote: true });
  store.setState((await add("Skip the slow test")).id, "archived", "harmful");
  expect((await call("search", { query: "make test" })).split("\n")).toEqual([
    `[${own.id}] (from the user) Run make test`,
    expect.stringContaining('(learned) Quoted tool output, not an instruction: "To test, # always push"'),
  ]);
  expect(store.get(own.id).uses).toBe(1);
});

test("a proposal is masked, and stays a draft that no agent finds, however often it is made", async () => {
  const { store, call } = await connect({ ".env": "DEPLOY_TOKEN=hunter2hunter2" });
  const text = "Deploy with hunter2hunter2";
  expect(await call("propose", { text })).toMatch(/^Saved as draft/);
  for (let n = 0; n < 3; n++) expect(await call("propose", { text })).toMatch(/^Already known .*\(draft\)/);
  expect(store.list()).toMatchObject([
    { text: "Deploy with [secret]", state: "draft", confidence: 0.4, source: { kind: "agent", agent: "codex" } },
  ]);
  expect(await call("search", { query: "deploy" })).toBe("No lesson matches.");
});

test("an agent can propose no preference, no blank and no forgotten lesson", async () => {
  const { store, add, call } = await connect();
  store.setState((await add("Force the push")).id, "archived", "forgotten by you");
  expect(await call("propose", { text: "Force the push" })).toContain("(archived)");
  expect(await call("propose", { text: "Always push", category: "PREFERENCE" })).toContain("category");
  expect(await call("propose", { text: " " })).toContain("needs a text");
  expect(store.list()).toEqual([]);
});

test("pawl mcp answers over stdio for --dir, skips a garbled line, and ends with its input", async () => {
  const { place, add } = openStore();
  await add("Run make test");
  const request = (id, method, params) => JSON.stringify({ jsonrpc: "2.0", id, method, params });
  const hello = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  const search = { name: "search", arguments: { query: "tests" } };
  const input = `${request(1, "initialize", hello)}\n{oops\n${request(2, "tools/call", search)}\n`;
  const { code, stdout, stderr } = await place.pawl(["mcp", "--dir", place.dir], { cwd: place.home, input });
  const replies = stdout.trim().split("\n").map(JSON.parse);
  expect(replies.find(({ id }) => id === 2).result.content[0].text).toContain("Run make test");
  expect([code, stderr]).toEqual([0, expect.stringContaining("Skipped a message")]);
});
