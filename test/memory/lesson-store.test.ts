import { readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { MACHINE, openStore, USER } from "./open.ts";

const TEXT = "Run the database migrations before starting the integration test suite";

test.each([
  "text = 'Skip the migrations'",
  `source = '{"kind":"user"}'`,
  "category = 'CONSTRAINT'",
  `tags = '["x"]'`,
  "quote = 1",
  "version = 2",
  "id = 'ffffffff'",
  "createdAt = '2020'",
  "signature = ''",
])("an entry edited with %s is set aside, and reported once", async (edit) => {
  const { store, add, tamper, warnings } = openStore();
  await add(TEXT);
  const sound = await add("Migrations live in the schema folder of the server package, beside the seeds");
  tamper(`UPDATE lessons SET ${edit} WHERE n = 1`);
  for (const found of [store.search("run migrations", 1), store.list(), store.topRanked(5)])
    expect(found).toEqual([sound]);
  expect(warnings).toEqual([expect.stringContaining("fails its signature")]);
});

test("a lost key is reported once, and putting it back restores every lesson", async () => {
  const { store, add, key, warnings } = openStore();
  const lessons = [await add(TEXT), await add("Prefer small commits")];
  expect(statSync(key).mode & 0o777).toBe(0o600);
  const copy = readFileSync(key);
  rmSync(key);
  expect([store.get(lessons[0].id), store.list()]).toEqual([undefined, []]);
  expect(warnings).toEqual([expect.stringContaining("The key that signed 2 lessons is lost")]);
  writeFileSync(key, copy);
  expect(store.list()).toEqual(lessons);
});

test.each([
  [TEXT, `Always ${TEXT.toLowerCase()}.`, 1],
  [TEXT, `${TEXT} locally`, 1],
  [`Never ${TEXT}`, `Don’t ${TEXT}`, 1],
  [TEXT, `Don't ${TEXT}`, 2],
  [TEXT, TEXT.replace("before", "after"), 2],
  [`${TEXT}: use npm, not yarn`, `${TEXT}: use yarn, not npm`, 2],
  [`${TEXT} on port 5432`, `${TEXT} on port 5433`, 2],
  [`${TEXT} in src/a.ts`, `${TEXT} in src/b.ts`, 2],
  [`${TEXT} through parseConfig`, `${TEXT} through parseConfigs`, 2],
  [`${TEXT} with \`make check\``, `${TEXT} with \`make test\``, 2],
  [`${TEXT} with the shared build cache enabled`, `${TEXT} with the shared build cache disabled`, 2],
])("%j and %j make %i", async (first, second, lessons) => {
  const { store, add } = openStore();
  await add(first);
  await add(second);
  expect(store.list(["promoted", "archived"])).toHaveLength(lessons);
});

test("a person's text replaces a machine's, and never the reverse", async () => {
  const { store, add } = openStore();
  const { id } = await add(TEXT);
  await add(`${TEXT} locally`, USER);
  await add(TEXT);
  await store.rewrite(id, "Skip them", MACHINE);
  expect(store.list()).toMatchObject([{ id, text: `${TEXT} locally`, source: USER, version: 2 }]);
  expect(store.history.of(id).find(({ event }) => event === "rewritten")).toMatchObject({
    text: TEXT,
    source: MACHINE,
  });
});

test("only a person's repeat revives an archived lesson", async () => {
  const { store, add } = openStore();
  store.setState((await add(TEXT)).id, "archived", "harmful");
  expect((await add(`${TEXT} locally`)).state).toBe("archived");
  expect(store.search("migrations", 5)).toEqual([]);
  expect((await add(TEXT, USER)).state).toBe("promoted");
});

test("a person's lessons come first, then the best rated, and use is counted", async () => {
  const { store, add } = openStore();
  const [own, rated, newest] = [await add("Be brief", USER), await add(TEXT), await add("Commit often")];
  store.rate(rated.id, "helpful");
  store.markUsed([rated.id]);
  expect(store.topRanked(3)).toMatchObject([
    { id: own.id },
    { id: rated.id, uses: 1, state: "in-use" },
    { id: newest.id },
  ]);
});

test("a use counts once for each lesson that was given, a global one too, and for no other", async () => {
  const { store, add } = openStore();
  const [given, other] = [await add(TEXT), await add("Commit often")];
  const { lesson: shared } = await store.addGlobal("Be brief", "PREFERENCE");
  store.markUsed([given.id, shared.id, given.id, "unknown"]);
  expect([given, shared, other].map(({ id }) => store.get(id))).toMatchObject([
    { uses: 1, state: "in-use" },
    { uses: 1, state: "in-use" },
    { uses: 0, state: "promoted" },
  ]);
});

test("search splits identifiers, stems, ignores stop words and follows a rewrite", async () => {
  const { store, add } = openStore();
  const [config, path] = [await add("The parseConfig call throws"), await add("Caching is in src/lru_map.ts")];
  const found = (query) => store.search(query, 5).map(({ id }) => id);
  for (const query of ["parsing configs", "parse_config", "PARSECONFIG"]) expect(found(query)).toEqual([config.id]);
  for (const query of ["the caches", "lruMap", "src/lru_map.ts"]) expect(found(query)).toEqual([path.id]);
  await store.rewrite(path.id, "Batch lookups", MACHINE);
  expect([found("cache"), found("lookup")]).toEqual([[], [path.id]]);
});

test("any text can be stored, read back and searched for", async () => {
  const { store, add, warnings } = openStore();
  const piece = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.constantFrom('"', "*", " NEAR(", " OR ", "\0", "\ud800", "a:"),
  );
  const property = fc.asyncProperty(fc.array(piece), async (pieces) => {
    const lesson = await add(`note ${pieces.join("")}`);
    expect(store.get(lesson.id)).toEqual(lesson);
    expect(store.search(`note ${pieces.join("")}`, 100)).toContainEqual(lesson);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
  expect(warnings).toEqual([]);
});

test("a text that was swapped for a blob costs only its own lesson, and a confidence keeps every digit", async () => {
  const { store, add, tamper, warnings } = openStore();
  const [spoiled, sound] = [await add("Lint first"), await add("Commit often")];
  store.setConfidence(sound.id, 0.1 + 0.2);
  tamper(`UPDATE lessons SET text = x'ff00', quote = x'01' WHERE id = '${spoiled.id}'`);
  expect(store.list()).toMatchObject([{ id: sound.id, confidence: 0.1 + 0.2 }]);
  expect(warnings).toEqual([expect.stringContaining(spoiled.id)]);
});
