// What `pawl memory share` would write.

import { lstatSync, realpathSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { UsageError } from "../../core/errors.ts";
import type { Lesson } from "../../core/lesson.ts";
import type { Messages } from "../../core/reporter.ts";
import { Wishes } from "../../learning/wishes/wishes.ts";
import type { Lessons } from "../../memory/lesson-store.ts";
import { agentsFile, lineOf, wishesInFile, wishesOf } from "../../memory/sharing.ts";
import { inAnyCase, WORKSPACE_FILES } from "../../memory/tiers/tiers.ts";
import { leadsInside, realPathOf } from "../../platform/paths.ts";
import { readTextIfPresent, textOrEmpty } from "../../platform/text-file.ts";
import type { Workspace } from "../../platform/workspace.ts";

const HEADING = "## Standing wishes";
const SECTION = /## Standing wishes(\r?\n)+([-* ].*\r?\n)*/;

type Edit = { path: string; before: string; after: string };

/** The `named` wishes or else all that were never shared, less those that the file has. */
export async function wishesToShare(workspace: Workspace, lessons: Lessons, named: string[], report: Messages) {
  const inFile = await wishesInFile(workspace, lessons, report.say);
  const own = wishesOf(lessons);
  const foreign = named.find((id) => !own.some((wish) => wish.id === id));
  if (foreign) throw new UsageError(`Lesson ${foreign} is not one of yours in use here. See: pawl memory list`);
  const missing = own.filter(({ id }) => !inFile.includes(id));
  if (named.length > 0) return missing.filter(({ id }) => named.includes(id));

  const wishes = new Wishes(workspace, lessons, report);
  const unchecked = wishes.unchecked();
  wishes.close();
  if (unchecked.length > 0)
    report.warn(`Left out, since they may be orders for one occasion: ${unchecked.join(", ")}. Name any to share.`);
  return missing.filter(({ id, sharedAt }) => !sharedAt && !unchecked.includes(id));
}

/** The files as they would be with the wishes added. Every other byte stays as it is. */
export function planSharing({ root }: Workspace, wishes: Lesson[]): Edit[] {
  const edit = (path: string, change: (text: string, lines: (...all: string[]) => string) => string): Edit => {
    if (lstatSync(path, { throwIfNoEntry: false }) && !leadsInside(root, path))
      throw new UsageError(`${path} is a link that leaves the repository. Replace it with a copy.`);
    const before = readTextIfPresent(path) === undefined ? "" : textOrEmpty(path);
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
  const linked = other && (/@\S*AGENTS\.md/i.test(textOrEmpty(other)) || realpathSync(other) === realPathOf(path));
  if (!other || linked || !/CLAUDE\.md$/i.test(other)) return [agents];
  return [agents, edit(other, (text, lines) => text + lines("", `@${relative(dirname(other), path)}`))];
}
