import { isUserManaged } from "../core/lesson.ts";
import type { Messages } from "../core/reporter.ts";
import { oneLine } from "../core/text.ts";
import type { Lessons } from "../memory/lesson-store.ts";

/** The start time tells it from an attempt of that number before the run was reset. */
export type Dropped = { run: string; attempt: number; startedAt: number };

/** Archives or rolls back what was learned from a keep that the user has dropped. One that they restored since stays. */
export function retireLessons(lessons: Lessons, { run, attempt, startedAt }: Dropped, report: Messages): void {
  const reason = `attempt ${attempt} of ${run} was dropped`;
  const source = `learned in ${run}, attempt ${attempt} (`;
  for (const id of lessons.history.changedBy(source, new Date(startedAt))) {
    const [lesson, history] = [lessons.get(id), lessons.history.of(id)];
    if (!lesson || lesson.state === "archived" || isUserManaged(lesson)) continue;
    if (history.some(({ detail }) => detail.endsWith(reason))) continue;
    const first = history.find(({ event, detail }) => event !== "merged" && detail.includes(source));
    const text = oneLine(lesson.text, 100);
    if (first?.detail.startsWith(`version ${lesson.version},`) && lessons.rollBack(id, reason)) {
      report.say(`Rolled back lesson ${id}, "${text}", since ${reason}.`);
      continue;
    }
    lessons.setState(id, "archived", reason);
    report.say(`Retired lesson ${id}, "${text}", since ${reason}. To undo: pawl memory restore ${id}`);
  }
}
