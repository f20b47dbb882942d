import { basename } from "node:path";
import { type Command, Option } from "commander";
import { count } from "../../core/text.ts";
import { ALL_STATES } from "../../memory/lesson-store.ts";
import { toSkill } from "../../memory/skill.ts";
import { toSkillbook } from "../../memory/skillbook.ts";
import { findWorkspace } from "../../platform/workspace.ts";
import { print, printJson, warn } from "../print.ts";
import { withLessons } from "./store.ts";

export function define(command: Command): void {
  command
    .addOption(new Option("--format <name>", "the format to print").choices(["jsonl", "ace", "skill"]).default("jsonl"))
    .action(({ format }: { format: "jsonl" | "ace" | "skill" }) =>
      withLessons(async (store) => {
        if (format === "skill") {
          // A skill goes straight to an agent, so it holds nothing whose signature went unchecked.
          const { root } = await findWorkspace(process.cwd(), process.env);
          return print(toSkill(store.list(), basename(root)));
        }
        const { suspects } = store.audit();
        const unchecked = suspects.filter(({ cause }) => cause === "key-lost").map(({ lesson }) => lesson);
        const edited = suspects.length - unchecked.length;
        const lessons = [...unchecked, ...store.list(ALL_STATES)];
        if (unchecked.length > 0) warn(`Exported ${count(unchecked.length, "lesson")} unchecked: the key is lost.`);
        if (edited > 0) warn(`Left out ${count(edited, "lesson")} changed outside Pawl. See: pawl memory verify`);
        if (format === "ace") printJson(toSkillbook(lessons));
        else for (const lesson of lessons) printJson(lesson, 0);
      }),
    );
}
