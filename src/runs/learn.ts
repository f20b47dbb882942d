import type { Learner } from "../learning/learner.ts";
import { withoutGitLocation } from "../platform/git.ts";
import type { Reporter } from "./job.ts";
import { budgetLeft } from "./limits.ts";
import type { FinishedAttempt } from "./records.ts";
import type { Roster } from "./roster.ts";
import type { Run, RunOptions } from "./run.ts";
import { readTranscript } from "./transcript.ts";

export async function openLearner(
  { learning, workspace, env }: RunOptions,
  roster: Roster,
  report: Reporter,
): Promise<Learner | undefined> {
  if (!learning) return undefined;
  const { createLearner } = await import("../learning/run-learner.ts");
  return createLearner({ ...learning, workspace, agents: roster.members, agentEnv: withoutGitLocation(env), report });
}

/** The learner gets the verdict's feedback alone, since what it writes reaches later prompts. */
export async function learnFrom(run: Run, attempt: FinishedAttempt): Promise<void> {
  const { learner, journal, job } = run;
  const { n, agent, verdict, ending, lessons } = attempt;
  // A turn that was cut off from outside says nothing about the agent's approach.
  const cutOff = ["interrupted", "usage-limit", "overloaded", "unavailable"].includes(ending.reason);
  if (!learner || cutOff || budgetLeft(run) <= 0) return;
  journal.activity(`#${n} is being reflected on`);
  const trace = readTranscript(journal.store.transcriptOf(job.name, n));
  const { status, feedback } = verdict;
  const episode = {
    run: job.name,
    attempt: n,
    agent,
    task: job.brief({ n, scores: {} }),
    trace,
    status,
    feedback,
    lessons,
  };
  const { costUsd, billed } = await run.site.working(() => learner.learn(episode, run.signal));
  if (costUsd === null) return;
  journal.store.transaction(() => {
    journal.spend(billed ? "billed" : "notional", costUsd);
    journal.spend("learning", costUsd);
    journal.save({ ...attempt, learnCostUsd: costUsd });
  });
}
