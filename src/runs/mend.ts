// An agent's one chance to mend the commits that were stopped. The attempt stays on record as it was until the mend is
// in, so a kill loses only the mend.

import type { PooledAgent } from "../agents/pool.ts";
import type { SeriesCommit } from "../core/judge.ts";
import { RunStopped } from "../core/stop.ts";
import { clip, count, indent, oneLine } from "../core/text.ts";
import { addCost, describeEnding } from "../core/trace.ts";
import type { Verdict } from "../core/verdict.ts";
import type { TurnRequest } from "./host.ts";
import type { JudgingAttempt, WorkingAttempt } from "./record/records.ts";
import type { Run } from "./run.ts";
import { foldRepairs, listSeries } from "./series/commits.ts";

export function mayMend({ job, journal }: Run, agent: PooledAgent, verdict: Verdict): boolean {
  const isStopped = verdict.commits?.some(({ stop }) => stop) && !verdict.reused && !verdict.unreviewed;
  return Boolean(job.judgesCommits && isStopped && journal.isWithinLimits && agent.availableAt <= Date.now());
}

/** The attempt with what the agent made of it. Its commit is the same if the files are. */
export async function mend(
  run: Run,
  given: JudgingAttempt,
  verdict: Verdict,
  agent: PooledAgent,
  first: TurnRequest,
): Promise<JudgingAttempt> {
  const { journal, runner, log, repository, signal } = run;
  const { n, slot, base, commit } = given;
  let attempt = journal.save<JudgingAttempt>({ ...given, mended: true });
  const stopped = verdict.commits?.filter(({ stop }) => stop) ?? [];
  log.say(
    `#${n} has ${count(stopped.length, "commit")} stopped, and ${attempt.agent} may mend that: ${stopped[0]?.reason}`,
  );
  try {
    await runner.prepare(slot, commit);
  } catch (error) {
    // The fault may be that it broke the set-up.
    if (signal.aborted || !(error instanceof RunStopped)) throw error;
    return attempt;
  }

  const followUp = mendPrompt(verdict, base);
  const begun: WorkingAttempt = { ...attempt, phase: "working", startedAt: Date.now() };
  const outcome = await runner.takeTurn(begun, agent, {
    ...first,
    prompt: `${first.prompt}\n---\n\nThat was the task of an earlier turn, whose commits are in your checkout.\n\n${followUp}`,
    conversation: first.conversation && { ...first.conversation, followUp },
    role: "mend",
    mends: commit,
    timeoutMs: journal.turnMs,
  });
  const { ending, costUsd, agentMs } = outcome;
  attempt = journal.save({
    ...attempt,
    costUsd: addCost(attempt.costUsd, costUsd),
    agentMs: attempt.agentMs + agentMs,
  });
  signal.throwIfAborted();
  if (run.agents.backOff(agent, ending)) log.say(`${attempt.agent} ${describeEnding(ending)}`);

  const { warnings, ...taken } = await runner.snapshot({ ...begun, ...outcome, phase: "worked" });
  for (const warning of warnings) log.warn(warning);
  if (taken.changed.length === 0 || (await repository.git.agree(commit, taken.commit))) return attempt;
  const listed = await listSeries(repository, base, taken.commit);
  const series = await foldRepairs(repository, listed, targetsAmong(listed, attempt, verdict));
  const tip = series.at(-1)?.commit ?? taken.commit;
  await run.branch.replaceAttempt(n, commit, tip);
  return journal.save({
    ...attempt,
    ignored: undefined,
    tree: undefined,
    ...taken,
    commit: tip,
    series: run.secrets.maskFields(series, "paths"),
  });
}

/** A commit on top of the old tip repairs the first stopped one that has a file in common with it, or else the first. */
function targetsAmong(listed: SeriesCommit[], { commit: oldTip }: JudgingAttempt, { commits = [] }: Verdict) {
  const end = listed.findIndex(({ commit }) => commit === oldTip);
  const stopped = listed.filter(({ commit }) => commits.some((other) => other.commit === commit && other.stop));
  return (each: SeriesCommit) => {
    if (end < 0 || listed.indexOf(each) <= end) return undefined;
    return (stopped.find(({ paths }) => paths.some((path) => each.paths.includes(path))) ?? stopped[0])?.subject;
  };
}

function mendPrompt({ commits = [], feedback }: Verdict, base: string): string {
  const entries = commits.map(({ commit, subject, kept, stop, reason }) => {
    const output = stop && (commits.length > 1 ? stop.output : feedback.output);
    const fate = stop ? "STOPPED" : kept ? "passed" : "left out";
    const line = `- ${commit.slice(0, 10)} ${subject}\n  ${fate}: ${oneLine(reason, 1200)}`;
    return output ? `${line}\n${indent(clip(output, 3000, 0.4), "      ")}` : line;
  });
  return `# Mend what was stopped

Pawl has judged your commits, and nothing has landed yet. You have one chance to mend those that were stopped. What passed \
will land whatever you do about the others.

${entries.join("\n")}

HEAD is the tip of your commits, which start at ${base.slice(0, 10)}. Reproduce each fault, and fix its cause and not only \
the case that is shown. Commit each fix with \`git commit --fixup COMMIT\`, and Pawl folds it into that commit. If one \
cannot be made right and still gain, leave it: it stays out. Start no new idea. End with a line on what you mended.
`;
}
