// The user's wishes as lines of AGENTS.md. A shared wish stays in the store, for branches and agents that lack the file.
import { existsSync, lstatSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { UsageError } from "../core/errors.ts";
import { isUserWritten, type Lesson } from "../core/lesson.ts";
import { oneLine } from "../core/text.ts";
import { isInside } from "../platform/paths.ts";
import { readTextIfPresent } from "../platform/text-file.ts";
import type { Workspace } from "../platform/workspace.ts";
import type { Lessons } from "./lesson-store.ts";
import { inAnyCase, WORKSPACE_FILES } from "./tiers/tiers.ts";

const HEADING = "## Standing wishes";
const SECTION = /## Standing wishes(\r?\n)+([-* ].*\r?\n)*/;

type Edit = { path: string; before: string; after: string };

/** Outside code, `@name` would import a file. */
const lineOf = ({ text }: Lesson) =>
  `- ${oneLine(text, Infinity).replace(/`[^`]+`|(?<=^|[\s(])(@\S*\w)/g, (all, name) => (name ? `\`${name}\`` : all))}`;

/** However a formatter has wrapped it, and whichever bullet it has. */
const holds = (markdown: string, wish: Lesson) =>
  `${oneLine(markdown.replace(/^\s*([*+]|\d+\.) /gm, "- "), Infinity)} `.includes(`${lineOf(wish)} `);

const agentsFile = (root: string) => inAnyCase(join(root, "AGENTS.md")) ?? join(root, "AGENTS.md");
const isSameFile = (a: string, b: string) => existsSync(b) && realpathSync(a) === realpathSync(b);
const contentOf = (path: string) =>
  statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, "utf8") : "";

/** The user's own lessons, oldest first, each with the time at which its present text was shared. */
export function wishesOf(lessons: Lessons): (Lesson & { sharedAt?: string })[] {
  const own = lessons.standing(1000).filter((lesson) => isUserWritten(lesson) && !lesson.global);
  return own.reverse().map((wish) => {
    const since = lessons.history
      .of(wish.id)
      .findLast(({ event, detail }) => event === "shared" || /^(archived|version)/.test(detail));
    return { ...wish, sharedAt: since?.event === "shared" ? since.at : undefined };
  });
}

/** The ids of the wishes that AGENTS.md holds, in the working tree or in `commit`. It archives those that were removed. */
export async function wishesInFile(
  workspace: Workspace,
  lessons: Lessons,
  say: (text: string) => void,
  commit?: string,
) {
  const { root, repository } = workspace;
  const [wishes, path] = [wishesOf(lessons), agentsFile(root)];
  if (wishes.length === 0) return [];
  const [text, file] = [contentOf(path), relative(root, existsSync(path) ? realpathSync(path) : path)];
  for (const wish of wishes.filter((wish) => wish.sharedAt && !holds(text, wish))) {
    const log = [
      "log",
      "-p",
      "--no-textconv",
      "--no-color",
      `--since=${wish.sharedAt?.slice(0, 19)}Z`,
      "HEAD",
      "--",
      file,
    ];
    const changes = await repository?.git.ask(log);
    // Without a commit that had it, this is another branch, or the user has kept it to themselves.
    if (changes !== undefined && !holds(changes.replace(/^[+-]/gm, ""), wish)) continue;
    lessons.setState(wish.id, "archived", "its line was removed from AGENTS.md");
    say(
      `Archived "${oneLine(wish.text)}", since it was removed from AGENTS.md. To undo: pawl memory restore ${wish.id}`,
    );
  }
  const committed = commit && ((await repository?.git.ask(["cat-file", "blob", `${commit}:${file}`])) ?? "");
  return wishes.filter((wish) => holds(committed ?? text, wish)).map(({ id }) => id);
}

/** The files as they would be with the wishes added. Every other byte stays as it is. */
export function planSharing({ root }: Workspace, wishes: Lesson[]): Edit[] {
  const edit = (path: string, change: (text: string, lines: (...all: string[]) => string) => string): Edit => {
    if (lstatSync(path, { throwIfNoEntry: false }) && !(existsSync(path) && isInside(root, realpathSync(path))))
      throw new UsageError(`${path} is a link that leaves the repository. Replace it with a copy.`);
    const before = readTextIfPresent(path) === undefined ? "" : contentOf(path);
    const end = before.includes("\r\n") ? "\r\n" : "\n";
    const lines = (...all: string[]) => all.join(end) + end;
    return { path, before, after: change(before.trim() && !before.endsWith("\n") ? before + end : before, lines) };
  };
  const [path, items] = [agentsFile(root), wishes.map(lineOf)];
  const other = WORKSPACE_FILES.slice(2).flatMap((name) => inAnyCase(join(root, name)) ?? [])[0];
  const agents = edit(path, (text, lines) => {
    if (SECTION.test(text)) return text.replace(SECTION, (section) => section + lines(...items));
    // Pawl reads the other file only where there is no AGENTS.md, and Claude Code the reverse, so each imports the other.
    const opening = text.trim() ? [""] : other ? [`@${relative(root, other)}`, ""] : [];
    return text + lines(...opening, HEADING, "", ...items);
  });
  const linked = other && (/@\S*AGENTS\.md/i.test(contentOf(other)) || isSameFile(other, path));
  if (!other || linked || !/CLAUDE\.md$/i.test(other)) return [agents];
  return [agents, edit(other, (text, lines) => text + lines("", `@${relative(dirname(other), path)}`))];
}
