import type { Lesson, LessonState, NewLesson, Rating, Source } from "../core/lesson.ts";

/**
 * A workspace's lessons, which any number of processes may use at once. Text is masked before it is stored.
 * Nothing is returned whose signature fails, and nothing is ever deleted on a machine's word.
 */
export interface Lessons {
  /** A near-duplicate merges into the lesson that it repeats, which is returned instead. */
  add(lesson: NewLesson): Promise<{ lesson: Lesson; merged: boolean }>;
  get(id: string): Lesson | undefined;
  /** Oldest first. Default: all that are not archived. */
  list(states?: LessonState[]): Lesson[];
  /** The best matches first. Any text is a valid query, however long. Default: all that are not archived. */
  search(query: string, limit: number, states?: LessonState[]): Lesson[];
  /** The promoted and in-use lessons that matter whatever the task: pinned, then a person's, then the best rated and newest. */
  foremost(limit: number): Lesson[];
  /** A new version of the text. */
  rewrite(id: string, text: string, source: Source, quote?: boolean): Promise<Lesson>;
  rate(id: string, rating: Rating): void;
  /** The reason goes into the lesson's history. */
  setState(id: string, state: LessonState, reason: string): void;
  /** Counts a use, and moves a promoted lesson to in use. */
  markUsed(ids: string[]): void;
  /** Text without the secrets that this workspace knows of, or that look like one. */
  mask(text: string): Promise<string>;
  close(): void;
}
