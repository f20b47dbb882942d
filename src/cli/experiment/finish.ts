import { join } from "node:path";
import type { Command } from "commander";
import { AGENT_NAMES, createAgent, isProgram } from "../../agents/registry.ts";
import type { Builds } from "../../checkouts/builds.ts";
import { shellQuote } from "../../core/text.ts";
import { assistantsOf } from "../../jobs/assist.ts";
import { experimentJob } from "../../jobs/experiment/job.ts";
import { agentsOf } from "../../jobs/experiment/preflight.ts";
import { finishRun } from "../../jobs/finish/finish.ts";
import { contributionOf } from "../../measure/contribution.ts";
import { writeAtomically } from "../../platform/text-file.ts";
import { describePullRequest, titleOf } from "../../report/pull-request.ts";
import { withReview } from "../../runs/review-choice.ts";
import { DEFAULT_LIMITS } from "../../runs/stop-rules.ts";
import { chooseAgents } from "../execute-run.ts";
import { untilInterrupted } from "../interrupt.ts";
import { note, print, printJson } from "../print.ts";
import { addAgentFlags, addAssistFlag, type RunFlags, wholeNumber } from "../run-flags.ts";
import { confirmConfinement } from "../unconfined.ts";
import { withRunStore } from "../workspace-runs.ts";
import { docOf } from "./journal.ts";
import { addDocArgument, type DocFlags } from "./pick-doc.ts";
import { checkExperiment, showProgress } from "./validate.ts";

interface Flags extends RunFlags, DocFlags {
  maxLines?: number;
}

export function define(command: Command): void {
  addAssistFlag(addAgentFlags(addDocArgument(command)))
    .option("--max-lines <n>", "take the best commits that add no more lines, tests and docs aside", wholeNumber)
    .option("--json", "print the result as an object")
    .action(async (given: string | undefined, flags: Flags) => {
      const result = await finishExperiment(given, flags);
      if (result && flags.json) printJson(result);
    });
}

/** Undefined if it was interrupted. */
export async function finishExperiment(given: string | undefined, flags: Flags, builds?: Builds) {
  return withRunStore(async (store, workspace) => {
    const file = await docOf(given, flags, workspace, store);
    const { doc, repository } = await checkExperiment(file, flags);
    const { agentTimeout: timeoutMs = DEFAULT_LIMITS.agentTimeoutMs, sandbox = true } = flags;
    // A run that a command made has no agent program, whatever its doc says.
    const ran = store
      .run(doc.experiment.name)
      ?.invocation.agents.filter((name) => AGENT_NAMES.includes(name.replace(/:.*/, "")));
    const agents =
      flags.agent || flags.agentCommand ? chooseAgents({ flags, agents: agentsOf(doc) }) : (ran ?? []).map(createAgent);
    const review = agents.some(isProgram) || flags.reviewCommand || flags.review ? flags : { review: false };
    const reviewed = withReview(experimentJob(doc.experiment, repository), review, agents, { timeoutMs, sandbox });
    await confirmConfinement(reviewed.criteria, workspace, flags);
    const job = { ...reviewed, criteria: { ...reviewed.criteria, sandbox: flags.sandbox } };
    const assistants = assistantsOf(agents, flags.assistCommand);
    const request = { job, repository, workspace, store, assistants, maxLines: flags.maxLines, limits: flags };
    const { report, steps } = showProgress();
    const finished = await untilInterrupted((signal) =>
      finishRun({ ...request, report, signal, builds, steps }),
    ).finally(() => steps.stop());
    if (!finished) return undefined;

    const { branch, lines, verdict } = finished;
    const description = join(store.dirOf(job.name), "pull-request.md");
    const [title, text] = [titleOf(finished), describePullRequest(finished)];
    writeAtomically(description, text);
    const remote = await repository.defaultRemote();
    (flags.json ? note : print)(`\n# ${title}\n\n${text}
That is the description of ${branch}. Pawl has pushed nothing. To send it:
  git push --set-upstream ${shellQuote(remote)} ${shellQuote(branch)}
  gh pr create --head ${shellQuote(branch)} --title ${shellQuote(title)} --body-file ${shellQuote(description)}`);

    const change = contributionOf(job.criteria.metrics, verdict.comparisons)?.change ?? null;
    const commits = finished.commits.map(({ commit, subject, lines, contribution }, _, all) => {
      return { commit, subject, lines, change: all.length === 1 ? change : (contribution?.change ?? null) };
    });
    return { branch, title, description, commits, lines, change };
  });
}
