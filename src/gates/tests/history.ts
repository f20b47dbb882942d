// What runs of accepted code have shown about each test: how steady it is, whether it is flaky, and whether its name varies.

import { escapeRegExp } from "../../core/text.ts";
import { numberDuplicates, type TestRun } from "../../toolchains/formats/results.ts";
import { named, passes } from "./run-tests.ts";

/** Stands among the tests' names for the command as a whole, which can fail while every known test passes. */
export const SUITE = "\0suite";

/** Unknown if the failure of another test may have ended the command early, or explains its exit code. */
export type Outcome = "passed" | "failed" | "unknown";

const WORD = /[\w-]+/g;

export class TestHistory {
  readonly flaky = new Set<string>();
  /** Those that have failed on accepted code, for whatever reason. */
  readonly doubted = new Set<string>();
  private readonly streaks = new Map<string, number>();
  private readonly steadyNames = new Set<string>();
  /** By the name that such tests get, the names that they are reported under. */
  private readonly varyingNames = new Map<string, RegExp>();

  /** The number of runs in a row that the test has passed. */
  streak(name: string): number {
    return this.streaks.get(name) ?? 0;
  }

  /** Counts a run of accepted code. */
  record(outcomes: Map<string, Outcome>): void {
    for (const [name, outcome] of outcomes) {
      if (outcome === "failed") this.doubted.add(name);
      if (outcome !== "unknown") this.streaks.set(name, outcome === "passed" ? this.streak(name) + 1 : 0);
    }
  }

  /** How the suite, and each test that passed `before`, fared in `run`. `mayFail` allows new tests to fail. */
  outcomes(before: TestRun, run: TestRun, mayFail: boolean): Map<string, Outcome> {
    const failed = named(run, "failed");
    const explained = failed.filter((name) => this.flaky.has(name) || passes(before, name));
    const turnedRed = before.succeeded && !run.succeeded;
    const mayHaveStopped = explained.length > 0 || (turnedRed && this.flaky.has(SUITE));
    const outcomes = new Map<string, Outcome>();
    for (const name of named(before, "passed")) {
      outcomes.set(name, passes(run, name) ? "passed" : mayHaveStopped && !run.tests.has(name) ? "unknown" : "failed");
    }
    // Mending one failure may bring others to light, such as the tests of a file that did not load.
    const mended = named(before, "failed").some((name) => run.tests.get(name)?.status !== "failed");
    const failsAnew = !mayFail && !mended && this.newFailures(before, run).length > 0;
    const isRed = failsAnew || (turnedRed && failed.length === 0);
    return outcomes.set(SUITE, isRed ? "failed" : turnedRed && !mayFail ? "unknown" : "passed");
  }

  /** The failures under names that `before` lacks. A suite that fails because a test in it does is none. */
  newFailures(before: TestRun, run: TestRun): string[] {
    const failed = named(run, "failed").filter((name) => !before.tests.has(name) && !this.flaky.has(name));
    const known = named(run, "failed").filter((name) => before.tests.has(name) || this.flaky.has(name));
    return failed.filter((name) => !known.some((test) => test.startsWith(`${name} > `)));
  }

  /** Compares two runs of one commit for names that hold an address, a time or the like. Returns those that are new. */
  learnNames(first: TestRun, second: TestRun): string[] {
    const [ours, theirs] = [templates(first, second), templates(second, first)];
    const found = [...ours].filter((template) => theirs.has(template) && !this.varyingNames.has(template));
    for (const template of found) {
      const pattern = escapeRegExp(template).replaceAll("…", WORD.source);
      this.varyingNames.set(template, new RegExp(`^${pattern}$`));
    }
    for (const name of first.tests.keys()) if (second.tests.has(name)) this.steadyNames.add(name);
    return found;
  }

  /** Puts "…" in the place of what varies in the names of `run`. Tests that then share one are told apart by order. */
  rename(run: TestRun): void {
    if (this.varyingNames.size === 0) return;
    const patterns = [...this.varyingNames];
    const steady = (name: string) =>
      (!this.steadyNames.has(name) && patterns.find(([, pattern]) => pattern.test(name))?.[0]) || name;
    run.tests = numberDuplicates([...run.tests.values()].map((test) => ({ ...test, name: steady(test.name) }))).tests;
  }
}

/** The names that only `run` has, with "…" for each number and for each word that `other` lacks. */
function templates(run: TestRun, other: TestRun): Set<string> {
  const words = new Set([...other.tests.keys()].flatMap((name) => name.match(WORD) ?? []));
  const own = [...run.tests.keys()].filter((name) => !other.tests.has(name));
  return new Set(own.map((name) => name.replace(WORD, (word) => (words.has(word) && !/^\d/.test(word) ? word : "…"))));
}
