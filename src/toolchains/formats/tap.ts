import { type TestResult, testName, UnreadableResults } from "./results.ts";

const POINT = /^( *)(not )?ok(?=\s|$)(?: +(\d+))?(?: +-)? *(.*)$/;
const DIRECTIVE = /(?:^|\s)#\s*(skip|todo|time=).*$/i;

/** The Test Anything Protocol. Other output may surround it; without a plan or a version line, there is none. */
export function readTap(lines: string[]): TestResult[] {
  if (!lines.some((line) => /^(TAP version \d+|1\.\.\d+)(\s|$)/.test(line))) return [];
  // A subtest comes before the line that names its parent, and is indented further.
  const points: { indent: number; result: TestResult }[] = [];
  const isTape = lines.includes("TAP version 13") && !lines.some((line) => line.startsWith("# Subtest"));
  let heading: string | undefined;
  let details: string[] | undefined;
  let planned: number | undefined;
  let ran = 0;

  for (const line of lines) {
    const last = points.at(-1);
    if (details && last) {
      if (line.trimEnd() !== `${" ".repeat(last.indent + 2)}...`) details.push(line.slice(last.indent + 2));
      else {
        if (last.result.status === "failed") last.result.failure = details.join("\n");
        details = undefined;
      }
      continue;
    }
    const point = POINT.exec(line);
    if (point && (point[1] === "" || point[3])) {
      const [, { length: indent } = "", not, number, text = ""] = point;
      const name = text.replace(DIRECTIVE, "").trim() || `test ${number ?? ran + 1}`;
      const skipped = /^(skip|todo)$/i.test(DIRECTIVE.exec(text)?.[1] ?? "");
      const children = points.slice(points.findLastIndex((other) => other.indent <= indent) + 1);
      for (const { result } of children) result.name = testName(name, result.name);
      const status = skipped ? "skipped" : not ? "failed" : "passed";
      points.push({ indent, result: { name: testName(heading, name), status } });
      if (indent === 0) ran++;
    } else if (last && line.trimEnd() === `${" ".repeat(last.indent + 2)}---`) {
      details = [];
    } else if (/^1\.\.\d+/.test(line)) {
      planned = (planned ?? 0) + Number.parseInt(line.slice(3), 10);
    } else if (/^Bail out!/i.test(line)) {
      throw new UnreadableResults(`gave up: ${line}`);
    } else if (line.startsWith("# ") && !line.startsWith("# Subtest")) {
      // tape reports assertions, under a comment with the test's name. Others explain failures in comments.
      if (isTape) heading = line.slice(2);
      else if (last?.result.status === "failed") last.result.failure = `${last.result.failure ?? ""}${line.slice(2)}\n`;
    }
  }
  if (planned === undefined)
    throw new UnreadableResults(`printed TAP that breaks off after ${ran} tests, with no plan`);
  if (planned !== ran) throw new UnreadableResults(`printed TAP that plans ${planned} tests and reports ${ran}`);
  return points.map(({ result }) => result);
}
