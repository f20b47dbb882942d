import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PawlError, unlessRefused } from "../../core/errors.ts";
import { namesIn } from "../../platform/paths.ts";
import type { Repository } from "../../platform/repository.ts";
import { serialQueue } from "../../platform/serial-queue.ts";
import type { Journal } from "../record/journal.ts";
import { branchOf, pullRequestBranchOf, type RunRecord, refOf } from "../record/records.ts";
import type { RunLog } from "../record/run-log.ts";
import type { RunStore } from "../record/run-store.ts";
import { recordOverrules } from "./overrules.ts";
import { benchmarkCommandOf } from "./trailers.ts";

/** Where `Branch.open` would start a run, found without changing anything: its branch, or "HEAD". */
export async function startingPoint(repository: Repository, name: string, record?: RunRecord): Promise<string> {
  const tip = await repository.tipOf(branchOf(name));
  const unmoved = tip === record?.start && tip === record?.incumbent;
  const empty = tip && unmoved && !(await benchmarkCommandOf(repository, tip));
  return !tip || empty || (await isRunMerged(repository, record, tip, "HEAD")) ? "HEAD" : branchOf(name);
}

export async function startingCommit(repository: Repository, store: RunStore, name: string): Promise<string> {
  return repository.git.idOf(await startingPoint(repository, name, store.run(name)));
}

/** Merging the pull request that was made of `tip` counts too, as it was written or as the user has changed it since. */
async function isRunMerged(repository: Repository, record: RunRecord | undefined, tip: string, head: string) {
  const finished = record?.pullRequest?.of === tip && [
    record.pullRequest.commit,
    await repository.tipOf(pullRequestBranchOf(record.name)),
  ];
  for (const commit of [tip, ...(finished || [])]) if (commit && (await repository.isMerged(commit, head))) return true;
  return false;
}

/** A run's branch and attempt refs: all that it writes in the user's repository, besides objects. */
export class Branch {
  private readonly ref: string;
  private readonly queue = serialQueue();
  private readonly withdrawn: number[] = [];
  private lastRef = 0;

  constructor(
    private readonly repository: Repository,
    private readonly journal: Journal,
    private readonly log: RunLog,
  ) {
    this.ref = `refs/heads/${journal.record.branch}`;
  }

  /** Decides where this invocation starts: on the branch or, if that is merged or gone, from `head`. */
  async open(head: string, { mayRestart = true } = {}): Promise<void> {
    const { repository, journal } = this;
    this.removeStaleLocks();
    const refs = await repository.git.run([
      "for-each-ref",
      "--format=%(refname:lstrip=-1)",
      `refs/pawl/${journal.name}/`,
    ]);
    this.lastRef = refs.split("\n").reduce((last, n) => Math.max(last, Number(n) || 0), 0);
    await repository.requireNotCheckedOut(journal.record.branch);
    const tip = await repository.resolve(this.ref);
    if (!tip) return this.startFrom(head, undefined);
    if (!journal.record.branchAt) {
      // The branch is older than the record, which happens when Pawl's home is new.
      const start = (await repository.git.ask(["merge-base", head, tip])) ?? tip;
      journal.update({ start, incumbent: tip, branchAt: tip });
    }
    await this.sync();
    const { start, incumbent } = journal.record;
    // A benchmark that an agent wrote is no gain, and nothing before it can be measured.
    if (incumbent !== head && (await benchmarkCommandOf(repository, incumbent))) {
      if (!(await repository.isMerged(incumbent, head))) return void journal.update({ start: incumbent });
    }
    // While HEAD has not moved, nothing has been merged, even if every keep was dropped again.
    if (start === head || !mayRestart) return;
    if (incumbent === start || (await isRunMerged(repository, journal.record, incumbent, head)))
      await this.startFrom(head, incumbent);
  }

  /** Past every row and every ref, so that no ref is overwritten even if the record was deleted. */
  nextNumber(): number {
    const next = Math.max(this.lastRef, this.journal.store.lastNumber(this.journal.name)) + 1;
    const [gap] = this.withdrawn.sort((a, b) => a - b).splice(0, 1);
    return gap ?? next;
  }

  /** Takes back an attempt for which no agent could be had. Its number goes to the next, so the journal has no gap. */
  withdraw(n: number): void {
    this.journal.store.withdrawAttempt(this.journal.name, n);
    this.withdrawn.push(n);
  }

  attemptCommit(n: number): Promise<string | undefined> {
    return this.repository.resolve(refOf(this.journal.name, n));
  }

  async addAttempt(n: number, commit: string): Promise<void> {
    await this.repository.git.run(["update-ref", refOf(this.journal.name, n), commit, ""]);
  }

