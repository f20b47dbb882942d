import { PassThrough } from "node:stream";
import type { Ending, TraceEvent } from "../core/trace.ts";

/** The trace of a turn that reports through a callback. A reader that leaves early aborts the turn, and waits for it. */
export async function* traceOf(
  signal: AbortSignal,
  work: (emit: (event: TraceEvent) => void, signal: AbortSignal) => Promise<Ending>,
): AsyncGenerator<TraceEvent> {
  const events = new PassThrough({ objectMode: true });
  const left = new AbortController();
  const emit = (event: TraceEvent) => void (events.writable && events.write(event));
  const working = work(emit, AbortSignal.any([signal, left.signal])).finally(() => events.end());
  working.catch(() => {}); // It is awaited below, once the events are passed on.
  try {
    yield* events;
    yield { type: "end", ending: await working };
  } finally {
    left.abort();
    await working.catch(() => {});
  }
}
