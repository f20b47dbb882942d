import { expect, test } from "vitest";
import { chooseLessons, RECALL_BYTES, recall } from "../../src/learning/recall.ts";
import { lessonsNeeded } from "../../src/learning/reminders.ts";
import { LessonStore } from "../../src/memory/lesson-store.ts";
import { findWorkspace } from "../../src/platform/workspace.ts";
import { imported, openStore, USER } from "../memory/open.ts";
import { assistantFor, call, oneByOne, withModel } from "../support/session.ts";
import { ran } from "./episodes.ts";
import { learning } from "./fixtures.ts";

const many = (length) =>
  Array.from({ length }, (_, n) => imported(`Widget ${n} is drawn by the painter of layer ${n}, and by no other one.`));
const touched = (path) => [{ type: "tool-call", id: "1", tool: "read_file", input: {}, path }];

test("while all lessons fit they are all given, and a new one or a rating leaves the text before it as it was", async () => {
  const { store, add } = openStore();
  const createdAt = "2020-01-01T00:00:00.000Z";
  await store.addImported(Array.from({ length: 150 }, (_, n) => imported(`Rule ${n}.`, { createdAt })));
  const before = await recall(store, "What is 2+2");
  expect([before.ids.length, before.whole]).toEqual([150, true]);
  store.rate(before.ids[70], "helpful");
  await add("Icons are SVG.");
  expect((await recall(store, "Rule 9")).text).toBe(`${before.text}\n- Icons are SVG.`);
});

test("matches that fill the prompt crowd out neither a person's lesson nor a pinned one", async () => {
  const { store, add } = openStore();
  const others = [await add("Commit often", USER), await add("Lint first")];
  await store.addImported(many(100));
  store.pin(others[1].id, true);
  const { chosen, whole } = chooseLessons(store, store.search("widget", 100));
  expect([chosen, whole]).toEqual([expect.arrayContaining(others.map(({ id }) => store.get(id))), false]);
  expect(Buffer.byteLength((await recall(store, "widget")).text)).toBeLessThanOrEqual(RECALL_BYTES);
});

test("wishes go past the budget, uncut, and the user is told of any that are left out", async () => {
  const { learner, add, warned } = learning();
  const wish = (n) => add(`Rule ${n}: ${"keep it plain ".repeat(70)}to the end.`, USER);
  await add("Icons are SVG.");
  for (let n = 0; n < 12; n++) await wish(n);
  expect([learner.recall("").text.match(/to the end|SVG/g).length, warned]).toEqual([13, []]);
  for (let n = 12; n < 20; n++) await wish(n);
  const given = learner.recall("").text.match(/to the end/g).length;
  expect(warned).toEqual([expect.stringContaining(`${20 - given} lessons of yours`)]);
});

test.each([
  ["Amounts in src/billing/ are integer cents.", "/work/repo/src/billing/tax.ts", "/work/repo/src/billing.ts"],
  ["Never edit *.sql by hand.", "db/0001.sql", "db/sql.md"],
  ["schema.prisma needs a migration.", "./prisma/schema.prisma", "prisma/seed.ts"],
  ["Mind `./tools/atlas.py`.", "../tools/atlas.py", "test/atlas.py"],
])("%j is needed when %s is touched, and not for %s", async (text, path, other) => {
  const { store, add } = openStore();
  const lesson = await add(text);
  expect([path, other].map((it) => lessonsNeeded(store, touched(it)))).toEqual([[lesson], []]);
  expect(lessonsNeeded(store, ran(`cat ${path}`, ""))).toEqual([lesson]);
});

test("a lesson that gives only the cure reaches the attempt after its error, in a store of 1,000", async () => {
  const cure = "Export VENDOR_HOME first.";
  const replies = [[{ op: "add", text: cure, category: "ERROR_RECOVERY" }], []];
  const { learn, learner, store } = learning(() => replies.shift() ?? []);
  await learn({ trace: ran("make all", "ld: cannot find -lquux\nmake: *** [all] Error 1", true) });
  await store.addImported(many(1000));
  await learn();
  expect(learner.recall("Port it.").text).not.toContain(cure);
  await learn({ trace: ran("cc main.c 2>&1 | tail", "/usr/bin/ld: cannot find -lquux") });
  expect(learner.recall("Port it.").text).toContain(cure);
});

const FILES = { "gen.sh": "echo 'error: no quux licence' >&2; exit 1\n", "db/a.sql": "", "prompt.md": "Do it.\n" };
const STEPS = [
  ...[call("bash", { command: "sh gen.sh" }), call("bash", { command: "sh ./gen.sh" })],
  ...[call("read_file", { path: "db/a.sql" }), "Done."],
];

async function fill(repo) {
  const store = new LessonStore(await findWorkspace(repo.dir, repo.env), () => {});
  const texts = ["Quux licence: DEMO=true.", "Files in db/ are generated."];
  await store.addImported([...texts.map((text) => imported(text)), ...many(200)]);
  store.close();
}

const lessonsIn = ({ results }) => results.map((result) => /DEMO=true|are generated/.exec(result)?.[0]);

test("in a chat, a lesson that did not fit comes once, with the failing command's result or with its file", async () => {
  const { repo, requests, prompt, events } = await assistantFor(oneByOne(...STEPS), { files: FILES });
  await fill(repo);
  await prompt("Do it.");
  expect(requests[0].prompt).not.toMatch(/DEMO=true|are generated/);
  expect(lessonsIn(requests.at(-1))).toEqual(["DEMO=true", undefined, "are generated"]);
  expect(JSON.stringify(events)).not.toContain("DEMO=true");
});

test.each([
  [[], ["DEMO=true", undefined, "are generated"]],
  [["--no-learn"], [undefined, undefined, undefined]],
])("in a run with the flags %j, the built-in agent's results carry %j", async (flags, expected) => {
  const script = ({ tools, results }) => (tools.length > 0 ? STEPS[results.length] : '{"operations": []}');
  const { repo, requests } = await withModel(script, FILES);
  await fill(repo);
  await repo.pawl(["loop", "run", "--agent", "pawl", "--no-sandbox", "--max-iterations", "1", ...flags]);
  expect(lessonsIn(requests.findLast(({ tools }) => tools.length > 0))).toEqual(expected);
});
