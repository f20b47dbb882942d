import type { Criteria } from "../../core/criteria.ts";
import type { TaskRecord } from "../../core/judge.ts";
import { isBenchmark } from "../../core/metric.ts";
import { oneLine } from "../../core/text.ts";
import { rejectedBy } from "../../core/verdict.ts";
import { globMatcher } from "../../platform/globs.ts";
import { withParents } from "../../platform/paths.ts";
import type { Repository } from "../../platform/repository.ts";
import { simpleCommands } from "../../shell/referenced-paths.ts";
import { isBenchmarkFile, isTestFile } from "../../toolchains/file-kinds.ts";
import type { CreateGate } from "../gate.ts";
import { benchmarkInputs, indirectSources } from "./indirect-sources.ts";
import { type MetricSources, metricSources } from "./metric-sources.ts";
import {
  BY_HAND,
  globRules,
  howToOpen,
  type PathRule,
  type Protection,
  pathProtection,
  scriptSettingsRule,
  scriptSummary,
  scriptViolation,
} from "./rules.ts";
import { taskProtection } from "./task.ts";
import { testAndBenchmarkProtection } from "./tests-and-benchmarks.ts";

/** Rejects a candidate that changes what it is judged by, and flags a keep that may have. */
export const protectionGate: CreateGate = (criteria, { repository, task }) => {
  const protectionAt = protectionOf(criteria, repository, task);
  return {
    async check(candidate) {
      const protection = await protectionAt(candidate.base);
      const violation = await protection.violation(candidate);
      if (violation) return { stop: rejectedBy("protection", violation) };
      return { passed: protection.summary.length > 0 ? "protection" : undefined };
    },

    confirm: async (candidate) => ({ flags: await (await protectionAt(candidate.base)).flags?.(candidate) }),
  };
};

/** A command that judges attempts: a metric's, the tests', or one of `same_output` or `checks`. */
interface JudgingCommand {
  /** "metric speed" */
  owner: string;
  command: string;
  kind: "metric" | "benchmark" | "tests" | "same-output" | "checks";
}

type Sources = MetricSources<JudgingCommand>;

/** The protection of each base. Git is asked again only after a keep that touched what the metrics name. */
export function protectionOf(
  criteria: Criteria,
  repository: Repository,
  task?: TaskRecord,
): (base: string) => Promise<Protection> {
  if (criteria.checks) return taskProtection(criteria, repository, task);
  if (criteria.metrics.length === 0 && !criteria.tests)
    return async () => pathProtection(globRules(criteria.protect, criteria.settingNames.protect));
  const doc = criteria.docPaths.map(docRule);
  const byKind = testAndBenchmarkProtection(criteria, repository);
  const editable = globMatcher(criteria.edit ?? []);
  const known = new Map<string, Protection>();

  function remember(commit: string, protection: Protection): void {
    known.delete(commit);
    known.set(commit, protection);
    for (const oldest of [...known.keys()].slice(0, -16)) known.delete(oldest);
  }

  async function derive(base: string): Promise<Protection> {
    const all = await metricSources(judgingCommands(criteria), repository, base);
    const sources = protectedPart(all);
    const indirect = (await indirectFiles(all, repository, base)).filter(({ path }) => !editable(path));
    const paths = pathProtection([...doc, ...pathRules(criteria, sources), dataRule(indirect)]);
    const consulted = new Set([
      ...all.manifests.keys(),
      ...all.mentions.flatMap((mention) => mention.paths),
      ...indirect.map(({ path }) => path),
    ]);
    const protection: Protection = {
      summary: [...paths.summary, ...scriptSummary(sources), ...(byKind?.summary ?? [])],
      async violation(candidate) {
        if (!candidate.changed.some((path) => consulted.has(path))) remember(candidate.commit, protection);
        return (
          (await paths.violation(candidate)) ??
          (await scriptViolation(sources, repository, candidate, ownerOf, BY_HAND)) ??
          byKind?.violation(candidate)
        );
      },
      flags: ({ changed }) =>
        // Tests and benchmarks are flagged as such.
        changed
          .filter((path) => !isTestFile(path) && !isBenchmarkFile(path))
          .flatMap((path) => {
            const file = indirect.find((other) => other.path === path);
            return file ? `It changes ${oneLine(path)}, which ${file.why}.` : [];
          })
          .slice(0, 5),
    };
    return protection;
  }

  return async (base: string): Promise<Protection> => {
    const protection = known.get(base) ?? (await derive(base));
    remember(base, protection);
    return protection;
  };
}

function ownerOf(judging: JudgingCommand | undefined): string {
  return judging?.kind === "tests" || judging?.kind === "checks" ? judging.owner : "a metric";
}

/** Such as `wc -c < app.js`. Unless a step makes the files that it names, they are what the agent is there to improve. */
function onlyReadsFiles(command: string, { build, setup }: Criteria["checkout"]): boolean {
  const programs = simpleCommands(command).map(({ words }) => words[0] ?? "");
  return !build && !setup && programs.every((program) => /^(cat|wc|du|stat|gzip)$/.test(program));
}

