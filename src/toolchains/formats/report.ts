import { readFileSync, statSync } from "node:fs";
import { z } from "zod";
import { parseJson } from "../../core/json.ts";
import { MEGABYTE } from "../../platform/text-file.ts";
import { readJest } from "./javascript.ts";
import { readJunit } from "./junit.ts";
import { type TestResult, testName, UnreadableResults } from "./results.ts";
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
  if (file.endsWith(".pawl")) return readOwnReport(text);
  if (text === "") throw new UnreadableResults("wrote an empty report");
  if (text.startsWith("<")) return readJunit(text);
  return text.startsWith("{") ? readJest(text) : readTap(text.split(/\r?\n/));
}

const ownReport = z.array(
  z.object({
    path: z.array(z.string()),
    status: z.enum(["passed", "failed", "skipped"]),
    failure: z.string().optional(),
  }),
);

/** What the reporters write that Pawl gives to runners. */
function readOwnReport(json: string): TestResult[] {
  const report = parseJson(ownReport, json);
  if (!report) throw new UnreadableResults("ended before its runner had written the results");
  return report.map(({ path, ...result }) => ({ name: testName(...path), ...result }));
}
