import { EventEmitter, once } from "node:events";
import { formatDuration, MINUTE } from "../core/duration.ts";
import type { Reporter } from "../core/reporter.ts";
import type { MetricHost } from "./metric-host.ts";
import { CannotMeasure } from "./metric-runner.ts";

const ASIDE_MS = 10 * MINUTE;

export interface Slot {
  /** "CUDA_VISIBLE_DEVICES=1" */
  name: string;
  host: MetricHost;
}

/** The places in which measurements run side by side. Each serves one baseline or verdict at a time. */
export class Slots {
  private readonly busy = new Set<Slot>();
  private readonly asideUntil = new Map<Slot, number>();
  private readonly changes = new EventEmitter().setMaxListeners(0);

  constructor(
    readonly all: Slot[],
    private readonly report: Reporter,
  ) {}

  /** Those that are not set aside. */
  get usable(): Slot[] {
    return this.all.filter((slot) => (this.asideUntil.get(slot) ?? 0) <= Date.now());
  }

  /** Runs a task in the next free slot. One that cannot measure the incumbent is set aside, unless it is the last. */
  async use<T>(task: (host: MetricHost) => Promise<T>): Promise<T> {
    for (;;) {
      const slot = this.usable.find((each) => !this.busy.has(each));
      if (!slot) {
        await once(this.changes, "free");
        continue;
      }
      this.busy.add(slot);
      try {
        return await task(slot.host);
      } catch (error) {
        if (!(error instanceof CannotMeasure) || this.usable.length === 1) throw error;
        this.asideUntil.set(slot, Date.now() + ASIDE_MS);
        const cause = `on the best commit, ${error.failure.reason}`;
        this.report.warn(`The slot ${slot.name} is set aside for ${formatDuration(ASIDE_MS)}, since ${cause}.`);
      } finally {
        this.busy.delete(slot);
        this.changes.emit("free");
      }
    }
  }
}
