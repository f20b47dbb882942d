import { formatDuration, MINUTE } from "../core/duration.ts";
import { messageOf } from "../core/errors.ts";
import { RunStopped, type Stop, type StopReason } from "../core/stop.ts";
import { formatCost } from "../core/text.ts";
import { describeEnding } from "../core/trace.ts";
import { withoutGitLocation } from "../platform/git.ts";
import { OWN_TAG } from "../platform/watcher.ts";
import { announce, closingLines } from "./announce.ts";
import { Branch } from "./branch.ts";
import { Checkout } from "./checkouts/checkout.ts";
import { findSupplies } from "./checkouts/supplies.ts";
import { Handout } from "./handout.ts";
import { Journal } from "./journal.ts";
import { learnFrom, openLearner } from "./learn.ts";
import { branchOf, type FinishedAttempt, type JudgingAttempt, type RunRecord, type TurnOutcome } from "./records.ts";
import { retireIfOrphaned } from "./retire.ts";
import { Roster } from "./roster.ts";
import { budgetLeft, type Run, type RunOptions } from "./run.ts";
import { measureBaseline, settle } from "./settle.ts";
import { secure, work } from "./work.ts";

/** What a run prints under `--json`. Scripts rely on these fields: add to them, rename none. */
export interface Summary {
  stop: StopReason;
  message: string;
  /** Of this invocation. */
  attempts: number;
  kept: number;
  branch: string;
  /** Per-token spend; null if unknown. */
  costUsd: number | null;
  /** What went on learning, by token or notionally. */
  learnCostUsd: number | null;
  /** The same for people, which `--json` leaves out. */
  closing: string[];
}

interface Tally {
  attempts: number;
  kept: number;
  /** Turns in a row in which the agent failed and left nothing. */
  failures: FinishedAttempt[];
}

const FAILURES_IN_A_ROW = 3;

/** Runs a job until something stops it, going on from wherever an earlier invocation ended. */
export async function runJob(options: RunOptions): Promise<Summary> {
  const head = await options.repository.git.run(["rev-parse", "HEAD"]);
  await retireIfOrphaned(options);
  const journal = await Journal.open(options.store, freshRecord(options, head), options.onLine);
  const tally: Tally = { attempts: 0, kept: 0, failures: [] };
  try {
    const { stop, gains } = await begin(options, journal, head).then(
      async (run) => {
        const stop = await attemptUntilStopped(run, tally)
          .catch(asStop)
          .finally(() => run.learner?.close());
        return { stop, gains: await conclude(run, stop) };
      },
      (error) => ({ stop: asStop(error), gains: undefined }),
    );
    const closing = closingLines(options.job, journal.record, stop, tally, gains);
    journal.end(stop, closing);
    const { branch, invocation } = journal.record;
    const { attempts, kept } = tally;
    return {
      stop: stop.reason,
      message: stop.message,
      attempts,
      kept,
      branch,
      costUsd: invocation.spend.billed,
      learnCostUsd: invocation.spend.learning,
      closing,
    };
  } catch (error) {
    journal.crash(messageOf(error));
    throw error;
  } finally {
    journal.close();
  }
}

async function attemptUntilStopped(run: Run, tally: Tally): Promise<Stop> {
  const checkout = agentCheckout(run, 0);
  await recover(run);
  await measureBaseline(run);
  for (const attempt of run.store.unfinished(run.job.name)) {
    if (attempt.phase === "judging") await complete(run, tally, attempt);
  }
  for (let approved = 0; ; ) {
    const stop = stopRule(run, tally);
    if (stop) return stop;
    if (run.proceed && tally.attempts > approved && !(await run.proceed(run.signal))) {
      return { reason: "interrupted", message: "you chose not to go on" };
    }
    approved = tally.attempts;
    const member = await run.roster.take(run.deadline, run.signal);
    const attempt = await work(run, member, checkout, 0);
    if (attempt) await complete(run, tally, attempt);
  }
}

async function complete(run: Run, tally: Tally, attempt: JudgingAttempt): Promise<void> {
  const finished = await settle(run, attempt);
  add(tally, finished);
  await learnFrom(run, finished);
}

function stopRule(run: Run, { attempts, failures }: Tally): Stop | undefined {
  const { job, store } = run;
  run.signal.throwIfAborted();
  const total = Object.values(store.tally(job.name)).reduce((sum, n) => sum + n, 0);
  const own = job.stopRule({ attempts, total, sinceKept: run.journal.record.sinceKept });
  if (own?.reason === "done") return own;
  if (Date.now() >= run.deadline) throw timeIsUp(run);
  const failure = failures[FAILURES_IN_A_ROW - 1];
  if (failure) {
    const last = `The last, by ${failure.agent}, ${describeEnding(failure.ending)}`;
    const message = `${FAILURES_IN_A_ROW} turns in a row left nothing. ${last}\nIts transcript: ${store.transcriptOf(job.name, failure.n)}`;
    return { reason: "agent-failed", message };
  }
  if (own || budgetLeft(run) > 0) return own;
  throw budgetIsSpent(run);
}

