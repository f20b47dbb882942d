import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  truncateSync,
  type WriteFileOptions,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { codeOf, UsageError, unlessRefused } from "../core/errors.ts";
import { parseJson } from "../core/json.ts";
import { isFile, statOf } from "./paths.ts";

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

/** As it is. Undefined for all but a regular file within the limit that can be read, so the path may be any word. */
export function smallText(path: string, limit = MEGABYTE): string | undefined {
  const stat = statOf(path);
  return stat?.isFile() && stat.size <= limit ? unlessRefused(() => readFileSync(path, "utf8")) : undefined;
}

/** As it is, and empty if there is no such file. */
export function textOrEmpty(path: string): string {
  return isFile(path) ? readFileSync(path, "utf8") : "";
}

/** Undefined for one that an editor has half written or moved away, or that Pawl would refuse. */
export function readTextIfIntact(path: string): string | undefined {
  try {
    return readText(path);
  } catch (error) {
    if (error instanceof UsageError || codeOf(error)) return undefined;
    throw error;
  }
}

export function writeWithFolders(path: string, text: string, options?: WriteFileOptions): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text, options);
}

/** Adds to a file that a person keeps, in its own line ends, and leaves every other byte as it is. */
export function appendLine(path: string, line: string): void {
  const before = textOrEmpty(path);
  const end = before.includes("\r\n") ? "\r\n" : "\n";
  mkdirSync(dirname(path), { recursive: true });
  appendFileSync(path, `${before.trim() && !before.endsWith("\n") ? end : ""}${line}${end}`);
}

/** Replaces a file by renaming a temporary one, so that a kill leaves the old content or the new. */
export function writeAtomically(path: string, content: string | Uint8Array, mode = 0o666): void {
  const temporary = `${path}.${process.pid}.tmp`;
  try {
    writeFileSync(temporary, content, { mode });
    renameSync(temporary, path);
  } catch (error) {
    rmSync(temporary, { force: true });
    throw error;
  }
}

// Pawl's own append-only files. A kill or a full disk can leave half a line at the end of one.

export function jsonLine(value: unknown): string {
  return `${JSON.stringify(value)}\n`;
}

/** The complete lines. They are not checked against `Line`: the caller wrote them. */
export function readJsonLines<Line>(path: string): Line[] {
  const lines = textOrEmpty(path).split("\n").slice(0, -1);
  return lines.map((line) => JSON.parse(line));
}

/** Cuts off half a line, which the next one must not be joined to. Returns the size that is left, in bytes. */
export function dropHalfLine(path: string): number {
  const bytes = existsSync(path) ? readFileSync(path) : Buffer.of();
  const whole = bytes.lastIndexOf("\n") + 1;
  if (whole < bytes.length) truncateSync(path, whole);
  return whole;
}

/** A file of Pawl's own that can be made again, so a damaged one counts as absent. */
export function readJsonIfValid<T>(path: string, schema: { parse(value: unknown): T }): T | undefined {
  return parseJson(schema, textOrEmpty(path));
}
