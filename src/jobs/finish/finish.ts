// `pawl experiment finish`: from a run's branch to one that can be sent upstream. The run's own stays as it is.

import type { Agent } from "../../agents/agent.ts";
import { type Place, withTemporaryCheckouts } from "../../checkouts/temporary.ts";
import type { Criteria } from "../../core/criteria.ts";
import { PawlError, UsageError } from "../../core/errors.ts";
import type { Candidate, Contribution, SeriesCommit } from "../../core/judge.ts";
import { count, joinLines } from "../../core/text.ts";
import type { KeptVerdict, Verdict } from "../../core/verdict.ts";
import type { Repository } from "../../platform/repository.ts";
import type { Evaluator } from "../../runs/evaluator.ts";
import { viewBranch } from "../../runs/git/overrules.ts";
import type { Job } from "../../runs/job.ts";
import { isOnBranch, pullRequestBranchOf, type RunRecord } from "../../runs/record/records.ts";
import type { RunStore } from "../../runs/record/run-store.ts";
import { addedLines, isChangelog, isFree, listSeries, replay } from "../../runs/series/commits.ts";
import type { AssistLimits } from "../assist.ts";
import { standaloneEvaluator } from "../experiment/standalone.ts";
import { arrange, commitsOnBranch, type Ranked } from "./choose.ts";
import { withTidyMessages } from "./messages.ts";
import { appendedFiles, forgetPolish, type Polished, polish } from "./polish.ts";

export interface FinishRequest extends Place {
  /** With its reviewer and its confinement. */
  job: Job;
  store: RunStore;
  /** Who may take the turn to simplify. */
  assistants: Agent[];
  maxLines?: number;
  limits: AssistLimits;
}

/** All that the description says. Every figure in it was measured on the branch's tip. */
export interface PullRequest extends Pick<Polished, "title" | "summary"> {
  branch: string;
  commits: (SeriesCommit & { contribution?: Contribution })[];
  lines: number;
  verdict: KeptVerdict;
  criteria: Criteria;
  /** The agents that made the commits. */
  authors: string[];
}

/** Without `line_cost`, a commit must still gain something. */
const LEAST_LINE_COST = 1e-9;
/** A smaller noisy loss to a simplification cannot be told from where the code lies in memory. */
const TOLERATED_LOSS = 0.01;

/** Whether the run has keeps, from any invocation, that no pull request was made of. */
export function awaitsFinish(store: RunStore, name: string): boolean {
  const run = store.run(name);
  if (!run || run.pullRequest?.of === run.incumbent) return false;
  return store.finished(name).some((attempt) => attempt.n >= run.firstAttempt && isOnBranch(attempt));
}

export async function finishRun(request: FinishRequest): Promise<PullRequest> {
  const { job, repository, store } = request;
  return store.whileLocked(job.name, async () => {
    const run = store.run(job.name);
    if (!run) throw new UsageError(`${job.name} has no attempts yet.`);
    const view = await viewBranch(repository, run, store.finished(job.name));
    const commits = await commitsOnBranch(repository, run.start, view);
    if (await repository.git.agree(run.start, view.head))
      throw new UsageError(`${run.branch} has no change, so there is nothing to finish.`);
    const branch = pullRequestBranchOf(job.name);
    const previous = await ownTip(repository, branch, run.pullRequest);

    const criteria = { ...job.criteria, lineCost: job.criteria.lineCost || LEAST_LINE_COST };
    const result = await withTemporaryCheckouts(request, criteria, async (source) => {
      const evaluator = standaloneEvaluator(source, criteria, request);
      await evaluator.baseline(run.start);
      return new Finisher(request, run.start, evaluator).finish(commits);
    });
    // First, or after a kill the branch would pass for the user's own.
    store.saveRun({ ...run, pullRequest: { of: view.head, commit: result.commit, previous } });
    await repository.git.run([
      "update-ref",
      "-m",
      "pawl finish",
      `refs/heads/${branch}`,
      result.commit,
      previous ?? "",
    ]);
    const kept = view.attempts.filter((attempt) => attempt.n >= run.firstAttempt && isOnBranch(attempt));
    const authors = [...new Set(kept.map(({ agent, stack }) => stack?.author ?? agent))];
    return { ...result, branch, criteria: job.criteria, authors };
  });
}

/** The branch's tip, which must be one that `finish` wrote. */
async function ownTip(repository: Repository, branch: string, written: RunRecord["pullRequest"]) {
  const tip = await repository.tipOf(branch);
  await repository.requireNotCheckedOut(branch);
  if (!tip || tip === written?.commit || tip === written?.previous) return tip;
  throw new PawlError(`${branch} has commits that Pawl did not write. Rename or delete it, and finish again.`);
}

class Finisher {
  constructor(
    private readonly request: FinishRequest,
    private readonly start: string,
    private readonly evaluator: Evaluator,
  ) {}

  private get isExpensive(): boolean {
    return this.evaluator.standing().some(({ expensive }) => expensive);
  }

  async finish(commits: SeriesCommit[]) {
    const { repository, maxLines, report } = this.request;
    const { start } = this;
    const arranged = await arrange(repository, start, await this.thoseThatGain(commits), maxLines);
    if (arranged === start)
      throw new UsageError(`No commit fits in ${count(maxLines ?? 0, "line")}. Raise --max-lines.`);
    const plain = await withTidyMessages(repository, start, arranged);

    const polished = await this.polished(plain);
    const commit = polished?.tip ?? plain;
    const verdict = polished?.verdict ?? this.requireKept(await this.evaluate(commit, { accepted: true }));
    const series: PullRequest["commits"] = await listSeries(repository, start, commit);
    for (const each of series.length > 1 && !this.isExpensive ? series : []) {
      if (each.paths.length === 0) continue;
      report.activity(`measuring "${each.subject}"`);
      const isClear = ({ gain, margin }: Contribution) => margin <= Math.max(0.005, Math.abs(gain) / 5);
      each.contribution = await this.evaluator.contribution?.(each.parent, each.commit, isClear);
    }
    const lines = await addedLines(repository, start, commit);
    return { title: polished?.title, summary: polished?.summary, commit, commits: series, lines, verdict };
  }

