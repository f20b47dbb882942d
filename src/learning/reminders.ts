// For a store that does not fit in a prompt: the lessons that an agent's own calls show it to need.
import picomatch from "picomatch";
import { ACTIVE_STATES, isActive, type Lesson } from "../core/lesson.ts";
import type { TraceEvent } from "../core/trace.ts";
import type { Lessons } from "../memory/lesson-store.ts";
import { filesIn } from "./detectors/actions.ts";
import { errorTagsOf } from "./detectors/failures.ts";
import { render } from "./recall.ts";
import { failuresIn, traceSteps } from "./reflection/trace-summary.ts";

const PER_CAUSE = 3;
const MOST_CAUSES = 8;
const FILE_CANDIDATES = 60;
/** A word with a slash or an extension in it. */
const PATH_OR_GLOB = /[\w@*.-]{0,80}(?:\/[\w@*./-]{0,160}|\.[a-z]\w{0,5}\b)/gi;

/** The lessons about the latest failures in a trace, and then about the latest files that it touched. */
export function lessonsNeeded(lessons: Lessons, trace: TraceEvent[]): Lesson[] {
  const latest = (causes: string[]) => [...new Set(causes.toReversed())].slice(0, MOST_CAUSES);
  const files = traceSteps(trace).flatMap(({ call }) => call?.path ?? filesIn(call?.command ?? ""));
  const aboutFile = (path: string) =>
    lessons
      .search(path.split("/").slice(-4).join(" "), FILE_CANDIDATES, ACTIVE_STATES)
      .filter((lesson) => concerns(lesson, path));
  return [
    ...latest(errorTagsOf(trace)).map((tag) => lessons.tagged(tag).filter(isActive).reverse()),
    ...latest(failuresIn(trace)).map((failure) => lessons.search(failure, PER_CAUSE, ACTIVE_STATES)),
    ...latest(files).map(aboutFile),
  ].flatMap((found) => found.slice(0, PER_CAUSE));
}

/** The text to add to a call's result, if any. It skips the ids in `known`, and adds to them. */
export function reminderFor(lessons: Lessons, call: TraceEvent[], known: Set<string>): string {
  const needed = lessonsNeeded(lessons, call).filter(({ id }) => !known.has(id) && known.add(id));
  lessons.markUsed(needed.map(({ id }) => id));
  return render(needed).text;
}

/** Whether it names the file, a folder above it, or a glob that matches it. */
function concerns({ text, tags }: Lesson, path: string): boolean {
  const names = `${text} ${tags.join(" ")}`.match(PATH_OR_GLOB) ?? [];
  const globs = names.map((name) => name.replace(/^\.?\/|[/.]+$/g, "")).filter((name) => /\w/.test(name));
  return globs.some((glob) => picomatch.isMatch(path.replace(/^[./]*\//, ""), `**/${glob}{,/**}`, { dot: true }));
}
