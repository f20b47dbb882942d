import { expect, onTestFinished, test } from "vitest";
import { inOrder, startModelServer } from "../support/model-server.ts";

test("the scripted model speaks Chat Completions, one reply per tool result", async () => {
  const server = await startModelServer(inOrder({ calls: [{ name: "bash", input: {} }] }, { status: 429 }));
  onTestFinished(server.close);
  const ask = (...messages) =>
    fetch(`${server.url}/v1/chat/completions`, { method: "POST", body: JSON.stringify({ model: "m", messages }) });
  const question = { role: "user", content: "Go." };
  expect(await (await ask(question)).text()).toMatch(/"name":"bash".*"finish_reason":"tool_calls".*\[DONE\]/s);
  expect((await ask(question, { role: "tool", content: "ok" })).status).toBe(429);
  expect(server.requests[1]).toMatchObject({ protocol: "chat", prompt: "Go.", results: ["ok"] });
});
