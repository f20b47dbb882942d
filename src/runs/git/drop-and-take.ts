// The user's last word. Each is one commit on the run's branch, put there by one compare-and-swap, so a kill leaves all
// of it or none.

import { PawlError, UsageError } from "../../core/errors.ts";
import { count, oneLine } from "../../core/text.ts";
import type { JudgedCommit, Verdict } from "../../core/verdict.ts";
import { addedSecret } from "../../gates/secrets.ts";
import type { Repository } from "../../platform/repository.ts";
import type { Secrets } from "../../platform/secrets.ts";
import { type FinishedAttempt, isOnBranch, type RunRecord } from "../record/records.ts";
import type { RunStore } from "../record/run-store.ts";
import { type BranchView, NO_REASON, recordOverrules, viewBranch } from "./overrules.ts";

export interface Overrule {
  verb: "drop" | "take";
  n: number;
  /** One of the attempt's commits, from 1. Default: all of it. */
  k?: number;
  reason?: string;
}

export function numberOf({ n, k }: Pick<Overrule, "n" | "k">): string {
  return k ? `#${n}.${k}` : `#${n}`;
}

type Change = Pick<FinishedAttempt, "base" | "commit">;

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
    const tip = await repository.resolve(ref);
    if (!tip)
      throw new UsageError(`${run.branch} no longer exists. If you have merged it, use git revert or git cherry-pick.`);
    await repository.requireNotCheckedOut(run.branch);

    const view = await viewBranch(repository, run, stored);
    const commit = await commitFor(repository, run, view, request);
    // Not every attempt has met the gate: one that conflicted has not, nor one from an earlier release.
    const leak = request.verb === "take" && (await addedSecret(git, secrets, { base: view.head, commit }));
    if (leak) throw new UsageError(`${numberOf(request)} of ${name} ${holdsSecret(leak)}.`);
    const move = ["update-ref", "-m", `pawl ${request.verb}`, ref, commit, tip];
    if (await git.succeeds(move)) break;
    if ((await repository.resolve(ref)) !== tip) continue;
    // The run has kept nothing meanwhile, so git has a reason of its own to give.
    await git.run(move);
    break;
  }
  await recordOverrules(repository, store, name);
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
  // The only commit of an attempt is all of it.
  const k = request.k === 1 && (attempt?.verdict.commits?.length ?? 0) <= 1 ? undefined : request.k;
  const number = numberOf({ n, k });
  const refusal = attempt ? whyNot(verb, attempt, run, k) : "is not in the journal";
  if (!attempt || refusal) {
    const parts = (attempt?.verdict.commits ?? []).map((_, index) => index + 1);
    const choices = [
      ...current
        .filter((other) => !whyNot(verb, other, run))
        .slice(-20)
        .map(numberOf),
      ...parts.flatMap((k) =>
        attempt && parts.length > 1 && !whyNot(verb, attempt, run, k) ? numberOf({ n, k }) : [],
      ),
    ];
    const cure = choices.length > 0 ? `You can ${verb} ${choices.join(", ")}.` : `There is nothing to ${verb}.`;
    throw new UsageError(`${number} of ${run.name} ${refusal}. ${cure}`);
  }

  const part = k ? attempt.verdict.commits?.[k - 1] : undefined;
  const summary = part?.subject ?? attempt.summary;
  const subject = `${verb === "drop" ? "Drop" : "Take"} attempt ${number.slice(1)}${summary && `: ${oneLine(summary)}`}`;
  const body =
    verb === "drop" ? `Reason: ${oneLine(request.reason ?? "", 1000) || NO_REASON}\n\nPawl-Drop` : "Pawl-Take";
  const target = k && !isOnBranch(attempt) ? `#${n}, only commit ${k}` : number;
  const changes = changesOf(verb, attempt, part);
  const tip = await applyAll(repository, verb, changes, head);
  const message = `${subject}\n\n${body}: ${run.name} ${target}\n`;
  const commit = tip && (await repository.rebase({ base: head, commit: tip }, head, message));
  if (commit) return commit;

  const since = history.indexOf(verb === "drop" ? attempt.commit : attempt.base);
  const paths = (await Promise.all(changes.map(({ base, commit }) => repository.changedPaths(base, commit)))).flat();
  // A take may also have built on a keep that has since been dropped.
  const isInvolved = (other: FinishedAttempt) =>
    isOnBranch(other) ? history.indexOf(other.commit) > since : verb === "take" && other.dropped !== undefined;
  const involved = current.filter(
    (other) => other !== attempt && isInvolved(other) && other.changed.some((path) => paths.includes(path)),
  );
  const cause =
    involved.length > 0
      ? `${involved.length === 1 ? "keep" : "keeps"} ${numbers(involved)}`
      : part
        ? "the other commits of its series, or a commit that is no keep"
        : "a commit that is no keep";
  const cure =
    verb === "drop" && involved.length > 0
      ? "Drop those first, the latest first, or edit the branch yourself."
      : "Edit the branch yourself.";
  throw new PawlError(
    `To ${verb} ${number} would conflict with ${cause}, in ${oneLine(paths.join(", "))}. Nothing has changed. ${cure}`,
  );
}

