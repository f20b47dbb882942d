import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { Socket } from "node:net";
import type { Writable } from "node:stream";
import { TAG_VARIABLE } from "./descendants.ts";
import { type Env, packageFile } from "./paths.ts";

/** The start of the tag of everything that this process starts. */
export const OWN_TAG = randomBytes(12).toString("hex");

// A shell waits on the pipe, as a second Node process would cost 40 MB for the whole run. Each line it reads
// lists the live process groups. The pipe closes however Pawl ends; only a tidy end says "done" first.
const WATCH = 'while read -r line; do groups=$line; done; [ "$groups" = done ] || exec "$@" $groups';

const groups = new Set<number>();
let watcher: Writable | undefined;
let children = 0;

/** A new tag, and the environment that hands it to a child. From here on that child cannot outlive Pawl. */
export function tagChild(env: Env): { tag: string; env: Env } {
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
