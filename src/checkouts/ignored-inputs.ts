// The files that an agent needs though git does not have them: its instructions, and the task lists that it is told of.

import { basename, join, normalize } from "node:path";
import { untrackedPaths } from "../platform/git.ts";
import { type Env, statOf } from "../platform/paths.ts";
import type { Repository } from "../platform/repository.ts";
import { Secrets } from "../platform/secrets.ts";
import { smallText } from "../platform/text-file.ts";
import { isInPackages } from "../toolchains/file-kinds.ts";

/** In any folder. An agent's settings and MCP servers are not among them, as they hold keys and grant permissions. */
const INSTRUCTION_FILES = [
  ...["AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", "QWEN.md", "PAWL.md"],
  ...["ACECLAW.md", ".cursorrules", ".windsurfrules", ".goosehints"],
];

/** At the root. */
const INSTRUCTION_PATHS = [
  ...[".claude/CLAUDE.md", ".claude/rules", ".claude/skills", ".claude/agents", ".claude/commands"],
  ...[".agents/skills", ".codex/skills", ".opencode/skills", ".cursor/rules", ".clinerules"],
  ...[".github/copilot-instructions.md", ".github/instructions"],
];

const NOTES = /\.(md|markdown|org|rst)$/i;
const DATA = /(\.(txt|json|jsonl|ya?ml|toml|csv)|(^|\/)[^./]+)$/i;
const TASK_NAME =
  /(?<![a-z])(tasks?|to-?dos?|plans?|prd|specs?|backlog|roadmap|progress|notes|features?|issues|stories|checklist)(?![a-z])/i;
/** What `setup` and `build` make in each checkout. */
const GENERATED = /(^|\/)(dist|build|target|out|bin)\//;
const MOST_FILES = 500;

/** The words of a brief that could be paths. Only these, not the brief, are sent to workers with a run's settings. */
export function pathsMentioned(text: string): string[] {
  const quoted = [...text.matchAll(/[`"]([^`"\n]{1,200}\.\w+)[`"]/g)].map(([, path = ""]) => path);
  const words = text.match(/[\p{L}\p{N}_.\-/]{1,200}/gu)?.map((word) => word.replace(/\.+$/, "")) ?? [];
  const paths = [...quoted, ...words.filter((word) => /[./]/.test(word) || /^[A-Z]{4,}$/.test(word))].map(normalize);
  return [...new Set(paths)].filter((path) => !/^(\/|\.\.?(\/|$))|\0/.test(path)).slice(0, MOST_FILES);
}

/** Leaves out what `isProvided` already, and a file that holds a secret: that is for `copy` to ask for. */
export async function findIgnoredInputs(
  repository: Repository,
  mentions: string[],
  isProvided: (path: string) => boolean,
  env: Env,
): Promise<{ paths: string[]; warnings: string[] }> {
  const { root } = repository;
  const instructions = await findInstructions(repository);
  // Instructions name task lists too, and import other files.
  const read = [...INSTRUCTION_FILES, ...instructions.filter((path) => INSTRUCTION_FILES.includes(basename(path)))];
  const indirect = read.flatMap((path) => pathsMentioned(smallText(join(root, path)) ?? ""));
  const named = (await ignoredAmong(repository, [...mentions, ...indirect])).filter(
    (path) => !isProvided(path) && !GENERATED.test(path) && !isInPackages(path),
  );

  const warnings = named
    .filter((path) => mentions.includes(path) && !isTaskList(path) && !instructions.includes(path))
    .map(
      (path) =>
        `The brief names ${path}, which git ignores, so checkouts lack it. If it is an input, list it under "copy".`,
    );
  const paths: string[] = [];
  const { mask } = new Secrets(env, [root]);
  for (const path of new Set([...instructions, ...named.filter(isTaskList)].slice(0, MOST_FILES))) {
    const text = smallText(join(root, path));
    if (text === undefined || isProvided(path)) continue;
    if (mask(text) === text) paths.push(path);
    else
      warnings.push(`${path} seems to hold a secret, so checkouts lack it. To give it anyway, list it under "copy".`);
  }
  return { paths, warnings };
}

function isTaskList(path: string): boolean {
  return NOTES.test(path) || (DATA.test(path) && TASK_NAME.test(path));
}

/** Those that git does not track. A folder without tracked files, such as `node_modules`, is not searched. */
async function findInstructions({ git, root }: Repository): Promise<string[]> {
  const untracked = await untrackedPaths(git);
  const present = INSTRUCTION_PATHS.filter((path) => statOf(join(root, path)));
  return [
    ...untracked.filter((path) => INSTRUCTION_FILES.includes(basename(path))),
    ...(present.length > 0 ? await git.list(["ls-files", "-z", "--others", "--", ...present]) : []),
  ];
}

/** The ignored files that these words name, and those in a folder with a name such as `specs/`. */
async function ignoredAmong({ git, root }: Repository, words: string[]): Promise<string[]> {
  const wanted = words.filter((word) => {
    const stat = statOf(join(root, word));
    return stat?.isDirectory() ? TASK_NAME.test(basename(word)) : stat?.isFile();
  });
  if (wanted.length === 0) return [];
  const paths = wanted.map((path) => `:(literal)${path}`);
  return git.list(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", ...paths]);
}
