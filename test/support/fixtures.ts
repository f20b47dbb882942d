import { onTestFinished } from "vitest";
import { Project } from "./project.ts";

/** A `Project` that is removed when the test ends. */
export function project(files, options) {
  const made = new Project(files, options);
  onTestFinished(() => made.remove());
  return made;
}
