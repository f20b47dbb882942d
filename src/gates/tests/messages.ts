// What the user and the next agent are told of tests that were lost.

import { clip, count, indent, oneLine } from "../../core/text.ts";
import type { CommandFailure } from "../../core/verdict.ts";
import type { TestRun } from "../../toolchains/formats/results.ts";
import { named } from "./run-tests.ts";

/** So many tests are named in a sentence, and shown with their failures. */
const FEW = 3;

/** The prompt indents the failures, and past 2,000 bytes would cut through the first. */
const SHOWN_BYTES = 1900;

export function listed(names: string[]): string {
  const shown = names.slice(0, FEW).map((name) => `"${oneLine(name, 120)}"`);
  const rest = names.length > FEW ? ` and ${names.length - FEW} more` : "";
  return `${names.length === 1 ? "test" : "tests"} ${shown.join(", ")}${rest}`;
}

/** Without the skipped ones, the rest would all read as failures. */
export function describePassing(run: TestRun): string {
  const skipped = named(run, "skipped").length;
  return `${named(run, "passed").length} of ${run.tests.size} pass${skipped > 0 ? ` (${skipped} skipped)` : ""}`;
}

/** The cause is shown since it is often a missing package, and a file that cannot load hides all its tests. */
export function describeFailing(failing: string[], run: TestRun): string {
  const lastLineOf = (name: string) => run.tests.get(name)?.failure?.trim().split("\n").findLast(isCause) ?? [];
  const causes = [...new Set(failing.flatMap(lastLineOf))].slice(0, FEW).map((line) => `\n  ${oneLine(line)}`);
  return `Already failing, and so guarding nothing: ${listed(failing)}.${causes.join("")}`;
}

const isCause = (line: string) => /(Error|Exception)\b.*: /.test(line);

/** The broken tests with their failures, wherever those were in the output. */
export function describeLoss(lost: string[], run: TestRun): CommandFailure {
  if (run.problem) return { reason: `the test command ${run.problem}`, output: run.finished.output };
  const fate = (name: string) => run.tests.get(name)?.status ?? "missing";
  const tally = (["failed", "skipped", "missing"] as const).flatMap((status) => {
    const n = lost.filter((name) => fate(name) === status).length;
    return n > 0 ? `${n} ${status}` : [];
  });
  // Tests go missing when their file no longer loads, which runners report as a failure under another name.
  const causes = lost.some((name) => fate(name) === "missing") ? named(run, "failed").slice(0, FEW) : [];
  const names = [...new Set([...lost.filter((name) => fate(name) === "failed"), ...causes, ...lost])].slice(0, 20);
  let size = 0;
  const entries = names
    .map((name, index) => {
      const failure = index < FEW && run.tests.get(name)?.failure;
      return `${fate(name).toUpperCase()} ${oneLine(name)}${failure ? `\n${clip(failure, index === 0 ? 700 : 300, 0.4)}` : ""}`;
    })
    .filter((entry, index) => {
      size += Buffer.byteLength(indent(entry)) + 1;
      return index === 0 || size <= SHOWN_BYTES;
    });
  const unexplained = run.finished.code !== 0 && !names.some((name) => run.tests.get(name)?.failure);
  return {
    reason: `it lost ${count(lost.length, "passing test")} (${tally.join(", ")}): ${listed(lost).replace(/^tests? /, "")}`,
    output: [...entries, ...(unexplained ? [clip(run.finished.output, 1000, 0)] : [])].join("\n"),
  };
}
