import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { Socket } from "node:net";
import type { Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { PawlError, unlessRefused } from "../core/errors.ts";
import { type Env, packageFile } from "./paths.ts";
import { addChildGroups, listProcesses } from "./ps.ts";

/**
 * Every child gets a random tag in this variable, and its descendants inherit it. That tells which processes
 * are Pawl's own even after they leave their process group or lose their parent.
 */
const TAG_VARIABLE = "PAWL_PROCESS_TAGS";

const POLL_MS = 20;

/** Process ids cannot wrap around more than once in this time. */
const BRIEF_MS = 250;

/**
 * Ends the given process groups and every process with the tag. SIGTERM comes first, so that agents can clean up.
 * `startedAt` is when the first group began, by `performance.now()`.
 */
export async function endDescendants(
  tag: string,
  groups: number[],
  graceMs: number,
  startedAt = -Infinity,
): Promise<void> {
  const deadline = Date.now() + graceMs;
  const signalled = new Set<number>();
  let known = groups;
  for (;;) {
    if (process.platform !== "linux") known = groupsInPs(tag, known);
    const brief = performance.now() - startedAt < BRIEF_MS;
    const targets = [...known.filter(hasLiveMember).map((group) => -group), ...tagged(tag, brief ? groups[0] : 0)];
    if (Date.now() > deadline) {
      // Repeated, since a process may fork between the listing and the signal.
      for (let left = targets, round = 0; left.length > 0 && round < 50; left = tagged(tag), round++) {
        for (const target of left) signal(target, "SIGKILL");
        await sleep(POLL_MS);
      }
      return;
    }
    const alive = targets.filter((target) => signal(target, signalled.has(target) ? 0 : "SIGTERM"));
    if (alive.length === 0) return;
    for (const target of alive) {
      // One side of a time-sliced pair is always stopped, and could not act on SIGTERM.
      if (!signalled.has(target)) signal(target, "SIGCONT");
      signalled.add(target);
    }
    await sleep(POLL_MS);
  }
}

/** Whether the process, or the group if negative, was there to get the signal. */
export function signal(target: number, name: NodeJS.Signals | 0): boolean {
  return unlessRefused(() => process.kill(target, name)) ?? false;
}

/** `first` is the id of the tag's first process, if it is recent. That saves reading every older one's environment. */
function tagged(tag: string, first = 0): number[] {
  if (process.platform !== "linux") return [];
  return matchingInProc("environ", (environ) => environ.includes(tag), first).filter((pid) => pid !== process.pid);
}

/** A group exists until its zombies are reaped, which a container's init may be slow to do. */
function hasLiveMember(group: number): boolean {
  if (!signal(-group, 0)) return false;
  const member = new RegExp(`\\) [^Z] \\d+ ${group} [^)]*$`);
  return process.platform !== "linux" || matchingInProc("stat", (stat) => member.test(stat)).length > 0;
}

/** The processes whose `file` in /proc matches: from the id `first` on, unless the ids have wrapped around since. */
function matchingInProc(file: string, matches: (content: string) => boolean, first = 0): number[] {
  const pids = readdirSync("/proc").map(Number);
  const lowest = first > 0 && Number(readProc("loadavg").split(" ").at(-1)) >= first ? first : 1;
  return pids.filter((pid) => pid >= lowest && matches(readProc(`${pid}/${file}`)));
}

/** Empty for a process that is another user's, or gone since the listing. */
export function readProc(path: string): string {
  return unlessRefused(() => readFileSync(`/proc/${path}`, "utf8")) ?? "";
}

/**
 * Adds the groups of tagged processes, and then those that a member has started, since macOS hides the tag of its own
 * programs. Every child starts a session, so its descendants can only be in groups that hold nobody else.
 */
function groupsInPs(tag: string, known: number[]): number[] {
  const listed = listProcesses({ environment: true }) ?? [];
  const carriesTag = new RegExp(`${TAG_VARIABLE}=\\S*${tag}`);
  const found = new Set([
    ...known,
    ...listed.filter(({ command }) => carriesTag.test(command)).map(({ group }) => group),
  ]);
  addChildGroups(found, listed);
  return [...found];
}

/** The start of the tag of everything that this process starts. */
export const OWN_TAG = randomBytes(12).toString("hex");

// A shell waits on the pipe, as a second Node process would cost 40 MB for the whole run. Each line it reads
// lists the live process groups. The pipe closes however Pawl ends; only a normal exit writes "done" first.
const WATCH = 'while read -r line; do groups=$line; done; [ "$groups" = done ] || exec "$@" $groups';

const groups = new Set<number>();
let watcher: Writable | undefined;
let children = 0;

/** A new tag, and the environment that hands it to a child. From here on that child cannot outlive Pawl. */
export function tagChild(env: Env): { tag: string; env: Env } {
  if (process.platform === "win32") throw new PawlError("Commands need a POSIX shell. On Windows, run Pawl in WSL.");
  watcher ??= startWatcher();
  const tag = `${OWN_TAG}-${++children};`;
  // Tags add up, so that a Pawl started by another's agent still counts as that one's descendant.
  return { tag, env: { ...env, [TAG_VARIABLE]: (process.env[TAG_VARIABLE] ?? "") + tag } };
}

/** Has the watcher end this process group too, until the returned function is called. */
export function watchGroup(group: number): () => void {
  const report = () => watcher?.write(`${[...groups].join(" ")}\n`);
  groups.add(group);
  report();
  return () => {
    groups.delete(group);
    report();
  };
}

function startWatcher(): Writable {
  const reaper = [process.execPath, packageFile("dist", "reaper.js"), OWN_TAG];
  const shell = spawn("/bin/sh", ["-c", WATCH, "pawl-watcher", ...reaper], {
    cwd: "/",
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  // Without its watcher, Pawl still cleans up at every end but `kill -9`.
  shell.on("error", () => {});
  shell.stdin.on("error", () => {});
  shell.unref();
  if (shell.stdin instanceof Socket) shell.stdin.unref();
  process.on("exit", () => groups.size === 0 && shell.stdin.write("done\n"));
  return shell.stdin;
}
