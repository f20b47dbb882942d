import { realpathSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { PawlError, UsageError } from "../../core/errors.ts";
import { oneLine } from "../../core/text.ts";
import { type Env, isInside, pawlHome, privateDir } from "../../platform/paths.ts";
import { readTextIfPresent, writeAtomically } from "../../platform/text-file.ts";
import { findWorkspace } from "../../platform/workspace.ts";

const NOTE_CHARACTERS = 500;
/** Together these keep the file within one section of the system prompt, so that no note goes unread. */
const MOST_LINES = 200;
const MOST_CHARACTERS = 16_000;
const LOCK_WAIT_MS = 5000;

export function notesPath(storeDir: string): string {
  return join(storeDir, "memory", "MEMORY.md");
}

/** The store of the workspace that an agent in `cwd` works for. A run's checkout lies inside that store. */
export async function storeAround(cwd: string, env: Env): Promise<string> {
  const [stores, here] = [realpathSync(privateDir(pawlHome(env), "workspaces")), realpathSync(cwd)];
  const [store] = isInside(stores, here) ? relative(stores, here).split(sep) : [];
  return store ? join(stores, store) : (await findWorkspace(cwd, env)).storeDir;
}

/** Adds a line to the agent's MEMORY.md. A full file refuses it, and drops nothing. */
export async function addNote(storeDir: string, text: string, mask: (text: string) => string): Promise<void> {
  if (text.length > NOTE_CHARACTERS) throw new UsageError(`A note is limited to ${NOTE_CHARACTERS} characters.`);
  const note = oneLine(mask(text), Infinity);
  if (!note) throw new UsageError("A note needs a text.");
  await edit(storeDir, (lines) => {
    const next = lines.includes(`- ${note}`) ? lines : [...lines, `- ${note}`];
    if (next.length <= MOST_LINES && next.join("\n").length <= MOST_CHARACTERS) return next;
    throw new UsageError(
      `MEMORY.md is full (${MOST_LINES} lines or ${MOST_CHARACTERS} characters). Drop a note first.`,
    );
  });
}

/** Removes the line that is `words`, or else the only one that holds them. */
export function dropNote(storeDir: string, words: string): Promise<void> {
  const wanted = oneLine(words, Infinity);
  return edit(storeDir, (lines) => {
    const exact = lines.filter((line) => line === `- ${wanted}`);
    const found = exact.length > 0 ? exact : lines.filter((line) => wanted && line.includes(wanted));
    if (found.length === 0) throw new UsageError("No note holds these words.");
    if (new Set(found).size > 1) throw new UsageError(`${found.length} notes hold these words. Give more of one.`);
    return lines.filter((line) => line !== found[0]);
  });
}

/** Under a lock, since chats and parallel attempts share the file. */
async function edit(storeDir: string, change: (lines: string[]) => string[]): Promise<void> {
  // Every session reads this file and few write it, so SQLite stays off the start-up path.
  const { tryLock } = await import("../../platform/lock.ts");
  const path = notesPath(storeDir);
  const lock = tryLock(join(privateDir(dirname(path)), "notes.lock"), LOCK_WAIT_MS);
  if (!lock) throw new PawlError("Another process is writing MEMORY.md. Try again.");
  try {
    const text = readTextIfPresent(path)?.trim();
    writeAtomically(path, [...change(text ? text.split("\n") : []), ""].join("\n"), 0o600);
  } finally {
    lock.release();
  }
}
