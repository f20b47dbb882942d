// From a command to the settings of its experiment.
import { type Place, withTrialCheckout } from "../../checkouts/temporary.ts";
import { formatDuration } from "../../core/duration.ts";
import { UsageError } from "../../core/errors.ts";
import { oneLine, shellQuote } from "../../core/text.ts";
import { metricSources } from "../../gates/protection/metric-sources.ts";
import type { Repository } from "../../platform/repository.ts";
import { benchmarkCommandOf } from "../../runs/git/trailers.ts";
import { detectProject, KNOWN_MANIFESTS, type Project } from "../../toolchains/detect.ts";
import { isBenchmarkFile, isInLocalEnvironment } from "../../toolchains/file-kinds.ts";
import type { DocPlan } from "../experiment/write-doc.ts";
import { editableSources, type TrialContext, trialCriteria, tryCommand, tryTests } from "./trial.ts";

const SHORTEST_WRITTEN_MS = 100;

export interface PlanContext extends Omit<TrialContext, "checkout" | "commit">, Place {
  sandbox?: boolean;
  cwd: string;
}

export interface PlanRequest {
  /** From the repository's root. */
  command: string;
  /** The commit that the run will start from. */
  commit: string;
  tests?: string;
  goal?: string;
}

export interface ProposedDoc extends Omit<DocPlan, "agents" | "review" | "notes"> {
  /** Why no run can start. The rest is then a best guess, for the user to mend. */
  problem?: string;
}

/** Says what it finds as it goes. */
export async function planExperiment(request: PlanRequest, context: PlanContext): Promise<ProposedDoc> {
  const { commit, goal } = request;
  const { repository, report } = context;
  await requireCommitted(request, repository);
  const project = await detectProject(repository, context.cwd, request.command);
  const { command = request.command } = project;
  report.say(`Project: ${describeKind(project)}`);
  for (const step of ["setup", "build"] as const) if (project[step]) report.say(`Its ${step}: ${project[step]}`);

  const named = request.tests && (await inEnvironmentOf(project, request.tests, context));
  const candidates = named ? [named] : project.tests;
  const known = { project, brief: briefFor(command, goal), protect: await benchmarkFiles(request, repository) };
  return inTrial(project, commit, context, async (trial) => {
    const { metric, sameOutput, problem, ms = 0 } = await tryCommand(command, trial);
    if (problem) return { ...known, metric, tests: candidates[0], problem };
    report.say(`Benchmark: ${oneLine(command)} (${formatDuration(ms)}${sameOutput ? ", and its output repeats" : ""})`);
    const edit = await editableSources(command, project, trial);
    const { tests, findings } = await tryTests(candidates, Boolean(named), trial);
    const plan = {
      ...known,
      protect: metric.measure || metric.format ? known.protect : withFolders(known),
      metric,
      sameOutput,
      edit,
    };
    if (tests) report.say(`Tests: ${findings.join()}`);
    else if (named) return { ...plan, tests: named, problem: `--tests cannot be used: ${findings.join()}` };
    else report.say(["Tests: none that pass were found.", ...findings].join("\n  "));
    return { ...plan, tests };
  });
}

/** Like the benchmark, the user's tests must run in the project's virtualenv, active or not. */
async function inEnvironmentOf(project: Project, tests: string, { repository, cwd }: PlanContext) {
  const { kind, command } = await detectProject(repository, cwd, tests);
  return kind === project.kind ? command : tests;
}

/** Why a benchmark that an agent has written cannot be used, if it cannot. */
export async function problemWithBenchmark(command: string, commit: string, context: PlanContext) {
  const project = await detectProject(context.repository, context.cwd, command);
  const { problem, ms = 0 } = await inTrial(project, commit, context, (trial) =>
    tryCommand(project.command ?? command, trial),
  );
  return (
    problem ??
    (ms < SHORTEST_WRITTEN_MS ? `It takes ${formatDuration(ms)}, and should take about a second.` : undefined)
  );
}

export function describeKind({ kind }: Project): string {
  return (
    kind ??
    `of no kind that Pawl knows, with no ${KNOWN_MANIFESTS}. So it has no build, and no tests unless --tests names them.`
  );
}

function inTrial<T>(project: Project, commit: string, context: PlanContext, use: (trial: TrialContext) => Promise<T>) {
  const criteria = trialCriteria(project, context.sandbox);
  return withTrialCheckout(context, criteria, (checkout) => use({ ...context, commit, checkout }));
}

export async function requireCommitted({ command, commit }: PlanRequest, repository: Repository): Promise<void> {
  const { mentions, committed } = await metricSources([{ command }], repository, commit);
  const seen = await repository.git.list(["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  const named = new Set(mentions.flatMap(({ paths }) => paths));
  const missing = seen.filter(
    (path) => named.has(path) && !committed.has(path) && !isInLocalEnvironment(repository.root, path),
  );
  if (missing.length === 0) return;
  const files = missing.map(shellQuote).join(" ");
  throw new UsageError(
    `The command names ${files}, which is not committed. Pawl measures commits only. From the repository's root: git add ${files} && git commit`,
  );
}

/** What an agent wrote as the benchmark, wherever it put it. */
async function benchmarkFiles({ commit }: PlanRequest, repository: Repository): Promise<string[]> {
  const added = (await benchmarkCommandOf(repository, commit)) ? await repository.addedPaths(`${commit}^`, commit) : [];
  return added.map((path) => path.replace(/[\\*?[\]{}()!]/g, "\\$&"));
}

/** Only `measure` and `format` protect the benchmarks by themselves. */
function withFolders({ project, protect }: Pick<ProposedDoc, "project" | "protect">): string[] {
  const tops = project.files.map((path) => (path.includes("/") ? `${path.split("/")[0]}/**` : path));
  return [...protect, ...new Set(tops.filter(isBenchmarkFile))];
}

function briefFor(command: string, goal: string | undefined): string {
  return `# ${goal ? oneLine(goal) : `Make \`${oneLine(command)}\` faster`}
${goal && oneLine(goal) !== goal.trim() ? `\n${goal.trim()}\n` : ""}
Make the project's own code as fast as you can, for the benchmark and for any other real input. Its behaviour and its public
interface must stay exactly as they are, errors and ways to extend it included. Add no dependency. A maintainer will
review each change, so keep it readable and in the project's style.`;
}
