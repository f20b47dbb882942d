import { join } from "node:path";
import type { Agent } from "../../agents/agent.ts";
import { createAgent } from "../../agents/registry.ts";
import { findProvidedFiles, ProvidedFilesError } from "../../checkouts/provided-files.ts";
import { UsageError } from "../../core/errors.ts";
import type { Metric } from "../../core/metric.ts";
import { didYouMean } from "../../core/suggest.ts";
import { shellQuote } from "../../core/text.ts";
import { type MetricSources, metricSources } from "../../gates/protection/metric-sources.ts";
import { globMatcher } from "../../platform/globs.ts";
import { isFile, withParents } from "../../platform/paths.ts";
import type { Repository } from "../../platform/repository.ts";
import { readTextIfPresent } from "../../platform/text-file.ts";
import type { Workspace } from "../../platform/workspace.ts";
import { startingPoint } from "../../runs/git/branch.ts";
import { RunStore } from "../../runs/record/run-store.ts";
import { packageScripts } from "../../toolchains/all.ts";
import { DEFAULT_COPY, isInLocalEnvironment } from "../../toolchains/file-kinds.ts";
import { type ExperimentDoc, loadExperiment } from "./doc.ts";
import { loadRunTemplate } from "./run-template.ts";

interface Problem {
  metric: Metric;
  fatal: boolean;
  text: string;
}

/** Throws if a metric could not run in a clean checkout of `from`, which is HEAD or the run's branch. Returns warnings. */
export async function preflight(doc: ExperimentDoc, repository: Repository, from = "HEAD"): Promise<string[]> {
  const { metrics } = doc.experiment;
  const sources = await metricSources(metrics, repository, from);
  const problems = [
    ...scriptProblems(sources, repository, from),
    ...(await fileProblems(doc, sources, repository, from)),
  ];
  const lines = (fatal: boolean) => [
    ...new Set(
      problems
        .filter((problem) => problem.fatal === fatal)
        .map(
          ({ metric, text }) => `${doc.at("metric", metrics.indexOf(metric), "script")}: metric ${metric.name} ${text}`,
        ),
    ),
  ];
  if (lines(true).length > 0) throw new UsageError(lines(true).join("\n"));
  return [...lines(false), ...unmatchedGlobs(doc, [...sources.committed])];
}

/** Continues "which is …" with the cure. */
function notCommitted(path: string, from: string): string {
  if (from !== "HEAD") {
    return `not committed on ${from}, where the run continues. Commit it there, or commit it here and start from HEAD: git merge ${shellQuote(from)}`;
  }
  return `not committed. Pawl measures commits only. From the repository's root: git add ${shellQuote(path)} && git commit`;
}

function scriptProblems(
  { scriptCalls, manifests }: MetricSources<Metric>,
  { root }: Repository,
  from: string,
): Problem[] {
  return scriptCalls.flatMap(({ manifest, script, metric, certain }) => {
    const committed = manifests.get(manifest)?.get(script);
    const onDisk = packageScripts.parseScripts(readTextIfPresent(join(root, manifest)));
    const runs = `runs the script ${script} of ${manifest}`;
    if (onDisk.has(script) && onDisk.get(script) !== committed) {
      const fatal = certain && committed === undefined;
      const state = committed === undefined ? "which is" : "whose latest change is";
      return [{ metric, fatal, text: `${runs}, ${state} ${notCommitted(manifest, from)}` }];
    }
    if (committed !== undefined || !certain) return [];
    const cure = `Add and commit it, or set the metric's "script" to another command.${didYouMean(script, [...onDisk.keys()])}`;
    return [{ metric, fatal: true, text: `${runs}, but there is no such script. ${cure}` }];
  });
}

async function fileProblems(
  doc: ExperimentDoc,
  sources: MetricSources<Metric>,
  { root, git }: Repository,
  from: string,
): Promise<Problem[]> {
  const { copy = [], link, linkWritable = [], setup, build } = doc.experiment.checkout;
  const provided = globMatcher([
    ...link,
    ...linkWritable,
    ...copy,
    ...[...DEFAULT_COPY, ...copy].map((glob) => `**/${glob}`),
  ]);
  const modified = new Set(await git.list(["diff", "-z", "--name-only", "--ignore-submodules", "HEAD", "--"]));
  const problems: Problem[] = [];
  for (const { paths, role, metric, first } of sources.mentions) {
    const committed = paths.find((path) => sources.committed.has(path));
    if (committed && modified.has(committed)) {
      const text = `names ${committed}, whose latest change is ${notCommitted(committed, from)}`;
      problems.push({ metric, fatal: false, text });
    }
    const isInSubmodule = paths.flatMap(withParents).some((path) => sources.committed.has(path));
    if (committed || paths.length === 0 || paths.some(provided) || isInSubmodule) continue;
    if (paths.some((path) => isInLocalEnvironment(root, path))) continue;

    const mayBeMade = Boolean(setup || build) || !first;
    const onDisk = paths.find((path) => isFile(join(root, path)));
    if (onDisk === undefined) {
      const text = `runs ${paths[0]}, which does not exist. Write and commit it; paths start at the repository's root.`;
      if (role === "program" && !mayBeMade) problems.push({ metric, fatal: true, text });
    } else if (!(await git.succeeds(["check-ignore", "--quiet", "--", onDisk]))) {
      const text = `names ${onDisk}, which is ${notCommitted(onDisk, from)}`;
      problems.push({ metric, fatal: role !== "word" && !mayBeMade, text });
    } else if (!mayBeMade) {
      const text = `names ${onDisk}, which git ignores, so it is not committed. Make it with "build", or list it under "copy".`;
      problems.push({ metric, fatal: role !== "word", text });
    }
  }
  return problems;
}

function unmatchedGlobs({ experiment, at }: ExperimentDoc, committed: string[]): string[] {
  return (["protect", "edit"] as const).flatMap((key) =>
    (experiment[key] ?? []).flatMap((glob, index) =>
      committed.some(globMatcher([glob]))
        ? []
        : [
            `${at(key, index)}: ${key} "${glob}" matches no committed file. Globs start at the repository's root; **/ matches any folder.`,
          ],
    ),
  );
}

/** Loads a doc and checks it against the commit that its run would start from. Throws at a fault. */
export async function checkDoc(
  file: string,
  repository: Repository,
  workspace: Workspace,
  warn: (text: string) => void,
) {
  const doc = loadExperiment(file, workspace);
  if (typeof doc.experiment.review === "string") agentAt(doc.at("review"), doc.experiment.review);
  const { template, warnings } = loadRunTemplate(workspace);
  const { name, checkout } = doc.experiment;
  const from = await RunStore.use(workspace.storeDir, (store) => startingPoint(repository, name, store.run(name)));
  for (const warning of [...doc.warnings, ...warnings, ...(await preflight(doc, repository, from))]) warn(warning);
  const providedFiles = await findProvidedFiles(repository, checkout, workspace.env).catch((error) => {
    throw error instanceof ProvidedFilesError ? new UsageError(`${doc.at(error.key)}: ${error.message}`) : error;
  });
  return { doc, template, from, providedFiles };
}

export function agentsOf({ experiment, at }: ExperimentDoc): Agent[] {
  return experiment.agents.map((spec, index) => agentAt(at("agent", index), spec));
}

function agentAt(place: string, spec: string): Agent {
  try {
    return createAgent(spec);
  } catch (error) {
    throw error instanceof UsageError ? new UsageError(`${place}: ${error.message}`) : error;
  }
}
