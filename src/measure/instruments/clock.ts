// Times a command with all its processes: alone, or in a time-sliced pair. A shared machine changes speed from one
// second to the next, so two runs in a row differ. Two that take turns every few milliseconds meet the same machine.
import { randomUUID } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import type { CommandResult, RunningCommand } from "../../checkouts/executor.ts";
import { SECOND } from "../../core/duration.ts";
import type { Method } from "../../core/verdict.ts";
import { which } from "../../platform/paths.ts";
import { CAN_FOLLOW_PROCESSES, ProcessTree } from "../../platform/process-tree.ts";
import { ListedTree } from "../../platform/ps.ts";
import {
  exitFailure,
  type Instrument,
  type InstrumentOptions,
  type MetricGroup,
  measurementOf,
  scoreForAll,
  type Usage,
} from "./instrument.ts";

const SLICE_MS = 5;
/** How long a waiting side may keep its turn. It may be waiting for a lock that the other side holds. */
const LONGEST_WAIT_MS = 2 * SECOND;
const MEMORY_EVERY_SLICES = 8;

/**
 * Starts the command when a mark arrives on stdin, so that no start-up is timed, and prints that mark when it ends.
 * Node cannot ask for a child's processor time, but a shell can: bash to the millisecond, others to ten.
 * The command prints to stderr, which is not split into lines: it would have to wait for that, and the wait be timed.
 */
const TIMER = 'echo; read -r mark; "$@" >&2; code=$?; echo "$mark"; times; exit $code';
const TIMES = /^(\d+)m([\d.,]+)s (\d+)m([\d.,]+)s$/;

const systemProgram = (name: string) => which(name, { PATH: `/usr/bin:/bin:${process.env.PATH}` });

/** The least noisy method that this machine offers. */
export function bestMethod(): Method {
  if (!CAN_FOLLOW_PROCESSES) return "plain";
  return systemProgram("taskset") ? "sliced-one-core" : "sliced";
}

/** Beside a busy neighbour, most of a slice's noise is the wait for a core, so sliced runs leave that out. */
export const elapsedTime = clock((run, sliced) => (sliced ? run.usage.netMs : run.elapsedMs));
export const cpuTime = clock((run) => run.cpuMs, !CAN_FOLLOW_PROCESSES);

/** `throughPs` follows the processes without /proc, which costs too much to do when only elapsed time counts. */
function clock(scoreOf: (run: TimedRun, sliced: boolean) => number, throughPs = false): Instrument {
  async function result(metrics: MetricGroup, run: TimedRun, sliced: boolean) {
    const finished = await run.finished;
    const scores = scoreForAll(metrics, Math.max(0.001, scoreOf(run, sliced)));
    const measured = { ...measurementOf(finished, scores), ms: run.elapsedMs, unit: "ms", usage: run.usage };
    return exitFailure(metrics[0], finished) ?? measured;
  }

  return {
    async run(metrics, options) {
      if (throughPs) ListedTree.require("processor time");
      const run = new TimedRun(metrics[0].command, options);
      if (throughPs) run.followThroughPs();
      await takeTurns([run], options.signal);
      return result(metrics, run, false);
    },

    async runSliced(metrics, sides, core) {
      const [{ command, timeoutMs }] = metrics;
      const runs = sides.map((side) => new TimedRun(command, { ...side, timeoutMs: sides.length * timeoutMs }, core));
      await takeTurns(runs, sides[0]?.signal);
      return Promise.all(runs.map((run) => result(metrics, run, true)));
    },
  };
}

/** Gives each slice to the run that has had the least time, until all have ended. */
async function takeTurns(runs: TimedRun[], signal?: AbortSignal): Promise<void> {
  await Promise.all(runs.map((run) => run.ready));
  let current: TimedRun | undefined;
  let since = 0;
  try {
    while (!signal?.aborted) {
      const left = runs.filter((run) => !run.ended);
      // A sleep goes on while its process is stopped, and would be half hidden. So a side that waits keeps its turn.
      const keepsTurn = current && !current.ended && current.waitingMs > 0 && current.waitingMs < LONGEST_WAIT_MS;
      const next = keepsTurn ? current : left.sort((a, b) => a.elapsedMs - b.elapsedMs)[0];
      if (!next) break;
      if (next !== current) {
        current?.pause();
        since = performance.now();
        next.resume();
        current = next;
      }
      await next.nextSlice();
      since = await next.countSlice(since, runs.length === 1);
    }
  } finally {
    // A stopped process cannot act on the signal that ends it.
    for (const run of runs) run.resume();
  }
  await Promise.allSettled(runs.map((run) => run.finished));
  signal?.throwIfAborted();
}

