// What a change does to the files that it is judged by. Protection stops some of it, and the rest is flagged.
import type { Criteria } from "../../core/criteria.ts";
import type { Candidate } from "../../core/judge.ts";
import { isBenchmark } from "../../core/metric.ts";
import { oneLine } from "../../core/text.ts";
import { globMatcher } from "../../platform/globs.ts";
import type { Repository } from "../../platform/repository.ts";
import {
  changesRunner,
  isBenchmarkFile,
  isTestFile,
  mayConfigureRunner,
  toolchainOf,
} from "../../toolchains/file-kinds.ts";
import { TEST_RUNNERS } from "../../toolchains/runner-hooks.ts";
import { howToOpen, type Protection } from "./rules.ts";

export interface JudgedByChange {
  path: string;
  kind: "test" | "inline" | "benchmark" | "runner";
  /** Continues "changed <path>, which …". */
  why: string;
}

/** A new test is not among them: adding tests is welcome. */
export async function* judgedByChanges(
  repository: Repository,
  { base, commit, changed }: Candidate,
  testCommand = "",
): AsyncGenerator<JudgedByChange> {
  for (const path of changed) {
    if (isBenchmarkFile(path)) yield { path, kind: "benchmark", why: "is a benchmark or its data" };
    const { inlineTestChange, loadsTestFramework, repeatsBenchmark } = toolchainOf(path)?.protection ?? {};
    if (!isTestFile(path) && !mayConfigureRunner(path) && !inlineTestChange) continue;
    // A caller may ask this of every file of one commit, to learn which are protected whole.
    const sides = base === commit ? ["", ""] : [base, commit].map((side) => repository.read(side, path));
    const [before, after] = await Promise.all(sides);
    const change = { repository, base, path, before: before ?? "", after: after ?? "", testCommand };
    if (changesRunner(path, before, after)) yield { path, kind: "runner", why: "decides how tests or benchmarks run" };
    if (isTestFile(path)) {
      if (before !== undefined)
        yield { path, kind: "test", why: "is an existing test or its data (add tests in new files)" };
      else if (await repeatsBenchmark?.(change))
        yield { path, kind: "benchmark", why: "has a second benchmark under an existing one's name" };
    } else if (!isBenchmarkFile(path) && !mayConfigureRunner(path)) {
      const isLoaded = loadsTestFramework?.test(change.after) && !loadsTestFramework.test(change.before);
      const inline = isLoaded ? "loads a test framework into code that is no test" : await inlineTestChange?.(change);
      if (inline) yield { path, kind: "inline", why: `is open, but this change ${inline}` };
    }
  }
}

/** Docs without the keys that ask for it may mean their tests to be edited, so they get none of this. */
export function testAndBenchmarkProtection(criteria: Criteria, repository: Repository): Protection | undefined {
  const benchmarks = criteria.metrics.filter(isBenchmark);
  const runByTestRunner = benchmarks.some(
    (metric) => metric.format || TEST_RUNNERS.some(({ command }) => command.test(metric.command)),
  );
  const guarded = { test: Boolean(criteria.tests) || runByTestRunner, benchmark: benchmarks.length > 0, runner: true };
  if (!guarded.test && !guarded.benchmark) return undefined;
  return {
    summary: [
      guarded.test
        ? "the existing tests and their data; new tests are welcome, in new files or beside inline ones"
        : [],
      guarded.benchmark ? "the benchmarks and their data" : [],
      "the configuration of test and benchmark runners, in new files too",
    ].flat(),
    violation: (candidate) =>
      judgedByViolation(criteria, repository, candidate, ({ kind }) => guarded[kind === "inline" ? "test" : kind]),
  };
}

/** The first such change that `isGuarded`, and that the user has not allowed. */
export async function judgedByViolation(
  { edit = [], tests, settingNames }: Criteria,
  repository: Repository,
  candidate: Candidate,
  isGuarded: (change: JudgedByChange) => boolean,
): Promise<string | undefined> {
  const editable = globMatcher(edit);
  for await (const change of judgedByChanges(repository, candidate, tests)) {
    const { path, kind, why } = change;
    // `src/**` opens the source. It takes the file's own name to open the tests inside it.
    const isInline = kind === "inline";
    const isOpen = isInline ? edit.includes(path) : editable(path);
    if (isGuarded(change) && !isOpen)
      return `changed ${oneLine(path)}, which ${why}; ${howToOpen(settingNames, isInline)}`;
  }
  return undefined;
}
