import { z } from "zod";
import { parseJson } from "../../core/json.ts";
import { type TestResult, testName } from "./results.ts";

const eventSchema = z.object({ Action: z.literal("output"), Package: z.string(), Output: z.string() });
const STATUS = { PASS: "passed", FAIL: "failed", SKIP: "skipped" } as const;

/** What `go test -v` prints, or `go test -json`, whose events hold the same lines with the packages interleaved. */
export function readGo(lines: string[]): TestResult[] {
  const packages = new Map<string, string>();
  for (const line of lines) {
    const event = line.startsWith('{"Time"') ? parseJson(eventSchema, line) : undefined;
    if (event) packages.set(event.Package, (packages.get(event.Package) ?? "") + event.Output);
  }
  return [lines, ...[...packages.values()].map((text) => text.split("\n"))].flatMap(readVerbose);
}

function readVerbose(lines: string[]): TestResult[] {
  const results: TestResult[] = [];
  let pending: TestResult[] = [];
  const logs = new Map<string, string>();
  let running = "";
  for (const line of lines) {
    const started = /^=== (?:RUN|CONT|NAME) +(\S+)/.exec(line)?.[1];
    // A test's own output may lack its last line feed.
    const [, word, name] = (!line.startsWith("{") && /--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$/.exec(line)) || [];
    const finishedPackage = /^(?:ok {2}|FAIL)\t(\S+)/.exec(line)?.[1];
    if (started) running = started;
    else if (name && (word === "PASS" || word === "FAIL" || word === "SKIP"))
      pending.push({ name, status: STATUS[word] });
    else if (finishedPackage) {
      for (const { name, status } of pending) {
        const failure = status === "failed" ? logs.get(name) : undefined;
        results.push({ name: testName(finishedPackage, name), status, failure });
      }
      pending = [];
      logs.clear();
    } else if (running && !/^(PASS|FAIL|=== PAUSE .*)$/.test(line))
      logs.set(running, `${logs.get(running) ?? ""}${line}\n`);
  }
  return results;
}
