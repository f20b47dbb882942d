import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { PROTOCOLS } from "./model-server-protocols.ts";

/**
 * A model on loopback that answers from a script, over Anthropic Messages, OpenAI Responses, Chat Completions and Gemini.
 *
 * `script(request)` may be async. It gets
 *   { protocol, model, system, prompt, messages: [{ role, text }], tools: [name], results: [text], body, headers }
 * where `prompt` is all that the user said and `results` are the tool results so far, and returns a string, or
 *   { text?, calls?: [{ name, input, id? }], usage?: { input, cached, output } }, or
 *   { status, error?, headers? } for an HTTP error.
 * A reply may also have `text` as a list of deltas, `truncated`, `thinking: { text, signature }` (Anthropic), and a
 * `fault` that strikes before its end: "cut" drops the connection, "end" closes it cleanly, "stall" goes silent, and
 * an object is sent as an error event. `quirk` rewrites the text of the stream, for what only one vendor does.
 */
export async function startModelServer(script) {
  const requests = [];
  let ids = 0;

  async function answer(incoming, response) {
    const path = new URL(incoming.url, "http://localhost").pathname;
    const protocol = PROTOCOLS.find((candidate) => path.endsWith(candidate.path));
    if (!protocol || incoming.method !== "POST") return fail(response, { status: 404 });

    const body = await json(incoming);
    const request = { protocol: protocol.name, ...view(protocol, body), body, headers: incoming.headers };
    request.model ??= /models\/(.+):/.exec(path)?.[1];
    requests.push(request);
    const scripted = await script(request);
    const reply = typeof scripted === "string" ? { text: scripted } : scripted;
    if (reply.status) return fail(response, reply);

    const events = protocol.write({
      id: `reply_${++ids}`,
      model: body.model,
      text: [reply.text ?? []].flat().join(""),
      deltas: [reply.text ?? []].flat(),
      thinking: reply.thinking,
      truncated: reply.truncated,
      calls: (reply.calls ?? []).map((call) => ({ id: `call_${++ids}`, ...call })),
      usage: { input: 1000, cached: 0, output: 50, ...reply.usage },
    });
    response.writeHead(200, { "content-type": "text/event-stream", ...reply.headers });
    if (!reply.fault) return response.end((reply.quirk ?? String)(events.map(frame).join("")));
    const start = events.slice(0, -protocol.closingEvents).map(frame).join("");
    if (reply.fault === "cut") response.write(start, () => response.destroy());
    else if (reply.fault === "stall") response.write(start);
    else response.end(start + (reply.fault === "end" ? "" : frame(protocol.error(reply.fault))));
  }

  const server = createServer((incoming, response) => {
    // A 400 is not retried, so a fault in a script shows at once.
    answer(incoming, response).catch((error) => fail(response, { status: 400, error: { message: error.stack } }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    close: () => new Promise((resolve) => server.close(resolve).closeAllConnections()),
  };
}

/** A script that gives one reply per tool result so far, and repeats the last. */
export function inOrder(...replies) {
  return (request) => replies[Math.min(request.results.length, replies.length - 1)];
}

function view(protocol, body) {
  const { messages, tools } = protocol.read(body);
  const texts = (...roles) => messages.filter(({ role }) => roles.includes(role)).map(({ text }) => text);
  return {
    model: body.model,
    system: texts("system", "developer").join("\n"),
    prompt: texts("user").join("\n"),
    results: texts("tool"),
    messages,
    tools,
  };
}

function frame(event) {
  if (typeof event === "string") return `data: ${event}\n\n`;
  return `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
}

function fail(response, { status, error, headers }) {
  response.writeHead(status, { "content-type": "application/json", ...headers });
  response.end(JSON.stringify({ type: "error", error: { type: "api_error", message: `HTTP ${status}`, ...error } }));
}
