import { Checkout } from "../checkouts/checkout.ts";
import type { Budget } from "../checkouts/judge-context.ts";
import { Profiles } from "../measure/profile/profile.ts";
import { gitAt } from "../platform/git.ts";
import { commitMessage } from "./git/trailers.ts";
import { RunHost } from "./host.ts";
import type { AttemptRunner, RunnerContext } from "./run.ts";
import { budgetIsSpent } from "./stop-rules.ts";
import { restoreScratchpad } from "./turn/scratchpad.ts";

export function localRunner({ job, source, workspace, journal, log, history, signal }: RunnerContext): AttemptRunner {
  const { store, name } = journal;
  const host = new RunHost(source, workspace);
  const budget: Budget = {
    spend: (usd, account = "billed") => journal.spend(account, usd),
    budgetLeft: () => journal.budgetLeft,
    requireBudget() {
      if (journal.budgetLeft <= 0) throw budgetIsSpent(journal.record.invocation.limits);
    },
  };
  return {
    evaluator: host.evaluator(job, {
      signal,
      deadline: journal.deadline,
      state: { load: () => store.judgeState(name), save: (state) => store.saveJudgeState(name, state) },
      report: log,
      ...budget,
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
        ...budget,
        warn: log.warnOnce,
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

    working: (task) => host.scheduler.working(task),
    evaluating: (task) => host.scheduler.evaluating(task),
  };
}
