// Not tap-parser: it reads only the first of several streams, and reports success though the second has failures. It also
// stops at the first lone carriage return, as of a progress bar.
import { type TestResult, testName, UnreadableResults } from "./results.ts";

const POINT = /^( *)(not )?ok(?=\s|$)(?: +(\d+))?(?: +-)? *(.*)$/;
const DIRECTIVE = /(?:^|\s)#\s*(skip|todo|time=).*$/i;

/** The Test Anything Protocol. Other output may surround it; without a plan or a version line, there is none. */
export function readTap(lines: string[]): TestResult[] {
  if (!lines.some((line) => /^(TAP version \d+|1\.\.\d+)(\s|$)/.test(line))) return [];
  const { results, miscount } = readPoints(lines);
  const mended = miscount ? readPoints(inSequence(lines)) : { results, miscount };
  if (mended.miscount) throw new UnreadableResults(`printed TAP that ${miscount}`);
  return mended.results;
}

/** Goes by the tests' numbers, to drop what a test logged that starts with "ok", and to find a result behind a log. */
function inSequence(lines: string[]): string[] {
  let next = 1;
  return lines.flatMap((line) => {
    if (line.startsWith("TAP version")) next = 1;
    const point = /(?:not )?ok (\d+)(?=\s|$)/.exec(line);
    if (/^[\s#]/.test(line) || Number(point?.[1]) !== next) return /^ok\b/.test(line) ? [] : line;
    next++;
    return line.slice(point?.index);
  });
}

function readPoints(lines: string[]): { results: TestResult[]; miscount?: string } {
  // A subtest comes before the line that names its parent, and is indented further.
  const points: { indent: number; result: TestResult }[] = [];
  // Only tape pads its tally so. AVA's TAP looks the same otherwise, and its comments are logs.
  const isTape = lines.some((line) => /^# pass {2}\d+$/.test(line));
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
  const results = points.map(({ result }) => result);
  if (planned === undefined) return { results, miscount: `breaks off after ${ran} tests, with no plan` };
  return { results, miscount: planned === ran ? undefined : `plans ${planned} tests and reports ${ran}` };
}
