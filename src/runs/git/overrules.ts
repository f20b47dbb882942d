// Reads the user's drops and takes off a run's branch. The record follows from the branch, so a run under way needs no
// message.

import type { DroppedChange } from "../../core/judge.ts";
import { type JudgedCommit, type Verdict, withOpening } from "../../core/verdict.ts";
import type { Commits } from "../../platform/commits.ts";
import type { Git } from "../../platform/git.ts";
import type { Journal } from "../record/journal.ts";
import type { FinishedAttempt, RunRecord } from "../record/records.ts";
import type { RunStore } from "../record/run-store.ts";

const TRAILER = /\nPawl-(Take|Drop): (.*) #(\d+)(?:\.(\d+)|, only commit (\d+))?$/;
export const NO_REASON = "no reason was given";
/** Moving the branch back starts over, and bars nothing. */
export const MOVED_OFF = "the branch was moved off it";

interface Commit {
  id: string;
  parents: string[];
  message: string;
}

export interface BranchView {
  /** The branch's tip, or the incumbent if the branch only trails it. */
  head: string;
  /** The ids of the commits since the start, oldest first. */
  history: string[];
  /** With the keeps that have left the branch marked as dropped, and those that the user took as kept. */
  attempts: FinishedAttempt[];
}

/** A run's attempts as its branch has them now, whether or not the run has noticed yet. It changes nothing. */
export async function viewBranch(
  repository: Commits,
  run: RunRecord,
  attempts: FinishedAttempt[],
): Promise<BranchView> {
  const { start, incumbent, branchAt = incumbent } = run;
  const { git } = repository;
  const tip = await repository.tipOf(run.branch);
  const head = !tip || tip === branchAt ? incumbent : tip;
  const commits = await commitsIn(git, `${start}..${head}`);
  if (!commits) return { head, history: [], attempts };
  // Keeps that have yet to reach a branch which someone moved, and those that reached it as one commit.
  const applied = commits.flatMap(({ message }) => /^Apply the changes kept up to (\w+)$/.exec(message)?.[1] ?? []);
  const pending = head === incumbent || branchAt === incumbent ? [] : [incumbent];
  const carried = new Set<string>();
  for (const id of [...applied, ...pending]) {
    for (const commit of (await commitsIn(git, `${start}..${id}`)) ?? []) carried.add(commit.id);
  }

  const history = commits.map(({ id }) => id);
  const places = new Map(history.map((id, place) => [id, place]));
  const overrules = overrulesIn(withoutAgents(commits, attempts), run.name, attempts);
  const viewed: FinishedAttempt[] = [];
  let squashed = false;
  for (const stored of attempts.toReversed()) {
    const { take, drop, parts = [] } = overrules.get(stored.n) ?? {};
    const attempt = withParts(take ? taken(stored, take) : stored, parts);
    if (attempt.n < run.firstAttempt || attempt.verdict.status !== "kept") {
      viewed.push(stored);
      continue;
    }
    const place = places.get(attempt.commit);
    const trailer = `\nPawl-Attempt: ${run.name} #${attempt.n}\n`;
    let present =
      place !== undefined ||
      carried.has(attempt.commit) ||
      commits.some(({ message }) => `${message}\n`.includes(trailer));
    if (!present && attempt.dropped === undefined) {
      // Once one keep is found in a squash, those that it built on are there too, though it may have rewritten them.
      squashed ||= await repository.isMerged(attempt.commit, head);
      // Nothing can be said of a commit that the repository has lost.
      squashed ||= !(await git.succeeds(["cat-file", "-e", attempt.commit]));
      present = squashed;
    }
    const reason = drop && (places.get(drop.id) ?? 0) > (place ?? -1) ? drop.reason : undefined;
    const isEmptied = parts.length > 0 && !attempt.verdict.commits?.some(({ kept }) => kept);
    viewed.push({
      ...attempt,
      dropped:
        reason ??
        (isEmptied ? parts.at(-1)?.reason : undefined) ??
        (present ? undefined : (attempt.dropped ?? MOVED_OFF)),
    });
  }
  return { head, history, attempts: viewed.reverse() };
}

async function commitsIn(git: Git, range: string): Promise<Commit[] | undefined> {
  const log = await git.ask([
    "rev-list",
    "--topo-order",
    "--reverse",
    "--no-commit-header",
    "--format=%H %P%n%B%x00",
    range,
  ]);
  return log
    ?.split("\0")
    .slice(0, -1)
    .map((entry) => {
      const [ids = "", ...lines] = entry.trim().split("\n");
      const [id = "", ...parents] = ids.trim().split(" ");
      return { id, parents, message: lines.join("\n") };
    });
}

/** An agent writes the messages of its own commits, and could pass one off as the user's. */
function withoutAgents(commits: Commit[], attempts: FinishedAttempt[]): Commit[] {
  const left = new Map(commits.map((commit) => [commit.id, commit]));
  for (const { base, commit } of attempts.filter(({ taken }) => !taken)) {
    const ids = [commit];
    for (const id of ids) {
      const found = id === base ? undefined : left.get(id);
      if (found && left.delete(id)) ids.push(...found.parents);
    }
  }
  return [...left.values()];
}

/** A take or a drop of one commit, from 1, of an attempt that is on the branch. */
interface PartOverrule {
  k: number;
  kept: boolean;
  reason: string;
}

