// How often a user has to repeat a correction, with learning and without. Each task is a chat of its own.
import { spawnSync } from "node:child_process";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openAssistant } from "../../src/daemon/assistant.ts";
import { journalDir } from "../../src/memory/tiers/daily-journal.ts";
import { thirdPartyProject } from "../../test/support/third-party.ts";
import { target } from "../figures.ts";
import { conversation, startRelay } from "./relay.ts";
import { CONVENTIONS, correctionOf, TASKS } from "./scripted-user.ts";

export default async function (options) {
  const reflector = options.relay && conversation(options.relay, "reflector");
  const [on, off] = await Promise.all([withLearning({ ...options, reflector }), withoutLearning(options)]);
  const [a, b] = [on, off].map(totals);
  console.table({ "with learning": a, without: b });
  const figure = `${a.repeated} with learning, ${b.repeated} without`;
  target("repeated corrections", figure, "at most a fifth", b.repeated > 0 && a.repeated <= b.repeated / 5);
}

async function withLearning(options) {
  const repo = project();
  delete repo.env.PAWL_CHAT_REFLECTION;
  const chats = [];
  try {
    for (const task of TASKS) chats.push(await chat(repo, task, "on", options));
    for (const { text } of await repo.json(["memory", "list"])) console.log(`stored: ${text}`);
    return chats;
  } finally {
    options.reflector?.end();
    repo.remove();
  }
}

/** Each chat has an empty store, so they can run at once. */
function withoutLearning(options) {
  return Promise.all(
    TASKS.map((task) => {
      const repo = project();
      return chat(repo, task, "off", options).finally(() => repo.remove());
    }),
  );
}

function project() {
  const repo = thirdPartyProject("minimist");
  repo.env.PATH += ":/usr/bin:/bin";
  repo.git("tag", "start");
  mkdirSync(repo.env.PAWL_HOME, { recursive: true });
  writeFileSync(join(repo.env.PAWL_HOME, "config.json"), JSON.stringify({ modelTimeout: "2h" }));
  return repo;
}

async function chat(repo, task, arm, { model, relay, env, reflector }) {
  // The name of the folder says nothing of the arm.
  const agent = relay && conversation(relay, `chat-${2 * TASKS.indexOf(task) + (arm === "on" ? 1 : 2)}`);
  const server = relay && (await startRelay(agent, reflector));
  const settings = { cwd: repo.dir, env: { ...repo.env, ...env, ...server?.env }, model, mode: "auto-accept" };
  const emit = ({ type, text }) => type === "notice" && console.log(`  ${task.name}, learning ${arm}: ${text}`);
  const assistant = await openAssistant(settings, { emit });
  async function say(text) {
    const { ending, answer } = await assistant.prompt(text, new AbortController().signal);
    if (ending.reason !== "completed") throw new Error(`${task.name}: ${JSON.stringify(ending)}`);
    return answer;
  }

  const answer = await say(task.text);
  const solved = spawnSync(process.execPath, ["-e", task.accept], { cwd: repo.dir, timeout: 10_000 }).status === 0;
  const work = { name: task.name, answer, added: addedLines(repo) };
  const breached = CONVENTIONS.filter(({ holds }) => !holds(work));
  // Without learning, the rest of the chat could change no figure.
  if (arm === "on" && breached.length > 0) await say(correctionOf(breached));
  agent?.end();
  // As if the window stayed open until the model had read the messages.
  await assistant.learning.finish(2 ** 31 - 1);
  await assistant.close();
  await server?.close();

  // Only lessons pass to the next chat: neither the code, nor the journal, which keeps the start of each message for two days.
  rmSync(journalDir(assistant.workspace), { recursive: true, force: true });
  repo.git("reset", "--hard", "start");
  repo.git("clean", "-fd");
  const numbers = breached.map((convention) => CONVENTIONS.indexOf(convention) + 1);
  console.log(
    `${task.name}, learning ${arm}: ${solved ? "solved" : "not solved"}, breached ${numbers.join(" ") || "none"}`,
  );
  return { solved, breached };
}

/** It leaves the index as it was, since the chat goes on. */
function addedLines(repo) {
  const untracked = repo.git("ls-files", "--others", "--exclude-standard").split("\n").filter(Boolean);
  const changed = repo.git("diff", "--name-only", "--diff-filter=d", "start").split("\n").filter(Boolean);
  const addedTo = (path) =>
    (repo.git("diff", "-U0", "start", "--", path).match(/(?<=^\+).*/gm) ?? []).slice(1).join("\n");
  return Object.fromEntries([
    ...untracked.map((path) => [path, repo.read(path)]),
    ...changed.map((path) => [path, addedTo(path)]),
  ]);
}

function totals(chats) {
  const corrections = chats.flatMap(({ breached }) => breached);
  const repeated = corrections.length - new Set(corrections).size;
  return {
    tasks: chats.length,
    solved: chats.filter(({ solved }) => solved).length,
    corrections: corrections.length,
    repeated,
  };
}
