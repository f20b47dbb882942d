// Finds what the user typed to other agents' programs in one workspace.

import { createReadStream, existsSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { lines } from "../platform/output.ts";
import { isInsideAny } from "../platform/paths.ts";
import type { Workspace } from "../platform/workspace.ts";
import { claudeConversations } from "./claude-code/conversations.ts";
import { codexConversations } from "./codex/conversations.ts";
import type { ConversationFormat, SavedStatement } from "./conversation-format.ts";

export const CONVERSATION_FORMATS = { "claude-code": claudeConversations, codex: codexConversations };

export type Program = keyof typeof CONVERSATION_FORMATS;

export interface SavedConversation {
  program: Program;
  /** Changes when the file grows. */
  version: string;
  statements: SavedStatement[];
}

/** Leaves out the versions and the statements that `wasRead`. Of another workspace's file it reads up to the folder's name. */
export async function savedConversations(workspace: Workspace, program: Program, wasRead: (key: string) => boolean) {
  const format = CONVERSATION_FORMATS[program];
  const folder = format.folder(workspace.env);
  const listed = (await workspace.repository?.git.list(["worktree", "list", "--porcelain", "-z"])) ?? [];
  const roots = [workspace.root, ...listed.flatMap((field) => /^worktree (.*)/s.exec(field)?.[1] ?? [])];
  /** A repository inside this one is another. So is any folder below a workspace that is no repository. */
  const isOurs = (cwd: string): boolean =>
    roots.includes(cwd) ||
    (listed.length > 0 &&
      isInsideAny(roots, cwd) &&
      !existsSync(join(cwd, ".git")) &&
      dirname(cwd) !== cwd &&
      isOurs(dirname(cwd)));

  const found: SavedConversation[] = [];
  for (const file of existsSync(folder) ? format.files(folder, roots) : []) {
    const stat = file.endsWith(".jsonl") ? statSync(file, { throwIfNoEntry: false }) : undefined;
    const version = `${file}:${stat?.size}`;
    if (!stat?.isFile() || wasRead(version)) continue;
    const statements = await statementsIn(file, format, isOurs);
    if (statements) found.push({ program, version, statements: statements.filter(({ id }) => !wasRead(id)) });
  }
  return found;
}

async function statementsIn(file: string, format: ConversationFormat, isOurs: (cwd: string) => boolean) {
  let statements: SavedStatement[] | undefined;
  for await (const line of lines(createReadStream(file))) {
    if (!statements) {
      const cwd = format.cwdOf(line);
      if (cwd === undefined) continue;
      if (cwd === null || !isOurs(cwd)) return undefined;
      statements = [];
    }
    const statement = format.statementOf(line);
    if (statement?.text.trim()) statements.push(statement);
  }
  return statements;
}
