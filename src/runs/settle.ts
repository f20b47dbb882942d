import { describeEnding } from "../core/trace.ts";
import { unmeasured, type Verdict } from "../core/verdict.ts";
import { changedPaths, rebase } from "./commits.ts";
import type { Candidate } from "./job.ts";
import type { FinishedAttempt, JudgingAttempt } from "./records.ts";
import type { Run } from "./run.ts";
import { outsideScratchpad } from "./scratchpad.ts";
import { commitMessage } from "./work.ts";

/** Pawl's half of an attempt: the verdict, then the record, then the branch. */
export async function settle(run: Run, attempt: JudgingAttempt): Promise<FinishedAttempt> {
  const { journal } = run;
  const early = verdictOnTurn(attempt);
  const { verdict, candidate } = early
    ? { verdict: early, candidate: attempt }
    : await judgeAgainstIncumbent(run, attempt);
  const { base, commit } = verdict.status === "kept" ? candidate : attempt;
  const seconds =
    Math.round(
      (attempt.agentMs +
        Date.now() -
        Math.max(journal.record.invocation.startedAt, attempt.startedAt + attempt.agentMs)) /
        100,
    ) / 10;
  const finished: FinishedAttempt = { ...attempt, phase: "finished", base, commit, verdict, seconds };
  journal.finish(finished);
  run.handout.add(finished);
  journal.say(`#${attempt.n} ${verdict.status}: ${verdict.reason}${attempt.summary && ` | ${attempt.summary}`}`);
  if (verdict.status === "kept") {
    run.judge.kept(commit);
    journal.update({ standing: run.judge.standing() });
    await followBranch(run);
    await run.job.showcase?.show(journal.record.incumbent, journal);
  }
  return finished;
}

export async function measureBaseline({ job, judge, journal }: Run): Promise<void> {
  await job.showcase?.show(journal.record.incumbent, journal);
  await judge.baseline(journal.record.incumbent);
  journal.update({ standing: judge.standing() });
}

/** What needs no judge. Work from a turn that crashed, or ran out of time or quota, is judged like any other. */
function verdictOnTurn({ ending, changed, base, commit }: JudgingAttempt): Verdict | undefined {
  if (ending.reason === "interrupted") return unmeasured("interrupted", "the agent was interrupted");
  if (changed.length > 0) return undefined;
  if (ending.reason === "completed")
    return unmeasured(
      "unchanged",
      commit === base ? "the agent changed nothing" : "the agent left only notes or empty commits",
    );
  return unmeasured("failed", `the agent left no change, and ${describeEnding(ending)}`);
}

async function judgeAgainstIncumbent(
  run: Run,
  attempt: JudgingAttempt,
): Promise<{ verdict: Verdict; candidate: Candidate }> {
  await followBranch(run);
  const candidate = await onIncumbent(run, attempt);
  if (!candidate) {
    const reason = "it conflicts with what was kept while it was being made";
    const verdict: Verdict = {
      status: "discarded",
      promising: true,
      reason,
      feedback: { reason },
      scores: {},
      comparisons: [],
    };
    return { verdict, candidate: attempt };
  }
  if (candidate.changed.length === 0)
    return { verdict: unmeasured("unchanged", "the branch has this change already"), candidate };
  const violation = await (await run.job.protection(candidate.base)).violation(candidate);
  if (violation) return { verdict: unmeasured("rejected", violation), candidate };

  run.journal.activity(`#${attempt.n} is being judged`);
  const verdict = await run.judge.judge(candidate, attempt.agentMs);
  // A keep holds only against the incumbent that it was measured with.
  if (verdict.status === "kept" && (await followBranch(run))) return judgeAgainstIncumbent(run, attempt);
  return { verdict, candidate };
}

/** Syncs the branch, and says whether someone else's commit has become the incumbent. */
async function followBranch(run: Run): Promise<boolean> {
  const before = run.journal.record.incumbent;
  await run.branch.sync();
  const moved = run.journal.record.incumbent !== before;
  if (moved) await measureBaseline(run);
  return moved;
}

async function onIncumbent({ journal, repository, job }: Run, attempt: JudgingAttempt): Promise<Candidate | undefined> {
  const base = journal.record.incumbent;
  if (attempt.base === base) return attempt;
  const commit = await rebase(repository, attempt, base, commitMessage(journal.name, attempt));
  return commit
    ? { base, commit, changed: outsideScratchpad(job, await changedPaths(repository, base, commit)) }
    : undefined;
}
