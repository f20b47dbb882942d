// The user's last word: `drop` and `take`. Each is one commit on the run's branch, put there by one compare-and-swap,
// and the record follows from the branch. So a kill leaves all of it or none, and a run under way needs no message.
import { PawlError, UsageError } from "../../core/errors.ts";
import { oneLine } from "../../core/text.ts";
import { addedSecret } from "../../gates/secrets.ts";
import { asUser, changedPaths, checkedOutIn, rebase } from "../../platform/commits.ts";
import type { Git } from "../../platform/git.ts";
import { type Repository, resolveCommit } from "../../platform/repository.ts";
import type { Secrets } from "../../platform/secrets.ts";
import { type FinishedAttempt, isOnBranch, type RunRecord } from "../record/records.ts";
import type { RunStore } from "../record/run-store.ts";

const NO_REASON = "no reason was given";
const MOVED_OFF = "the branch was moved off it";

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
export async function viewBranch(git: Git, run: RunRecord, attempts: FinishedAttempt[]): Promise<BranchView> {
  const { start, incumbent, branchAt = incumbent } = run;
  const tip = await git.ask(["rev-parse", "--quiet", "--verify", `refs/heads/${run.branch}^{commit}`]);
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
    const { take, drop } = overrules.get(stored.n) ?? {};
    const attempt = take ? taken(stored, take) : stored;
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
      squashed ||= await hasChange(git, head, attempt.commit);
      present = squashed;
    }
    const reason = drop && (places.get(drop.id) ?? 0) > (place ?? -1) ? drop.reason : undefined;
    viewed.push({
      ...attempt,
      dropped: reason ?? (present ? undefined : (attempt.dropped ?? MOVED_OFF)),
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

/** By attempt, the latest take and the latest drop. A `git revert` of a keep counts as a drop. */
function overrulesIn(commits: Commit[], name: string, attempts: FinishedAttempt[]) {
  const overrules = new Map<number, { take?: Commit; drop?: { id: string; reason: string } }>();
  for (const commit of commits) {
    const { id, message } = commit;
    const [, verb, owner, number] = /\nPawl-(Take|Drop): (.*) #(\d+)$/.exec(message) ?? [];
    const reverted = /^This reverts commit (\w+)\.$/m.exec(message)?.[1];
    const n = owner === name ? Number(number) : reverted && attempts.find((attempt) => attempt.commit === reverted)?.n;
    if (!n) continue;
    const reason = reverted ? "it was reverted" : (/^Reason: (.*)$/m.exec(message)?.[1] ?? NO_REASON);
    overrules.set(n, { ...overrules.get(n), ...(verb === "Take" ? { take: commit } : { drop: { id, reason } }) });
  }
  return overrules;
}

/** Also true for a commit that the repository has lost, of which nothing can be said. */
async function hasChange(git: Git, head: string, commit: string): Promise<boolean> {
  const merged = await git.ask(["merge-tree", "--write-tree", "--no-messages", head, commit]);
  if (merged === undefined) return (await git.ask(["cat-file", "-e", commit])) === undefined;
  return merged === (await git.ask(["rev-parse", `${head}^{tree}`]));
}

function taken(attempt: FinishedAttempt, { id, parents: [base = attempt.base] }: Commit): FinishedAttempt {
  const { verdict } = attempt;
  if (verdict.status === "kept") return { ...attempt, base, commit: id, taken: true };
  const opening = `the user took it, though it was ${verdict.status}: `;
  const { scores = {}, comparisons = [] } = "scores" in verdict ? verdict : {};
  const flags = [`You took it, though it was ${verdict.status}: ${verdict.feedback.reason}`, ...(verdict.flags ?? [])];
  const { passed, review } = verdict;
  const feedback = { reason: opening + verdict.feedback.reason };
  return {
    ...attempt,
    base,
    commit: id,
    taken: true,
    retiredProbe: verdict.probe?.origin,
    verdict: { status: "kept", reason: opening + verdict.reason, feedback, scores, comparisons, flags, passed, review },
  };
}

/** The dropped keep whose change a candidate brings back, if any. Moving the branch back starts over, and bars nothing. */
export async function droppedKeepIn(
  repository: Repository,
  dropped: FinishedAttempt[],
  { base, commit, changed }: Pick<FinishedAttempt, "base" | "commit" | "changed">,
): Promise<FinishedAttempt | undefined> {
  const holds = async (holder: string, keep: FinishedAttempt) => {
    const applied = await rebase(repository, keep, holder, "A dropped keep");
    return applied !== undefined && (await changedPaths(repository, holder, applied)).length === 0;
  };
  for (const keep of dropped) {
    if (keep.dropped === MOVED_OFF || !keep.changed.some((path) => changed.includes(path))) continue;
    if (!(await resolveCommit(repository, keep.commit))) continue;
    if ((await holds(commit, keep)) && !(await holds(base, keep))) return keep;
  }
  return undefined;
}

/** Brings the record in line with the branch, and returns the attempts that this changed. */
export async function recordOverrules(git: Git, store: RunStore, name: string): Promise<FinishedAttempt[]> {
  const [run, stored] = store.transaction(() => [store.run(name), store.finished(name)] as const);
  if (!run || stored.length === 0) return [];
  const { attempts } = await viewBranch(git, run, stored);
  const changed = attempts.filter(
    ({ commit, dropped }, index) => commit !== stored[index]?.commit || dropped !== stored[index]?.dropped,
  );
  store.transaction(() => {
    for (const attempt of changed) store.saveAttempt(name, attempt);
  });
  return changed;
}

export type Overrule = { verb: "drop"; n: number; reason?: string } | { verb: "take"; n: number };

/** Puts a drop or a take on the branch. If it throws, nothing has changed. */
export async function overrule(
  repository: Repository,
  store: RunStore,
  name: string,
  request: Overrule,
  secrets: Secrets,
): Promise<void> {
  const { git } = repository;
  for (;;) {
    const [run, stored] = store.transaction(() => [store.run(name), store.finished(name)] as const);
    if (!run) throw new UsageError(`${name} has no attempts yet.`);
    const ref = `refs/heads/${run.branch}`;
    const tip = await resolveCommit(repository, ref);
    if (!tip)
      throw new UsageError(`${run.branch} no longer exists. If you have merged it, use git revert or git cherry-pick.`);
    const worktree = await checkedOutIn(repository, ref);
    if (worktree)
      throw new PawlError(
        `${run.branch} is checked out in ${worktree}, and Pawl never moves a branch under you. Switch to another branch there.`,
      );

    const view = await viewBranch(git, run, stored);
    const commit = await commitFor(repository, run, view, request);
    // Not every attempt has met the gate: one that conflicted has not, nor one from an earlier release.
    const leak = request.verb === "take" && (await addedSecret(git, secrets, { base: view.head, commit }));
    if (leak) throw new UsageError(`#${request.n} of ${name} ${holdsSecret(leak)}.`);
    if ((await git.ask(["update-ref", "-m", `pawl ${request.verb}`, ref, commit, tip])) !== undefined) break;
    // Unless the run has kept something meanwhile, git has a reason of its own to give.
    if ((await resolveCommit(repository, ref)) === tip) {
      await git.run(["update-ref", "-m", `pawl ${request.verb}`, ref, commit, tip]);
      break;
    }
  }
  await recordOverrules(git, store, name);
}

async function commitFor(
  repository: Repository,
  run: RunRecord,
  { head, history, attempts }: BranchView,
  request: Overrule,
): Promise<string> {
  const { verb, n } = request;
  const current = attempts.filter((other) => other.n >= run.firstAttempt);
  const attempt = attempts.find((other) => other.n === n);
  const refusal = attempt ? whyNot(verb, attempt, run) : "is not in the journal";
  if (!attempt || refusal) {
    const choices = current.filter((other) => !whyNot(verb, other, run));
    const cure =
      choices.length > 0 ? `You can ${verb} ${numbers(choices.slice(-20))}.` : `There is nothing to ${verb}.`;
    throw new UsageError(`#${n} of ${run.name} ${refusal}. ${cure}`);
  }

  const subject = `${verb === "drop" ? "Drop" : "Take"} attempt ${n}${attempt.summary && `: ${oneLine(attempt.summary)}`}`;
  const body =
    request.verb === "drop" ? `Reason: ${oneLine(request.reason ?? "", 1000) || NO_REASON}\n\nPawl-Drop` : "Pawl-Take";
  const inverse = ["commit-tree", `${attempt.base}^{tree}`, "-p", attempt.commit];
  const change =
    verb === "take"
      ? attempt
      : {
          base: attempt.commit,
          commit: await repository.git.run([...(await asUser(repository)), ...inverse], subject),
        };
  const commit = await rebase(repository, change, head, `${subject}\n\n${body}: ${run.name} #${n}\n`);
  if (commit) return commit;

  const since = history.indexOf(change.base);
  const paths = await changedPaths(repository, attempt.base, attempt.commit);
  // A take may also have built on a keep that has since been dropped.
  const isInvolved = (other: FinishedAttempt) =>
    isOnBranch(other) ? history.indexOf(other.commit) > since : verb === "take" && other.dropped !== undefined;
  const involved = current.filter(
    (other) => other !== attempt && isInvolved(other) && other.changed.some((path) => paths.includes(path)),
  );
  const cause =
    involved.length > 0
      ? `${involved.length === 1 ? "keep" : "keeps"} ${numbers(involved)}`
      : "a commit that is no keep";
  const cure =
    verb === "drop" && involved.length > 0
      ? "Drop those first, the latest first, or edit the branch yourself."
      : "Edit the branch yourself.";
  throw new PawlError(
    `To ${verb} #${n} would conflict with ${cause}, in ${oneLine(paths.join(", "))}. Nothing has changed. ${cure}`,
  );
}

function whyNot(verb: Overrule["verb"], attempt: FinishedAttempt, run: RunRecord): string | undefined {
  const { n, verdict, dropped } = attempt;
  if (n < run.firstAttempt)
    return `is from before ${run.branch} was last merged or deleted, so it is now a matter for git ${verb === "drop" ? "revert" : "cherry-pick"}`;
  if (verb === "drop")
    return isOnBranch(attempt)
      ? undefined
      : dropped === undefined
        ? `is no keep: it was ${verdict.status}`
        : "is dropped already";
  if (isOnBranch(attempt)) return "is on the branch already";
  if (verdict.gate === "secrets") return holdsSecret(verdict.reason);
  const isVeto = verdict.gate === "review" || verdict.gate === "same-output";
  if (verdict.status === "kept" || verdict.status === "discarded" || isVeto) return undefined;
  return `is no discard or veto: its status is ${verdict.status} (${oneLine(verdict.reason)})`;
}

function holdsSecret(reason: string): string {
  return `holds a secret, which nothing overrules (${oneLine(reason)}). Apply the rest of its change yourself`;
}

function numbers(attempts: FinishedAttempt[]): string {
  return attempts.map(({ n }) => `#${n}`).join(", ");
}
