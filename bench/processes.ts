// What Linux's /proc says of processes that a benchmark started, and what they print.

import { readdirSync, readFileSync } from "node:fs";
import { until } from "../test/support/project.ts";

const TICK_MS = 10;

/** User and system time, with that of the children that they have waited for. */
export function cpuMs(pids) {
  const ticks = pids.flatMap((pid) =>
    readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ", 15).slice(11),
  );
  return ticks.reduce((sum, count) => sum + Number(count), 0) * TICK_MS;
}

export function residentMb(pid) {
  return Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
}

export function openFiles(pid) {
  return readdirSync(`/proc/${pid}/fd`).length;
}

/** Waits until a running Pawl has printed a pattern so many times, and throws if it ends first. */
export async function untilPrinted(running, pattern, times) {
  const seen = () => running.stderr.match(pattern)?.length >= times;
  await until(() => seen() || running.child.exitCode !== null, 1_800_000);
  if (!seen()) throw new Error(`The run ended early:\n${running.stderr}${running.stdout}`);
}
