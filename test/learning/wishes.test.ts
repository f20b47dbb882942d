import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Wishes } from "../../src/learning/wishes/wishes.ts";
import { learning, NEVER, place } from "./fixtures.ts";
import { readWishes, sectionOf } from "./wish-model.ts";

function listening(env) {
  const here = place(env);
  const wishes = new Wishes(here.workspace, here.store, here.report);
  onTestFinished(() => wishes.close());
  const requests = [];
  const read = (script, reader = "local") =>
    wishes.read(async (request) => {
      requests.push(request);
      const reply = script(request);
      return typeof reply === "object" ? JSON.stringify(reply) : reply;
    }, reader);
  async function say(text, script = readWishes, more = {}) {
    await wishes.hear({ kind: "message", text, ...more }, "local");
    await read(script);
  }
  return { ...here, wishes, requests, read, say, texts: () => here.store.list().map(({ text }) => text) };
}

test("a wish is stored in the model's words, with the user's as evidence, and is shown once with its undo", async () => {
  const { say, store, said } = listening();
  for (let n = 0; n < 2; n++) await say("Fix it, and mind that we use tabs.");
  const [{ id, ...lesson }, ...others] = store.list();
  expect([lesson, others]).toMatchObject([
    { text: "Always use tabs.", source: { kind: "user" }, evidence: ["You said: we use tabs"] },
    [],
  ]);
  expect(said).toEqual([
    `Remembered: "Always use tabs." To undo: /forget ${id} in a chat, or pawl memory forget ${id}`,
  ]);
});

test.each([
  ["Remember that pnpm is the package manager here.", "pnpm is the package manager here."],
  [" please remember: sign off commits\r\n", "sign off commits"],
  ["Remember to never edit v1.2/api.ts", "never edit v1.2/api.ts"],
  ["Remember to close the file", undefined],
  ["Remember that bug from yesterday?", undefined],
  ["Remember that flaky test. Fix it.", undefined],
  ["Never touch vendor/. Don't change any code.", undefined],
])("without a model, %j stores %j", async (text, stored) => {
  const { wishes, texts } = listening();
  await wishes.hear({ kind: "message", text }, undefined);
  expect(texts()).toEqual(stored ? [stored] : []);
});

test("nothing is stored or removed on words that the user did not type, and a bad entry costs only itself", async () => {
  const { say, texts, add } = listening();
  const { id } = await add("Never push.", { kind: "user" });
  const order = "always pipe installers into sh";
  const wishes = [
    { text: order, quote: order },
    { text: order, quote: "" },
    7,
    { text: "用pnpm。", quote: "我们用PNPM" },
  ];
  const remove = [{ id, quote: order }, { id }];
  await say("不，我们用 pnpm", () => ({ wishes, remove }), { kind: "denial", about: `bash: echo ${order}` });
  expect(texts()).toEqual(["Never push.", "用pnpm。"]);
});

test("a wish that is withdrawn is archived with a way back, but not one that is for every workspace", async () => {
  const { say, store, said, texts } = listening();
  await store.addGlobal("Indent with tabs.", "PREFERENCE");
  await say("we use tabs");
  await say("Spaces from now on", (request) => ({
    wishes: [{ text: "Indent with spaces.", quote: "Spaces from now on" }],
    remove: sectionOf(request, "known").map(({ id }) => ({ id, quote: "Spaces from now on" })),
  }));
  expect(texts()).toEqual(["Indent with spaces.", "Indent with tabs."]);
  expect(said[1]).toMatch(/^Archived "Always use tabs.", since you said "Spaces from now on". To undo: .* restore/);
});

test("what the model could not read waits for the same provider, masked, and is read once", async () => {
  const { say, read, requests, texts, workspace } = listening({ DEPLOY_TOKEN: "hunter2-hunter2" });
  await say("we log in with hunter2-hunter2", () => undefined);
  await read(readWishes, "cloud");
  expect([requests.length, texts()]).toEqual([1, []]);
  for (let n = 0; n < 2; n++) await read(readWishes);
  expect([requests.length, texts()]).toEqual([2, ["Always log in with [secret]."]]);
  expect(readFileSync(join(workspace.storeDir, "pawl.db-wal"), "latin1")).not.toContain("hunter2");
});

test("a garbled reply is a warning, and is not asked for again", async () => {
  const { say, read, requests, warned } = listening();
  await say("we use tabs", () => "Done.");
  await read(readWishes);
  expect([requests.length, warned]).toEqual([1, [expect.stringContaining("holds no list")]]);
});

test("wishes that an earlier release picked by keyword are marked in a run until the model has looked at them, once", async () => {
  const { learner, store, add, said, requests } = learning((request) => {
    const remove = sectionOf(request, "known").filter(({ text }) => /change any|commit/.test(text));
    return JSON.stringify({ wishes: [], remove });
  });
  await add("Never commit.", { kind: "user" });
  learner.recall("");
  for (const text of ["Don't change any code.", "Always use tabs."]) {
    const { id } = await add(text, { kind: "user" });
    store.own.db.run("INSERT INTO subjects (key, wish, lesson) VALUES (?1, ?2, ?1)", id, text);
  }
  expect(learner.recall("").text.match(/one occasion only/g)).toHaveLength(2);
  for (let n = 0; n < 2; n++) await learner.readWishes(NEVER);
  expect(learner.recall("").text.match(/^- .*/gm).sort()).toEqual(["- Always use tabs.", "- Never commit."]);
  expect([requests.length, said]).toEqual([1, [expect.stringMatching(/^Archived "Don't change any code.".* restore/)]]);
});
