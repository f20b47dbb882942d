import { writeFileSync } from "node:fs";
import { relative } from "node:path";
import type { Command } from "commander";
import { createTwoFilesPatch } from "diff";
import { PawlError } from "../../core/errors.ts";
import { count } from "../../core/text.ts";
import { planSharing, wishesToShare } from "../../jobs/learn/share.ts";
import { untilInterrupted } from "../interrupt.ts";
import { note, print, warn } from "../print.ts";
import { askOnce, isYes } from "../questions.ts";
import { resolveLesson, withLessons } from "./shared.ts";

export function define(command: Command): void {
  command
    .argument("[id...]", "the lessons of yours to share (default: all that were not shared before)")
    .option("-y, --yes", "write the lines without asking")
    .action((typed: string[], { yes }: { yes?: boolean }) =>
      withLessons(async (store, workspace) => {
        const named = typed.map((id) => resolveLesson(store, id).id);
        const wishes = await wishesToShare(workspace, store, named, { say: note, warn });
        if (wishes.length === 0) return note("There is no wish that has not been shared.");

        const edits = planSharing(workspace, wishes);
        const names = edits.map(({ path }) => relative(workspace.root, path));
        for (const [at, { before, after }] of edits.entries()) {
          const patch = createTwoFilesPatch(`a/${names[at]}`, `b/${names[at]}`, before, after);
          print(
            patch
              .replace(/^.*?^(?=--- )/ms, "")
              .replaceAll("\r", "")
              .trimEnd(),
          );
        }
        const answer = yes ? "yes" : await untilInterrupted((signal) => askOnce("Write this? [y/N]", signal));
        if (!isYes(answer ?? "")) return note("Nothing was written. To share only some: pawl memory share ID…");
        if (JSON.stringify(planSharing(workspace, wishes)) !== JSON.stringify(edits))
          throw new PawlError(`${names.join(" or ")} has changed meanwhile, so nothing was written. Run this again.`);
        for (const { path, after } of edits) writeFileSync(path, after);
        for (const { id } of wishes) store.own.history.record(id, "shared", "as a line of AGENTS.md");
        note(`Added ${count(wishes.length, "line")}. Commit ${names.join(" and ")} to give them to your team.`);
      }),
    );
}
