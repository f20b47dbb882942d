// What a team has written for Claude Code in `settings.json`, and Pawl's own agent obeys too.

import { join } from "node:path";
import { z } from "zod";
import { escapeRegExp } from "../core/text.ts";
import { type Env, userHome } from "../platform/paths.ts";
import { checkSettings, oneOrMore, parseSettings, section, words } from "../platform/settings.ts";
import { readTextIfPresent } from "../platform/text-file.ts";
import type { Workspace } from "../platform/workspace.ts";

export const SETTINGS_FILES = [".claude/settings.json", ".claude/settings.local.json"];

export function claudeHome(env: Env): string {
  return env.CLAUDE_CONFIG_DIR || join(userHome(env), ".claude");
}

const TOOL_NAMES: Record<string, string> = {
  bash: "Bash",
  read_file: "Read",
  write_file: "Write",
  edit_file: "Edit",
  list_directory: "LS",
  glob: "Glob",
  grep: "Grep",
  web_fetch: "WebFetch",
  web_search: "WebSearch",
  task: "Task",
  skill: "Skill",
};

/** The name that rules, matchers and scripts expect for one of the built-in agent's tools. */
export function claudeToolName(tool: string): string {
  return TOOL_NAMES[tool] ?? tool;
}

/** `Tool` or `Tool(pattern)`. */
export interface Rule {
  effect: "deny" | "ask";
  text: string;
  file: string;
  tool: string;
  pattern?: string;
}

const ruleList = oneOrMore(words("a rule such as Read(./.env)")).optional();
const settings = section({ permissions: z.optional(section({ deny: ruleList, ask: ruleList }, "ignore")) }, "ignore");

/** The project's and the user's, those that deny first. Throws if a file has some and cannot be read. */
export function permissionRules({ root, env }: Workspace): Rule[] {
  const own = join(claudeHome(env), "settings.json");
  const files = [...SETTINGS_FILES.map((file) => join(root, file)), own].flatMap((file) => {
    const text = readTextIfPresent(file) ?? "";
    if (!/\b(deny|ask)["']?\s*:/i.test(text)) return [];
    return { file, ...checkSettings(settings, parseSettings(file, text, "JSON")).permissions };
  });
  return (["deny", "ask"] as const).flatMap((effect) =>
    files.flatMap(({ file, [effect]: texts = [] }) =>
      texts.map((text) => ({ effect, text, file, ...splitRule(text) })),
    ),
  );
}

export function splitRule(text: string): Pick<Rule, "tool" | "pattern"> {
  const [, name = text, pattern] = /^([\w*-]+) *\((.*)\)$/s.exec(text) ?? [];
  const known = Object.values(TOOL_NAMES).find((tool) => tool.toLowerCase() === name.toLowerCase());
  return { tool: name === "Agent" ? "Task" : (known ?? name), pattern: pattern?.trim() || undefined };
}

/** `*` stands for any text. So does a final `:*`, and a final ` *` also matches where no word follows. */
export function matchesWildcard(pattern: string, text: string): boolean {
  const start = pattern.replace(/[ :]\*$/, "");
  const pieces = start.split(/\*+/).map(escapeRegExp);
  const rest = start === pattern ? "" : pattern.endsWith(":*") ? ".*" : "( .*)?";
  return new RegExp(`^${pieces.join(".*")}${rest}$`, "s").test(text);
}
