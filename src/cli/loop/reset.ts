import type { Command } from "commander";
import { count } from "../../core/text.ts";
import { findLoop } from "../../jobs/loop/open.ts";
import { resetLoop } from "../../jobs/loop/reset.ts";
import { LessonStore } from "../../memory/lesson-store.ts";
import { branchOf } from "../../runs/record/records.ts";
import { print, warn } from "../print.ts";
import { withRunStore } from "../workspace-runs.ts";

export function define(command: Command): void {
  command.argument("[prompt]", "the loop's task (default: prompt.md)").action(async (given: string | undefined) => {
    const place = await findLoop(given, process.cwd(), process.env, warn);
    const lessons = new LessonStore(place.workspace, warn);
    const reset = withRunStore((store) => resetLoop(place, store, lessons), place.workspace);
    const archive = await reset.finally(() => lessons.close());
    const what = place.templated ? "the workspace and " : "";
    if (archive) print(`Archived ${what}${count(archive.lessons, "lesson")} in ${archive.dir}`);
    if (archive?.run && !place.templated) print(`The work so far is on the branch ${branchOf(archive.run)}`);
    print("The next run starts afresh.");
  });
}
