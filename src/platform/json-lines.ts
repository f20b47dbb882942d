import { existsSync, readFileSync, truncateSync } from "node:fs";

// Pawl's own append-only files. A kill or a full disk can leave half a line at the end of one.

export function jsonLine(value: unknown): string {
  return `${JSON.stringify(value)}\n`;
}

/** The whole lines. `Line` is the caller's word for what it wrote. */
export function readJsonLines<Line>(path: string): Line[] {
  const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
  return lines.map((line) => JSON.parse(line));
}

/** Cuts off half a line, which the next one must not be joined to. Returns the size that is left, in bytes. */
export function dropHalfLine(path: string): number {
  const bytes = existsSync(path) ? readFileSync(path) : Buffer.of();
  const whole = bytes.lastIndexOf("\n") + 1;
  if (whole < bytes.length) truncateSync(path, whole);
  return whole;
}
