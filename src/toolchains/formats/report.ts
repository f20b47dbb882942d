import { readFileSync, statSync } from "node:fs";
import { MEGABYTE } from "../../platform/text-file.ts";
import { readJest, readNodeTest } from "./javascript.ts";
import { readJunit } from "./junit.ts";
import { type TestResult, UnreadableResults } from "./results.ts";
import { readTap } from "./tap.ts";

/** Of a report, and of what a test command prints. */
export const LIMIT = 128 * MEGABYTE;

export function readReport(file: string): TestResult[] {
  if (statSync(file).size > LIMIT) throw new UnreadableResults(`wrote a report of over ${LIMIT / MEGABYTE} MB`);
  const text = readFileSync(file, "utf8").trim();
  if (file.endsWith(".node")) return readNodeTest(text);
  if (text === "") throw new UnreadableResults("wrote an empty report");
  if (text.startsWith("<")) return readJunit(text);
  return text.startsWith("{") ? readJest(text) : readTap(text.split(/\r?\n/));
}
