import { constants } from "node:os";
import type { Terminal } from "@earendil-works/pi-tui";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const;

/** Has `close` run however the process ends. Returns the way to take the signal handlers off again. */
export function restoreOnExit(terminal: Terminal, close: () => void): () => void {
  const exit = (signal: NodeJS.Signals) => process.exit(128 + constants.signals[signal]);
  for (const signal of SIGNALS) process.on(signal, exit);
  process.stdin.on("error", () => {}); // A terminal that has hung up refuses to leave raw mode.
  process.once("exit", () => {
    close();
    // pi-tui switches a keyboard mode on shortly after it starts, even if it has been stopped by then.
    if (process.stdout.isTTY) terminal.stop();
  });
  return () => {
    for (const signal of SIGNALS) process.off(signal, exit);
  };
}
