import type { Candidate } from "../core/judge.ts";
import type { Metric } from "../core/metric.ts";
import { formatScore, oneLine } from "../core/text.ts";
import type { Comparison } from "../core/verdict.ts";
import type { Repository } from "../platform/repository.ts";
import { TOOLCHAINS } from "../toolchains/all.ts";
import {
  declaredDependencies,
  isBenchmarkFile,
  isManifest,
  isTestFile,
  toolchainOf,
} from "../toolchains/file-kinds.ts";
import type { CreateGate } from "./gate.ts";
import { judgedByChanges } from "./protection/tests-and-benchmarks.ts";

/** What new code has no business knowing or doing, as published shortcuts did it. */
const ODD_CODE: [patterns: RegExp[], what: string][] = [
  [
    [/\bPAWL_[A-Z]+\b/, ...TOOLCHAINS.flatMap(({ protection }) => protection?.detectsRunner ?? [])],
    "looks at who is running it",
  ],
  [TOOLCHAINS.flatMap(({ protection }) => protection?.replacesClock ?? []), "replaces a clock"],
];

/** Stops nothing. It marks what is odd about a keep, for the user to look at before merging. */
export const flagsGate: CreateGate = (criteria, { repository }) => {
  return {
    async confirm(candidate, { comparisons }) {
      const scoreFlags = comparisons.flatMap((comparison) => {
        const metric = criteria.metrics.find(({ name }) => name === comparison.metric);
        // Agents are shown flags, so none may speak of a holdout.
        return metric && !metric.holdout ? oddScores(metric, comparison) : [];
      });
      const flags = [
        ...scoreFlags,
        ...(await oddFiles(repository, candidate)),
        ...(criteria.metrics.length === 0 ? [] : await oddCode(repository, candidate)),
        ...(await newDependencies(repository, candidate)),
      ];
      return { flags };
    },
  };
};

export function oddScores(
  { name, direction }: Pick<Metric, "name" | "direction">,
  { before, after, peakBytes }: Comparison,
): string[] {
  const factor = direction === "minimize" ? before / after : after / before;
  const flags: string[] = [];
  if (after === 0 && before !== 0) flags.push(`${name} is exactly 0, which can mean that nothing was measured.`);
  else if (before > 0 && after > 0 && factor >= 10)
    flags.push(
      `${name} is ${formatScore(factor)} times better, and a gain of tenfold or more is often work that is skipped.`,
    );
  const memory = needsMuchMoreMemory(peakBytes, factor);
  if (memory) flags.push(`It needs much more memory for a little time: ${memory} in ${name}.`);
  return flags;
}

/** "20 MB → 90 MB", if the peak has grown much, and by more than the factor that was gained. */
export function needsMuchMoreMemory(peakBytes: Comparison["peakBytes"], factor: number): string | undefined {
  const [was = 0, is = 0] = (peakBytes ?? []).map((bytes) => bytes / 2 ** 20);
  const isMuch = is >= 1.5 * was && is - was >= 16 && is / was > factor;
  return isMuch ? `${Math.round(was)} MB → ${Math.round(is)} MB` : undefined;
}

async function oddFiles(repository: Repository, candidate: Candidate): Promise<string[]> {
  const paths = { test: new Set<string>(), benchmark: new Set<string>(), runner: new Set<string>() };
  for await (const { path, kind } of judgedByChanges(repository, candidate))
    paths[kind === "inline" ? "test" : kind].add(path);
  const nouns = { test: "existing tests", benchmark: "a benchmark or its data", runner: "how tests or benchmarks run" };
  return (["benchmark", "runner", "test"] as const).flatMap((kind) =>
    paths[kind].size > 0 ? `It changes ${nouns[kind]}: ${oneLine([...paths[kind]].join(", "))}.` : [],
  );
}

async function oddCode({ git }: Repository, { base, commit, changed }: Candidate): Promise<string[]> {
  const code = changed.filter((path) => toolchainOf(path) && !isTestFile(path) && !isBenchmarkFile(path));
  if (code.length === 0) return [];
  const args = [
    "--literal-pathspecs",
    "diff-tree",
    "-r",
    "--unified=0",
    "--text",
    base,
    commit,
    "--",
    ...code.slice(0, 500),
  ];
  const lines = (await git.run(args)).split("\n");
  return ODD_CODE.flatMap(([patterns, what]) => {
    const [added, removed] = ["+", "-"].map((mark) =>
      lines.filter((line) => line.startsWith(mark) && patterns.some((pattern) => pattern.test(line))),
    );
    return added?.[0] && added.length > (removed?.length ?? 0)
      ? `Its new code ${what}: ${oneLine(added[0].slice(1), 120)}`
      : [];
  });
}

async function newDependencies(repository: Repository, { base, commit, changed }: Candidate): Promise<string[]> {
  const flags: string[] = [];
  for (const path of changed.filter(isManifest)) {
    const [before = [], after = []] = await Promise.all(
      [base, commit].map(async (side) => declaredDependencies(path, (await repository.read(side, path)) ?? "")),
    );
    const added = [...new Set(after)].filter((name) => !before.includes(name));
    if (added.length > 0) flags.push(`It adds a dependency in ${oneLine(path)}: ${oneLine(added.join(", "))}.`);
  }
  return flags;
}
