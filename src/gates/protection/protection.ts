import { posix } from "node:path";
import type { Criteria } from "../../core/criteria.ts";
import type { Candidate } from "../../core/judge.ts";
import { isBenchmark } from "../../core/metric.ts";
import { oneLine } from "../../core/text.ts";
import { globMatcher } from "../../platform/globs.ts";
import { type Repository, readCommitted } from "../../platform/repository.ts";
import { simpleCommands } from "../../shell/referenced-paths.ts";
import { packageScripts } from "../../toolchains/all.ts";
import { isBenchmarkFile, isTestFile } from "../../toolchains/file-kinds.ts";
import { benchmarkInputs, indirectSources } from "./indirect-sources.ts";
import { type MetricSources, metricSources } from "./metric-sources.ts";
import { BY_HAND, globRules, howToOpen, type PathRule, type Protection, pathProtection } from "./paths.ts";
import { testAndBenchmarkProtection } from "./tests-and-benchmarks.ts";

/** A command that judges attempts: a metric's, the tests', or one of `same_output` or `checks`. */
interface JudgingCommand {
  /** "metric speed" */
  owner: string;
  command: string;
  kind: "metric" | "benchmark" | "tests" | "same-output" | "checks";
}

type Sources = MetricSources<JudgingCommand>;

/** The protection of each base. Git is asked again only after a keep that touched what the metrics name. */
export function protectionOf(criteria: Criteria, repository: Repository): (base: string) => Promise<Protection> {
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
          (await scriptViolation(sources, repository, candidate)) ??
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

/** Such as `wc -c < app.js`. Unless a step makes the files that it names, they are what the agent is there to improve. */
function onlyReadsFiles(command: string, { build, setup }: Criteria["checkout"]): boolean {
  const programs = simpleCommands(command, ".").map(({ words }) => words[0] ?? "");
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
        const isGenerator = committed.has(path) && (await readCommitted(repository, base, path))?.includes("PAWL_SIZE");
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

function pathRules({ settingNames, protect, edit }: Criteria, { mentions, committed, manifests }: Sources): PathRule[] {
  const editable = globMatcher(edit ?? []);
  const scriptSettings = [...manifests.keys()].map((manifest) =>
    posix.join(posix.dirname(manifest), packageScripts.SETTINGS),
  );
  const rules: PathRule[] = [
    {
      summary: [...manifests.keys()].some((path) => committed.has(path)) ? scriptSettings.join(", ") : undefined,
      covers: (path) => scriptSettings.includes(path),
      explain: () => `decides how a metric's script runs; ${BY_HAND}`,
    },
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

function withParents(path: string): string[] {
  return path.split("/").map((_, index, parts) => parts.slice(0, index + 1).join("/"));
}

function protectedScripts({ scriptCalls }: Sources, manifest: string, names: Iterable<string>): string[] {
  const called = scriptCalls
    .filter((call) => call.manifest === manifest)
    .flatMap(({ script }) => packageScripts.withHooks(script));
  return [...names].filter((name) => /^(pre|post)?metric:/.test(name) || called.includes(name));
}

function scriptSummary(sources: Sources): string[] {
  return [...sources.manifests].flatMap(([manifest, scripts]) => {
    const names = protectedScripts(sources, manifest, scripts.keys());
    const scriptNoun = names.length > 1 ? "scripts" : "script";
    return names.length > 0
      ? [`in ${manifest}, the ${scriptNoun} ${names.join(", ")}, with any pre and post hooks`]
      : [];
  });
}

async function scriptViolation(sources: Sources, repository: Repository, { commit, changed }: Candidate) {
  for (const [manifest, before] of sources.manifests) {
    if (!changed.includes(manifest)) continue;
    const after = packageScripts.parseScripts(await readCommitted(repository, commit, manifest));
    const names = protectedScripts(sources, manifest, [...before.keys(), ...after.keys()]);
    const altered = names.find((name) => before.get(name) !== after.get(name));
    if (!altered) continue;
    const call = sources.scriptCalls.find(({ script }) => packageScripts.withHooks(script).includes(altered));
    const owner = call?.metric.kind === "tests" || call?.metric.kind === "checks" ? call.metric.owner : "a metric";
    return `changed the script ${altered} in ${manifest}, which is part of ${owner}; ${BY_HAND}`;
  }
  return undefined;
}
