// An ACP server whose prompt is its script: a JSON list of steps, each with one of the keys below.
import { createInterface } from "node:readline";

const sessionId = "s";
const options = ["allow_always", "allow_once", "reject_once"].map((kind) => ({ kind, name: kind, optionId: kind }));
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const update = (update) => send({ method: "session/update", params: { sessionId, update } });
const say = (text) => update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
const input = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const next = async () => JSON.parse((await input.next()).value);

send({ id: (await next()).id, result: { protocolVersion: 1 } });
send({ id: (await next()).id, result: { sessionId } });
const { id, params } = await next();
let reply = { result: { stopReason: "end_turn" } };
for (const step of JSON.parse(params.prompt[0].text)) {
  if (step.say) say(step.say);
  if (step.update) update(step.update);
  if (step.reply) reply = step.reply;
  if (step.ask) {
    const toolCall = { toolCallId: JSON.stringify(step.ask), ...step.ask };
    send({ id: "ask", method: "session/request_permission", params: { sessionId, toolCall, options } });
    say((await next()).result.outcome.optionId ?? "cancelled");
  }
  if (step.hang) {
    update({ sessionUpdate: "tool_call", toolCallId: "hang", title: String(process.pid), status: "in_progress" });
    if (step.hang === "for ever") await new Promise(() => setInterval(() => {}, 1000));
    await next();
  }
  if (step.crash) {
    console.error(step.crash);
    process.exit(7);
  }
}
send({ id, ...reply });
await input.next();
