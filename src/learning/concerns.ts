import type { Lesson } from "../core/lesson.ts";
import { termsOf } from "../memory/words.ts";

/** Words that most commands and paths share, and that say nothing of what one is for. */
const COMMONPLACE = new Set(termsOf("run exec npm npx pnpm yarn make node go sh bash cd env bin src lib js ts py 0"));
const QUOTED = /"([^"]{8,})"/;

export function isErrorTag(tag: string): boolean {
  return tag.startsWith("error:");
}

/**
 * A detector's lesson about a command is noise, unless the request names its command, its file or its error, or
 * `errors` holds the error's tag. Any other lesson may matter whatever the request.
 */
export function concernedWith(request: string, errors: string[]): (lesson: Lesson) => boolean {
  let asked: Set<string> | undefined;
  const isAsked = (term: string) => {
    asked ??= new Set(termsOf(request));
    return term.length > 1 && !COMMONPLACE.has(term) && asked.has(term);
  };
  return ({ source, pinned, tags, text }) => {
    if (source.kind !== "detector" || pinned || tags.length === 0) return true;
    const message = QUOTED.exec(text)?.[1];
    if (message && request.includes(message)) return true;
    return tags.some((tag) =>
      isErrorTag(tag)
        ? errors.includes(tag)
        : (tag.includes(" ") && request.includes(tag)) || termsOf(tag).some(isAsked),
    );
  };
}
