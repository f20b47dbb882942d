import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { codeOf, UsageError } from "../core/errors.ts";

export const MEGABYTE = 1024 * 1024;

/** A file that a person wrote, without its BOM and with `\n` line ends. Undefined if there is no such file. */
export function readTextIfPresent(path: string, limit = MEGABYTE): string | undefined {
  const stat = statSync(path, { throwIfNoEntry: false });
  if (!stat) return undefined;
  if (!stat.isFile()) throw new UsageError(`${path} is not a regular file. Give the path of a text file.`);
  if (stat.size > limit) throw new UsageError(`${path} is over the limit of ${limit / MEGABYTE} MB. Shorten it.`);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)).replace(/\r\n?/g, "\n");
  } catch (error) {
    if (codeOf(error) !== "ERR_ENCODING_INVALID_ENCODED_DATA") throw error;
    throw new UsageError(`${path} is not UTF-8 text. Save it with the UTF-8 encoding.`);
  }
}

export function readText(path: string, limit = MEGABYTE): string {
  const text = readTextIfPresent(path, limit);
  if (text === undefined) throw new UsageError(`${path} does not exist. Check the path.`);
  return text;
}

/** Adds to a file that a person keeps, in its own line ends, and leaves every other byte as it is. */
export function appendLine(path: string, line: string): void {
  const before = existsSync(path) ? readFileSync(path, "utf8") : "";
  const end = before.includes("\r\n") ? "\r\n" : "\n";
  mkdirSync(dirname(path), { recursive: true });
  appendFileSync(path, `${before.trim() && !before.endsWith("\n") ? end : ""}${line}${end}`);
}

/** Replaces a file in one step, so that a kill leaves the old content or the new. */
export function writeWhole(path: string, content: string | Uint8Array, mode = 0o666): void {
  const temporary = `${path}.${process.pid}.tmp`;
  writeFileSync(temporary, content, { mode });
  renameSync(temporary, path);
}
