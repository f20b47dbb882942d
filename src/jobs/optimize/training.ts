// `pawl optimize --score`: the doc for a number that a command prints. Nothing is run to write it, since a run may take hours.

import { existsSync } from "node:fs";
import { join, posix } from "node:path";
import { joinParagraphs, oneLine } from "../../core/text.ts";
import { metricSources } from "../../gates/protection/metric-sources.ts";
import { describeFixedSeed, type FixedSeed, fixedSeeds } from "../../gates/seeds.ts";
import { globMatcher } from "../../platform/globs.ts";
import { readTextIfPresent } from "../../platform/text-file.ts";
import { startingCommit } from "../../runs/git/branch.ts";
import { BENCHMARK_TRAILER } from "../../runs/git/trailers.ts";
import { branchOf } from "../../runs/record/records.ts";
import type { RunStore } from "../../runs/record/run-store.ts";
import { detectProject, type Project } from "../../toolchains/detect.ts";
import { toolchainOf } from "../../toolchains/file-kinds.ts";
import type { Experiment } from "../experiment/doc.ts";
import { criteriaOf } from "../experiment/job.ts";
import { testGlobs } from "../experiment/write-doc.ts";
import { type PlanContext, type PlanRequest, type ProposedDoc, requireCommitted } from "./plan.ts";

export interface Score {
  name: string;
  direction: "minimize" | "maximize";
}

const DATA_FOLDERS = ["data", "dataset", "datasets"];
/** An earlier training's. A run must not go on from these, and could not write to a link. */
const OUTPUTS = /ckpt|checkpoint|(^|\/)((best|last|model)\.\w+|wandb|mlruns|runs|outputs?|results|(\w+_)?logs)$/;
/** The names of the files that say what the score means. */
const JUDGING = ["eval", "prepare", "metric", "score", "dataset"].map((word) => `**/*${word}*`);

export async function planTraining(request: PlanRequest, score: Score, context: PlanContext): Promise<ProposedDoc> {
  const { repository, cwd, report } = context;
  await requireCommitted(request, repository);
  const project = await detectProject(repository, cwd, request.command);
  const { command = request.command } = project;
  const places = [...new Set([cwd, repository.root])];
  const program = places.map((dir) => readTextIfPresent(join(dir, "program.md"))?.trim()).find(Boolean);
  if (program) report.say("The brief is taken from program.md.");
  const { mentions } = await metricSources([{ command }], repository, request.commit);
  const named = mentions.flatMap(({ paths }) => paths).filter((path) => project.files.includes(path));
  return {
    project: { ...project, ...withData(project, repository.root, posix.relative(repository.root, cwd)) },
    metric: { ...score, script: command, expensive: true },
    tests: request.tests,
    protect: [],
    edit: editable(project.files, named),
    brief: joinParagraphs([request.goal, program ? `${program}\n\n${WHO_RUNS_IT}` : briefFor(command, score)]),
  };
}

function withData({ copy, link, files }: Project, root: string, here: string): Pick<Project, "copy" | "link"> {
  const folders = DATA_FOLDERS.flatMap((name) => [name, posix.join(here, name)]).filter(
    (path) => existsSync(join(root, path)) && !files.some((file) => file === path || file.startsWith(`${path}/`)),
  );
  const isLinked = (path: string) => folders.some((folder) => `${path.replace(/^\//, "")}/`.startsWith(`${folder}/`));
  const isOtherInput = (path: string) => !OUTPUTS.test(path) && !isLinked(path);
  return { copy: copy?.filter(isOtherInput), link: [...new Set([...folders, ...link.filter(isOtherInput)])] };
}

/** The sources and the files that the command names, less tests and what prepares the data or works out the score. */
function editable(files: string[], named: string[]): string[] {
  const sources = files.filter((path) => toolchainOf(path));
  const others = named.filter((path) => !sources.includes(path) && /\.(sh|ya?ml|toml)$/.test(path));
  const open = [...new Set([...sources.map((path) => `**/*${posix.extname(path)}`), ...others])];
  const all = [...sources, ...others];
  // A script such as train_eval.py is all that there is to improve.
  const judging = JUDGING.filter(
    (glob) =>
      all.some(globMatcher([glob])) &&
      !(named.length === 1 && /train/.test(named.join()) && named.some(globMatcher([glob]))),
  );
  return [...open, ...[...judging, ...testGlobs(all)].map((glob) => `!${glob}`)];
}

const RULES = `Keep the budget of time or steps as it is. Leave alone how the score is worked out and printed, and never learn \
from the data that it is measured on. Add no dependency.`;

const WHO_RUNS_IT = `## What Pawl does for you

Where the text above has you set up a branch, run the training, log results, keep or undo a change, or go on to the next \
idea, leave that to Pawl. ${RULES}`;

function briefFor(command: string, { name, direction }: Score): string {
  return `# ${direction === "minimize" ? "Lower" : "Raise"} ${name}

Improve the ${name} that \`${oneLine(command)}\` prints. The method and its settings are yours to change, such as the model, \
the optimizer and the schedule, and results may change with them. ${RULES}`;
}

/** Where the code fixes its seed, offers a first commit on the run's branch that takes it from Pawl. */
export async function offerPawlSeed(
  experiment: Experiment,
  { repository, store, report }: Pick<PlanContext, "repository" | "report"> & { store: RunStore },
  agrees: (question: string) => Promise<boolean>,
): Promise<void> {
  const { name, metrics } = experiment;
  const base = await startingCommit(repository, store, name);
  const all = await fixedSeeds(criteriaOf(experiment, repository), repository, base);
  // Seeds that differ are meant to.
  const seeds = all.filter(({ number }) => number === all[0]?.number);
  const files = new Map<string, string>();
  for (const path of new Set(seeds.map((seed) => seed.path))) {
    const source = String(await repository.git.bytes(["cat-file", "blob", `${base}:${path}`]));
    const changed = withPawlSeed(path, source, seeds);
    if (changed !== source && !source.includes("\ufffd")) files.set(path, changed);
  }
  if (!seeds[0] || files.size === 0) return;
  report.say(describeFixedSeed(seeds[0]));
  if (!(await agrees(`Take the seed from PAWL_SEED, in a first commit on ${branchOf(name)}?`))) return;
  // The trailer keeps the commit on a branch that has no keep yet.
  const message = `Take the seed from PAWL_SEED, if that is set\n\n${BENCHMARK_TRAILER}: ${oneLine(metrics[0]?.command ?? "")}\n`;
  const commit = await repository.withFiles(base, files, base, message);
  await repository.git.run(["branch", "--force", "--no-track", branchOf(name), commit]);
  report.say(
    `The first commit on ${branchOf(name)} takes it from PAWL_SEED, in ${oneLine([...files.keys()].join(", "))}.`,
  );
}

/** Only a number that is the whole value, outside any string, is replaced. */
function withPawlSeed(path: string, source: string, seeds: FixedSeed[]): string {
  const { expression, withImport = (text: string) => text } = toolchainOf(path)?.pawlSeed ?? {};
  const lines = source.split("\n");
  for (const { line, column, number } of seeds.filter((seed) => seed.path === path).toReversed()) {
    const text = lines[line - 1] ?? "";
    const [before, after] = [text.slice(0, column), text.slice(column + number.length)];
    const isInString = /["'`]/.test(before.replace(/(["'`]).*?\1/g, ""));
    if (expression && !isInString && /[(=:]\s*$/.test(before) && /^\s*([,;)}#]|\/\/|$)/.test(after))
      lines[line - 1] = before + expression(number) + after;
  }
  return lines.join("\n") === source ? source : withImport(lines.join("\n"));
}
