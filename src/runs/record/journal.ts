import { PawlError } from "../../core/errors.ts";
import type { Stop } from "../../core/stop.ts";
import { addCost } from "../../core/trace.ts";
import { endDescendants } from "../../platform/descendants.ts";
import type { Lock } from "../../platform/lock.ts";
import type { Attempt, FinishedAttempt, Invocation, RunRecord, Spend } from "./records.ts";
import type { Filter, RunStore } from "./run-store.ts";

/** One run's part of the store, held under the run's lock: the only way in which a run is written to. */
export class Journal {
  readonly name: string;
  readonly dir: string;

  private constructor(
    readonly store: RunStore,
    private current: RunRecord,
    private readonly lock: Lock,
  ) {
    this.name = current.name;
    this.dir = store.dirOf(current.name);
  }

  /** Begins an invocation. `fresh` is the whole record of a new run; an earlier run keeps its place. */
  static async open(store: RunStore, fresh: RunRecord): Promise<Journal> {
    const { name, kind, file, repository, invocation } = fresh;
    const lock = store.lock(name);
    try {
      const earlier = store.run(name);
      if (earlier && earlier.kind !== kind) {
        throw new PawlError(`The ${earlier.kind} in ${earlier.file} is already called ${name}. Rename ${file}.`);
      }
      // A program that uses the library may resume its own run, while it has others under way with the same tag.
      if (earlier && !earlier.invocation.ended && earlier.invocation.tag !== invocation.tag) {
        // `pawl stop` signals the recorded pid of a locked run, so a dead one must not stay on record.
        store.saveRun({ ...earlier, invocation: { ...earlier.invocation, pid: invocation.pid } });
        // A killed invocation's watcher may still be ending its agent, which could yet write to a checkout.
        await endDescendants(earlier.invocation.tag, [], 2000);
      }
      const resumed = (earlier?.invocation.ended?.stop.reason ?? "interrupted") === "interrupted";
      const record = { ...(earlier ?? fresh), file, repository, invocation, ...(resumed ? {} : { sinceKept: 0 }) };
      store.transaction(() => {
        store.clearLog(name);
        store.saveRun(record);
      });
      return new Journal(store, record, lock);
    } catch (error) {
      lock.release();
      throw error;
    }
  }

  get record(): Readonly<RunRecord> {
    return this.current;
  }

  update(change: Partial<RunRecord>): void {
    this.current = { ...this.current, ...change };
    this.store.saveRun(this.current);
  }

  private updateInvocation(change: Partial<Invocation>): void {
    this.update({ invocation: { ...this.current.invocation, ...change } });
  }

  /** When `--max-time` is up, in epoch milliseconds. */
  get deadline(): number {
    const { startedAt, limits } = this.current.invocation;
    return startedAt + limits.maxTimeMs;
  }

  /** How long a turn that starts now may take. */
  get turnMs(): number {
    return Math.min(this.current.invocation.limits.agentTimeoutMs, this.deadline - Date.now());
  }

  get budgetLeft(): number {
    const { limits, spend } = this.current.invocation;
    return limits.maxCostUsd - (spend.billed ?? 0);
  }

  get isWithinLimits(): boolean {
    return Date.now() < this.deadline && this.budgetLeft > 0;
  }

  finished(filter?: Filter): FinishedAttempt[] {
    return this.store.finished(this.name, filter);
  }

  /** Without those that were merged. */
  sinceStart(filter?: Filter): FinishedAttempt[] {
    return this.finished(filter).filter(({ n }) => n >= this.current.firstAttempt);
  }

  unfinished() {
    return this.store.unfinished(this.name);
  }

  /** The keep that an attempt on the incumbent builds on, or null for the start. */
  lastKeep(): number | null {
    const { start, incumbent, firstAttempt } = this.current;
    return incumbent === start ? null : this.store.keepAt(this.name, incumbent, firstAttempt);
  }

  save<T extends Attempt>(attempt: T): T {
    this.store.saveAttempt(this.name, attempt);
    return attempt;
  }

  /** The verdict and the incumbent change together, so the record never holds half a keep. */
  finish(attempt: FinishedAttempt): void {
    this.store.transaction(() => {
      this.save(attempt);
      const { verdict, commit } = attempt;
      if (verdict.status === "kept") this.update({ incumbent: commit, checks: verdict.checks });
      if (verdict.status === "kept" && !verdict.onlyNotes) this.update({ sinceKept: 0 });
      // An attempt that was denied a lesson may have failed for that, and counts toward no stall.
      else if (verdict.status !== "interrupted" && !attempt.trials?.some(({ withheld }) => withheld))
        this.update({ sinceKept: this.current.sinceKept + 1 });
    });
  }

  spend(kind: keyof Spend, usd: number | null): void {
    const { spend } = this.current.invocation;
    this.updateInvocation({ spend: { ...spend, [kind]: addCost(spend[kind], usd) } });
  }

  /** For what may go unrecorded when the store itself is at fault, as on a full disk. */
  tryUpdateInvocation(change: Partial<Invocation>): void {
    try {
      this.updateInvocation(change);
    } catch {
      // The next write that matters meets the same fault, and reports it.
    }
  }

  /** The closing lines are stored for `pawl attach`. They are the run's result, so its caller shows them. */
  end(stop: Stop, closing: string[]): void {
    this.store.transaction(() => {
      for (const line of closing) this.store.log(this.name, "info", line, Date.now());
      this.updateInvocation({ activity: "", ended: { at: Date.now(), stop } });
    });
  }

  close(): void {
    this.lock.release();
  }
}
