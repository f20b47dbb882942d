import type { Statement } from "../core/lesson.ts";
import type { Env } from "../platform/paths.ts";

/** Something that the user typed to another program. A copy of the conversation keeps its `id`. */
export type SavedStatement = Statement & { id: string; at: string };

/** How an agent's program saves its conversations: one file each, with a JSON value on every line. */
export interface ConversationFormat {
  folder(env: Env): string;
  /** The files that may be of conversations in or below these working trees. */
  files(folder: string, roots: string[]): string[];
  /** The first line that gives a folder says where the conversation was held. Null if no person held it. */
  cwdOf(line: string): string | null | undefined;
  statementOf(line: string): SavedStatement | undefined;
}
