import type { PooledAgent } from "../agents/pool.ts";
import type { TurnOutcome } from "../agents/take-turn.ts";
import { Checkout, type CheckoutSource } from "../checkouts/checkout.ts";
import type { Snapshot } from "../checkouts/snapshot.ts";
import { Profiles } from "../measure/profile/profile.ts";
import { gitAt } from "../platform/git.ts";
import type { Workspace } from "../platform/workspace.ts";
import type { Evaluator } from "./evaluator.ts";
import { commitMessage } from "./git/trailers.ts";
import { RunHost, type TurnRequest } from "./host.ts";
import type { Job } from "./job.ts";
import type { Journal } from "./record/journal.ts";
import type { WorkedAttempt, WorkingAttempt } from "./record/records.ts";
import type { RunLog } from "./record/run-log.ts";
import { Scheduler } from "./scheduler.ts";
import { budgetIsSpent, budgetLeft, deadlineOf } from "./stop-rules.ts";
import type { HistoryFiles } from "./turn/history-files.ts";
import { restoreScratchpad } from "./turn/scratchpad.ts";

/** Where attempts are made and evaluated: this machine, or workers. The record and the branch stay with the engine. */
export interface AttemptRunner extends Pick<Scheduler, "working" | "evaluating"> {
  readonly onWorkers?: true;
  readonly evaluator: Evaluator;
  /** Absent if the job asks for none, and on workers. */
  readonly profiles?: Profiles;
  /** Readies a slot for a turn on top of `base`. */
  prepare(slot: number, base: string): Promise<void>;
  /** Also keeps the turn's transcript, its spend and the live views. */
  takeTurn(attempt: WorkingAttempt, agent: PooledAgent, request: TurnRequest): Promise<TurnOutcome>;
  /** What became of a turn whose invocation was killed. */
  rejoin(attempt: WorkingAttempt): Promise<TurnOutcome>;
  /** Brings what the agent left into the repository. It can be done again after a kill. */
  snapshot(attempt: WorkedAttempt): Promise<Snapshot>;
  close?(): Promise<void>;
}

export interface RunnerContext {
  job: Job;
  source: CheckoutSource;
  workspace: Workspace;
  journal: Journal;
  log: RunLog;
  history: HistoryFiles;
  signal: AbortSignal;
  /** Aborts `signal`, and so all that is in flight. */
  abort(reason: unknown): void;
}

export function localRunner({ job, source, workspace, journal, log, history, signal }: RunnerContext): AttemptRunner {
  const { store, name } = journal;
  const scheduler = new Scheduler();
  const host = new RunHost(source, workspace, scheduler);
  return {
    evaluator: host.evaluator(job, {
      signal,
      deadline: deadlineOf(journal.record.invocation),
      state: { load: () => store.judgeState(name), save: (state) => store.saveJudgeState(name, state) },
      report: log,
      spend: (usd, account = "billed") => journal.spend(account, usd),
      budgetLeft: () => budgetLeft(journal),
      requireBudget() {
        if (budgetLeft(journal) <= 0) throw budgetIsSpent(journal.record.invocation.limits);
      },
    }),

    profiles: job.profile && new Profiles(job.profile, new Checkout(source, "profile"), log, signal),

    async prepare(slot, base) {
      const checkout = host.checkout(slot);
      await checkout.prepareForAgent(base, history.refs, signal);
      if (job.scratchpad)
        await restoreScratchpad(gitAt(checkout.dir, source.env), job.scratchpad, journal.record, base);
    },

    takeTurn: ({ n, slot, base, agent: agentName }, agent, request) =>
      host.takeTurn(agent, request, {
        slot,
        signal,
        historyDir: history.dir,
        tools: { criteria: job.criteria, base, profile: job.profile },
        transcript: store.transcriptOf(name, n, request.mends !== undefined),
        budgetLeft: () => budgetLeft(journal),
        spend: (account, usd) => journal.spend(account, usd),
        warn: (text) => log.warnOnce(text),
        activity: (text) => log.activity(`#${n} ${agentName}: ${text}`),
        says: (words) => history.says(n, words),
      }),

    rejoin: async () => ({ ending: { reason: "interrupted" }, summary: "", costUsd: null, agentMs: 0 }),

    async snapshot(attempt) {
      const { n, slot, base, onWorker } = attempt;
      if (!onWorker) return host.checkout(slot).snapshot(base, commitMessage(name, attempt));
      const warning = `#${n} was left with the workers, and without --temporal its work cannot be fetched.`;
      return { commit: base, changed: [], warnings: [warning] };
    },

    working: (task) => scheduler.working(task),
    evaluating: (task) => scheduler.evaluating(task),
  };
}
