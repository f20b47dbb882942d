import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "commander";
import { PawlError } from "../core/errors.ts";
import { shellQuote } from "../core/text.ts";
import type { RunStore } from "../runs/record/run-store.ts";
import { listenForInterrupt } from "./interrupt.ts";
import { note, print } from "./print.ts";
import { chooseRun, withRunStore } from "./workspace-runs.ts";

const POLL_MS = 200;

export function define(command: Command): void {
  command
    .argument("[name]", "the run (default: the one that is running, or else the latest)")
    .option("--no-tui", "print plain lines, even on a terminal")
    .action((name: string | undefined, { tui }: { tui: boolean }) =>
      withRunStore((store) => attach(store, chooseRun(store, name).name, tui)),
    );
}

async function attach(store: RunStore, name: string, tui: boolean): Promise<void> {
  const interrupt = listenForInterrupt();
  const left = new AbortController();
  const leave = () => left.abort();
  process.stdout.once("error", leave); // The pipe was closed.

  const onTerminal = process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== "dumb";
  const dashboard =
    tui && onTerminal && store.isRunning(name)
      ? (await import("../tui/dashboard.ts")).showDashboard(store, name, leave)
      : undefined;
  let after = 0;
  const printNewLines = () => {
    for (const { id, level, text } of store.logLines(name, { after })) {
      print(level === "warning" ? `warning: ${text}` : text);
      after = id;
    }
  };
  try {
    while (!left.signal.aborted && !interrupt.signal.aborted && store.isRunning(name)) {
      if (!dashboard) printNewLines();
      await sleep(POLL_MS);
    }
  } finally {
    dashboard?.close();
    interrupt.dispose();
  }

  if (store.isRunning(name)) return note(`${name} goes on. End it: pawl stop ${shellQuote(name)}`);
  printNewLines();
  const run = store.run(name);
  if (run && !run.invocation.ended) {
    const { crash } = run.invocation;
    const cause = crash ? `was ended by an error: ${crash}\n` : "was killed before it could end. ";
    throw new PawlError(`${name} ${cause}The command that started it resumes it.`);
  }
  if (run?.invocation.ended?.stop.reason.endsWith("-failed")) process.exitCode ??= 1;
}
