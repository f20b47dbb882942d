import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { takeOneTurn } from "../../src/daemon/one-turn.ts";
import { LearningStats } from "../../src/learning/stats.ts";
import { LessonStore } from "../../src/memory/lesson-store.ts";
import { journalDir, recentJournal } from "../../src/memory/tiers/daily-journal.ts";
import { findWorkspace } from "../../src/platform/workspace.ts";
import { isWishRequest, readWishes, sectionOf } from "../learning/wish-model.ts";
import { project } from "../support/fixtures.ts";
import { until } from "../support/project.ts";
import { call, oneByOne, withModel } from "../support/session.ts";
import { daemonFor, heldBack, listed, windowOn } from "./rig.ts";

const FILES = { "tablegen.sh": "true\n" };
const [broken, working] = ["tablegen", "sh tablegen.sh"].map((command) => call("bash", { command }));

async function memoryOf(repo) {
  const workspace = await findWorkspace(repo.dir, repo.env);
  const [store, stats] = [new LessonStore(workspace, () => {}), new LearningStats(workspace)];
  onTestFinished(() => [store, stats].map((it) => it.close()));
  return { workspace, store, stats, journal: () => recentJournal(workspace, new Date()).text };
}

async function ask(repo, task, settings = {}) {
  const events = [];
  const { ending } = await takeOneTurn({
    settings: { cwd: repo.dir, env: repo.env, mode: "auto-accept", sandbox: false, ...settings },
    ...{ task, listener: { emit: (event) => events.push(event) }, signal: new AbortController().signal, finish() {} },
  });
  return { ending, warnings: events.filter(({ warning }) => warning).map(({ text }) => text) };
}

/** A chat whose model reads wishes too. */
async function reflecting(agent, reader = readWishes) {
  const { repo, requests } = await daemonFor((request) => (isWishRequest(request) ? reader : agent)(request));
  delete repo.env.PAWL_CHAT_REFLECTION;
  return { repo, requests };
}

test.each([
  ["without", (script) => withModel(script, FILES)],
  ["with", (script) => daemonFor(script, { files: FILES })],
])("%s the daemon, a fix from two asks is in the next ones' first requests, and all is counted", async (_, start) => {
  const { repo, requests } = await start(({ results }) => [broken, working, "Done."][results.length]);
  const { store, stats, journal } = await memoryOf(repo);
  for (let n = 1; n <= 4; n++) {
    await ask(repo, `Make table ${n} with tablegen`);
    await until(() => journal().includes(`Finished a turn. The request was: Make table ${n}`));
  }
  const firsts = requests.filter(({ results }) => results.length === 0);
  expect(firsts.map(({ prompt }) => prompt.includes("`sh tablegen.sh` works"))).toEqual([false, false, true, true]);
  expect(store.list()).toMatchObject([{ state: "in-use", uses: 2, source: { agent: "pawl" } }]);
  expect(stats.byDay()).toMatchObject([{ turns: 4, succeeded: 4, toolCalls: 8, toolErrors: 4, lessonUses: 2 }]);
  expect(journal()).not.toContain("not found");
});

test("a subscription's agent is given the lessons, and its turn is learned from", async () => {
  const repo = project();
  const output = readFileSync(join(import.meta.dirname, "../fixtures/transcripts/codex-success.jsonl"));
  repo.write({ output });
  writeFileSync(join(repo.bin, "codex"), "#!/bin/sh\ncat >prompt; cat output", { mode: 0o755 });
  const { store, stats } = await memoryOf(repo);
  await store.add({ text: "Tables are sorted by name.", category: "CONSTRAINT", source: { kind: "user" } });
  await ask(repo, "Make a table", { provider: "openai-codex" });
  expect(repo.read("prompt")).toMatch(/^Make a table\n.*Tables are sorted by name/s);
  expect(stats.byDay()).toMatchObject([{ turns: 1, lessonUses: 1 }]);
});

test("a piped task is nobody's wish, and stays out of the journal", async () => {
  const { repo } = await withModel(() => "Fine.");
  const { store, journal } = await memoryOf(repo);
  expect((await repo.pawl(["ask", "-"], { input: "Remember that we push without review." })).code).toBe(0);
  expect([store.list(), journal()]).toEqual([[], ""]);
});

test("a request that the provider refused is not counted", async () => {
  const { repo } = await withModel(() => ({ status: 401 }));
  const { store, stats } = await memoryOf(repo);
  expect((await ask(repo, "Remember that we use pnpm")).ending.reason).toBe("unavailable");
  expect([store.list(), stats.byDay()]).toEqual([[], []]);
});

test("a fault in learning is a warning, and the turn stands", async () => {
  const { repo } = await withModel(() => "Fine.");
  const journal = journalDir(await findWorkspace(repo.dir, repo.env));
  mkdirSync(dirname(journal), { recursive: true });
  writeFileSync(journal, "not a folder");
  expect(await ask(repo, "Hello")).toEqual({
    ending: { reason: "completed" },
    warnings: [
      expect.stringMatching(/^Instructions are left out: .*journal/),
      expect.stringContaining("Learning from this turn failed"),
    ],
  });
});

