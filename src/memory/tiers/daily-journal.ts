import { appendFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { oneLine } from "../../core/text.ts";
import { privateDir } from "../../platform/paths.ts";
import { Secrets } from "../../platform/secrets.ts";
import { readText, readTextIfPresent, writeAtomically } from "../../platform/text-file.ts";
import type { Workspace } from "../../platform/workspace.ts";

const NOTE_CHARACTERS = 300;
const DAY_BYTES = 50_000;
const SHOWN_CHARACTERS = 2000;

const markOf = (turn: string) => ` <!-- ${turn} -->`;
const recentDays = (now: Date) => [new Date(now.getFullYear(), now.getMonth(), now.getDate() - 1), now];

/** Adds a line to today's page. Give it what was asked and done, never tool output: later chats are shown it. */
export async function noteInJournal(
  workspace: Workspace,
  text: string,
  { turn = "", now = new Date() } = {},
): Promise<void> {
  // Masked first, since a secret that was cut in two could no longer be recognised.
  const note = oneLine(new Secrets(workspace.env, [workspace.root]).mask(text), NOTE_CHARACTERS);
  if (!note) return;
  const path = pageOf(workspace, now);
  privateDir(dirname(path));
  appendFileSync(path, `- ${now.toTimeString().slice(0, 5)} ${note}${turn && markOf(turn)}\n`, { mode: 0o600 });
  // A character takes up to three bytes.
  if (statSync(path).size > DAY_BYTES) writeAtomically(path, `${newestLines(readText(path), DAY_BYTES / 4)}\n`, 0o600);
}

/** Removes the lines of turns that the user has undone, from the pages that are still shown. */
export function strikeFromJournal(workspace: Workspace, turns: string[], now = new Date()): void {
  for (const path of recentDays(now).map((day) => pageOf(workspace, day))) {
    const lines = readTextIfPresent(path)?.split("\n") ?? [];
    const kept = lines.filter((line) => !turns.some((turn) => line.endsWith(markOf(turn))));
    if (kept.length < lines.length) writeAtomically(path, kept.join("\n"), 0o600);
  }
}

/** The newest lines of yesterday and of today, under their dates. */
export function recentJournal(workspace: Workspace, now: Date): { text: string; cut: boolean } {
  const pages = recentDays(now).flatMap((day) => {
    const whole = readTextIfPresent(pageOf(workspace, day))
      ?.replace(/ <!-- \S+ -->$/gm, "")
      .trim();
    return whole ? { day, whole, shown: newestLines(whole, SHOWN_CHARACTERS) } : [];
  });
  return {
    text: pages.map(({ day, shown }) => `${dateOf(day)}\n${shown}`).join("\n"),
    cut: pages.some(({ whole, shown }) => shown !== whole),
  };
}

export function journalDir({ storeDir }: Workspace): string {
  return join(storeDir, "memory", "journal");
}

function pageOf(workspace: Workspace, day: Date): string {
  return join(journalDir(workspace), `${dateOf(day)}.md`);
}

function newestLines(text: string, limit: number): string {
  const lines = text.trim();
  return lines.length <= limit ? lines : lines.slice(-limit).replace(/^[^\n]*\n?/, "");
}

/** The local date, as 2026-01-31. */
function dateOf(day: Date): string {
  return new Date(day.getTime() - day.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
