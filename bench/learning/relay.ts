// Lets any model that can use a shell answer for Pawl. Each conversation gets a folder with `request-1.txt` and the script
// `reply`. A reply that is there already is used again, so a benchmark that was cut off goes on where it stopped.
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startModelServer } from "../../test/support/model-server.ts";

const REPLY_SCRIPT = `#!/bin/sh
# Sends stdin as the next reply, and prints the next request.
cd "$(dirname "$0")" || exit 1
n=$(ls request-*.txt | wc -l)
cat > reply.tmp && mv reply.tmp reply-$n.txt
until [ -f request-$((n + 1)).txt ] || [ -f ended ]; do sleep 0.2; done
cat request-$((n + 1)).txt 2>/dev/null || echo "The conversation has ended."
`;

const HOW_TO_CALL = `To call tools, reply with only a JSON list: [{"name": "…", "input": {…}}]. Any other reply is your last message.`;

export const section = (title, text) => `===== ${title} =====\n${text}\n`;

export function conversation(...path) {
  const folder = resolve(...path);
  let n = 0;
  return {
    async exchange(text) {
      if (++n === 1) {
        mkdirSync(folder, { recursive: true });
        rmSync(join(folder, "ended"), { force: true });
        writeFileSync(join(folder, "reply"), REPLY_SCRIPT, { mode: 0o755 });
        console.log(`waiting: ${folder}`);
      }
      const [request, reply] = ["request", "reply"].map((name) => join(folder, `${name}-${n}.txt`));
      writeFileSync(`${request}.tmp`, text);
      renameSync(`${request}.tmp`, request);
      while (!existsSync(reply)) await sleep(200);
      return readFileSync(reply, "utf8").trim();
    },
    end: () => n > 0 && writeFileSync(join(folder, "ended"), ""),
  };
}

/** What the model has not seen yet. */
function describe({ messages, body }) {
  const fresh = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  const parts = fresh.map(({ role, text }) => section(role, text));
  if (fresh.length === messages.length && body.tools?.length) {
    const tools = body.tools.map((tool) => JSON.stringify(tool.function));
    parts.unshift(section("tools", [...tools, HOW_TO_CALL].join("\n")));
  }
  return parts.join("\n");
}

/** A model server that passes requests with tools to one conversation, and those without to another. */
export async function startRelay(agent, reflector) {
  async function act(text) {
    const answer = await agent.exchange(text);
    if (!answer.startsWith("[")) return answer;
    try {
      return { calls: JSON.parse(answer) };
    } catch (error) {
      // A real service decodes calls by their schema, so this costs the agent no call.
      return act(`That is not JSON, so nothing ran: ${error.message}`);
    }
  }
  const server = await startModelServer((request) =>
    request.tools.length > 0 ? act(describe(request)) : reflector.exchange(describe(request)),
  );
  const env = { PAWL_PROVIDER: "openai-compatible", PAWL_BASE_URL: `${server.url}/v1`, PAWL_CONTEXT_WINDOW: "200000" };
  return { env: { ...env, PAWL_MODEL: "relay" }, close: server.close };
}