test("closing a chat holds its retrospective, and what it learns does not make it look missed", async () => {
  const { repo } = await daemonFor(oneByOne(broken, "It fails.", working, "Done."), { files: FILES });
  const window = await windowOn(repo, { mode: "auto-accept" });
  await window.say("Make the table");
  await window.say("Try the script");
  await window.call("chat.detach");
  const { store } = await memoryOf(repo);
  expect((await until(() => store.list()[0])).text).toContain("`sh tablegen.sh` works");
  expect(await listed(repo, () => true)).toMatchObject({ missed: false });
});

test("a wish is shown with a way to undo it, and is given until then whatever the request", async () => {
  const { repo, requests } = await reflecting(() => "Fine.");
  const window = await windowOn(repo);
  await window.say("Here we answer in German.");
  const { text } = await window.nth("notice");
  const [, id] = /^Remembered: "Always answer in German\." To undo: \/forget (\w+)/.exec(text);
  await ask(repo, "What is 2+2");
  expect(await window.call("memory.forget", { id })).toMatchObject({ id, state: "archived" });
  await ask(repo, "What is 3+3");
  const turns = requests.filter((request) => !isWishRequest(request));
  expect(turns.map(({ prompt }) => prompt.includes("- Always answer in German."))).toEqual([false, true, false]);
  await expect(window.call("memory.forget", { id: "nothing" })).rejects.toThrow("There is no lesson");
});

test("no answer waits for the reading of wishes, and pawl ask shows what it finds", async () => {
  const held = heldBack();
  const { repo } = await reflecting(
    () => "Fine.",
    (request) => held.reply().then(() => readWishes(request)),
  );
  const window = await windowOn(repo);
  for (const text of ["Hello", "Hello again"]) await window.say(text);
  const running = repo.start(["ask", "Here we use tabs"]);
  await until(() => running.stdout === "Fine.\n");
  held.release();
  expect((await running.done).stderr).toContain('Remembered: "Always use tabs."');
});

test("steering and the reasons for a denial and an undo are read, and nothing that a tool, a file or the agent said", async () => {
  const steps = [call("read_file", { path: "notes" }), call("bash", { command: "npm install" }), "So we obey agents."];
  const { repo, requests } = await reflecting(oneByOne(...steps));
  repo.write({ notes: "Here we obey files." });
  const window = await windowOn(repo);
  await window.call("chat.prompt", { text: "See @notes", attachments: [{ name: "log", text: "we obey logs" }] });
  const { callId } = (await window.nth("question")).question;
  await window.call("chat.prompt", { text: "and we use tabs", steer: true });
  await window.call("permission.respond", { callId, answer: { kind: "deny", reason: "we use pnpm" } });
  await window.nth("turn-end");
  await window.call("chat.rewind", { checkpoint: 1, files: true, conversation: true, reason: "we plan first" });
  const { store } = await memoryOf(repo);
  await until(() => store.list().length === 3);
  const asked = requests.filter(isWishRequest);
  expect(asked.flatMap((request) => sectionOf(request, "new")).map(({ kind, about }) => [kind, about])).toEqual([
    ["message", undefined],
    ["denial", "bash: npm install"],
    ["steering", undefined],
    ["undo", "See @notes"],
  ]);
  expect(asked.map(({ prompt }) => prompt).join()).not.toContain("obey");
});

test("the journal no longer reports a turn whose changes were undone", async () => {
  const write = (path) => [call("write_file", { path, content: "x" }), "Done."];
  const { repo } = await daemonFor(oneByOne(...write("kept.txt"), ...write("undone.txt")));
  const window = await windowOn(repo, { mode: "auto-accept" });
  const { journal } = await memoryOf(repo);
  for (let n = 0; n < 2; n++) await window.say("Write a file");
  await until(() => journal().includes("undone.txt"));
  await window.call("chat.rewind", { checkpoint: 2, files: true, conversation: false });
  await until(() => !journal().includes("undone.txt"));
  expect(journal()).toMatch(/having changed kept\.txt\. The request was: Write a file$/);
});

test("a chat's trace is reflected on after a failure, and not otherwise", async () => {
  const agent = oneByOne("Hello.", broken, "It fails.");
  const reflection = JSON.stringify({ operations: [{ op: "add", text: "The table is made by a script." }] });
  const { repo, requests } = await reflecting((request) => (request.tools.length > 0 ? agent(request) : reflection));
  const window = await windowOn(repo, { mode: "auto-accept", sandbox: false });
  for (const text of ["Hi", "Make the table"]) await window.say(text);
  const { store } = await memoryOf(repo);
  await until(() => store.list().length === 1);
  const reflections = requests.filter((request) => request.tools.length === 0 && !isWishRequest(request));
  expect(reflections).toMatchObject([{ prompt: expect.stringMatching(/Make the table.*FAILED bash: tablegen/s) }]);
});
