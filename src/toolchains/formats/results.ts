import type { Finished } from "../../platform/output.ts";

export interface TestResult {
  name: string;
  status: "passed" | "failed" | "skipped";
  /** What the runner said about a failure. */
  failure?: string;
}

export interface TestRun {
  /** By name. Empty if there is a `problem`. */
  tests: Map<string, TestResult>;
  /** The names that several tests share. */
  duplicates: string[];
  /** Why there are no results. It continues "the test command …". */
  problem?: string;
  finished: Finished;
  /** Whether the command exited 0, with no failure hidden by a pipe. */
  succeeded: boolean;
}

/** What runners print when they succeed with nothing to run. */
export const RAN_NO_TESTS = /\b(Ran|running) 0 tests|No tests were found|no test files|Nothing to be done/;

/** Results that cannot be trusted to be whole. The message continues "the test command …". */
export class UnreadableResults extends Error {}

/** Joins a file, its suites and a test into one name. */
export function testName(...parts: (string | undefined)[]): string {
  return parts.filter(Boolean).join(" > ");
}

/** Tests that share a name are told apart by their order: the second becomes `name (2)`. */
export function numberDuplicates(results: TestResult[]): { tests: Map<string, TestResult>; duplicates: string[] } {
  const tests = new Map<string, TestResult>();
  const counts = new Map<string, number>();
  for (const result of results) {
    let name = result.name;
    while (tests.has(name)) {
      const n = (counts.get(result.name) ?? 1) + 1;
      counts.set(result.name, n);
      name = `${result.name} (${n})`;
    }
    tests.set(name, { ...result, name });
  }
  return { tests, duplicates: [...counts.keys()] };
}
