import { readTranscript } from "../agents/transcript.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Episode, Learner } from "../learning/learner.ts";
import type { createLearner } from "../learning/run-learner.ts";
import type { Repository } from "../platform/repository.ts";
import type { Job } from "./job.ts";
import type { Journal } from "./record/journal.ts";
import type { FinishedAttempt } from "./record/records.ts";
import { hadTurn } from "./record/records.ts";
import type { Scheduler } from "./scheduler.ts";
import { budgetLeft } from "./stop-rules.ts";

const DIFFED_FILES = 100;

/** Hands a run's finished attempts to the learner, and records what that costs. */
export class RunLearning {
  private constructor(
    readonly learner: Learner,
    private readonly job: Job,
    private readonly repository: Repository,
    private readonly journal: Journal,
    private readonly report: Reporter,
  ) {}

  static async open(
    job: Job,
    repository: Repository,
    journal: Journal,
    options: Parameters<typeof createLearner>[0] & { report: Reporter },
  ) {
    const learning = await import("../learning/run-learner.ts");
    return new RunLearning(await learning.createLearner(options), job, repository, journal, options.report);
  }

  async learnFrom(attempt: FinishedAttempt, scheduler: Pick<Scheduler, "working">, signal: AbortSignal): Promise<void> {
    const { learner, journal } = this;
    if (wasCutOff(attempt) || !hadTurn(attempt)) return;
    const episode = this.episodeOf(attempt);
    await learner.observe(episode);
    if (budgetLeft(journal) <= 0) return;
    this.report.activity(`#${attempt.n} is being reflected on`);
    const diff = learner.reflects ? await this.diffOf(attempt) : undefined;
    const { costUsd, billed } = await scheduler.working(() => learner.learn({ ...episode, diff }, signal));
    if (costUsd === null) return;
    journal.store.transaction(() => {
      journal.spend(billed ? "billed" : "notional", costUsd);
      journal.spend("learning", costUsd);
      journal.store.saveLearnCost(journal.name, attempt.n, costUsd);
    });
  }

  /** Counts the outcomes that a kill left uncounted. The last attempt is observed in any case, for the errors in it. */
  async catchUp(): Promise<void> {
    const { learner, journal } = this;
    const judged = journal.store.finished(journal.name).filter((attempt) => attempt.trials && !wasCutOff(attempt));
    for (const attempt of judged) {
      if (attempt === judged.at(-1) || !learner.hasObserved(this.idOf(attempt)))
        await learner.observe(this.episodeOf(attempt));
    }
  }

  /** Git treats files over the size limit as binary, which bounds the output. Undefined if git fails. */
  private async diffOf({ base, commit, changed, verdict }: FinishedAttempt): Promise<string | undefined> {
    if (verdict.gate === "secrets") return undefined;
    if (changed.length === 0) return "";
    const git = ["-c", "core.bigFileThreshold=200k", "-c", "core.quotePath=false", "--literal-pathspecs", "diff-tree"];
    return this.repository.git.ask([...git, "-p", "-M", "-U2", base, commit, "--", ...changed.slice(0, DIFFED_FILES)]);
  }

  /** The start time is part of it, since a run that is reset counts from 1 again. */
  private idOf({ n, startedAt }: FinishedAttempt): string {
    return `${this.job.name}/${n}@${startedAt}`;
  }

  /** The learner gets the verdict's feedback alone, since what it writes reaches later prompts. */
  private episodeOf(attempt: FinishedAttempt): Episode {
    const { job, journal } = this;
    const { n, agent, verdict, lessons, trials = [] } = attempt;
    return {
      id: this.idOf(attempt),
      run: job.name,
      attempt: n,
      agent,
      task: job.brief({ n, scores: {}, checks: journal.record.checks, item: attempt.item }),
      trace: readTranscript(journal.store.transcriptOf(job.name, n)),
      status: verdict.status,
      gate: verdict.gate,
      feedback: verdict.feedback,
      lessons,
      trials,
    };
  }
}

/** A turn that was cut off from outside says nothing about the agent's approach. */
function wasCutOff({ ending }: FinishedAttempt): boolean {
  return ["interrupted", "usage-limit", "overloaded", "unavailable"].includes(ending.reason);
}
