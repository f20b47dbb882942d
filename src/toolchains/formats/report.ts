import { readFileSync, statSync } from "node:fs";
import { MEGABYTE } from "../../platform/text-file.ts";
import { readJest, readNodeTest } from "./javascript.ts";
import { readJunit } from "./junit.ts";
import { type TestResult, UnreadableResults } from "./results.ts";
import { readTap } from "./tap.ts";

/** Of a report, and of what a test command prints. */
export const LIMIT = 128 * MEGABYTE;

/** JUnit XML, jest's JSON or TAP, whole or not. */
const REPORT =
  /^(<\?[^>]*>\s*|<!--((?!-->)[\s\S])*-->\s*|<!DOCTYPE[^>]*>\s*)*<testsuite|^\{[\s\S]*"testResults"|(^|\n)(TAP version \d|1\.\.\d+\s*(\n|$))/;

/** A folder of reports may hold summaries, logs and pages too. If it holds nothing else, the error says what they are. */
export function readReports(files: string[]): TestResult[] {
  const reports = files.filter((file) => REPORT.test(textOf(file)));
  return (reports.length > 0 ? reports : files).flatMap(readReport);
}

function textOf(file: string): string {
  if (statSync(file).size > LIMIT) throw new UnreadableResults(`wrote a report of over ${LIMIT / MEGABYTE} MB`);
  return readFileSync(file, "utf8").trim();
}

export function readReport(file: string): TestResult[] {
  const text = textOf(file);
  if (file.endsWith(".node")) return readNodeTest(text);
  if (text === "") throw new UnreadableResults("wrote an empty report");
  if (text.startsWith("<")) return readJunit(text);
  return text.startsWith("{") ? readJest(text) : readTap(text.split(/\r?\n/));
}