  /** Takes each commit out of the tip, to see whether it still pays now that the later ones are there. */
  private async thoseThatGain(series: SeriesCommit[]): Promise<Ranked[]> {
    const { repository, maxLines, report } = this.request;
    if (series.length === 1 || this.isExpensive) return series.map((commit) => ({ ...commit, gain: 1, needed: false }));
    report.say(`Measuring what each of the ${series.length} commits adds to the others.`);
    const { tip } = await replay(repository, series, this.start);
    const { commits = [] } = this.requireKept(await this.evaluate(tip, { series, accepted: true }));
    const goal = this.evaluator.standing().find(({ direction, holdout }) => direction !== "stable" && !holdout);
    const gaining = series.flatMap((commit, index) => {
      const { kept, reason, change, needed } = commits[index] ?? {};
      if (!kept) report.say(`Left out "${commit.subject}": ${reason}`);
      const gain = (goal?.direction === "maximize" ? 1 : -1) * Math.log1p(Math.max(change ?? 0, -0.999));
      return kept ? { ...commit, gain, needed } : [];
    });
    // A commit gains more once the one that it made needless is gone, which may decide what fits.
    return maxLines !== undefined && gaining.length < series.length ? this.thoseThatGain(gaining) : gaining;
  }

  /** What an agent makes of the commits, if that passes every gate and loses no gain. */
  private async polished(plain: string): Promise<(Polished & { verdict: KeptVerdict }) | undefined> {
    const { job, store, assistants, report } = this.request;
    if (assistants.length === 0) {
      report.say("No agent program or --assist-command is at hand, so nothing is simplified, tested or reworded.");
      return undefined;
    }
    const runDir = store.dirOf(job.name);
    const task = { name: job.name, criteria: job.criteria, goal: job.goal(), base: this.start, tip: plain };
    const polished = await polish({ ...this.request, ...task, agents: assistants, runDir });
    if (!polished) return undefined;
    const verdict = await this.judgePolish(plain, polished.tip);
    if (typeof verdict !== "string") return { ...polished, verdict };
    forgetPolish(runDir);
    report.warn(
      `What the agent made of the commits is left out, and stays at refs/pawl-finish/${job.name}: ${verdict}`,
    );
    return undefined;
  }

  /** The verdict, or why it will not do. */
  private async judgePolish(plain: string, tip: string): Promise<KeptVerdict | string> {
    const { repository, maxLines = Number.POSITIVE_INFINITY } = this.request;
    if ((await addedLines(repository, this.start, tip)) > maxLines) return "it has more lines than --max-lines allows";
    const changed = await repository.changedPaths(plain, tip);
    const appended = await appendedFiles(repository, plain, tip, changed);
    const changesCode = changed.some((path) => !isFree(path));
    if (changesCode) {
      const loss = ({ gain, margin }: Contribution) => gain < (margin > 0 ? -TOLERATED_LOSS : 0);
      const isClear = (found: Contribution) => Math.abs(found.gain + TOLERATED_LOSS) > found.margin;
      const found = await this.evaluator.contribution?.(plain, tip, isClear);
      if (found && loss(found)) return `it loses some of the gain in ${found.metric}`;
    }
    const without = async (paths: string[]) => {
      const originals = new Map<string, string>();
      for (const path of paths) originals.set(path, `${await repository.read(plain, path)}\n`);
      return repository.withFiles(tip, originals, this.start);
    };
    if (changesCode && appended.length > 0) {
      // What is appended to a test file runs with the old tests, and could disarm them.
      const alone = await this.evaluate(await without(appended), { accepted: true });
      if (alone.status !== "kept") return alone.reason;
    }
    const ownChanges = await repository.changedPaths(this.start, plain);
    const unseen = appended.filter((path) => !ownChanges.includes(path));
    let verdict = await this.evaluate(tip, { accepted: changed.length === 0 }, unseen);
    // A benchmark may take the project's own docs as its input.
    if (verdict.gate === "same-output" && appended.some(isChangelog))
      verdict = await this.evaluate(await without(appended.filter(isChangelog)), {}, unseen);
    return verdict.status === "kept" ? verdict : verdict.reason;
  }

  /** Against the start, in fresh clones. Protection does not look at the files in `open`. */
  private async evaluate(commit: string, terms: Partial<Candidate>, open: string[] = []): Promise<Verdict> {
    const { job, repository, store } = this.request;
    const changed = (await repository.changedPaths(this.start, commit)).filter((path) => !open.includes(path));
    const fromRecord = { goal: job.goal(), probes: store.probes(job.name) };
    return this.evaluator.evaluate({ base: this.start, commit, changed, ...fromRecord, ...terms }, 0);
  }

  private requireKept(verdict: Verdict): KeptVerdict {
    if (verdict.status === "kept") return verdict;
    const { reason, output } = verdict.feedback;
    const cure = "No branch was written. Drop what is at fault, or merge the run's own branch.";
    throw new PawlError(
      joinLines([`Measured afresh against the start, the result is ${verdict.status}: ${reason}`, output, cure]),
    );
  }
}
