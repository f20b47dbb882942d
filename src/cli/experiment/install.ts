import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Command, Option } from "commander";
import { UsageError } from "../../core/errors.ts";
import { chosenFrom } from "../../core/suggest.ts";
import { userHome } from "../../platform/paths.ts";
import { readTextIfPresent, writeAtomically } from "../../platform/text-file.ts";
import { workspaceHere } from "../here.ts";
import { note, print } from "../print.ts";
import { SKILL, SKILL_NAME } from "./skill.ts";

/** Where each agent looks for skills: below a project's root, and below the user's home. */
const SKILL_FOLDERS = {
  "claude-code": { local: ".claude/skills", global: ".claude/skills" },
  codex: { local: ".codex/skills", global: ".codex/skills" },
  opencode: { local: ".opencode/skills", global: ".config/opencode/skills" },
  goose: { local: ".agents/skills", global: ".agents/skills" },
};
const NAMES = Object.keys(SKILL_FOLDERS) as (keyof typeof SKILL_FOLDERS)[];

interface Flags {
  agent: string;
  global?: boolean;
  force?: boolean;
}

export function define(command: Command): void {
  command
    .option("--agent <names>", `one or more of ${NAMES.join(", ")}`, "claude-code")
    .addOption(new Option("--local", "install in this project (the default)").conflicts("global"))
    .option("--global", "install in your home, for every project")
    .option("--force", "replace a copy that differs")
    .action(async (flags: Flags) => {
      const base = flags.global ? userHome(process.env) : (await workspaceHere()).root;
      const files = flags.agent
        .split(",")
        .map((agent) => join(base, foldersOf(agent)[flags.global ? "global" : "local"], SKILL_NAME, "SKILL.md"));
      const differing = flags.force ? undefined : files.find((file) => (readTextIfPresent(file) ?? SKILL) !== SKILL);
      if (differing) throw new UsageError(`${differing} exists and differs. Add --force to replace it.`);
      for (const file of files) {
        mkdirSync(dirname(file), { recursive: true });
        writeAtomically(file, SKILL);
        print(`Installed ${file}`);
      }
      note(`Now ask your agent to use ${SKILL_NAME}, as in: create an experiment to make the tests faster`);
    });
}

function foldersOf(spec: string) {
  return SKILL_FOLDERS[chosenFrom(NAMES, spec.replace(/:.*/, ""), "--agent")];
}
