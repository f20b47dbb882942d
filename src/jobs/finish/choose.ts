// Which of a run's commits go into the pull request, and in what order.
import type { SeriesCommit } from "../../core/judge.ts";
import type { Repository } from "../../platform/repository.ts";
import type { BranchView } from "../../runs/git/overrules.ts";
import { commitRows, type FinishedAttempt } from "../../runs/record/records.ts";
import { listSeries, replay } from "../../runs/series/commits.ts";

/** The branch's commits, without those that were dropped again and the commits that dropped them. */
export async function commitsOnBranch(repository: Repository, start: string, { head, attempts }: BranchView) {
  const all = await listSeries(repository, start, head);
  const dropped = new Set(attempts.flatMap(droppedCommits));
  const agents = new Set(attempts.flatMap(ownCommits));
  const left: SeriesCommit[] = [];
  for (const each of all.filter(({ commit }) => !dropped.has(commit))) {
    // The user has had the last word on what they took or committed themselves, so it need not pay for its lines.
    if (agents.has(each.commit)) left.push(each);
    else if (!UNDOES.test(await repository.message(each.commit))) left.push({ ...each, lines: 0 });
  }
  const { tip, applied } = await replay(repository, left, start);
  return applied.size === left.length && (await repository.git.agree(tip, head)) ? left : all;
}

const UNDOES = /^(Pawl-Drop: |This reverts commit )/m;

function ownCommits({ commit, taken, verdict }: FinishedAttempt): string[] {
  return taken ? [] : [commit, ...(verdict.commits ?? []).map((each) => each.landed ?? each.commit)];
}

function droppedCommits(attempt: FinishedAttempt): string[] {
  const rows = commitRows(attempt);
  const parts = (attempt.verdict.commits ?? []).filter((_, index) => !rows[index]?.kept);
  return [...parts.map(({ landed, commit }) => landed ?? commit), ...(attempt.dropped ? [attempt.commit] : [])];
}

export interface Ranked extends SeriesCommit {
  /** As a logarithm. */
  gain: number;
  /** The others do not work without it, though git can apply them. */
  needed?: boolean;
}

/** The most gain per line first, as far as the commits depend on each other. With `maxLines`, the best that fit. */
export async function arrange(repository: Repository, start: string, commits: Ranked[], maxLines?: number) {
  const needs = new Map(commits.map((commit) => [commit, new Set([commit])]));
  for (const [index, commit] of commits.entries()) {
    const others = commits.filter((other) => other !== commit);
    const { conflicting } = await replay(repository, others, start);
    for (const dependent of commit.needed ? commits.slice(index + 1) : conflicting)
      for (const need of needs.get(commit) ?? []) needs.get(dependent)?.add(need);
  }
  const withNeeds = (some: Ranked[]) => commits.filter((it) => some.some((other) => needs.get(other)?.has(it)));

  const chosen = maxLines === undefined ? commits : bestWithin(maxLines, commits, withNeeds);
  const ordered: Ranked[] = [];
  while (ordered.length < chosen.length) {
    const steps = chosen.map((it) => withNeeds([it]).filter((need) => !ordered.includes(need)));
    const rate = (step: Ranked[]) => sum(step, "gain") / Math.max(1, sum(step, "lines"));
    const [best = []] = steps.filter((step) => step.length > 0).toSorted((a, b) => rate(b) - rate(a));
    ordered.push(...best);
  }
  const [asMade, reordered] = [await replay(repository, chosen, start), await replay(repository, ordered, start)];
  const isSame = await repository.git.agree(asMade.tip, reordered.tip);
  return isSame && reordered.conflicting.length === 0 ? reordered.tip : asMade.tip;
}

/** A knapsack: for each number of lines, the best choice so far. */
function bestWithin(maxLines: number, commits: Ranked[], withNeeds: (some: Ranked[]) => Ranked[]): Ranked[] {
  const best = new Map<number, Ranked[]>();
  function offer(some: Ranked[]): void {
    const [lines, known] = [sum(some, "lines"), best.get(sum(some, "lines"))];
    if (lines <= maxLines && (!known || sum(some, "gain") >= sum(known, "gain"))) best.set(lines, some);
  }
  offer(withNeeds(commits.filter(({ needed }) => needed)));
  for (const commit of commits) for (const some of [...best.values()]) offer(withNeeds([...some, commit]));
  // Of two that gain the same, the shorter.
  const worth = (some: Ranked[]) => sum(some, "gain") - 1e-9 * sum(some, "lines");
  return [...best.values()].toSorted((a, b) => worth(b) - worth(a))[0] ?? [];
}

function sum(commits: Ranked[], key: "gain" | "lines"): number {
  return commits.reduce((total, commit) => total + commit[key], 0);
}
