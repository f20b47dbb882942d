import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { shellQuote } from "../core/text.ts";
import { privateDir } from "../platform/paths.ts";
import { branchOf } from "../runs/records.ts";
import { alreadyRunning, type RunStore } from "../runs/run-store.ts";
import { note, print, printJson } from "./print.ts";

const POLL_MS = 25;

/** A broken metric fails at once, and its user should hear of that now rather than in the morning. */
const BASELINE_WAIT_MS = 3000;

/**
 * Runs this command line again in the background, and returns once that run has started or has refused to.
 * `answers` are further arguments for what the user was asked, since the run will have no terminal to ask on.
 */
export async function detach(store: RunStore, name: string, json: boolean, answers: string[] = []): Promise<void> {
  const word = shellQuote(name);
  // The child would refuse too, but only after its log had replaced that of the run.
  if (store.isRunning(name)) throw alreadyRunning(name);
  const log = join(privateDir(store.dirOf(name)), "output.log");
  const output = openSync(log, "w", 0o600);
  const args = [...process.execArgv, ...process.argv.slice(1).filter((arg) => arg !== "--detach"), ...answers];
  const child = spawn(process.execPath, args, { detached: true, stdio: ["ignore", output, output] });
  closeSync(output);
  await once(child, "spawn");

  // A run records itself before it checks its agents, and says its first line after.
  const underWay = () => {
    const invocation = store.run(name)?.invocation;
    if (!invocation || invocation.pid !== child.pid || invocation.ended || invocation.crash) return false;
    if (store.logLines(name, { last: 1 }).length === 0) return false;
    return store.lastNumber(name) > 0 || Date.now() - invocation.startedAt > BASELINE_WAIT_MS;
  };
  while (!underWay() && child.exitCode === null && child.signalCode === null) await sleep(POLL_MS);
  child.unref();

  if (child.exitCode || child.signalCode) {
    note(readFileSync(log, "utf8").trimEnd() || `${name} was ended by ${child.signalCode} before it started.`);
    process.exitCode = child.exitCode ?? 1;
  } else if (json) {
    printJson({ name, branch: branchOf(name), pid: child.pid, log });
  } else if (child.exitCode === 0) {
    print(readFileSync(log, "utf8").trimEnd());
  } else {
    print(`${name} is running in the background, as process ${child.pid}.
  Watch it:  pawl attach ${word}
  End it:    pawl stop ${word}
  Its log:   ${log}`);
  }
}
