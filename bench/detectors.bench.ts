// What the detectors cost for a turn of 30 calls with 2 KB of output each, one failure and its fix among them.
// Their writes to SQLite are included. Each failure recurs three times, so that every third turn promotes a lesson.

import { findWorkspace } from "../src/platform/workspace.ts";
import { filler, ran } from "../test/learning/episodes.ts";
import { Project } from "../test/support/project.ts";
import { asBuilt } from "./as-built.ts";
import { mean, median, target } from "./figures.ts";

const { Observer, LessonStore } = await asBuilt(
  "detectors",
  "learning/detectors/observer.ts",
  "memory/lesson-store.ts",
);

const output = filler("code", 2000);

function traceOf(tool) {
  return [
    ...Array.from({ length: 28 }, (_, i) => ran(`cat src/part${i}.js`, output)).flat(),
    ...ran(`${tool} build`, `sh: ${tool}: command not found`, true),
    ...ran(`./scripts/${tool} build`, output),
    { type: "end", ending: { reason: "completed" } },
  ];
}

export default async function () {
  const repo = new Project();
  const workspace = await findWorkspace(repo.dir, repo.env);
  const store = new LessonStore(workspace, console.error);
  const observer = new Observer(workspace, store);
  try {
    const times = [];
    for (let turn = 0; turn < 330; turn++) {
      const trace = traceOf(`tool${Math.floor(turn / 3)}x`);
      const started = performance.now();
      await observer.observe({ id: String(turn), agent: "pawl", trace, userText: "Build the project" });
      if (turn >= 30) times.push(performance.now() - started);
    }
    console.log(`${store.list().filter(({ state }) => state === "promoted").length} lessons promoted in 330 turns`);
    const figure = `mean ${mean(times).toFixed(1)} ms, median ${median(times).toFixed(1)} ms`;
    target("detectors, per turn", figure, "< 5 ms", mean(times) < 5);
  } finally {
    observer.close();
    await store.close();
    repo.remove();
  }
}
