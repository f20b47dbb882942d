import { join } from "node:path";
import { checkoutSource } from "../../checkouts/checkout.ts";
import { confine } from "../../checkouts/confinement.ts";
import { type Lock, tryLock } from "../../platform/lock.ts";
import { type Env, privateDir } from "../../platform/paths.ts";
import type { Repository } from "../../platform/repository.ts";
import type { Secrets } from "../../platform/secrets.ts";
import { type Workspace, workspaceOf } from "../../platform/workspace.ts";
import type { Evaluator } from "../../runs/evaluator.ts";
import { RunHost } from "../../runs/host.ts";
import { Scheduler } from "../../runs/scheduler.ts";
import type { EvaluationResult, Heartbeat, RemoteRun } from "../protocol.ts";
import { Remote, type RemoteAccess } from "../remote.ts";

/** One activity, as the worker that has it sees it. */
export interface ActivityContext {
  /** Sent with each heartbeat, and with the reply. */
  progress: Heartbeat;
  /** The run has cancelled the activity, or `abandoned` is aborted. */
  signal: AbortSignal;
  /** Nobody will read a reply: this worker is stopping, or was given up for lost. */
  abandoned: AbortSignal;
  /** This machine's. A run's host masks them in its turns and evaluations. */
  secrets: Secrets;
}

export interface CurrentActivity extends ActivityContext {
  budgetUsd: number;
  lines: EvaluationResult["lines"];
  /** The variables of the slot that it measures in. */
  slot: Record<string, string>;
}

/** What a worker keeps for one invocation of a run. Each invocation clears the remote as it ends. */
export interface HostedRun {
  host: RunHost;
  remote: Remote;
  /** An evaluator lasts for the invocation, as a local one does, and reports to whichever activity is using it. */
  judging?: { evaluator: Evaluator; current: CurrentActivity };
}

/** A worker's machine: its clone's files and keys, and the checkouts that it reuses from one activity to the next. */
export class WorkerHost {
  readonly scheduler = new Scheduler();
  /** By run, what this machine has measured. It stays in memory, out of reach of the agents that work here. */
  readonly judgeStates = new Map<string, unknown>();
  readonly repository: Repository;
  /** For agents and metrics. It lacks Temporal's settings, since the server holds the holdout scores. */
  readonly env: Env;
  readonly workspace: Workspace;
  private readonly dir: string;
  private readonly lock: Lock;
  private readonly runs = new Map<string, { invocation: string; hosted: Promise<HostedRun> }>();
  private readonly busySlots = new Set<number>();

  constructor(private readonly access: RemoteAccess) {
    this.repository = access.repository;
    this.env = Object.fromEntries(
      Object.entries(access.repository.env).filter(([name]) => !name.startsWith("TEMPORAL_")),
    );
    this.workspace = workspaceOf(this.repository, this.env);
    [this.dir, this.lock] = firstFreeFolder(join(this.workspace.storeDir, "workers"));
  }

  dirOf(run: RemoteRun, ...parts: string[]): string {
    return privateDir(this.dir, run.name, ...parts);
  }

  envFor({ reasoning }: Pick<RemoteRun, "reasoning">): Env {
    return reasoning ? { ...this.env, PAWL_REASONING: reasoning } : this.env;
  }

  /** `copy` and `link` draw on this worker's clone, so a `.env` never travels. */
  open(run: RemoteRun): Promise<HostedRun> {
    const invocation = `${run.id}/${run.since}`;
    const known = this.runs.get(run.name);
    if (known?.invocation === invocation) return known.hosted;
    const hosted = checkoutSource(this.repository, run.criteria.checkout, this.envFor(run), this.dirOf(run))
      .then((source) => confine(source, run.criteria, this.workspace, { required: true }))
      .then((source) => ({
        host: new RunHost(source, this.workspace, this.scheduler),
        remote: new Remote(this.access, run.id),
      }));
    hosted.catch(() => this.runs.delete(run.name));
    this.runs.set(run.name, { invocation, hosted });
    return hosted;
  }

  /** Runs an agent's turn in the lowest free slot, when that disturbs no measurement. */
  inSlot<T>(task: (slot: number) => Promise<T>): Promise<T> {
    return this.scheduler.working(() => {
      let slot = 0;
      while (this.busySlots.has(slot)) slot++;
      this.busySlots.add(slot);
      return task(slot).finally(() => this.busySlots.delete(slot));
    });
  }

  close(): void {
    this.lock.release();
  }
}

/** Workers that share a clone each get a folder, and a restarted one finds its checkouts again. */
function firstFreeFolder(parent: string): [string, Lock] {
  for (let index = 0; ; index++) {
    const lock = tryLock(join(privateDir(parent), `${index}.lock`), 0);
    if (lock) return [privateDir(parent, String(index)), lock];
  }
}
