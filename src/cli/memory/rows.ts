import type { Lesson } from "../../core/lesson.ts";
import { oneLine } from "../../core/text.ts";
import { note, print, printJson } from "../print.ts";

export function printLessons(lessons: Lesson[], json: boolean | undefined, ifNone: string): void {
  const width = lessons.reduce((widest, { category }) => Math.max(widest, category.length), 0);
  const row = ({ id, state, category, text, quote }: Lesson) =>
    `${id}  ${state.padEnd(8)}  ${category.toLowerCase().padEnd(width)}  ${quote ? "(quote) " : ""}${oneLine(text)}`;
  if (json) printJson(lessons);
  else if (lessons.length === 0) note(ifNone);
  else print(lessons.map(row).join("\n"));
}