/** Oldest first. Once one of its commits was overruled, a keep is no longer one stretch of the branch. */
function changesOf(verb: Overrule["verb"], attempt: FinishedAttempt, part?: JudgedCommit): Change[] {
  const { commits = [] } = attempt.verdict;
  const changeOf = ({ landed, commit }: JudgedCommit) => ({ base: `${landed ?? commit}^`, commit: landed ?? commit });
  if (part) return [changeOf(part)];
  const isScattered = verb === "drop" && commits.some(({ overruled }) => overruled);
  return isScattered ? commits.filter(({ kept }) => kept).map(changeOf) : [attempt];
}

/** Undefined if one conflicts. */
async function applyAll(repository: Repository, verb: Overrule["verb"], changes: Change[], head: string) {
  const inverse = async ({ base, commit }: Change) => ({
    base: commit,
    commit: await repository.commitTree(base, [commit], "Undo"),
  });
  let tip: string | undefined = head;
  for (const change of verb === "drop" ? changes.toReversed() : changes)
    tip = tip && (await repository.rebase(verb === "drop" ? await inverse(change) : change, tip, "Overrule"));
  return tip;
}

function whyNot(verb: Overrule["verb"], attempt: FinishedAttempt, run: RunRecord, k?: number): string | undefined {
  const { n, verdict, dropped } = attempt;
  if (n < run.firstAttempt)
    return `is from before ${run.branch} was last merged or deleted, so it is now a matter for git ${verb === "drop" ? "revert" : "cherry-pick"}`;
  const { commits = [] } = verdict;
  const part = k ? commits[k - 1] : undefined;
  if (k && !part) return `is not in the journal: #${n} has ${count(commits.length, "commit")}`;
  if (part) {
    const isOn = isOnBranch(attempt) && part.kept;
    if (verb === "drop") return isOn ? undefined : "is not on the branch";
    return isOn ? "is on the branch already" : barredByStop(part);
  }
  if (verb === "drop")
    return isOnBranch(attempt)
      ? undefined
      : dropped === undefined
        ? `is no keep: it was ${verdict.status}`
        : "is dropped already";
  if (isOnBranch(attempt)) return "is on the branch already";
  if (verdict.status === "kept") return undefined;
  if (verdict.gate === "secrets") return holdsSecret(verdict.reason);
  if (verdict.status !== "discarded" && !isVeto(verdict))
    return `is no discard or veto: its status is ${verdict.status} (${oneLine(verdict.reason)})`;
  const barred = commits.length > 1 ? commits.findIndex(barredByStop) : -1;
  return barred < 0 ? undefined : `cannot be taken whole, as its commit ${barred + 1} was stopped`;
}

function isVeto({ gate }: Pick<Verdict, "gate">): boolean {
  return gate === "review" || gate === "same-output";
}

function barredByStop({ stop, reason }: JudgedCommit): string | undefined {
  if (!stop || isVeto(stop)) return undefined;
  return stop.gate === "secrets" ? holdsSecret(reason) : `is no discard or veto: ${oneLine(reason)}`;
}

function holdsSecret(reason: string): string {
  return `holds a secret, which nothing overrules (${oneLine(reason)}). Apply the rest of its change yourself`;
}

function numbers(attempts: FinishedAttempt[]): string {
  return attempts.map(({ n }) => `#${n}`).join(", ");
}
