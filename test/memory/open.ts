import { onTestFinished } from "vitest";
import { LessonStore } from "../../src/memory/lesson-store.ts";
import { workspaceOf } from "../../src/platform/workspace.ts";
import { project } from "../support/fixtures.ts";

export const USER = { kind: "user" };
export const MACHINE = { kind: "reflector", run: "port", attempt: 1, agent: "codex" };

/** A store in a fresh folder. `tamper` edits its file as an outsider would. */
export function openStore(files = {}) {
  const place = project(files, { git: false });
  const workspace = workspaceOf(place.dir, place.env);
  const warnings = [];
  const store = new LessonStore(workspace, (text) => warnings.push(text));
  onTestFinished(() => store.close());
  const add = async (text, source = MACHINE) => (await store.add({ text, category: "STRATEGY", source })).lesson;
  const tamper = (sql) => store.own.db.run(sql);
  return { place, store, warnings, add, tamper, key: `${workspace.storeDir}/signing.key` };
}

/** An entry for `addImported`, which stores repeats as they are. */
export function imported(text, fields = {}) {
  return { text, category: "STRATEGY", source: { kind: "import", file: "lessons.jsonl" }, ...fields };
}