interface Overrules {
  /** `only` is the one commit that it took. */
  take?: Commit & { only?: number };
  drop?: { id: string; reason: string };
  /** Those since the take, oldest first. */
  parts?: PartOverrule[];
}

/** By attempt, the latest take and the latest drop. A `git revert` of a keep counts as a drop. */
function overrulesIn(commits: Commit[], name: string, attempts: FinishedAttempt[]): Map<number, Overrules> {
  const overrules = new Map<number, Overrules>();
  for (const commit of commits) {
    const { id, message } = commit;
    const [, verb, owner, number, part, only] = TRAILER.exec(message) ?? [];
    const reverted = /^This reverts commit (\w+)\.$/m.exec(message)?.[1];
    const { n, k } = owner === name ? { n: Number(number), k: Number(part) } : placeOf(reverted, attempts);
    if (!n) continue;
    const reason = reverted ? "it was reverted" : (/^Reason: (.*)$/m.exec(message)?.[1] ?? NO_REASON);
    const earlier = overrules.get(n);
    const change: Overrules = k
      ? { parts: [...(earlier?.parts ?? []), { k, kept: verb === "Take", reason }] }
      : verb === "Take"
        ? { take: { ...commit, only: Number(only) || undefined }, parts: [] }
        : { drop: { id, reason } };
    overrules.set(n, { ...earlier, ...change });
  }
  return overrules;
}

/** The keep that a commit on the branch belongs to and, if that has several, which of them it is. */
function placeOf(id: string | undefined, attempts: FinishedAttempt[]): { n?: number; k?: number } {
  for (const { n, commit, verdict } of id ? attempts : []) {
    const k = verdict.commits?.findIndex(({ landed }) => landed === id) ?? -1;
    if (k >= 0 || commit === id) return { n, k: k + 1 };
  }
  return {};
}

/** The stored attempt may have been through this before, so each commit first goes back to its verdict. */
function withParts(attempt: FinishedAttempt, parts: PartOverrule[]): FinishedAttempt {
  const commits = attempt.verdict.commits?.map(({ overruled, ...commit }, index): JudgedCommit => {
    const judged = overruled === undefined ? commit : { ...commit, kept: !commit.kept };
    const last = parts.findLast(({ k }) => k === index + 1);
    if (!last || last.kept === judged.kept) return judged;
    return {
      ...judged,
      kept: last.kept,
      overruled: last.kept ? "the user took it" : `the user dropped it: ${last.reason}`,
    };
  });
  return commits ? { ...attempt, verdict: { ...attempt.verdict, commits } } : attempt;
}

function taken(attempt: FinishedAttempt, take: NonNullable<Overrules["take"]>): FinishedAttempt {
  const { id, parents, only } = take;
  const [base = attempt.base] = parents;
  const { verdict } = attempt;
  if (attempt.commit === id) return attempt;
  const commits = verdict.commits?.map(({ overruled, landed: _, ...commit }, index) => {
    const wasKept = verdict.status !== "kept" || commit.kept === (overruled === undefined);
    return { ...commit, kept: only ? index + 1 === only : wasKept };
  });
  if (verdict.status === "kept") return { ...attempt, base, commit: id, taken: true, verdict: { ...verdict, commits } };
  const opening = `the user took it, though it was ${verdict.status}: `;
  const flags = [`You took it, though it was ${verdict.status}: ${verdict.feedback.reason}`, ...(verdict.flags ?? [])];
  const { passed, review, reason, scores = {}, comparisons = [] } = verdict;
  const feedback = { reason: verdict.feedback.reason };
  const kept: Verdict = { status: "kept", reason, feedback, scores, comparisons, flags, passed, review, commits };
  const retiredProbe = verdict.probe?.origin;
  return { ...attempt, base, commit: id, taken: true, retiredProbe, verdict: withOpening(opening, kept) };
}

/** Oldest first. */
export function droppedChanges({ store, name }: Pick<Journal, "store" | "name">): DroppedChange[] {
  const keeps = store.dropped(name).map(({ n, base, commit, changed, summary, dropped = "" }) => {
    return { number: String(n), base, commit, changed, summary, reason: dropped };
  });
  const parts = store.partlyOverruled(name).flatMap(({ n, changed, verdict }) =>
    (verdict.commits ?? []).flatMap(({ landed, subject, kept, overruled, ...own }, index) => {
      if (kept || !overruled) return [];
      const commit = landed ?? own.commit;
      const reason = overruled.replace(/^.*?: /, "");
      return { number: `${n}.${index + 1}`, base: `${commit}^`, commit, changed, summary: subject, reason };
    }),
  );
  return [...keeps, ...parts];
}

/** Brings the record in line with the branch, and returns the attempts that this changed. */
export async function recordOverrules(repository: Commits, store: RunStore, name: string): Promise<FinishedAttempt[]> {
  const [run, stored] = store.transaction(() => [store.run(name), store.finished(name)] as const);
  if (!run || stored.length === 0) return [];
  const { attempts } = await viewBranch(repository, run, stored);
  const changed = attempts.filter((attempt, index) => JSON.stringify(attempt) !== JSON.stringify(stored[index]));
  store.transaction(() => {
    for (const attempt of changed) store.saveAttempt(name, attempt);
  });
  return changed;
}