/** One run of a command, whose clock goes only while it is its turn. */
class TimedRun {
  readonly ready: Promise<void>;
  readonly finished: Promise<CommandResult>;
  ended = false;
  elapsedMs = 0;
  /** How long it has been idle without a break. */
  waitingMs = 0;
  private readonly child: RunningCommand;
  private readonly tree: ProcessTree | undefined;
  private listed: ListedTree | undefined;
  private readonly mark = randomUUID();
  private state: "new" | "running" | "stopped" = "new";
  private wake = () => {};
  private idleMs = 0;
  private runnableMs = 0;
  private reportedCpuMs = 0;
  private peakBytes = 0;
  private slices = 0;

  constructor(command: string, options: InstrumentOptions, core?: number) {
    const bash = systemProgram("bash");
    const taskset = systemProgram("taskset");
    const launcher = [
      ...(taskset && core !== undefined ? [taskset, "--cpu-list", String(core)] : []),
      // With -p, bash reads no start-up file and takes no options from the environment.
      ...(bash ? [bash, "-p"] : ["/bin/sh"]),
      ...["-c", TIMER, "pawl-timer"],
    ];
    this.child = options.checkout.start(command, { ...options, launcher, interactive: true });
    this.tree = CAN_FOLLOW_PROCESSES && this.child.pid ? new ProcessTree(this.child.pid) : undefined;
    this.ready = new Promise((resolve) => {
      this.wake = resolve;
    });
    this.finished = this.child
      .result((line) => this.read(line))
      .then((finished) => {
        const own = finished.output.split("\n").filter((line) => line !== this.mark && !TIMES.test(line));
        return { ...finished, output: own.join("\n").trim() };
      });
    const end = () => this.end();
    this.finished.then(end, end);
  }

  /** The shell counts only the processes that were waited for, and the samples miss those that were brief. */
  get cpuMs(): number {
    return Math.max(this.reportedCpuMs, (this.tree ?? this.listed)?.cpuMs ?? 0);
  }

  get usage(): Usage {
    const { elapsedMs, idleMs, runnableMs, peakBytes } = this;
    const netMs = this.tree ? Math.min(elapsedMs, this.cpuMs + idleMs) : elapsedMs;
    return { netMs, idleMs, cores: runnableMs > 0 ? runnableMs / (elapsedMs - idleMs) : 1, peakBytes };
  }

  followThroughPs(): void {
    const listed = new ListedTree(this.child.pid ?? -1);
    this.listed = listed;
    const sampler = setInterval(() => listed.sample(), ListedTree.SAMPLE_MS);
    const stop = () => clearInterval(sampler);
    this.finished.then(stop, stop);
  }

  resume(): void {
    if (this.state === "new") this.child.stdin.end(`${this.mark}\n`);
    if (this.state === "stopped") this.tree?.signal("SIGCONT");
    this.state = "running";
  }

  pause(): void {
    if (this.ended) return;
    this.tree?.signal("SIGSTOP");
    this.state = "stopped";
  }

  /** Settles after a slice, or as soon as the command ends. */
  nextSlice(): Promise<void> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, SLICE_MS);
      this.wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }

  /** Adds the slice that began at `since`, and returns when it ended. */
  async countSlice(since: number, withMemory: boolean): Promise<number> {
    const look = () => (this.ended ? 1 : (this.tree?.runnable() ?? 1));
    // Look twice: it may have just ended, or be handing over to a process that was started after the first look.
    const runnable = look() || (await setImmediate().then(look));
    const { tree } = this;
    if (tree && withMemory && this.slices++ % MEMORY_EVERY_SLICES === 0) {
      this.peakBytes = Math.max(this.peakBytes, tree.residentBytes());
    }
    const now = performance.now();
    const ms = now - since;
    this.elapsedMs += ms;
    this.runnableMs += runnable * ms;
    this.idleMs += runnable > 0 ? 0 : ms;
    this.waitingMs = runnable > 0 ? 0 : this.waitingMs + ms;
    return now;
  }

  private read(line: string): void {
    if (this.state === "new") this.wake();
    else if (line === this.mark) this.end();
    else if (this.ended) {
      // `times` prints the shell's own times, and then its children's.
      const [, ...parts] = TIMES.exec(line)?.map((part) => Number(part.replace(",", "."))) ?? [];
      if (parts.length > 0) this.reportedCpuMs = parts.reduce((sum, n, i) => sum + n * (i % 2 ? 1 : 60) * SECOND, 0);
    }
  }

  private end(): void {
    this.ended = true;
    this.wake();
  }
}
