// What Node calls a child's pipes are sockets, and Linux cannot open a socket by name. So a command that writes to
// /dev/stdout or /dev/stderr, as `tee /dev/stderr` does, would fail under Pawl and nowhere else.

import {
  type ChildProcessWithoutNullStreams,
  type SpawnOptionsWithoutStdio,
  spawn,
  spawnSync,
} from "node:child_process";
import { closeSync, constants, mkdtempSync, openSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { unlessRefused } from "../core/errors.ts";

/** The file descriptors of its two ends. */
interface Pipe {
  read: number;
  write: number;
}

/** Only a program can make them, so it makes many at once. */
const BATCH = 32;
const spare: Pipe[] = [];

/** Like `spawn`, with real pipes for stdout and stderr. */
export function spawnPiped(
  program: string,
  args: string[],
  options: SpawnOptionsWithoutStdio,
): ChildProcessWithoutNullStreams {
  const pipes = outputPipes();
  if (!pipes) return spawn(program, args, options);
  const [out, err] = pipes;
  const reader = ({ read }: Pipe) => new Socket({ fd: read, readable: true, writable: false });
  const streams = { stdout: reader(out), stderr: reader(err) };
  try {
    const child = spawn(program, args, { ...options, stdio: ["pipe", out.write, err.write] });
    return Object.assign(child, streams) as ChildProcessWithoutNullStreams;
  } finally {
    for (const { write } of pipes) closeSync(write);
  }
}

/** Undefined where sockets serve as well, or where none can be made, as on a full disk. */
function outputPipes(): [Pipe, Pipe] | undefined {
  if (process.platform !== "linux") return undefined;
  if (spare.length < 2) unlessRefused(makePipes);
  const [stdout, stderr] = spare.splice(0, 2);
  return stdout && stderr && [stdout, stderr];
}

function makePipes(): void {
  const dir = mkdtempSync(join(tmpdir(), "pawl-pipes-"));
  try {
    const paths = Array.from({ length: BATCH }, (_, index) => join(dir, String(index)));
    spawnSync("mkfifo", paths, { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` }, stdio: "ignore" });
    for (const path of paths) {
      const read = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
      spare.push({ read, write: openSync(path, constants.O_WRONLY) });
    }
  } finally {
    rmSync(dir, { recursive: true });
  }
}
