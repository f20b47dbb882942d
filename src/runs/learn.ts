import type { Episode, Learner } from "../learning/learner.ts";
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

export async function learnFrom(run: Run, attempt: FinishedAttempt): Promise<void> {
  const { learner, journal } = run;
  if (!learner || wasCutOff(attempt)) return;
  const episode = episodeOf(run, attempt);
  await learner.observe(episode);
  if (budgetLeft(run) <= 0) return;
  journal.activity(`#${attempt.n} is being reflected on`);
  const { costUsd, billed } = await run.site.working(() => learner.learn(episode, run.signal));
  if (costUsd === null) return;
  journal.store.transaction(() => {
    journal.spend(billed ? "billed" : "notional", costUsd);
    journal.spend("learning", costUsd);
    journal.save({ ...attempt, learnCostUsd: costUsd });
  });
}

/** Counts the outcomes that a kill left uncounted. The last attempt is told in any case, for the errors in it. */
export async function catchUp(run: Run): Promise<void> {
  const { learner, store, job } = run;
  if (!learner) return;
  const judged = store.finished(job.name).filter((attempt) => attempt.trials && !wasCutOff(attempt));
  for (const attempt of judged) {
    if (attempt === judged.at(-1) || !learner.hasObserved(idOf(run, attempt)))
      await learner.observe(episodeOf(run, attempt));
  }
}

/** A turn that was cut off from outside says nothing about the agent's approach. */
function wasCutOff({ ending }: FinishedAttempt): boolean {
  return ["interrupted", "usage-limit", "overloaded", "unavailable"].includes(ending.reason);
}

/** A run that is reset counts from 1 again. */
function idOf({ job }: Run, { n, startedAt }: FinishedAttempt): string {
  return `${job.name}/${n}@${startedAt}`;
}

/** The learner gets the verdict's feedback alone, since what it writes reaches later prompts. */
function episodeOf(run: Run, attempt: FinishedAttempt): Episode {
  const { job, store } = run;
  const { n, agent, verdict, lessons, trials = [] } = attempt;
  return {
    id: idOf(run, attempt),
    run: job.name,
    attempt: n,
    agent,
    task: job.brief({ n, scores: {} }),
    trace: readTranscript(store.transcriptOf(job.name, n)),
    status: verdict.status,
    feedback: verdict.feedback,
    lessons,
    trials,
  };
}
