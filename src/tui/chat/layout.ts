import { sep } from "node:path";
import { truncateToWidth, visibleWidth, wrapTextWithAnsi } from "@earendil-works/pi-tui";
import { table as aligned, oneLine } from "../../core/text.ts";
import { type Env, userHome } from "../../platform/paths.ts";
import { printable, withVisibleControls } from "../../platform/terminal-text.ts";
import type { Paint, Style } from "../style.ts";

/** Something to show, laid out for a width. */
export type Block = (width: number, style: Style) => string[];

/** Anyone's text, fit to be measured and shown: a tab's width would depend on where it falls. */
export function plain(text: string): string {
  return printable(text).replaceAll("\t", "   ");
}

export function label(text: string, limit?: number): string {
  return oneLine(printable(text), limit);
}

/** For what the user approves: nothing is removed from it. */
export function escapeControls(text: string): string {
  return plain(withVisibleControls(text));
}

export function withTilde(path: string, env: Env): string {
  const home = userHome(env);
  return (path + sep).startsWith(home + sep) ? `~${path.slice(home.length)}` : path;
}

export function crop(line: string, width: number): string {
  return visibleWidth(line) > width ? truncateToWidth(line, width, "…") : line;
}

/** Puts `marker` before the first line, and aligns the others under it. */
export function hangingIndent(marker: string, lines: string[]): string[] {
  const indent = " ".repeat(visibleWidth(marker));
  return lines.map((line, index) => (index === 0 ? marker : indent) + line);
}

export function wrap(marker: string, text: string, width: number, paint: Paint = (line) => line): string[] {
  return hangingIndent(marker, wrapTextWithAnsi(text, Math.max(2, width - visibleWidth(marker))).map(paint));
}

/** Aligned columns. The last one wraps, or goes underneath where the others leave it too little room. */
export function table(rows: string[][], width: number): string[] {
  const starts = rows.map((row) => ["", ...row.slice(0, -1), ""]);
  return aligned(starts, visibleWidth).flatMap((start, index) => {
    const last = rows[index]?.at(-1) ?? "";
    return width - visibleWidth(start) >= 16
      ? wrap(start, last, width)
      : [start.trimEnd(), ...wrap("    ", last, width)];
  });
}
