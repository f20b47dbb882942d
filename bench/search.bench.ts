import { readFileSync } from "node:fs";
import { LessonStore } from "../src/memory/lesson-store.ts";
import { packageFile } from "../src/platform/paths.ts";
import { workspaceOf } from "../src/platform/workspace.ts";
import { Project } from "../test/support/project.ts";
import { target } from "./figures.ts";

const TOP = 5;

export default async function () {
  console.log(
    "Lessons and queries are model-written and model-labelled. The lessons are of one age, without tags.\n" +
      "The peer is cosine similarity of TF-IDF vectors over lower-case words.",
  );
  const [tuned, heldOut] = ["search-queries.txt", "search-queries-held-out.txt"].map(rowsOf);
  const seen = await measure(tuned, tuned);
  target(
    `right lesson in the top ${TOP}, for queries that search was tuned on`,
    seen.figure,
    "≥ 90%",
    seen.found >= 90,
  );
  console.log(`       for queries held out from tuning: ${(await measure([...tuned, ...heldOut], heldOut)).figure}`);
}

function rowsOf(file) {
  return readFileSync(packageFile("test", "fixtures", file), "utf8")
    .split("\n")
    .filter((line) => line && !line.startsWith("#"))
    .map((line) => line.split(" <= "));
}

async function measure(stored, asked) {
  const [texts, labelled] = [stored.map(([text]) => text), asked.filter(([, query]) => query)];
  const repo = new Project({}, { git: false });
  const store = new LessonStore(workspaceOf(repo.dir, repo.env), console.warn);
  try {
    const source = { kind: "import", file: "bench" };
    const updatedAt = new Date().toISOString();
    await store.addImported(texts.map((text) => ({ text, category: "STRATEGY", source, updatedAt })));
    const hits = (search, top) => labelled.filter(([text, query]) => search(query).slice(0, top).includes(text));
    const found = (search, top) => Math.round((100 * hits(search, top).length) / labelled.length);
    const [pawl, plain] = [(query) => store.search(query, TOP).map(({ text }) => text), tfIdf(texts)];

    const rates = (search) => `${found(search, TOP)}% (first: ${found(search, 1)}%)`;
    const figure = `${rates(pawl)} of ${labelled.length}, among ${texts.length} lessons; plain TF-IDF ${rates(plain)}`;
    return { found: found(pawl, TOP), figure };
  } finally {
    store.close();
    repo.remove();
  }
}

function tfIdf(texts) {
  const wordsOf = (text) => text.toLowerCase().match(/[a-z\d]+/g) ?? [];
  const documents = texts.map(wordsOf);
  const idf = (word) => Math.log((1 + texts.length) / (1 + documents.filter((it) => it.includes(word)).length)) + 1;
  const vectorOf = (words) => {
    const vector = new Map();
    for (const word of words) vector.set(word, (vector.get(word) ?? 0) + idf(word));
    return vector;
  };
  const vectors = documents.map(vectorOf);
  return (query) => {
    const asked = [...vectorOf(wordsOf(query))];
    const cosine = (vector) =>
      asked.reduce((sum, [word, weight]) => sum + weight * (vector.get(word) ?? 0), 0) / Math.hypot(...vector.values());
    return vectors
      .map((vector, at) => ({ text: texts[at], score: cosine(vector) }))
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score)
      .map(({ text }) => text);
  };
}
