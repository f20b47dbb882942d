import { type TestResult, testName } from "./results.ts";

/** What a test logs may land before the line, or between its name and its result. */
const TEST_LINE =
  /(?:^|(?=test .* \.\.\. (?:ok|FAILED|ignored)\b))test (.+?)(?: - should panic)? \.\.\. (ok$|FAILED$|ignored\b)?/;

/** What `cargo test` prints, with stderr merged in, since that names the program whose tests follow. */
export function readCargo(lines: string[]): TestResult[] {
  const results: TestResult[] = [];
  let target: string | undefined;
  let tests = new Map<string, TestResult>();
  /** Those whose line was torn. They passed if their program ends without listing them as failed. */
  const torn = new Set<TestResult>();
  let explaining: TestResult | undefined;
  let listsFailures = false;
  for (const line of lines) {
    const [, file, crate] = /^ +Running (?:unittests )?(.+) \(.*\/([^/]+)-[0-9a-f]{16}\)$/.exec(line) ?? [];
    const documented = /^ +Doc-tests (\S+)$/.exec(line)?.[1];
    const [, name, word] = (!listsFailures && TEST_LINE.exec(line)) || [];
    const explained = /^---- (.+) stdout ----$/.exec(line)?.[1];
    const listed = listsFailures && !explaining ? tests.get(line.trim()) : undefined;
    if (file || documented) {
      target = documented ? `${documented} doc-tests` : `${crate} ${file}`;
      [tests, explaining, listsFailures] = [new Map(), undefined, false];
      torn.clear();
    } else if (target && name) {
      const status = word === "ok" ? "passed" : word === "ignored" ? "skipped" : "failed";
      // A doc-test's name holds its line number, which any edit above it changes.
      const result: TestResult = { name: testName(target, name.replace(/ \(line \d+\)/, "")), status };
      results.push(result);
      tests.set(name, result);
      if (!word) torn.add(result);
    } else if (explained || line === "failures:") {
      explaining = tests.get(explained ?? "");
      listsFailures = true;
    } else if (explaining) explaining.failure = `${explaining.failure ?? ""}${line}\n`;
    else if (listed) {
      listed.status = "failed";
      torn.delete(listed);
    } else if (/test result: (ok|FAILED)\. \d+ passed/.test(line)) {
      for (const result of torn) result.status = "passed";
      listsFailures = false;
    }
  }
  // Tests run in threads and end in any order, so of those that share a name, only the numbers can be compared.
  return results.sort((a, b) => Number(b.status === "passed") - Number(a.status === "passed"));
}

const NEXTEST_LINE = /^ *(?:TRY \d+ )?([A-Z][A-Z +-]*?) \[[ \d.s]+\] (?:\(.*?\) )?(\S+) (\S+)$/;

/** What `cargo nextest run` prints. The last line about a test counts, since it may be retried. */
export function readNextest(lines: string[]): TestResult[] {
  const tests = new Map<string, TestResult>();
  let explaining: TestResult | undefined;
  for (const line of lines) {
    const [, word, binary, test] = NEXTEST_LINE.exec(line) ?? [];
    if (word && !/^(START|RETRY|SETUP)/.test(word)) {
      const name = testName(binary, test);
      const status = /^(PASS|LEAK|SLOW|FLAKY)$/.test(word) ? "passed" : word === "SKIP" ? "skipped" : "failed";
      const isRepeated = tests.get(name)?.status === status;
      if (!isRepeated) tests.set(name, { name, status });
      explaining = status === "failed" && !isRepeated ? tests.get(name) : undefined;
    } else if (explaining) explaining.failure = `${explaining.failure ?? ""}${line}\n`;
  }
  return lines.some((line) => /^ +Summary \[.* run: /.test(line)) ? [...tests.values()] : [];
}
