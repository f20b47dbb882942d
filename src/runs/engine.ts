import type { Agent } from "../agents/agent.ts";
import { AgentPool } from "../agents/pool.ts";
import { Builds } from "../checkouts/builds.ts";
import { checkoutSource } from "../checkouts/checkout.ts";
import { confine } from "../checkouts/confinement.ts";
import { messageOf } from "../core/errors.ts";
import type { RunSummary } from "../core/results.ts";
import { RunStopped, type Stop } from "../core/stop.ts";
import { protectionOf } from "../gates/protection/protection.ts";
import { OWN_TAG } from "../platform/descendants.ts";
import { keepAwake } from "../platform/process.ts";
import type { Repository } from "../platform/repository.ts";
import type { Workspace } from "../platform/workspace.ts";
import { announce, artifactLines, closingLines, flagLines } from "./announce.ts";
import { composeAttempt, finish, followBranch, makeAttempt, measureBaseline, recover } from "./attempt.ts";
import { Branch } from "./git/branch.ts";
import type { Job } from "./job.ts";
import { RunLearning } from "./learning.ts";
import { localRunner } from "./local-runner.ts";
import { archiveIfOrphaned } from "./record/cleanup.ts";
import { Journal } from "./record/journal.ts";
import {
  branchOf,
  type FinishedAttempt,
  isOnBranch,
  type Limits,
  type LineListener,
  type RunRecord,
} from "./record/records.ts";
import { RunLog } from "./record/run-log.ts";
import type { RunStore } from "./record/run-store.ts";
import { type ReviewChoice, withReview } from "./review-choice.ts";
import type { AttemptRunner, Run, RunnerContext } from "./run.ts";
import { Search } from "./search/search.ts";
import { AttemptCounts, stopController, stopRule } from "./stop-rules.ts";
import { HistoryFiles } from "./turn/history-files.ts";

export interface RunOptions {
  job: Job;
  repository: Repository;
  /** Holds the config and the lessons. Its environment may have keys that are for learning only, unlike the repository's. */
  workspace: Workspace;
  store: RunStore;
  agents: Agent[];
  limits: Limits;
  sandbox: boolean;
  /** How many agents work at once. Default: one, or half again as many as the job has slots. */
  parallel?: number;
  /** Default: this machine. */
  openRunner?(context: RunnerContext): AttemptRunner;
  /** Ends the run as `interrupted`. */
  signal: AbortSignal;
  onLine: LineListener;
  /** `model` is the one that draws the lessons. Without this, nothing is learned or recalled. */
  learning?: { model?: string; trials?: boolean };
  review?: ReviewChoice;
  /** Those that the same command has made before the run. The caller closes them. */
  builds?: Builds;
  /** Makes no attempt and finishes none: it measures the branch, and ends as `done` with this message. */
  onlyMeasure?: string;
  /** Asked between attempts. A no ends the run. */
  proceed?(signal: AbortSignal): Promise<boolean>;
}

export interface Summary extends RunSummary {
  /** The same for people, which `--json` leaves out. */
  closing: string[];
}

