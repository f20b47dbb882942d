import { PawlError, UsageError } from "../../core/errors.ts";
import { CATEGORIES, type Category, type Lesson } from "../../core/lesson.ts";
import { didYouMean } from "../../core/suggest.ts";
import { oneLine, table } from "../../core/text.ts";
import { categoryNamed } from "../../memory/formats/entry-fields.ts";
import { LessonStore } from "../../memory/lesson-store.ts";
import type { Workspace } from "../../platform/workspace.ts";
import { workspaceHere } from "../here.ts";
import { note, print, printJson, warn } from "../print.ts";

/** Lends `work` the lessons of the current folder's workspace. */
export async function withLessons(
  work: (store: LessonStore, workspace: Workspace) => void | Promise<void>,
): Promise<void> {
  const workspace = await workspaceHere();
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

const MARKS = ["global", "pinned", "quote"] as const;

export function printLessons(lessons: Lesson[], json: boolean | undefined, ifNone: string): void {
  const row = (lesson: Lesson) => {
    const { id, state, category, text } = lesson;
    const marks = MARKS.filter((mark) => lesson[mark]).map((mark) => `(${mark}) `);
    return [id, state, category.toLowerCase(), marks.join("") + oneLine(text)];
  };
  if (json) printJson(lessons);
  else if (lessons.length === 0) note(ifNone);
  else print(table(lessons.map(row)).join("\n"));
}

export function parseCategory(typed: string): Category {
  const category = categoryNamed(typed);
  if (category) return category;
  const names = CATEGORIES.map((name) => name.toLowerCase());
  throw new UsageError(`--category "${typed}" is not one of ${names.join(", ")}.${didYouMean(typed, names)}`);
}
