import type { Progress } from "../protocol.ts";

/** One step, as the worker that has it sees it. */
export interface Shift {
  /** Sent with each heartbeat, and with the reply. */
  progress: Progress;
  /** The run has cancelled the step, or `abandoned` is aborted. */
  signal: AbortSignal;
  /** Nobody will read a reply: this worker is stopping, or was given up for lost. */
  abandoned: AbortSignal;
  /** Masks this machine's secrets in every string of what is about to leave it. */
  masked<T>(value: T): Promise<T>;
}
