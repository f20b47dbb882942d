import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

/**
 * Every child gets a random tag in this variable, and its descendants inherit it. That tells which processes
 * are Pawl's own even after they leave their process group or lose their parent.
 */
export const TAG_VARIABLE = "PAWL_PROCESS_TAGS";

const POLL_MS = 20;

/** Ends the given process groups and all that carries the tag: politely first, since agents clean up only then. */
export async function endDescendants(tag: string, groups: number[], graceMs: number): Promise<void> {
  const deadline = Date.now() + graceMs;
  const asked = new Set<number>();
  for (;;) {
    const targets = [...groups.filter(hasLiveMember).map((group) => -group), ...tagged(tag)];
    if (Date.now() > deadline) {
      // Again and again, since a process may fork between the listing and the signal.
      for (let left = targets, round = 0; left.length > 0 && round < 50; left = tagged(tag), round++) {
        for (const target of left) signal(target, "SIGKILL");
        await sleep(POLL_MS);
      }
      return;
    }
    const alive = targets.filter((target) => signal(target, asked.has(target) ? 0 : "SIGTERM"));
    if (alive.length === 0) return;
    for (const target of alive) asked.add(target);
    await sleep(POLL_MS);
  }
}

/** Whether the process, or the group if negative, was there to get the signal. */
function signal(target: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(target, name);
  } catch {
    return false;
  }
}

function tagged(tag: string): number[] {
  const pids = process.platform === "linux" ? inProc("environ", (environ) => environ.includes(tag)) : taggedInPs(tag);
  return pids.filter((pid) => pid !== process.pid);
}

/** A zombie keeps its group in being until it is collected, which a container's init may be slow to do. */
function hasLiveMember(group: number): boolean {
  if (!signal(-group, 0)) return false;
  const member = new RegExp(`\\) [^Z] \\d+ ${group} [^)]*$`);
  return process.platform !== "linux" || inProc("stat", (stat) => member.test(stat)).length > 0;
}

/** The processes whose `file` in /proc matches. */
function inProc(file: string, matches: (content: string) => boolean): number[] {
  return readdirSync("/proc")
    .map(Number)
    .filter((pid) => {
      try {
        return pid > 0 && matches(readFileSync(`/proc/${pid}/${file}`, "utf8"));
      } catch {
        return false; // Another user's, or gone since the listing.
      }
    });
}

function taggedInPs(tag: string): number[] {
  if (process.platform === "win32") return []; // Children are in a job object there, which ends with Pawl.
  const carriesTag = new RegExp(`${TAG_VARIABLE}=\\S*${tag}`);
  return execFileSync("ps", ["-xwwE", "-o", "pid=,command="], { encoding: "utf8", maxBuffer: Infinity })
    .split("\n")
    .filter((line) => carriesTag.test(line))
    .map((line) => Number.parseInt(line, 10));
}
