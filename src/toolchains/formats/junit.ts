import { stripVTControlCharacters } from "node:util";
import { parseXml, XmlElement } from "@rgrove/parse-xml";
import { messageOf } from "../../core/errors.ts";
import { type TestResult, testName, UnreadableResults } from "./results.ts";

/** XML forbids these, but runners copy them from coloured output, raw or as references. */
const CONTROL_CHARACTERS = /[^\P{Cc}\t\n\r]|&#(?:x0*1b|0*27);/giu;

export function readJunit(xml: string): TestResult[] {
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
