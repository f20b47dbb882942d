import { expect, onTestFinished, test } from "vitest";
import { LessonStore } from "../../src/memory/lesson-store.ts";
import { findWorkspace } from "../../src/platform/workspace.ts";
import { imported } from "../memory/open.ts";
import { project } from "../support/fixtures.ts";
import { until } from "../support/project.ts";
import { daemonFor, windowOn } from "./rig.ts";

test("the daemon consolidates every workspace that it has served, and again later", async () => {
  const { repo } = await daemonFor(() => "Done.", { maintenance: { firstMs: 0, everyMs: 500 } });
  const repeat = (store, text) => store.addImported([imported(text), imported(text)]);
  const stores = [];
  for (const cwd of [repo.dir, project({}, { git: false }).dir]) {
    const store = new LessonStore(await findWorkspace(cwd, repo.env), () => {});
    onTestFinished(() => store.close());
    await repeat(store, "Commit often");
    stores.push(store);
    expect(await (await windowOn(repo, { cwd })).say("Hello")).toMatchObject({ answer: "Done." });
  }
  await until(() => stores.every((store) => store.list(["archived"]).length === 1));
  await repeat(stores[0], "Lint first");
  await until(() => stores[0].list(["archived"]).length === 2);
  expect(stores[0].list().map(({ text }) => text)).toEqual(["Commit often", "Lint first"]);
});