function judgingCommands({
  metrics,
  tests,
  sameOutput = [],
  projectChecks = [],
  checkout,
}: Criteria): JudgingCommand[] {
  const scorers = metrics.filter((metric) => isBenchmark(metric) || !onlyReadsFiles(metric.command, checkout));
  return [
    ...scorers.map(
      (metric): JudgingCommand => ({
        owner: `metric ${metric.name}`,
        command: metric.command,
        kind: isBenchmark(metric) ? "benchmark" : "metric",
      }),
    ),
    ...(tests ? [tests] : []).map((command): JudgingCommand => ({ owner: "the tests", command, kind: "tests" })),
    ...sameOutput.map((command): JudgingCommand => ({ owner: "same_output", command, kind: "same-output" })),
    ...projectChecks.map((command): JudgingCommand => ({ owner: "a check", command, kind: "checks" })),
  ];
}

/** `same_output` often runs the very program to improve, and a check or a test command may name it too. */
function protectedPart(all: Sources): Sources {
  return {
    ...all,
    mentions: all.mentions.filter(
      ({ role, metric: { kind } }) =>
        kind !== "same-output" && kind !== "checks" && (kind !== "tests" || role !== "word"),
    ),
    scriptCalls: all.scriptCalls.filter(({ metric }) => metric.kind !== "same-output"),
  };
}

interface IndirectFile {
  path: string;
  /** Continues "<path>, which …". */
  why: string;
  isBenchmarkData: boolean;
}

/** What lies behind the files that the commands name. It may be the code to improve, so it is flagged at most. */
async function indirectFiles(
  { mentions, committed }: Sources,
  repository: Repository,
  base: string,
): Promise<IndirectFile[]> {
  const files: IndirectFile[] = [];
  for (const judging of new Set(mentions.map(({ metric }) => metric))) {
    const own = mentions.filter(({ metric }) => metric === judging);
    const { owner, kind } = judging;
    if (kind === "checks") continue;
    const named = own
      .filter(({ role }) => role !== "word" || kind === "metric" || kind === "benchmark")
      .flatMap(({ paths }) => paths);
    if (kind === "same-output") {
      for (const path of named) {
        // The program to improve has no reason to know of PAWL_SIZE, so this is a generator of inputs.
        const isGenerator = committed.has(path) && (await repository.read(base, path))?.includes("PAWL_SIZE");
        files.push({ path, why: "same_output runs", isBenchmarkData: isGenerator === true });
      }
      continue;
    }
    const { programs, data } = await indirectSources(repository, base, named, committed);
    for (const [path, script] of programs)
      files.push({ path, why: `${script} runs for ${owner}`, isBenchmarkData: false });
    if (kind === "tests") continue;
    const inputs =
      kind === "benchmark"
        ? await benchmarkInputs(repository, base, [...named, ...programs.keys()], committed)
        : undefined;
    for (const path of [...data, ...(inputs?.certain ?? [])])
      files.push({ path, why: `${owner} reads as its data`, isBenchmarkData: kind === "benchmark" });
    for (const path of inputs?.possible ?? [])
      files.push({ path, why: `${owner} may read as its data`, isBenchmarkData: false });
  }
  return files;
}

function dataRule(files: IndirectFile[]): PathRule {
  const data = new Map(files.filter(({ isBenchmarkData }) => isBenchmarkData).map(({ path, why }) => [path, why]));
  return {
    summary: data.size > 0 ? `${oneLine([...data.keys()].join(", "))} (benchmark data)` : undefined,
    covers: (path) => data.has(path),
    explain: (path) => `${data.get(path)}; to allow it, list it under "edit" in the doc`,
  };
}

function docRule(doc: string): PathRule {
  return {
    summary: `${doc} (the experiment doc)`,
    covers: (path) => path === doc,
    explain: () => `is the experiment doc; ${BY_HAND}`,
  };
}

function pathRules({ settingNames, protect, edit }: Criteria, sources: Sources): PathRule[] {
  const { mentions, committed, manifests } = sources;
  const editable = globMatcher(edit ?? []);
  const rules = [
    scriptSettingsRule(sources, "a metric's script", BY_HAND),
    ...globRules(protect, settingNames.protect),
  ];

  const listed = new Set<string>();
  for (const { paths, role, metric } of mentions) {
    // A file inside a submodule changes when the submodule does.
    const present = paths.flatMap(withParents).filter((path) => committed.has(path));
    if (role === "word" && present.length === 0) continue;
    // The paths that are not there count too: a new bench.js would take the place of bench/index.js.
    const guarded = [...present, ...paths].filter((path) => !editable(path) && !manifests.has(path));
    const shown = [...new Set(present)].filter((path) => guarded.includes(path) && !listed.has(path));
    for (const path of shown) listed.add(path);
    rules.push({
      summary: shown.length > 0 ? `${shown.join(", ")} (named by ${metric.owner})` : undefined,
      covers: (path) => guarded.includes(path),
      explain: () => `the command of ${metric.owner} names; ${howToOpen(settingNames)}`,
    });
  }

  if (!edit) return rules;
  const outside: PathRule = {
    summary: `everything outside ${edit.join(", ")}`,
    covers: (path) => !editable(path),
    explain: () => `is outside ${edit.join(", ")}; to allow it, add it to "edit" in the doc`,
  };
  return [...rules, outside];
}
