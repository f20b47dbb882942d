import { constants } from "node:os";
import { ON_TERMINAL } from "./print.ts";

/** The signals that ask a command to end. Without a terminal, `main.ts` ignores SIGHUP. */
export const SIGNALS: NodeJS.Signals[] = ["SIGINT", "SIGTERM", ...(ON_TERMINAL ? (["SIGHUP"] as const) : [])];

/** The first signal sets the exit code, and asks for a clean shutdown. A second Ctrl+C exits at once, and leaves the children to the watcher. */
export function listenForInterrupt() {
  const controller = new AbortController();
  let code: number | undefined;
  let firstAt = 0;
  const handle = (name: NodeJS.Signals) => {
    // `npm` passes on a Ctrl+C that the terminal has already delivered: one press can arrive twice.
    if (code !== undefined && name === "SIGINT" && Date.now() - firstAt > 500) process.exit(code);
    firstAt ||= Date.now();
    code ??= 128 + constants.signals[name];
    process.exitCode = code;
    controller.abort();
  };
  for (const name of SIGNALS) process.on(name, handle);
  return {
    signal: controller.signal,
    trigger: () => handle("SIGINT"),
    dispose: () => {
      for (const name of SIGNALS) process.off(name, handle);
    },
  };
}

/** Gives `work` a signal that Ctrl+C aborts. Then it gives undefined. */
export async function untilInterrupted<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T | undefined> {
  const interrupt = listenForInterrupt();
  try {
    return await work(interrupt.signal);
  } catch (error) {
    if (!interrupt.signal.aborted) throw error;
    return undefined;
  } finally {
    interrupt.dispose();
  }
}
