// Custom commands and skills, in the formats of Claude Code and of the Agent Skills standard.

import { realpathSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { z } from "zod";
import { messageOf, UsageError } from "../../../core/errors.ts";
import { joinParagraphs, oneLine, shellQuote } from "../../../core/text.ts";
import { isInside, namesIn, userHome } from "../../../platform/paths.ts";
import { readText } from "../../../platform/text-file.ts";
import type { Workspace } from "../../../platform/workspace.ts";

export interface PromptFile {
  /** What follows the slash. A command in a subfolder is `folder:name`. */
  name: string;
  kind: "command" | "skill";
  origin: "project" | "user";
  path: string;
  description: string;
  argumentHint: string;
  forUser: boolean;
  forModel: boolean;
  body: string;
}

const SKILL_FOLDERS = [".claude/skills", ".agents/skills"];
const COMMAND_FOLDER = ".claude/commands";
const DEEPEST_COMMAND = 3;

const FRONTMATTER = /^\s*---[ \t]*\n(?:(.*?)\n)??---[ \t]*(?:\n|$)/s;
const PLACEHOLDER =
  /(?<=^|\s)(?:!`([^`\n]+)`|```! *\n(.+?)\n *```)|\$ARGUMENTS\[(\d+)\]|\$ARGUMENTS\b|\$(\d)(?!\d|[.,]\d)|\$\{CLAUDE_SKILL_DIR\}/gs;

// The failsafe schema of YAML gives only strings, lists and maps.
const text = z.union([z.string(), z.array(z.string()).transform((items) => `[${items.join(", ")}]`)]).nullish();
const fields = z.object({
  name: text,
  description: text,
  "argument-hint": text,
  "disable-model-invocation": text,
  "user-invocable": text,
});

/** Of two with one name, the project's wins over the user's, and a skill over a command. A broken file is a warning. */
export async function findPromptFiles({ root, env }: Workspace, warn: (text: string) => void): Promise<PromptFile[]> {
  const byName = new Map<string, PromptFile>();
  for (const base of new Set([root, userHome(env)])) {
    const origin = base === userHome(env) ? "user" : "project";
    for (const found of [...skillsIn(base), ...commandsIn(join(base, COMMAND_FOLDER), [])]) {
      try {
        if (origin === "project" && !isInside(realpathSync(root), realpathSync(found.path))) {
          throw new UsageError("it is a link that leaves the project. Replace it with a copy.");
        }
        const file = await readPromptFile({ ...found, origin });
        if (!byName.has(file.name)) byName.set(file.name, file);
      } catch (error) {
        warn(`${found.path}: this ${found.kind} is left out: ${oneLine(messageOf(error), 300)}`);
      }
    }
  }
  return [...byName.values()];
}

type Found = Pick<PromptFile, "name" | "kind" | "path">;

function skillsIn(base: string): Found[] {
  const folders = SKILL_FOLDERS.flatMap((folder) => entriesOf(join(base, folder)));
  return folders.flatMap((folder): Found[] => {
    const path = entriesOf(folder).find((file) => basename(file).toLowerCase() === "skill.md");
    return path ? [{ name: basename(folder), kind: "skill", path }] : [];
  });
}

function commandsIn(folder: string, parents: string[]): Found[] {
  return entriesOf(folder).flatMap((path): Found[] => {
    const names = [...parents, basename(path).replace(/\.md$/i, "")];
    if (/\.md$/i.test(path)) return [{ name: names.join(":"), kind: "command", path }];
    return parents.length < DEEPEST_COMMAND ? commandsIn(path, names) : [];
  });
}

/** Sorted, so that every session sends the same list. A folder that cannot be listed has none. */
function entriesOf(folder: string): string[] {
  return namesIn(folder)
    .sort()
    .map((name) => join(folder, name));
}

async function readPromptFile(found: Found & Pick<PromptFile, "origin">): Promise<PromptFile> {
  const content = readText(found.path);
  const [block = "", yaml = ""] = FRONTMATTER.exec(content) ?? [];
  if (!block && /^\s*---[ \t]*\n/.test(content)) throw new UsageError('its frontmatter has no closing "---".');
  const body = content.slice(block.length).trim();
  if (!body) throw new UsageError("it has no instructions.");
  const head = yaml.trim() ? await parseFrontmatter(yaml) : {};
  return {
    ...found,
    name: oneLine((found.kind === "skill" && head.name) || found.name, 64)
      .replaceAll(" ", "-")
      .toLowerCase(),
    description: oneLine(head.description || body.replace(/^#+ */, "").replace(/\n.*/s, ""), 1024),
    argumentHint: oneLine(head["argument-hint"] ?? "", 60),
    forUser: head["user-invocable"]?.toLowerCase() !== "false",
    forModel: found.kind === "skill" && head["disable-model-invocation"]?.toLowerCase() !== "true",
    body,
  };
}

async function parseFrontmatter(yaml: string): Promise<z.output<typeof fields>> {
  // The package is CommonJS, so once it is bundled a dynamic import has only its default.
  const { parseDocument } = (await import("yaml")).default;
  const parse = (source: string) => parseDocument(source, { schema: "failsafe", logLevel: "error" });
  const fieldsOf = (document: ReturnType<typeof parse>) => {
    try {
      return document.errors.length > 0 ? undefined : fields.parse(document.toJS() ?? {});
    } catch {
      return undefined; // Also `*.ts`, which YAML reads as an alias.
    }
  };
  const strict = fieldsOf(parse(yaml));
  if (strict) return strict;
  // `argument-hint: [id] [priority]` and `description: Use when: …` are not YAML, but are common and work elsewhere.
  const repaired = yaml.replace(/^(?!name:)([\w-]+): +(.+(?:\n+[ \t].*)*)/gm, (entry, key: string, value: string) =>
    fieldsOf(parse(entry)) ? entry : `${key}: ${JSON.stringify(value)}`,
  );
  const document = parse(repaired);
  const [error] = document.errors;
  if (error) throw new UsageError(`its frontmatter is not YAML: ${error.message.replace(/:?\n.*/s, "")}.`);
  const data = fieldsOf(document);
  if (!data) throw new UsageError("its frontmatter must be lines of `key: text`.");
  return data;
}

/** The file that a message such as `/review src` calls, and its arguments. `project:` and `user:` may precede a name. */
export function findInvocation(message: string, files: PromptFile[]) {
  const [, word = "", args = ""] = /^\/(\S+)\s*(.*)$/s.exec(message) ?? [];
  const wanted = word.toLowerCase();
  const file = files.find(({ name, origin, forUser }) => forUser && [name, `${origin}:${name}`].includes(wanted));
  return file && { file, args: args.trim() };
}

/** The commands in its `` !`…` `` placeholders, and in code blocks marked `!`. */
export function shellCommandsOf({ body }: PromptFile): string[] {
  return [...body.matchAll(PLACEHOLDER)].flatMap(([, line, block]) => line ?? block ?? []);
}

/** Fills the placeholders in one pass, so that neither an argument nor a command's output is read as one. */
export async function expand(file: PromptFile, args: string, run: (command: string) => Promise<string>) {
  const { body, kind, path } = file;
  const words = [...args.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(([all, double, single]) => double ?? single ?? all);
  // Claude Code counts from $0. Its earlier versions, Codex and pi count from $1.
  const firstNumber = /\$0(?![\d.,]\d)/.test(body) ? 0 : 1;
  const outputs: string[] = [];
  for (const command of shellCommandsOf(file)) outputs.push(await run(withVariables(command, args, words, path)));

  let usesArguments = /\$ARGUMENTS/.test(body);
  const filled = body.replace(PLACEHOLDER, (all, line?: string, block?: string, index?: string, number?: string) => {
    if (line ?? block) return outputs.shift() ?? "";
    if (index) return words[Number(index)] ?? "";
    if (!number) return all === "$ARGUMENTS" ? args : dirname(path);
    const word = words[Number(number) - firstNumber];
    usesArguments ||= word !== undefined;
    return word ?? all;
  });
  const folder = kind === "skill" ? `The files of this skill are in ${dirname(path)}.` : "";
  return joinParagraphs([folder, filled, args && !usesArguments ? `ARGUMENTS: ${args}` : ""]);
}

/** Arguments reach a command as shell variables, so that they stay text. */
function withVariables(command: string, args: string, words: string[], path: string): string {
  return [
    command.includes("ARGUMENTS") && `ARGUMENTS=${shellQuote(args)}`,
    command.includes("CLAUDE_SKILL_DIR") && `CLAUDE_SKILL_DIR=${shellQuote(dirname(path))}`,
    /\$\d/.test(command) && `set -- ${words.map(shellQuote).join(" ")}`,
    command,
  ]
    .filter(Boolean)
    .join("; ");
}