function add(tally: Tally, attempt: FinishedAttempt): void {
  const { verdict, changed, ending } = attempt;
  tally.attempts++;
  if (verdict.status === "kept") tally.kept++;
  const failed = ending.reason === "interrupted" || (changed.length === 0 && ending.reason !== "completed");
  tally.failures = failed ? [...tally.failures, attempt] : [];
}

/** Saves what a killed invocation left in its checkouts. A turn that it saw to its end is not paid for again. */
async function recover(run: Run): Promise<void> {
  const cutOff: TurnOutcome = { ending: { reason: "interrupted" }, summary: "", costUsd: null, agentMs: 0 };
  for (const attempt of run.store.unfinished(run.job.name)) {
    const secured =
      attempt.phase === "judging"
        ? attempt
        : await secure(run, { ...cutOff, ...attempt, phase: "worked" }, agentCheckout(run, attempt.slot), true);
    if (secured?.ending.reason === "interrupted") await settle(run, secured);
  }
}

function agentCheckout(run: Run, slot: number): Checkout {
  return new Checkout(run.checkouts, `agent-${slot}`);
}

async function begin(options: RunOptions, journal: Journal, head: string): Promise<Run> {
  const { job, repository, store, limits } = options;
  const env = withoutGitLocation(options.env);
  const deadline = journal.record.invocation.startedAt + limits.maxTimeMs;
  const signal = stopSignal(options);
  const supplies = await findSupplies(repository, job.provisions);
  const checkouts = { repository, provisions: job.provisions, supplies, env, runDir: journal.dir };
  const roster = await Roster.check(options.agents, { ...options.workspace, env }, store.lastNumber(job.name), journal);
  const learner = await openLearner(options, roster, journal);
  const branch = new Branch(repository, journal);
  await branch.open(head);
  const judge = job.judge({
    repository,
    checkouts: [new Checkout(checkouts, "judge-a"), new Checkout(checkouts, "judge-b")],
    env,
    signal,
    state: { load: () => store.judgeState(job.name), save: (state) => store.saveJudgeState(job.name, state) },
    report: journal,
    spend: (usd) => journal.spend("billed", usd),
    requireBudget() {
      if (budgetLeft(run) <= 0) throw budgetIsSpent(run);
    },
    random: Math.random,
  });
  const run: Run = {
    ...options,
    env,
    signal,
    journal,
    branch,
    roster,
    judge,
    handout: new Handout(journal),
    learner,
    checkouts,
    deadline,
  };
  await announce(run, head);
  return run;
}

/** `--max-time` ends the agent's turn on the dot. Judging what it left may take a little longer, but not for ever. */
function stopSignal(options: RunOptions): AbortSignal {
  const { signal, limits } = options;
  const controller = new AbortController();
  const interrupt = () =>
    controller.abort(new RunStopped("interrupted", "asked to stop; all that was done is on record"));
  if (signal.aborted) interrupt();
  signal.addEventListener("abort", interrupt, { once: true });
  const overtime = Math.min(15 * MINUTE, Math.max(MINUTE / 2, limits.maxTimeMs / 10));
  setTimeout(() => controller.abort(timeIsUp(options)), limits.maxTimeMs + overtime).unref();
  return controller.signal;
}

function timeIsUp({ limits }: RunOptions): RunStopped {
  return new RunStopped("max-time", `the limit of ${formatDuration(limits.maxTimeMs)} is reached`);
}

function budgetIsSpent({ limits }: RunOptions): RunStopped {
  return new RunStopped("max-cost", `the budget of ${formatCost(limits.maxCostUsd)} is spent`);
}

/** The closing measurement. Its failure takes nothing from what was kept, so it is only a warning. */
async function conclude(run: Run, stop: Stop): Promise<string[] | undefined> {
  const { start, incumbent, branchAt } = run.journal.record;
  if (branchAt !== incumbent) await run.branch.sync();
  if (start === incumbent || run.signal.aborted || stop.reason === "metric-failed") return undefined;
  run.journal.activity("measuring the total gain");
  return run.judge.conclude(start, incumbent).catch((error) => {
    run.journal.warn(`The total gain was not measured: ${asStop(error).message}`);
    return undefined;
  });
}

function asStop(error: unknown): Stop {
  if (error instanceof RunStopped) return { reason: error.reason, message: error.message };
  throw error;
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
