import { readTranscript } from "../agents/transcript.ts";
import type { Messages, Reporter } from "../core/reporter.ts";
import type { Dropped } from "../learning/drops.ts";
import type { Episode, Learned, LearnerOptions } from "../learning/learner.ts";
import type { RunLearner } from "../learning/run-learner.ts";
import type { Repository } from "../platform/repository.ts";
import { serialQueue } from "../platform/serial-queue.ts";
import type { Workspace } from "../platform/workspace.ts";
import { droppedChanges, MOVED_OFF } from "./git/overrules.ts";
import type { Job } from "./job.ts";
import type { Journal } from "./record/journal.ts";
import { type FinishedAttempt, hadTurn } from "./record/records.ts";
import type { RunStore } from "./record/run-store.ts";
import type { Scheduler } from "./scheduler.ts";

const DIFFED_FILES = 100;
const READ_AGENTS_MD = ["pawl", "claude-code", "codex", "opencode", "copilot"];

/** Hands a run's finished attempts to the learner, and records what that costs. */
export class RunLearning {
  private readonly inTurn = serialQueue();

  private constructor(
    readonly learner: RunLearner,
    private readonly job: Job,
    private readonly repository: Repository,
    private readonly journal: Journal,
    private readonly report: Reporter,
  ) {}

  static async open(
    job: Job,
    repository: Repository,
    journal: Journal,
    options: LearnerOptions & { report: Reporter },
  ) {
    const { RunLearner } = await import("../learning/run-learner.ts");
    const { chooseReflector } = await import("../learning/reflection/choose-reflector.ts");
    const { workspace, report, trials } = options;
    const learner = new RunLearner(workspace, chooseReflector(options), report, { trials });
    return new RunLearning(learner, job, repository, journal, report);
  }

  /** Catches up with the user before an attempt. Returns the ids of the wishes that its agent will read in AGENTS.md. */
  async prepare(agent: string, base: string, signal: AbortSignal): Promise<string[]> {
    const { learner, journal } = this;
    // One after another, so that parallel attempts do not each ask the same question.
    this.spend(await this.inTurn(() => learner.readWishes(signal)));
    const changes = droppedChanges(journal).filter(({ reason }) => reason !== MOVED_OFF);
    const dropped = attemptsBehind(
      journal,
      changes.map(({ number }) => Number.parseInt(number, 10)),
    );
    const [program = ""] = agent.split(":");
    // The built-in agent reads instructions from the user's working tree, and the others from their checkout.
    const inFile = await learner.followUser(dropped, program === "pawl" ? undefined : base);
    return READ_AGENTS_MD.includes(program) ? inFile : [];
  }

  async learnFrom(attempt: FinishedAttempt, scheduler: Pick<Scheduler, "working">, signal: AbortSignal): Promise<void> {
    const { learner, journal } = this;
    if (wasCutOff(attempt) || !hadTurn(attempt)) return;
    const episode = this.episodeOf(attempt);
    await learner.observe(episode);
    if (journal.budgetLeft <= 0) return;
    this.report.activity(`#${attempt.n} is being reflected on`);
    const diff = learner.reflects ? await this.diffOf(attempt) : undefined;
    this.spend(await scheduler.working(() => learner.learn({ ...episode, diff }, signal)), attempt.n);
  }

  private spend({ costUsd, billed }: Learned, attempt?: number): void {
    const { journal } = this;
    if (costUsd === null) return;
    journal.store.transaction(() => {
      journal.spend(billed ? "billed" : "notional", costUsd);
      journal.spend("learning", costUsd);
      if (attempt) journal.store.saveLearnCost(journal.name, attempt, costUsd);
    });
  }

  /** Counts the outcomes that a kill left uncounted. The last attempt is observed in any case, for the errors in it. */
  async catchUp(): Promise<void> {
    const { learner, journal } = this;
    const judged = journal.finished().filter((attempt) => attempt.trials && !wasCutOff(attempt));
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

/** Retires what a dropped keep taught. The `reason` waits for the model of the next run or chat. */
export async function learnFromDrop(
  { workspace, store, name }: { workspace: Workspace; store: RunStore; name: string },
  { n, reason }: { n: number; reason?: string },
  report: Messages,
): Promise<void> {
  const { LessonStore } = await import("../memory/lesson-store.ts");
  const { retireLessons } = await import("../learning/drops.ts");
  const { Wishes } = await import("../learning/wishes/wishes.ts");
  const lessons = new LessonStore(workspace, report.warn);
  const wishes = new Wishes(workspace, lessons, report);
  try {
    for (const keep of attemptsBehind({ store, name }, [n])) retireLessons(lessons, keep, report);
    const about = store.finished(name).find((attempt) => attempt.n === n)?.summary;
    if (reason) await wishes.hear({ kind: "drop", text: reason, about }, "");
  } finally {
    wishes.close();
    lessons.close();
  }
}

/** Keeps, with the members of any stack. A reflection covers a whole attempt, so one dropped commit counts for all. */
function attemptsBehind({ store, name }: Pick<Journal, "store" | "name">, keeps: number[]): Dropped[] {
  const attempts = keeps.length > 0 ? store.finished(name) : [];
  const numbers = attempts.flatMap(({ n, stack }) => (keeps.includes(n) ? [n, ...(stack?.members ?? [])] : []));
  return attempts
    .filter(({ n }) => numbers.includes(n))
    .map(({ n, startedAt }) => ({ run: name, attempt: n, startedAt }));
}

/** A turn that was cut off from outside says nothing about the agent's approach. */
function wasCutOff({ ending }: FinishedAttempt): boolean {
  return ["interrupted", "usage-limit", "overloaded", "unavailable"].includes(ending.reason);
}