/** Runs a job until something stops it, going on from wherever an earlier invocation ended. */
export async function runJob(given: RunOptions): Promise<Summary> {
  const turn = { timeoutMs: given.limits.agentTimeoutMs, sandbox: given.sandbox };
  const reviewed = withReview(given.job, given.review ?? {}, given.agents, turn);
  const options = { ...given, job: { ...reviewed, criteria: { ...reviewed.criteria, sandbox: given.sandbox } } };
  const { job, repository, store, onLine } = options;
  store.verify();
  store.addIndexes();
  await archiveIfOrphaned(store, job, repository, onLine);
  const journal = await Journal.open(store, freshRecord(options, await repository.git.idOf("HEAD")));
  const log = new RunLog(journal, onLine);
  const builds = given.builds ?? new Builds(journal.dir);
  const controller = stopController(options.signal, options.limits);
  const counts = new AttemptCounts();
  const allowSleep = keepAwake(repository.env);
  let run: Run | undefined;
  try {
    let stop: Stop;
    try {
      run = await openRun({ ...options, builds }, journal, log, controller);
      if (options.onlyMeasure) {
        await measureBaseline(run);
        stop = { reason: "done", message: options.onlyMeasure };
      } else {
        await resume(run, counts);
        stop = await attemptInSlots(run, counts, controller);
        // The user may have dropped or taken an attempt since the last verdict.
        await followBranch(run);
      }
    } catch (error) {
      stop = asStop(error);
    }
    await run?.learning?.learner.consolidate(run.signal);
    if (run) await markPlan(run);
    const gains = run && (await conclude(run, stop));
    const keeps = journal.sinceStart({ status: "kept" });
    const { attempts, composed } = counts;
    const kept = keeps.filter((keep) => isOnBranch(keep) && counts.numbers.has(keep.n)).length;
    const { lines: ownLines = [], gaps = [] } = run?.job.closing?.(stop) ?? {};
    const closing = [
      ...flagLines(keeps),
      ...ownLines,
      ...artifactLines(job, journal),
      ...closingLines(job, journal.record, stop, { attempts, composed, kept }, gains),
    ];
    journal.end(stop, closing);
    const { branch, invocation } = journal.record;
    const { billed: costUsd, learning: learnCostUsd } = invocation.spend;
    const summary = { stop: stop.reason, message: stop.message, attempts, kept, branch, costUsd, learnCostUsd };
    return { ...summary, ...(gaps.length > 0 && { gaps }), closing };
  } catch (error) {
    journal.tryUpdateInvocation({ activity: "", crash: messageOf(error) });
    throw error;
  } finally {
    allowSleep();
    run?.learning?.learner.close();
    await run?.runner.close?.();
    if (!given.builds) await builds.close();
    log.close();
    journal.close();
  }
}

function freshRecord({ job, repository, agents, limits }: RunOptions, head: string): RunRecord {
  return {
    name: job.name,
    kind: job.kind,
    file: job.file,
    branch: branchOf(job.name),
    repository: repository.root,
    start: head,
    incumbent: head,
    firstAttempt: 1,
    standing: [],
    sinceKept: 0,
    invocation: {
      pid: process.pid,
      tag: OWN_TAG,
      startedAt: Date.now(),
      limits,
      agents: agents.map((agent) => agent.name),
      activity: "starting",
      spend: { billed: null, notional: null, learning: null },
    },
  };
}

/** Checks the agents, finds where the run stands, and says so. */
async function openRun(options: RunOptions, journal: Journal, log: RunLog, controller: AbortController): Promise<Run> {
  const { job, repository, store, workspace, sandbox, proceed, openRunner = localRunner } = options;
  // Some agents prepare the next ideas while every slot measures one.
  const { parallel = Math.ceil(1.5 * (job.criteria.slots?.length ?? 0)) || 1 } = options;
  const { signal } = controller;
  const { env } = repository;
  const files = await checkoutSource(repository, job.criteria.checkout, env, journal.dir, {
    builds: options.builds,
    steps: log.start,
  });
  const source = await confine(files, job.criteria, workspace, { required: openRunner === localRunner });
  const agents = await AgentPool.check(options.agents, { ...workspace, env }, store.lastNumber(job.name), log);
  const branch = new Branch(repository, journal, log);
  const head = await repository.git.idOf("HEAD");
  await branch.open(head, { mayRestart: !options.onlyMeasure });
  const history = new HistoryFiles(journal, repository.git, parallel > 1, await job.otherAttempts?.(store));
  const reflectors = { workspace, agents: agents.members, agentEnv: env, report: log };
  const learning =
    options.learning && (await RunLearning.open(job, repository, journal, { ...options.learning, ...reflectors }));
  job.open?.(journal);
  const protectionAt = protectionOf(job.criteria, repository, job.task);
  const run = { job, repository, journal, log, branch, agents, history, learning, protectionAt, parallel, signal };
  await announce(run, source, head);
  await job.plan?.open(journal, log);
  const runner = openRunner({ ...run, source, workspace, abort: (reason) => controller.abort(reason) });
  if (job.profile && !runner.profiles) log.warn("Workers take no profiles, so the prompts will have none.");
  const search = new Search(repository, journal, job.criteria.metrics, job.strategy);
  return { ...run, runner, search, sandbox, proceed, secrets: source.secrets, workspace: { ...workspace, env } };
}

