import type { Lesson } from "../../core/lesson.ts";
import { oneLine } from "../../core/text.ts";
import { note, print, printJson } from "../print.ts";

const MARKS = ["global", "pinned", "quote"] as const;

export function printLessons(lessons: Lesson[], json: boolean | undefined, ifNone: string): void {
  const width = lessons.reduce((widest, { category }) => Math.max(widest, category.length), 0);
  const row = (lesson: Lesson) => {
    const { id, state, category, text } = lesson;
    const marks = MARKS.filter((mark) => lesson[mark]).map((mark) => `(${mark}) `);
    return `${id}  ${state.padEnd(8)}  ${category.toLowerCase().padEnd(width)}  ${marks.join("")}${oneLine(text)}`;
  };
  if (json) printJson(lessons);
  else if (lessons.length === 0) note(ifNone);
  else print(lessons.map(row).join("\n"));
}