  /** Moves an attempt's ref to its mended commits. Those that it had stay reachable. */
  async replaceAttempt(n: number, from: string, to: string): Promise<void> {
    const { name } = this.journal;
    const updates = `update refs/pawl-unmended/${name}/${from} ${from}\nupdate ${refOf(name, n)} ${to}\n`;
    await this.repository.git.run(["update-ref", "--stdin"], updates);
  }

  /** Brings the branch up to the incumbent. If someone else has moved it, theirs becomes the incumbent, and this says so. */
  sync(): Promise<boolean> {
    return this.queue(() => this.syncNow());
  }

  private async syncNow(): Promise<boolean> {
    const { journal, repository } = this;
    if (this.isInPlace()) return false;
    const tip = await repository.resolve(this.ref);
    const foreign = tip !== undefined && tip !== journal.record.branchAt && tip !== journal.record.incumbent;
    if (foreign) await this.adopt(tip);
    const { incumbent, branchAt, branch } = journal.record;
    if (tip !== incumbent) {
      const worktree = await repository.checkedOutIn(branch);
      if (worktree) {
        this.log.warnOnce(
          `${branch} is checked out in ${worktree}, so it stays where it is. It catches up once you switch away.`,
        );
        return foreign;
      }
      try {
        await this.move(incumbent, tip);
      } catch (error) {
        if ((await repository.resolve(this.ref)) === tip) throw error;
        return (await this.syncNow()) || foreign;
      }
    }
    if (branchAt !== incumbent) journal.update({ branchAt: incumbent });
    return foreign;
  }

  /** A look at the ref's own file, which spares most attempts a git call. A packed ref has none, and git is asked. */
  private isInPlace(): boolean {
    const { incumbent, branchAt } = this.journal.record;
    const written = unlessRefused(() => readFileSync(join(this.repository.commonDir, this.ref), "utf8"));
    return branchAt === incumbent && written?.trim() === incumbent;
  }

  private async adopt(tip: string): Promise<void> {
    const { journal } = this;
    const { incumbent, branchAt = incumbent, branch } = journal.record;
    this.log.say(`${branch} was moved to ${tip.slice(0, 7)} from outside this run. Going on from there.`);
    let next = tip;
    if (incumbent !== branchAt && !(await this.repository.isAncestor(incumbent, tip))) {
      const rebased = await this.repository.rebase(
        { base: branchAt, commit: incumbent },
        tip,
        `Apply the changes kept up to ${incumbent}`,
      );
      if (!rebased)
        this.log.warn(
          `The changes kept up to ${incumbent.slice(0, 7)} conflict with it, and stay on their attempts' refs.`,
        );
      next = rebased ?? tip;
    }
    // First, since a kill in between would leave nothing to show that the branch has moved.
    await recordOverrules(this.repository, journal.store, journal.name);
    journal.update({ incumbent: next, branchAt: tip });
  }

  private async startFrom(head: string, tip: string | undefined): Promise<void> {
    const { journal, repository } = this;
    if (tip && !(await repository.isAncestor(tip, head))) {
      // After a squash, only the branch reaches any commits that someone added to it.
      await repository.git.run(["update-ref", `refs/pawl-merged/${journal.name}/${tip}`, tip]);
    }
    journal.store.transaction(() => {
      const firstAttempt = journal.unfinished()[0]?.n ?? this.nextNumber();
      journal.store.saveJudgeState(journal.name, undefined);
      journal.update({ start: head, incumbent: head, branchAt: tip, firstAttempt, standing: [] });
      journal.update({ checks: undefined, jobState: undefined });
    });
    await this.sync();
  }

  /** A compare-and-swap, so a commit that lands on the branch meanwhile is never dropped. */
  private async move(to: string, from: string | undefined): Promise<void> {
    if (!from && (await this.repository.tipOf("pawl"))) {
      throw new PawlError(
        `Git cannot make ${this.journal.record.branch} beside your branch "pawl". Rename that: git branch -m pawl NEW-NAME`,
      );
    }
    await this.repository.git.run(["update-ref", "-m", "pawl", this.ref, to, from ?? ""]);
  }

  /** Left by a git that was killed. Whoever holds the run's lock is the only one to write these refs. */
  private removeStaleLocks(): void {
    const attempts = join(this.repository.commonDir, "refs", "pawl", this.journal.name);
    const locks = namesIn(attempts).filter((name) => name.endsWith(".lock"));
    for (const name of locks) rmSync(join(attempts, name), { force: true });
    const branchLock = join(this.repository.commonDir, `${this.ref}.lock`);
    if (existsSync(branchLock)) rmSync(branchLock, { force: true });
  }
}
