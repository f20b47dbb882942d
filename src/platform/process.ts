import type { Readable, Writable } from "node:stream";
import { shellQuote } from "../core/text.ts";
import { awakeTimer } from "./awake-timer.ts";
import { endDescendants, tagChild, watchGroup } from "./descendants.ts";
import { type Env, which } from "./paths.ts";
import { spawnPiped } from "./pipes.ts";

export interface ProcessOptions {
  cwd: string;
  env: Env;
  /** Written to stdin, which is then closed. */
  input?: string;
  /** Leaves stdin open instead, for a child that holds a conversation. */
  interactive?: boolean;
  /** Time in which Pawl is suspended does not count. */
  timeoutMs?: number;
  signal?: AbortSignal;
  /** A program and arguments that start it, such as a profiler. */
  launcher?: string[];
}

export interface Exit {
  /** Null if a signal ended it. */
  code: number | null;
  signal: NodeJS.Signals | null;
  timedOut: boolean;
  /** From start to exit, without the clean-up. */
  ms: number;
  /** Whether Ctrl+Z or a sleeping machine held it up, so that its times mean nothing. Known only with a time limit. */
  suspended?: boolean;
}

export interface Child {
  /** Also the id of its process group and session. Undefined if it could not be started. */
  pid: number | undefined;
  stdin: Writable;
  /** Both must be read or resumed, or the child blocks on a full pipe. */
  stdout: Readable;
  stderr: Readable;
  /** Settles once the child and all that it started are gone. Rejects only if it could not be started. */
  exited: Promise<Exit>;
  stop(): void;
}

/** From SIGTERM to SIGKILL. */
const GRACE_MS = 2000;

/** Starts a program in a process group of its own. Nothing that it starts outlives it, or Pawl. */
export function startProcess(program: string, args: string[], options: ProcessOptions): Child {
  const { tag, env } = tagChild(options.env);
  const started = performance.now();
  const [first = program, ...rest] = [...(options.launcher ?? []), program, ...args];
  const child = spawnPiped(first, rest, { cwd: options.cwd, env, detached: true });
  const groups = child.pid === undefined ? [] : [child.pid];
  const unwatch = groups.map(watchGroup);

  let ending: Promise<void> | undefined;
  const stop = () => {
    ending ??= endDescendants(tag, groups, GRACE_MS, started);
  };
  let timedOut = false;
  const timeOut = () => {
    timedOut = true;
    stop();
  };
  const timer = options.timeoutMs === undefined ? undefined : awakeTimer(options.timeoutMs, timeOut);
  if (options.signal?.aborted) stop();
  options.signal?.addEventListener("abort", stop);

  child.stdin.on("error", () => {}); // A child may exit without reading its input.
  if (!options.interactive) child.stdin.end(options.input);

  const exited = new Promise<Exit>((resolve, reject) => {
    child.once("error", reject);
    child.once("exit", (code, signal) =>
      resolve({ code, signal, timedOut, ms: performance.now() - started, ...timer?.stop() }),
    );
  }).finally(async () => {
    timer?.stop();
    options.signal?.removeEventListener("abort", stop);
    stop();
    await ending;
    for (const release of unwatch) release();
    for (const stream of [child.stdout, child.stderr]) closeIfHeldOpen(stream);
  });
  exited.catch(() => {}); // Callers read the output first and await this afterwards.
  return { pid: child.pid, stdin: child.stdin, stdout: child.stdout, stderr: child.stderr, exited, stop };
}

/** A descendant that left the group and cleared its environment cannot be found, and could keep the pipe open for ever. */
function closeIfHeldOpen(stream: Readable): void {
  if (stream.destroyed) return;
  const timer = setTimeout(() => stream.push(null), GRACE_MS).unref();
  stream.once("close", () => clearTimeout(timer));
}

export function startShell(command: string, options: ProcessOptions): Child {
  return startProcess("/bin/sh", ["-c", withLibraryPaths(command, options.env)], options);
}

/** macOS takes `DYLD_*` out of the environment of its own programs, such as the shell. So the script sets them again. */
export function withLibraryPaths(script: string, env: Env): string {
  const variables = Object.entries(env).filter(([name, value]) => /^DYLD_\w+$/.test(name) && value !== undefined);
  return variables.map(([name, value = ""]) => `export ${name}=${shellQuote(value)}; `).join("") + script;
}

/** Keeps a Mac from idle sleep until the returned function is called. A closed lid still puts it to sleep. */
export function keepAwake(env: Env): () => void {
  const caffeinate = which("caffeinate", env);
  if (process.platform !== "darwin" || !caffeinate) return () => {};
  const child = startProcess(caffeinate, ["-i", "-w", String(process.pid)], { cwd: "/", env });
  for (const stream of [child.stdout, child.stderr]) stream.resume();
  return child.stop;
}

export function describeExit(exit: Exit): string {
  if (exit.timedOut) return "ran out of time";
  return exit.code === null ? `was ended by ${exit.signal}` : `exited with code ${exit.code}`;
}
