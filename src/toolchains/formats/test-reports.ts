import { readFileSync, statSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { parseXml, XmlElement } from "@rgrove/parse-xml";
import { z } from "zod";
import { messageOf } from "../../core/errors.ts";
import { parseJson } from "../../core/json.ts";
import { MEGABYTE } from "../../platform/text-file.ts";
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

/** XML forbids these, but runners copy them from coloured output, raw or as references. */
const CONTROL_CHARACTERS = /[^\P{Cc}\t\n\r]|&#(?:x0*1b|0*27);/giu;

function readJunit(xml: string): TestResult[] {
  let root: XmlElement | null;
  try {
    root = parseXml(stripVTControlCharacters(xml).replace(CONTROL_CHARACTERS, "").trim()).root;
  } catch (error) {
    throw new UnreadableResults(`wrote a report that is not well-formed XML: ${messageOf(error).split("\n")[0]}`);
  }
  if (root?.name === "testsuites" || root?.name === "testsuite") return casesIn(root, []);
  throw new UnreadableResults(`wrote an XML report that starts with <${root?.name}>, where JUnit has <testsuite>`);
}

function casesIn(element: XmlElement, suites: string[]): TestResult[] {
  const children = element.children.filter((child) => child instanceof XmlElement);
  const { name = "", classname, status } = element.attributes;
  if (element.name !== "testcase") {
    // pytest gives its one suite its own name, which says nothing about a test.
    const path = element.name === "testsuite" && name !== "pytest" ? [...suites, name] : suites;
    const results = children.flatMap((child) => casesIn(child, path));
    // pytest counts a test once, however often it lists it.
    const listed = children.filter((child) => child.name === "testcase").length;
    return name === "pytest" || Number(element.attributes.tests) < listed ? lastTries(results) : results;
  }
  const fullName = testName(...suites, classname === suites.at(-1) ? undefined : classname, name);
  const fault = children.find((child) => child.name === "failure" || child.name === "error");
  if (fault) return [{ name: fullName, status: "failed", failure: fault.text.trim() || fault.attributes.message }];
  const skipped =
    children.some((child) => child.name === "skipped") || /^(notrun|skipped|disabled)$/.test(status ?? "");
  return [{ name: fullName, status: skipped ? "skipped" : "passed" }];
}

/** A test is listed again for a rerun, which shows no failure, or for an error in tearing down. */
function lastTries(results: TestResult[]): TestResult[] {
  const tests = new Map<string, TestResult>();
  for (const result of results) if (tests.get(result.name)?.status !== "failed") tests.set(result.name, result);
  return [...tests.values()];
}

const jestReport = z.object({
  testResults: z.array(
    z.object({
      name: z.string(),
      status: z.string(),
      message: z.string().optional(),
      assertionResults: z.array(
        z.object({
          ancestorTitles: z.array(z.string()),
          title: z.string(),
          status: z.string(),
          failureMessages: z.array(z.string()).nullish(),
        }),
      ),
    }),
  ),
});

/** The JSON report of jest, which vitest writes too. */
function readJest(json: string): TestResult[] {
  const report = parseJson(jestReport, json);
  if (!report) throw new UnreadableResults("wrote a JSON report that is cut short, or is not that of jest or vitest");
  return report.testResults.flatMap(({ name: file, status, message, assertionResults }): TestResult[] => {
    const unloadable = status === "failed" && assertionResults.length === 0;
    if (unloadable) return [{ name: file, status: "failed", failure: message }];
    return assertionResults.map(({ ancestorTitles, title, status, failureMessages }) => ({
      name: testName(file, ...ancestorTitles, title),
      status: status === "passed" || status === "failed" ? status : "skipped",
      failure: failureMessages?.join("\n") || undefined,
    }));
  });
}