/** Finishes what an earlier invocation left. A turn that it saw to its end is not paid for again. */
async function resume(run: Run, counts: AttemptCounts): Promise<void> {
  await run.learning?.catchUp();
  const left = await recover(run);
  const interrupted = left.filter(({ ending }) => ending.reason === "interrupted");
  for (const attempt of interrupted) await finish(run, attempt);
  await measureBaseline(run);
  for (const attempt of left.filter((other) => !interrupted.includes(other))) {
    const finished = await finish(run, attempt);
    counts.add(finished);
    await run.learning?.learnFrom(finished, run.runner, run.signal);
  }
}

/** One attempt after another in one slot, until no further one may start. */
async function attemptInSlot(run: Run, counts: AttemptCounts, slot: number): Promise<Stop> {
  let finished: FinishedAttempt | undefined;
  for (;;) {
    run.signal.throwIfAborted();
    await judgeComposed(run, counts);
    await betweenAttempts(run, counts);
    const stop = stopRule(run.job, run.journal, counts) ?? run.search.exhausted();
    if (stop) return { reason: stop.reason, message: stop.message };
    if (finished && run.proceed && !(await run.proceed(run.signal))) {
      return { reason: "interrupted", message: "you chose not to go on" };
    }
    counts.inFlight++;
    try {
      finished = await makeAttempt(run, slot);
      if (finished) counts.add(finished);
    } finally {
      counts.inFlight--;
    }
    if (finished) await run.learning?.learnFrom(finished, run.runner, run.signal);
  }
}

async function betweenAttempts(run: Run, { attempts }: AttemptCounts): Promise<void> {
  const { job, runner, workspace, sandbox, signal, log: report } = run;
  const agents = run.agents.members.map(({ agent }) => agent);
  await job.betweenAttempts?.({ attempts, agents, workspace, sandbox, signal, report, audit: runner.evaluator.audit });
}

/** Judges the attempts that need no agent, one at a time. Only the limits on time and cost hold them back. */
async function judgeComposed(run: Run, counts: AttemptCounts): Promise<void> {
  while (!counts.composing && run.journal.isWithinLimits) {
    counts.composing = true;
    const finished = await composeAttempt(run).finally(() => {
      counts.composing = false;
    });
    if (!finished) return;
    counts.add(finished);
  }
}

/** A limit lets the other slots finish what they have begun. A fault in one interrupts them all. */
async function attemptInSlots(run: Run, counts: AttemptCounts, controller: AbortController): Promise<Stop> {
  const slots = Array.from({ length: run.parallel }, (_, slot) =>
    attemptInSlot(run, counts, slot).catch((error) => {
      const isLimit = error instanceof RunStopped && (error.reason === "max-time" || error.reason === "max-cost");
      if (!isLimit) controller.abort(error);
      return asStop(error);
    }),
  );
  await Promise.allSettled(slots);
  run.signal.throwIfAborted();
  // A slot that finds all attempts taken ends early, and says nothing of how the others ended.
  return (await Promise.all(slots)).reduce((stop, other) => (stop.reason === "max-experiments" ? other : stop));
}

/** Once, at the end: a commit that no gate has seen would be a new incumbent to measure. */
async function markPlan({ job, journal, log, branch }: Run): Promise<void> {
  const marked = await job.plan?.markedCommit(journal.record.incumbent);
  if (!marked) return;
  journal.update({ incumbent: marked });
  await branch.sync();
  await job.resultsFolder?.update(journal.record.incumbent, log);
}

/** The closing measurement. Its failure takes nothing from what was kept, so it is only a warning. */
async function conclude({ journal, log, branch, runner, signal }: Run, stop: Stop): Promise<string[] | undefined> {
  const { start, incumbent, branchAt, checks = [] } = journal.record;
  if (branchAt !== incumbent) await branch.sync();
  if (start === incumbent || signal.aborted || stop.reason === "metric-failed") return undefined;
  log.activity("measuring the total gain");
  return runner.evaluator.conclude(start, incumbent, checks).catch((error) => {
    log.warn(`The total gain was not measured: ${asStop(error).message}`);
    return undefined;
  });
}

function asStop(error: unknown): Stop {
  if (error instanceof RunStopped) return { reason: error.reason, message: error.message };
  throw error;
}
