// The doc of `pawl optimize`: whether the one that is there stays, and writing a new one.

import { hash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { relative } from "node:path";
import type { Agent } from "../../agents/agent.ts";
import { commandAgent } from "../../agents/command.ts";
import { AGENT_NAMES, createAgent, DEFAULT_AGENT } from "../../agents/registry.ts";
import { PawlError, UsageError } from "../../core/errors.ts";
import { RunStopped } from "../../core/stop.ts";
import { clip, oneLine } from "../../core/text.ts";
import type { Repository } from "../../platform/repository.ts";
import { readText, writeWithFolders } from "../../platform/text-file.ts";
import { startingCommit } from "../../runs/git/branch.ts";
import { branchOf } from "../../runs/record/records.ts";
import type { RunStore } from "../../runs/record/run-store.ts";
import { detectProject, inFolder } from "../../toolchains/detect.ts";
import { type AgentFlags, assistantsOf } from "../assist.ts";
import { loadExperiment } from "../experiment/doc.ts";
import { criteriaOf } from "../experiment/job.ts";
import { docText, withSameOutput } from "../experiment/write-doc.ts";
import { describeKind, type PlanContext, planExperiment, problemWithBenchmark } from "./plan.ts";
import { planTraining, type Score } from "./training.ts";
import { writeBenchmark } from "./write-benchmark.ts";
import { findGenerator } from "./write-generator.ts";

export interface OptimizeOptions extends AgentFlags {
  name: string;
  goal?: string;
  temporal?: string;
  yes?: boolean;
  run: boolean;
}

export interface Setting extends PlanContext {
  file: string;
  /** `file` as the user would type it. */
  shownPath: string;
  flags: OptimizeOptions;
  store: RunStore;
  /** Whether someone is there to answer. */
  interactive: boolean;
  /** Undefined if there is none, or the user would have one written. */
  chooseBenchmark(commands: string[]): Promise<string | undefined>;
}

/** Commands in a doc start at the root of a checkout, and a path into the user's own tree would lead out of it. */
export function fromRoot(command: string, { root }: Repository, cwd: string): string {
  const back = relative(cwd, root) || ".";
  return inFolder(relative(root, cwd), command.trim().replaceAll(`${root}/`, `${back}/`));
}

interface Request {
  command?: string;
  tests?: string;
  goal?: string;
  score?: Score;
}

/** A doc is written again only while it is as Pawl left it and no attempt was made by it. */
export function keepsDoc(
  text: string,
  request: Request,
  started: boolean,
  { file, shownPath, flags, workspace }: Setting,
): boolean {
  const { edited, sameRequest } = readStamp(text, request);
  if (!request.command && !request.goal && !request.tests && (edited || started || !sameRequest)) return true;
  if (!edited && !started) return false;
  if (sameRequest) return true;
  const { metrics, tests } = loadExperiment(file, workspace).experiment;
  const scripts = metrics.map(({ command }) => command);
  const { score } = request;
  const sameScore =
    !score || metrics.some(({ name, direction }) => name === score.name && direction === score.direction);
  const sameCommand =
    sameScore && (!request.command || scripts.some((script) => script.includes(request.command ?? "")));
  if (sameCommand && (!request.tests || request.tests === tests) && (!request.goal || text.includes(request.goal)))
    return true;
  throw new UsageError(
    `${shownPath} was ${edited ? "edited" : "already run"}, so it stays, and it is for other settings: it measures ${oneLine(scripts.join(", "))}. ` +
      `Go on with it by "pawl optimize --name ${flags.name}", edit it, or start another with --name NAME.`,
  );
}

export async function writeDoc(request: Request, setting: Setting): Promise<void> {
  const { repository, store, file, shownPath, flags, report } = setting;
  const base = await startingCommit(repository, store, flags.name);
  const agents = await findAgents(setting);
  const benchmark = request.command
    ? { command: request.command, commit: base }
    : await findBenchmark(base, agents.ready, setting);
  const { score } = request;
  const wanted = { ...request, ...benchmark };
  const { problem, ...plan } = await (score ? planTraining(wanted, score, setting) : planExperiment(wanted, setting));
  const review = flags.review !== false;
  const text = withStamp(
    docText({ ...plan, notes: [], lineCost: score ? undefined : "0.1%", agents: agents.names, review }),
    request,
  );
  writeWithFolders(file, text);
  if (problem) {
    throw new PawlError(
      `${problem}\nNothing was started. Mend that and run the same command again, or edit ${shownPath}.`,
    );
  }
  report.say(`\nWrote ${shownPath}:\n\n${text.replace(/^(?=.)/gm, "    ")}`);
  if (agents.problem && flags.run) throw new PawlError(agents.problem);
  if (agents.problem) report.warn(agents.problem);
}

/** Gives a doc that has had no attempt a generator of inputs, or says what goes unchecked without one. */
export async function addGenerator(setting: Setting): Promise<void> {
  const { repository, workspace, store, file, shownPath, flags, report } = setting;
  const { experiment } = loadExperiment(file, workspace);
  const { name, metrics, sameOutput, brief } = experiment;
  const criteria = { ...criteriaOf(experiment, repository), sandbox: flags.sandbox };
  const benchmark = metrics[0]?.command;
  if (!benchmark || criteria.checkout.generators) return;
  const isOurs = () => !readStamp(readText(file), {}).edited;
  const edited = `${shownPath} is edited, so Pawl adds none`;
  if (!isOurs())
    return sameOutput.every((command) => command === benchmark) ? report.warn(unchecked(edited)) : undefined;

  const { ready } = await findAgents(setting);
  const base = await startingCommit(repository, store, name);
  const found = await findGenerator({
    ...{ ...setting, name, benchmark, goal: brief, criteria, base, runDir: store.dirOf(name), limits: flags },
    agents: assistantsOf(ready ? [ready] : [], flags.assistCommand),
  }).catch((error) => {
    if (!(error instanceof RunStopped) || setting.signal.aborted) throw error;
    return { problem: error.message };
  });
  if ("problem" in found) return report.warn(unchecked(found.problem));
  if (!isOurs()) return report.warn(unchecked(`${edited}. Add to its same_output: ${found.command}`));
  writeFileSync(
    file,
    amended(readText(file), (text) => withSameOutput(text, [...sameOutput, found.command])),
  );
  report.say(`The generator is \`${found.command}\`, and is now under same_output in ${shownPath}.`);
}

function unchecked(cause: string): string {
  return (
    `There is no generator of inputs: ${cause.replace(/\.$/, "")}. So output, time and memory go unchecked on inputs other than ` +
    "those of the benchmark and the tests, and a change that is fast only on the benchmark can be kept."
  );
}

/** The agents that the flags name, or else the first that is installed. */
async function findAgents({
  flags,
  workspace,
}: Setting): Promise<{ names: string[]; ready?: Agent; problem?: string }> {
  const named = flags.agentCommand ? [commandAgent(flags.agentCommand)] : flags.agent?.map(createAgent);
  const problems: string[] = [];
  for (const agent of named ?? AGENT_NAMES.map(createAgent)) {
    const readiness = await agent.check(workspace.env, workspace);
    const names = flags.agentCommand ? [] : (named ?? [agent]).map(({ name }) => name);
    if (readiness.ready) return { names, ready: agent };
    problems.push(`  ${agent.name}: ${readiness.problem}`);
  }
  const names = named?.map(({ name }) => name) ?? [DEFAULT_AGENT];
  // Workers have agents of their own.
  if (flags.temporal) return { names };
  return { names, problem: ["No agent can run here. Set one up, or give --agent-command.", ...problems].join("\n") };
}

/** One of the project's own or, for a goal, one that an agent writes. */
async function findBenchmark(base: string, agent: Agent | undefined, setting: Setting) {
  const { repository, store, flags, interactive, report } = setting;
  const { goal, name } = flags;
  const project = await detectProject(repository, setting.cwd);
  const command = goal && !interactive ? undefined : await setting.chooseBenchmark(project.benchmarks);
  if (command) return { command, commit: base };
  if (!goal) {
    throw new UsageError(
      `The project is ${describeKind(project).replace(/\.$/, "")}. Pawl found no committed benchmark in it. ` +
        'Name a command, as in: pawl optimize "./bench.sh". Or have an agent write one: pawl optimize --goal "parse large files faster"',
    );
  }
  if (!agent)
    throw new PawlError(
      (await findAgents(setting)).problem ?? "No agent is here to write a benchmark. Name a command.",
    );
  if (!interactive && !flags.yes)
    throw new UsageError("An agent would first write a benchmark, and there is no terminal to show it on. Add --yes.");

  const written = await writeBenchmark({
    ...{ ...setting, goal, name, project, base, agents: [agent], runDir: store.dirOf(name), limits: flags },
    problemWith: (proposed, commit) => problemWithBenchmark(proposed, commit, setting),
  });
  const diff = await repository.git.run(["show", "--format=", "--no-ext-diff", "--no-color", written.commit]);
  report.say(
    `\nThe benchmark is \`${written.command}\`, committed on ${branchOf(name)}:\n\n${clip(diff, 20_000, 0.9)}\n`,
  );
  return { command: written.command, commit: written.commit };
}

const STAMP = /^# Written by pawl optimize, and never rewritten once you edit it\. \((\w{8})-(\w{8})\)\n/m;

function digest(value: unknown): string {
  return hash("sha256", JSON.stringify(value)).slice(0, 8);
}

/** `request` is what the user asked for. */
function withStamp(doc: string, request: unknown): string {
  const stamp = `# Written by pawl optimize, and never rewritten once you edit it. (${digest(request)}-${digest(doc)})`;
  return doc.replace("---\n", `---\n${stamp}\n`);
}

/** Changes a doc that the user has not edited, and has it still count as such. */
function amended(doc: string, change: (text: string) => string): string {
  const text = change(doc);
  return text.replace(/(?<=^# Written by pawl optimize.*-)\w{8}(?=\)$)/m, digest(text.replace(STAMP, "")));
}

function readStamp(doc: string, request: unknown): { edited: boolean; sameRequest: boolean } {
  const [, asked, written] = STAMP.exec(doc) ?? [];
  return { edited: written !== digest(doc.replace(STAMP, "")), sameRequest: asked === digest(request) };
}
