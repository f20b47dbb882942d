import type { Command } from "commander";
import { createAgent, DEFAULT_AGENT } from "../../agents/registry.ts";
import type { Builds } from "../../checkouts/builds.ts";
import { checkRepository } from "../../checkouts/check-repository.ts";
import { SECOND } from "../../core/duration.ts";
import type { Reporter } from "../../core/reporter.ts";
import { SlowSteps } from "../../core/slow-steps.ts";
import { indent, oneLine } from "../../core/text.ts";
import { protectionOf } from "../../gates/protection/protection.ts";
import { criteriaOf } from "../../jobs/experiment/job.ts";
import { agentsOf, checkDoc } from "../../jobs/experiment/preflight.ts";
import { loadConfig } from "../../platform/config.ts";
import { verifyDatabase } from "../../platform/database.ts";
import { branchOf } from "../../runs/record/records.ts";
import { repositoryHere } from "../here.ts";
import { untilInterrupted } from "../interrupt.ts";
import { note, print, warn } from "../print.ts";
import { addDocArgument, type DocFlags, fromHere, pickDoc } from "./pick-doc.ts";

export function define(command: Command): void {
  addDocArgument(command).option("--measure", "also set up, build, test and measure a clean checkout, with no agent");
  command.action(async (given: string | undefined, flags: DocFlags & { measure?: boolean }) => {
    const checked = await checkExperiment(given, flags);
    const { doc, repository, workspace, from, providedFiles } = checked;
    const { experiment } = doc;
    verifyDatabase(workspace.storeDir);
    for (const warning of [...(await checkRepository(repository)), ...providedFiles.warnings]) warn(warning);
    const agents = experiment.agents.length > 0 ? agentsOf(doc) : [createAgent(DEFAULT_AGENT)];
    for (const agent of agents) {
      const readiness = await agent.check(process.env);
      if (!readiness.ready) warn(readiness.problem);
    }
    const protection = await protectionOf(criteriaOf(experiment, repository), repository)(from);
    const metrics = experiment.metrics.map(
      ({ name, direction, holdout, command }) =>
        `${name} (${direction}${holdout ? ", holdout" : ""}): ${oneLine(command)}`,
    );

    const measured = flags.measure ? await untilInterrupted((signal) => measureOnce(checked, signal)) : [];
    if (!measured) return;

    print(`${fromHere(experiment.file)} is valid. Results will arrive on ${branchOf(experiment.name)}.`);
    const { tests, sameOutput, checks, review } = experiment;
    const gates = [
      tests ? `tests: ${oneLine(tests)}` : [],
      sameOutput.map((command) => `same output: ${oneLine(command)}`),
      checks.map((command) => `check: ${oneLine(command)}`),
      review ? `review: by ${review === true ? "one of the agents" : review}` : [],
    ].flat();
    const lists = {
      Agents: agents.map((agent) => agent.name),
      Metrics: metrics,
      ...(gates.length > 0 && { Gates: gates }),
      Protected: protection.summary,
    };
    for (const [title, lines] of Object.entries(lists)) print([`${title}:`, ...lines].join("\n  "));
    for (const line of measured) print(line);
  });
}

/** For work outside a run, which has no live view. Stop its `steps` when the work is done. */
export function showProgress(): { report: Reporter; steps: SlowSteps } {
  const steps = new SlowSteps(note, SECOND);
  return { steps, report: { say: note, warn, activity: (text) => steps.begin(text) } };
}

/** The findings of a dry run. Throws where the run itself would stop. */
export async function measureOnce(
  { doc, repository, workspace, from }: Awaited<ReturnType<typeof checkExperiment>>,
  signal: AbortSignal,
  { sandbox = true, builds }: { sandbox?: boolean; builds?: Builds } = {},
) {
  const { dryRun } = await import("../../jobs/experiment/dry-run.ts");
  const progress = showProgress();
  const context = { repository, workspace, from, sandbox, builds, signal, ...progress };
  const findings = await dryRun(doc.experiment, context).finally(() => progress.steps.stop());
  return ["Measured in a clean checkout:", ...findings.map((finding) => indent(finding, "  "))];
}

/** What `validate` and `run` both check. Throws at a fault, and prints the warnings. */
export async function checkExperiment(given: string | undefined, flags: DocFlags) {
  const { repository, workspace } = await repositoryHere();
  const config = loadConfig(workspace);
  const file = await pickDoc(given, flags, workspace);
  return { repository, workspace, config, ...(await checkDoc(file, repository, workspace, warn)) };
}
