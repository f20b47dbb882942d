import { PawlError, UsageError } from "../../core/errors.ts";
import type { Lesson } from "../../core/lesson.ts";
import { LessonStore } from "../../memory/lesson-store.ts";
import { findWorkspace, type Workspace } from "../../platform/workspace.ts";
import { warn } from "../print.ts";

/** Lends `work` the lessons of the current folder's workspace. */
export async function withLessons(
  work: (store: LessonStore, workspace: Workspace) => void | Promise<void>,
): Promise<void> {
  const workspace = await findWorkspace(process.cwd(), process.env);
  const store = new LessonStore(workspace, warn);
  try {
    await work(store, workspace);
  } finally {
    store.close();
  }
}

export function resolveLesson(store: LessonStore, typed: string): Lesson {
  const id = resolveId(store, typed);
  const lesson = store.get(id);
  if (!lesson) throw new PawlError(`Lesson ${id} fails its signature. Review it: pawl memory verify`);
  return lesson;
}

/** The one id that starts with what the user typed. */
export function resolveId(store: LessonStore, typed: string): string {
  const prefix = typed.trim().toLowerCase();
  const [id, ...others] = prefix ? store.idsStartingWith(prefix) : [];
  if (!id) throw new UsageError(`There is no lesson "${typed}". See them all: pawl memory list --all`);
  if (others.length > 0)
    throw new UsageError(`"${typed}" starts several ids, such as ${id} and ${others[0]}. Type more of it.`);
  return id;
}
