import { type TestResult, testName } from "./results.ts";

/** What `cargo test` prints, with stderr merged in, since that names the program whose tests follow. */
export function readCargo(lines: string[]): TestResult[] {
  const results: TestResult[] = [];
  let target: string | undefined;
  let failed = new Map<string, TestResult>();
  let explaining: TestResult | undefined;
  for (const line of lines) {
    const [, file, crate] = /^ +Running (?:unittests )?(.+) \(.*\/([^/]+)-[0-9a-f]{16}\)$/.exec(line) ?? [];
    const documented = /^ +Doc-tests (\S+)$/.exec(line)?.[1];
    const [, name, word] = /^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b/.exec(line) ?? [];
    const explained = /^---- (.+) stdout ----$/.exec(line)?.[1];
    if (file || documented) {
      target = documented ? `${documented} doc-tests` : `${crate} ${file}`;
      failed = new Map();
    } else if (target && name) {
      const status = word === "ok" ? "passed" : word === "FAILED" ? "failed" : "skipped";
      // A doc-test's name holds its line number, which any edit above it changes.
      const result: TestResult = { name: testName(target, name.replace(/ \(line \d+\)/, "")), status };
      results.push(result);
      if (status === "failed") failed.set(name, result);
    } else if (explained || line === "failures:") explaining = failed.get(explained ?? "");
    else if (explaining) explaining.failure = `${explaining.failure ?? ""}${line}\n`;
  }
  // Tests run in threads and end in any order, so of those that share a name, only the numbers can be compared.
  return results.sort((a, b) => Number(b.status === "passed") - Number(a.status === "passed"));
}
