// The daemon, against a scripted model that answers at once.
//
// Start: from process start to the first model request, `pawl ask` with a warm daemon beside the real Claude Code,
// medians of nine interleaved runs. Crowd: 50 chats, each with its own client and folder, all streaming 200 pieces
// before any reply ends; memory is the daemon's resident size then, over what it was before. Flat: resident size
// over 1,000 turns with a tool call each, in chats of 25 turns.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { DaemonClient } from "../src/daemon/client.ts";
import { startModelServer } from "../test/support/model-server.ts";
import { Project } from "../test/support/project.ts";
import { Arena } from "./arena.ts";
import { claude, pawl } from "./contenders.ts";
import { median, target } from "./figures.ts";
import { offline } from "./offline.ts";

const CHATS = 50;
const MB = 1024 * 1024;

async function start() {
  const arenas = await Promise.all([pawl("Pawl"), claude("Claude Code")].map(Arena.open));
  const times = [[], []];
  try {
    await arenas[0].project.pawl(["daemon", "start"]);
    for (let run = 0; run < 10; run++) {
      for (const [i, arena] of arenas.entries()) times[i].push((await arena.run()).startMs);
    }
  } finally {
    await arenas[0].project.pawl(["daemon", "stop"]);
    for (const arena of arenas) await arena.close();
  }
  const [own, peer] = times.map((all) => median(all.slice(1)));
  const figure = `${own.toFixed(0)} ms, ${(own / peer).toFixed(2)} times Claude Code's ${peer.toFixed(0)} ms`;
  target("start to first request", figure, "at most half", own <= peer / 2);
}

/** A chat with a client of its own. `say` gives the text that was streamed in the turn. */
async function openChat(cwd, env) {
  const client = await DaemonClient.connect(env);
  const { id: chat } = await client.call("chat.open", { cwd, env });
  await client.call("chat.attach", { chat });
  const say = (text) =>
    new Promise((resolve, reject) => {
      let streamed = "";
      client.onEvent(({ event }) => {
        if (event.type === "text-delta") streamed += event.text;
        if (event.type === "turn-end") resolve(streamed);
      });
      client.call("chat.prompt", { chat, text }).catch(reject);
    });
  return { say, close: () => client.close() };
}

async function withDaemon(script, work) {
  const repo = new Project({ "a.txt": "A line.\n".repeat(200) });
  const server = await startModelServer(script);
  const env = { ...repo.env, PAWL_BASE_URL: `${server.url}/v1`, ANTHROPIC_API_KEY: "dummy" };
  try {
    await repo.pawl(["daemon", "start"]);
    const probe = await DaemonClient.connect(env);
    await work({ repo, env, server, rss: async () => (await probe.call("health.status", {})).rssBytes / MB });
  } finally {
    await repo.pawl(["daemon", "stop"]);
    await server.close();
    repo.remove();
  }
}

function crowd() {
  const piecesOf = (name) => Array.from({ length: 200 }, (_, i) => `${name}:${i} `);
  const waiting = [];
  const script = async ({ prompt }) => {
    const name = /chat-\d+/.exec(prompt)?.[0];
    if (!name) return "Warm.";
    // No reply starts before all have asked, so that all stream at once.
    await new Promise((resolve) => {
      if (waiting.push(resolve) === CHATS) for (const go of waiting) go();
    });
    return { text: piecesOf(name) };
  };
  return withDaemon(script, async ({ repo, env, rss }) => {
    await (await openChat(repo.dir, env)).say("Warm up");
    const before = await rss();
    const whole = await Promise.all(
      Array.from({ length: CHATS }, async (_, i) => {
        const name = `chat-${i}`;
        mkdirSync(join(repo.base, name));
        return (await (await openChat(join(repo.base, name), env)).say(name)) === piecesOf(name).join("");
      }),
    );
    const each = ((await rss()) - before) / CHATS;
    target("chats streamed whole and uncrossed", whole.filter(Boolean).length, `all ${CHATS}`, whole.every(Boolean));
    target("memory per chat", `${each.toFixed(2)} MB`, "under 5 MB", each < 5);
  });
}

function flat() {
  const read = { calls: [{ name: "read_file", input: { path: "a.txt" } }] };
  const script = ({ messages }) => (messages.at(-1).role === "tool" ? "I have read it." : read);
  return withDaemon(script, async ({ repo, env, server, rss }) => {
    const sizes = [];
    for (let chats = 0; chats < 40; chats++) {
      const chat = await openChat(repo.dir, env);
      for (let turn = 0; turn < 25; turn++) await chat.say("Read it");
      chat.close();
      server.requests.length = 0;
      sizes.push(await rss());
    }
    const quarters = [0, 10, 20, 30].map((from) => median(sizes.slice(from, from + 10)));
    const figure = `${quarters.map((size) => size.toFixed(0)).join(", ")} MB by quarter`;
    target("memory over 1,000 turns", figure, "the last within 10% of the second", quarters[3] <= 1.1 * quarters[1]);
  });
}

export default offline(import.meta.url, async () => {
  await start();
  await crowd();
  await flat();
});
