import { mkdirSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { consolidate } from "../../src/memory/consolidate.ts";
import { modelDir } from "../../src/memory/search/embedding-model.ts";
import { imported, openStore } from "./open.ts";

async function searcher(...entries) {
  const { store } = openStore();
  await store.addImported(entries.map((entry) => (typeof entry === "string" ? imported(entry) : entry)));
  return (query, limit = 5) => store.search(query, limit).map(({ text }) => text);
}

test("an identifier or path finds its own lesson before those that share its parts", async () => {
  const names = ["src/a_b.ts", "src/b.ts", "src/a_c.ts", "parseConfig", "config parse", "parseArgs"];
  const found = await searcher(...names.map((name) => `Mind ${name}`));
  for (const name of ["src/a_b.ts", "src/a_c.ts", "parseConfig"]) expect(found(`fix ${name}`)[0]).toBe(`Mind ${name}`);
  expect(found("parse_config")[0]).toBe("Mind parseConfig");
});

test("a tag matches as a word of the text does", async () => {
  const found = await searcher("Lint first", imported("Commit often", { tags: ["git"] }));
  expect(found("git")).toEqual(["Commit often"]);
});

test("an old lesson is found by two common words among hundreds that hold one", async () => {
  const others = Array.from({ length: 820 }, (_, n) => `${n % 2 ? "Invoice" : "Shard"} ${n}`);
  const found = await searcher("Invoice shard", ...others);
  expect(found("shard invoice", 1)).toEqual(["Invoice shard"]);
});

test("no query is taken for FTS5 or SQL syntax", async () => {
  const found = await searcher("The zeppelin leaks", "Commit often");
  const syntax = fc.constantFrom(
    ...`" ' * ^ : - + ( ) { } , % _ ? ; -- \\ \0 \ud800 NEAR( AND OR NOT words: tags:`.split(" "),
  );
  const noise = fc.array(fc.oneof(syntax, fc.constant(" "), fc.string({ unit: "binary" }))).map((it) => it.join(""));
  const property = fc.property(noise, noise, (before, after) => {
    expect(found(`${before} zeppelin ${after}`)).toContain("The zeppelin leaks");
  });
  fc.assert(property, { seed: 6, numRuns: 300 });
  expect([found(""), found("the of"), found("x".repeat(2e6))]).toEqual([[], [], []]);
});

test("a match is found behind hundreds of better ones that are archived", async () => {
  const archived = Array.from({ length: 200 }, (_, n) => imported(`Zeppelin hangar ${n}`, { state: "archived" }));
  const found = await searcher("The zeppelin leaks", ...archived);
  expect(found("zeppelin hangar")).toEqual(["The zeppelin leaks"]);
});

test("consolidation leaves the index in one piece", async () => {
  const { store, add } = openStore();
  for (const text of ["Lint first", "Commit often", "Use tabs"]) await add(text);
  const segments = () => store.own.db.json("SELECT count(DISTINCT segid) FROM lesson_index_idx");
  expect(segments()).toBe(3);
  await consolidate(store);
  expect([segments(), store.search("tabs", 5).length]).toEqual([1, 1]);
});

test("a damaged embedding model is reported once, and search goes on by words", async () => {
  const { store, add, place, warnings } = openStore();
  mkdirSync(modelDir(place.env), { recursive: true });
  const lesson = await add("Gradle needs the offline flag");
  for (let n = 0; n < 2; n++) expect(await store.findRelevant("gradle", 5)).toEqual([lesson]);
  expect(warnings).toEqual([expect.stringContaining("pawl memory embeddings on")]);
});
