// The user's wishes as lines of AGENTS.md. A shared wish stays in the store, for branches and agents that lack the file.

import { join, relative } from "node:path";
import { isUserWritten, type Lesson } from "../core/lesson.ts";
import { oneLine } from "../core/text.ts";
import { realPathOf } from "../platform/paths.ts";
import { textOrEmpty } from "../platform/text-file.ts";
import type { Workspace } from "../platform/workspace.ts";
import type { Lessons } from "./lesson-store.ts";
import { inAnyCase } from "./tiers/tiers.ts";

type Say = (text: string) => void;

/** Outside code, `@name` would import a file. */
export const lineOf = ({ text }: Lesson) =>
  `- ${oneLine(text, Infinity).replace(/`[^`]+`|(?<=^|[\s(])(@\S*\w)/g, (all, name) => (name ? `\`${name}\`` : all))}`;

/** Tests for a wish's line, however a formatter has wrapped it, and whichever bullet it has. */
function isIn(markdown: string): (wish: Lesson) => boolean {
  const flat = `${oneLine(markdown.replace(/^[ \t]*([*+]|\d+\.) /gm, "- "), Infinity)} `;
  return (wish) => flat.includes(`${lineOf(wish)} `);
}

export const agentsFile = (root: string) => inAnyCase(join(root, "AGENTS.md")) ?? join(root, "AGENTS.md");

/** The user's own lessons, oldest first, each with the time at which its present text was shared. */
export function wishesOf(lessons: Lessons): (Lesson & { sharedAt?: string })[] {
  const own = lessons.standing(1000).filter((lesson) => isUserWritten(lesson) && !lesson.global);
  return own.reverse().map((wish) => {
    const history = lessons.history.of(wish.id);
    const since = history.findLast(({ event, detail }) => event === "shared" || /^(archived|version)/.test(detail));
    return { ...wish, sharedAt: since?.event === "shared" ? since.at : undefined };
  });
}

/** The ids of the wishes that AGENTS.md holds, in the working tree or in `commit`. It archives those that were removed. */
export async function wishesInFile(workspace: Workspace, lessons: Lessons, say: Say, commit?: string) {
  const { root, repository } = workspace;
  const [wishes, path] = [wishesOf(lessons), agentsFile(root)];
  if (wishes.length === 0) return [];
  const [isInTree, file] = [isIn(textOrEmpty(path)), relative(root, realPathOf(path) ?? path)];
  for (const wish of wishes.filter((wish) => wish.sharedAt && !isInTree(wish))) {
    const since = `--since=${wish.sharedAt?.slice(0, 19)}Z`;
    const changes = await repository?.git.ask(["log", "-p", "--no-textconv", "--no-color", since, "HEAD", "--", file]);
    // Without a commit that had it, this is another branch, or the user has kept it to themselves.
    if (changes !== undefined && !isIn(changes.replace(/^[+-]/gm, ""))(wish)) continue;
    lessons.setState(wish.id, "archived", "its line was removed from AGENTS.md");
    say(`Archived "${oneLine(wish.text)}", which has left AGENTS.md. To undo: pawl memory restore ${wish.id}`);
  }
  const committed = commit && ((await repository?.git.ask(["cat-file", "blob", `${commit}:${file}`])) ?? "");
  return wishes.filter(committed === undefined ? isInTree : isIn(committed)).map(({ id }) => id);
}
