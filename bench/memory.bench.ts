import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { packageFile } from "../src/platform/paths.ts";
import { workspaceOf } from "../src/platform/workspace.ts";
import { linkEmbeddingModel } from "../test/support/embedding-model.ts";
import { Project } from "../test/support/project.ts";
import { seeded } from "../test/support/random.ts";
import { asBuilt } from "./as-built.ts";
import { median, percentile, target } from "./figures.ts";

const { recall, chooseLessons, consolidate, LessonStore, termsOf } = await asBuilt(
  "memory",
  "learning/recall.ts",
  "memory/consolidate.ts",
  "memory/lesson-store.ts",
  "memory/search/terms.ts",
);

const VOCABULARY = 30_000;
const QUERIES = 500;
/** Release 0.1.0 on the machine of docs/performance.md. */
const IMPORT_BASELINE_MS = 162_000;
const REQUESTS = readFileSync(packageFile("test", "fixtures", "search-queries.txt"), "utf8").match(/(?<=\w <= ).*/g);
const DAY = 86_400_000;

export default async function () {
  console.log(
    `Lessons are 8 to 24 words, drawn by Zipf's law from ${VOCABULARY} made-up ones. Of each 100, two repeat an earlier\n` +
      "lesson, three nearly do, and five have gone unused for 100 days. `pawl memory import` stores them.\n" +
      "Recall is the call that builds a prompt's lessons, signatures checked. Consolidation compares every lesson.",
  );
  const small = await withLessons(10_000, timeConsolidation);
  const large = await withLessons(100_000, async (store, repo) => {
    await timeRecall(store, "a chat's request of 5 to 30 words", 5, 30, (query) => recall(store, query));
    await timeRecall(store, "a run's brief of 300 to 600 words", 300, 600, (query) =>
      chooseLessons(store, store.search(query, 40, ["promoted", "in-use"])),
    );
    await linkEmbeddingModel(repo.env);
    const start = performance.now();
    await recall(store, "the first request");
    console.log(`       loading the embedding model and embedding the newest 1,000 lessons, once: ${seconds(start)} s`);
    // Real words, since the model's time goes by tokens, and it spells out made-up ones.
    await timeRecall(store, "a request with embeddings", 2, 4, (query, at) =>
      recall(store, `${REQUESTS[at % REQUESTS.length]} ${query}`),
    );
    return timeConsolidation(store);
  });
  const ratio = large / small;
  target("consolidation at 100,000 over that at 10,000", `${ratio.toFixed(1)}×`, "≤ 15×", ratio <= 15);
}

async function withLessons(size, measure) {
  const repo = new Project({}, { git: false });
  const store = new LessonStore(workspaceOf(repo.dir, repo.env), console.warn);
  try {
    writeFileSync(join(repo.dir, "lessons.jsonl"), lessons(size).join("\n"));
    await timeImport(repo, store, size);
    return await measure(store, repo);
  } finally {
    store.close();
    repo.remove();
  }
}

async function timeImport(repo, store, size) {
  const start = performance.now();
  const { child, done } = repo.start(["memory", "import", "lessons.jsonl"]);
  let longest = 0;
  while (child.exitCode === null && child.signalCode === null) {
    longest = Math.max(
      longest,
      timed(() => store.own.db.transaction(() => {})),
    );
    await sleep(250);
  }
  const { code, stderr } = await done;
  if (code !== 0) throw new Error(stderr);
  console.log(`       import of ${size}: ${seconds(start)} s; another writer waited at most ${Math.round(longest)} ms`);
  const share = (performance.now() - start) / IMPORT_BASELINE_MS;
  if (size === 100_000) target("import of 100,000 over release 0.1.0's 162 s", share.toFixed(2), "≤ 0.2", share <= 0.2);
}

async function timeRecall(store, label, least, most, recallFor) {
  const random = seeded(least);
  const queries = Array.from({ length: QUERIES }, () => sentence(random, least, most));
  const times = [];
  for (const [at, query] of queries.entries()) {
    const start = performance.now();
    await recallFor(query, at);
    times.push(performance.now() - start);
  }
  const p95 = percentile(times, 0.95);
  const figure = `${p95.toFixed(1)} ms at p95, median ${median(times).toFixed(1)} ms`;
  target(`recall from 100,000 for ${label}`, figure, "< 10 ms at p95", p95 < 10);
  const fts5 = median(queries.slice(0, 5).map((query) => timed(() => rankByFts5(store, query))));
  console.log(`       FTS5's own ranking of the same words: median ${fts5.toFixed(0)} ms`);
}

function rankByFts5(store, query) {
  const anyTerm = termsOf(query).map((term) => `"${term}"`);
  store.own.db.all("SELECT rowid FROM lesson_index(?) ORDER BY rank LIMIT 40", anyTerm.join(" OR "));
}

async function timeConsolidation(store) {
  const start = performance.now();
  const { duplicates, merged, archived } = await consolidate(store);
  console.log(
    `       consolidation: ${seconds(start)} s; ${duplicates} duplicates, ${merged} merged, ${archived} archived`,
  );
  return performance.now() - start;
}

function lessons(size) {
  const random = seeded(size);
  const texts = [];
  return Array.from({ length: size }, (_, n) => {
    const earlier = texts[Math.floor(random() * n)];
    const kind = n % 100;
    texts.push(kind >= 98 ? earlier : kind >= 95 ? `${earlier} ${word(random)}` : sentence(random, 8, 24));
    const updatedAt = new Date(Date.now() - (kind < 5 ? 100 : random() * 20) * DAY).toISOString();
    return JSON.stringify({ text: texts[n], tags: [word(random)], createdAt: updatedAt, updatedAt });
  });
}

function sentence(random, least, most) {
  return Array.from({ length: least + Math.floor(random() * (most - least + 1)) }, () => word(random)).join(" ");
}

/** Without digits, which would mark it as a literal that keeps two lessons apart. */
function word(random) {
  const rank = Math.floor(VOCABULARY ** random());
  return [...String(rank)].map((digit) => "ba ko mu ri ta po ga vu zo fi".split(" ")[digit]).join("");
}

function timed(work) {
  const start = performance.now();
  work();
  return performance.now() - start;
}

const seconds = (start) => ((performance.now() - start) / 1000).toFixed(1);
