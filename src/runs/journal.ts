import { PawlError } from "../core/errors.ts";
import type { Stop } from "../core/stop.ts";
import { addCost } from "../core/trace.ts";
import { endDescendants } from "../platform/descendants.ts";
import { type Lock, tryLock } from "../platform/lock.ts";
import { privateDir } from "../platform/paths.ts";
import type { Reporter } from "./job.ts";
import type { Attempt, FinishedAttempt, Invocation, LogLine, RunRecord, Spend } from "./records.ts";
import type { RunStore } from "./run-store.ts";

export type LineListener = (level: LogLine["level"], text: string) => void;

/** One run's part of the store, held under the run's lock: the only way in which a run is written to. */
export class Journal implements Reporter {
  readonly name: string;
  readonly dir: string;

  private constructor(
    readonly store: RunStore,
    private current: RunRecord,
    private readonly lock: Lock,
    private readonly listener: LineListener,
  ) {
    this.name = current.name;
    this.dir = store.dirOf(current.name);
  }

  /** Begins an invocation. `fresh` is the whole record of a new run; an earlier run keeps its place. */
  static async open(store: RunStore, fresh: RunRecord, listener: LineListener): Promise<Journal> {
    const { name, kind, file, repository, invocation } = fresh;
    privateDir(store.dirOf(name));
    const lock = tryLock(store.lockOf(name));
    if (!lock)
      throw new PawlError(
        `${name} is already running. Watch it with "pawl attach ${name}", or end it with "pawl stop ${name}".`,
      );
    try {
      const earlier = store.run(name);
      if (earlier && earlier.kind !== kind) {
        throw new PawlError(`The ${earlier.kind} in ${earlier.file} is already called ${name}. Rename ${file}.`);
      }
      // A killed invocation's watcher may still be ending its agent, which could yet write to a checkout.
      if (earlier && !earlier.invocation.ended) await endDescendants(earlier.invocation.tag, [], 2000);
      const record = { ...(earlier ?? fresh), file, repository, invocation };
      store.transaction(() => {
        store.clearLog(name);
        store.saveRun(record);
      });
      return new Journal(store, record, lock, listener);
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

  updateInvocation(change: Partial<Invocation>): void {
    this.update({ invocation: { ...this.current.invocation, ...change } });
  }

  save<T extends Attempt>(attempt: T): T {
    this.store.saveAttempt(this.name, attempt);
    return attempt;
  }

  /** The verdict and the incumbent change together, so the record never holds half a keep. */
  finish(attempt: FinishedAttempt): void {
    this.store.transaction(() => {
      this.save(attempt);
      if (attempt.verdict.status === "kept") this.update({ incumbent: attempt.commit });
    });
  }

  spend(kind: keyof Spend, usd: number | null): void {
    const { spend } = this.current.invocation;
    this.updateInvocation({ spend: { ...spend, [kind]: addCost(spend[kind], usd) } });
  }

  say(text: string): void {
    this.log("info", text);
  }

  warn(text: string): void {
    this.log("warning", text);
  }

  activity(activity: string): void {
    this.updateInvocation({ activity });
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

  private log(level: LogLine["level"], text: string): void {
    this.listener(level, text);
    this.store.log(this.name, level, text, Date.now());
  }
}
