import { randomUUID } from "node:crypto";
import type { PooledAgent } from "../agents/pool.ts";
import type { Snapshot } from "../checkouts/snapshot.ts";
import { type Candidate, IncumbentMoved } from "../core/judge.ts";
import { RunStopped } from "../core/stop.ts";
import { oneLine } from "../core/text.ts";
import { describeEnding } from "../core/trace.ts";
import { unmeasured, unscoredDiscard, type Verdict, withOpening } from "../core/verdict.ts";
import { contributionOf } from "../measure/contribution.ts";
import { droppedChanges, MOVED_OFF } from "./git/overrules.ts";
import { commitMessage } from "./git/trailers.ts";
import type { TurnRequest } from "./host.ts";
import { mayMend, mend } from "./mend.ts";
import { promptFor } from "./prompt.ts";
import {
  commitLines,
  commitRows,
  type FinishedAttempt,
  type JudgingAttempt,
  type WorkedAttempt,
  type WorkingAttempt,
  withheldFrom,
} from "./record/records.ts";
import type { Run } from "./run.ts";
import { foldRepairs, listSeries, replay } from "./series/commits.ts";
import { withReviewCost } from "./series/judge-series.ts";
import { judgedAsOne } from "./series/series.ts";
import { outsideScratchpad } from "./turn/scratchpad.ts";

/** One attempt, from its agent to its verdict. Undefined if it came to nothing through no fault of the agent's. */
export async function makeAttempt(run: Run, slot: number): Promise<FinishedAttempt | undefined> {
  const agent = await run.agents.take(run.journal.deadline, run.signal);
  const turn = await run.runner.working(() => work(run, agent, slot));
  if (!turn) return undefined;
  const { attempt, request } = turn;
  const first = await run.runner.evaluating(async () => {
    const evaluation = await evaluate(run, attempt);
    return mayMend(run, agent, evaluation.verdict) ? evaluation : settle(run, evaluation);
  });
  if ("phase" in first) return first;

  const mended = await run.runner.working(() => mend(run, attempt, first.verdict, agent, request));
  return run.runner.evaluating(async () => {
    const unmended = { ...first, attempt: { ...first.attempt, ...totalsOf(mended) } };
    if (mended.commit === attempt.commit) return settle(run, unmended);
    const second = await evaluate(run, mended);
    // A mend that loses everything does not take along what had passed.
    const [chosen, other] =
      first.verdict.status === "kept" && second.verdict.status !== "kept" ? [unmended, second] : [second, first];
    return settle(run, { ...chosen, verdict: withReviewCost(chosen.verdict, other.verdict) });
  });
}

function totalsOf({ costUsd, agentMs, mended }: JudgingAttempt) {
  return { costUsd, agentMs, mended };
}

/** The agent's turn, and a snapshot of what it left. */
async function work(run: Run, agent: PooledAgent, slot: number) {
  const { journal, log, runner, history, parallel, sandbox } = run;
  // The limits may have been reached while it waited for a measurement to end.
  if (!journal.isWithinLimits || agent.availableAt > Date.now()) return undefined;
  run.signal.throwIfAborted();
  const { name } = agent.agent;
  const next = run.search.next({ slot, size: parallel });
  const { base, parent = journal.lastKeep(), side, hint } = next;
  const profile = await runner.profiles?.of(base);
  const wishesInFile = await run.learning?.prepare(name, base, run.signal);
  const startedAt = Date.now();
  await runner.prepare(slot, base);
  const protection = await run.protectionAt(base);
  run.signal.throwIfAborted();

  const n = run.branch.nextNumber();
  const timeoutMs = journal.turnMs;
  const sources = { protection, profile, next, n, slot, timeoutMs, wishesInFile };
  const { prompt, knownLessons, ...recalled } = promptFor(run, sources);
  // The row is written only now, so that a `working` row always means a checkout that started from its base.
  const place = { base, parent, side, slot, onWorker: runner.onWorkers };
  const begun = journal.save<WorkingAttempt>({ phase: "working", n, agent: name, ...place, startedAt, ...recalled });
  const assignment = side ? `step ${side.step} of a side line` : hint?.title;
  if (assignment) history.assign(n, assignment);
  const subject = begun.item?.title ?? assignment;
  log.say(`#${n} ${name} is working${subject ? ` on: ${oneLine(subject)}` : ""}`);
  log.start.stop();
  log.activity(`#${n} ${name} is starting`);
  const request: TurnRequest = {
    ...{ n, prompt, timeoutMs, sandbox, goal: run.job.goal(begun.item), withheld: withheldFrom(begun) },
    knownLessons,
    conversation: run.job.judgesCommits ? { id: randomUUID() } : undefined,
  };
  const outcome = await runner.takeTurn(begun, agent, request);
  const worked = journal.save<WorkedAttempt>({ ...begun, ...outcome, phase: "worked" });

  const { ending } = outcome;
  const news = `${name} ${describeEnding(ending)}`;
  if (run.agents.backOff(agent, ending)) log.say(news);
  else if (ending.reason !== "completed" && ending.reason !== "interrupted") log.warn(news);
  const attempt = await snapshot(run, worked);
  if (!attempt && ending.reason === "unavailable") {
    if (!run.agents.drop(agent)) throw new RunStopped("agent-failed", news);
    log.say(`The run goes on without ${name}.`);
  }
  return attempt && { attempt, request };
}

/** Gives what the agent left a ref, unless it already has one at `saved`. A turn that was refused is withdrawn. */
async function snapshot(run: Run, attempt: WorkedAttempt, saved?: string): Promise<JudgingAttempt | undefined> {
  const { job, journal, branch } = run;
  const { n, base, ending } = attempt;
  const { commit, warnings, ...taken }: Snapshot = saved
    ? { commit: saved, warnings: [], changed: await run.repository.changedPaths(base, saved) }
    : ((await run.search.snapshot(attempt)) ?? (await run.runner.snapshot(attempt)));
  for (const warning of warnings) run.log.warn(warning);
  const changed = outsideScratchpad(job.scratchpad, taken.changed);
  if (job.scratchpad) journal.update({ notes: { base, commit } });
  if (changed.length === 0 && ["usage-limit", "overloaded", "unavailable"].includes(ending.reason)) {
    branch.withdraw(n);
    run.history.drop(n);
    return undefined;
  }
  const listed = changed.length > 0 ? await listSeries(run.repository, base, commit) : [];
  const series = saved || !job.judgesCommits ? listed : await foldRepairs(run.repository, listed);
  const tip = series.at(-1)?.commit ?? commit;
  if (!saved) await branch.addAttempt(n, tip);
  return journal.save({
    ...attempt,
    phase: "judging",
    ...taken,
    commit: tip,
    changed,
    series: run.secrets.maskFields(series, "paths"),
  });
}

/** Pawl's half of an attempt: evaluate, record, promote. */
export function finish(run: Run, attempt: JudgingAttempt): Promise<FinishedAttempt> {
  return run.runner.evaluating(async () => settle(run, await evaluate(run, attempt)));
}

/** Records a verdict, and promotes a keep. */
async function settle(run: Run, evaluation: Evaluation): Promise<FinishedAttempt> {
  const { attempt, verdict, candidate, fingerprint } = evaluation;
  if (verdict.status !== "kept") return record(run, { ...attempt, fingerprint }, verdict);
  // A keep holds only against the incumbent that it was measured with.
  await followBranch(run);
  if (candidate.base !== run.journal.record.incumbent) return settle(run, await evaluate(run, attempt));
  const { base } = candidate;
  const commit = verdict.tip ?? candidate.commit;
  const changed = commit === candidate.commit ? attempt.changed : await run.repository.changedPaths(base, commit);
  const parent = isWholeLine(attempt) ? attempt.parent : run.journal.lastKeep();
  const finished = await record(run, { ...attempt, base, commit, changed, parent, fingerprint }, verdict);
  await promote(run, commit);
  return finished;
}

/** What needs no evaluation. Work from a turn that crashed, or ran out of time or quota, is evaluated like any other. */
function verdictOnTurn({ ending, changed, base, commit, item }: JudgingAttempt): Verdict | undefined {
  if (ending.reason === "interrupted") return unmeasured("interrupted", "the agent was interrupted");
  if (changed.length > 0) return undefined;
  if (ending.reason !== "completed")
    return unmeasured("failed", `the agent left no change, and ${describeEnding(ending)}`);
  // The item may have been done already, which only its check can tell.
  if (item?.check) return undefined;
  const what = commit === base ? "changed nothing" : "left only notes or empty commits";
  return unmeasured("unchanged", `the agent ${what}`);
}

/** A step of a side line is judged, and kept or taken, together with the steps that it built on. */
async function withEarlierSteps({ repository }: Run, attempt: JudgingAttempt): Promise<JudgingAttempt> {
  const root = attempt.side?.root ?? attempt.base;
  if (root === attempt.base) return attempt;
  return { ...attempt, base: root, changed: await repository.changedPaths(root, attempt.commit) };
}

function isWholeLine({ side, base }: JudgingAttempt): boolean {
  return side !== undefined && side.from !== base;
}

interface Evaluation {
  attempt: JudgingAttempt;
  verdict: Verdict;
  candidate: Candidate;
  fingerprint?: string;
}

/** Evaluates the attempt's change on top of the incumbent, which may have moved since the agent started. */
async function evaluate(run: Run, given: JudgingAttempt): Promise<Evaluation> {
  const early = verdictOnTurn(given);
  if (early && early.status !== "interrupted") await followBranch(run);
  if (early) return { attempt: given, verdict: early, candidate: given };
  run.signal.throwIfAborted();
  await followBranch(run);
  const attempt = await withEarlierSteps(run, given);
  const candidate = await onIncumbent(run, attempt);
  const judged = await judge(run, attempt, candidate).catch((error) => {
    if (!(error instanceof IncumbentMoved)) throw error;
  });
  if (!judged) return evaluate(run, given);
  const { verdict, fingerprint } = judged;
  const gain = contributionOf(run.journal.record.standing, verdict.comparisons ?? []);
  const commits = verdict.commits ?? judgedAsOne(attempt.series ?? [], verdict);
  // A commit that stands alone is measured by the verdict itself.
  const [only, other] = verdict.commits ? commits.filter(({ kept }) => kept) : commits;
  if (only && !other && gain) only.change = gain.change;
  return { attempt, verdict: { ...verdict, commits }, candidate: candidate ?? attempt, fingerprint };
}

async function judge(run: Run, attempt: JudgingAttempt, candidate: Candidate | undefined) {
  if (!candidate)
    return { verdict: unscoredDiscard("it conflicts with what was kept while it was being made", { promising: true }) };
  if (candidate.changed.length === 0 && !attempt.item?.check)
    return { verdict: unmeasured("unchanged", "the branch has this change already") };
  const { job, journal } = run;
  const { agentMs, ...terms } = run.search.termsOf(attempt);
  const tree = candidate.commit === attempt.commit ? attempt.tree : undefined;
  const { verdict, fingerprint } =
    (await job.precedent?.(job.criteria, journal, { ...candidate, ...terms, tree })) ?? {};
  if (verdict) return { verdict, fingerprint };

  if (candidate.series) run.log.say(`#${attempt.n} has ${candidate.series.length} commits, and each is being judged`);
  else if (journal.record.standing.some(({ expensive }) => expensive)) run.log.say(`#${attempt.n} is being judged`);
  run.log.activity(`#${attempt.n} is being judged`);
  const fromRecord = {
    goal: job.criteria.review && job.goal(attempt.item, attempt.summary),
    item: attempt.item,
    probes: journal.store.probes(journal.name),
    dropped: job.judgesCommits ? droppedChanges(journal).filter(({ reason }) => reason !== MOVED_OFF) : undefined,
  };
  const request = { ...candidate, ...terms, ...fromRecord };
  return { verdict: await run.runner.evaluator.evaluate(request, agentMs), fingerprint };
}

/** More commits than this are judged as one. */
const LONGEST_SERIES = 50;

async function onIncumbent({ journal, repository, job }: Run, attempt: JudgingAttempt): Promise<Candidate | undefined> {
  const { incumbent: base, standing } = journal.record;
  const { series: own = [], side } = attempt;
  // A step of a side line may score worse, and an expensive metric cannot be run for each commit.
  const inParts = job.judgesCommits && !side && !standing.some(({ expensive }) => expensive);
  const series = inParts && own.length > 1 && own.length <= LONGEST_SERIES ? own : undefined;
  if (attempt.base === base && !isWholeLine(attempt))
    return { base, commit: attempt.commit, changed: attempt.changed, series };
  // A side line becomes one commit, so that its worse steps never reach the branch.
  const commit = series
    ? (await replay(repository, series, base)).tip
    : await repository.rebase(attempt, base, commitMessage(journal.name, attempt));
  if (!commit || commit === base) return undefined;
  const changed = outsideScratchpad(job.scratchpad, await repository.changedPaths(base, commit));
  return { base, commit, changed, series };
}

async function record({ journal, log, history, secrets }: Run, attempt: JudgingAttempt, evaluated: Verdict) {
  const verdict = withFactsOfTurn(evaluated, attempt);
  // The time between two invocations is not the attempt's.
  const sinceTurnMs = Date.now() - Math.max(journal.record.invocation.startedAt, attempt.startedAt + attempt.agentMs);
  const seconds = Math.round((attempt.agentMs + sinceTurnMs) / 100) / 10;
  // The secret may be in a file's name. Such an attempt's paths are never compared again.
  const changed = verdict.gate === "secrets" ? attempt.changed.map(secrets.mask) : attempt.changed;
  const finished: FinishedAttempt = { ...attempt, changed, phase: "finished", series: undefined, verdict, seconds };
  journal.finish(finished);
  log.say(`#${attempt.n} ${verdict.status}: ${verdict.reason}${attempt.summary && ` | ${attempt.summary}`}`);
  for (const line of commitLines(attempt.n, commitRows(finished))) log.say(`  ${line}`);
  for (const flag of verdict.flags ?? []) log.warn(`#${attempt.n} is flagged. ${flag}`);
  await history.add(finished);
  return finished;
}

/** Adds what explains a verdict and no commit shows: that the turn was cut short, or left files that git ignores. */
function withFactsOfTurn(verdict: Verdict, { ending, changed, ignored = [], side, base }: JudgingAttempt): Verdict {
  const wasCut = changed.length > 0 && ending.reason !== "completed" && ending.reason !== "interrupted";
  const cut = wasCut ? `the turn was cut short, as the agent ${oneLine(describeEnding(ending), 120)}; ` : "";
  const opening = cut + (side && side.from !== side.root && side.from !== base ? "as a whole side line, " : "");
  const lost = `Git ignores ${oneLine(ignored.join(", "))}, which the agent made, so that is in no commit and no later checkout. If it is needed, change the ignore rule.`;
  return withOpening(opening, { ...verdict, flags: [...(verdict.flags ?? []), ...(ignored.length > 0 ? [lost] : [])] });
}

/** Brings the evaluator and the branch up to a keep that is on record. After a kill, the next invocation does it. */
async function promote(run: Run, commit: string): Promise<void> {
  const { job, journal, log, runner } = run;
  runner.evaluator.kept(commit);
  journal.update({ standing: runner.evaluator.standing() });
  await followBranch(run);
  await job.resultsFolder?.update(journal.record.incumbent, log);
}

/** Syncs the branch, and measures afresh if someone else's commit has become the incumbent. */
export async function followBranch(run: Run): Promise<void> {
  if (!(await run.branch.sync())) return;
  run.history.rewrite();
  await measureBaseline(run);
}

export async function measureBaseline({ job, runner: { evaluator }, journal, log }: Run): Promise<void> {
  await job.resultsFolder?.update(journal.record.incumbent, log);
  const checks = await evaluator.baseline(journal.record.incumbent);
  journal.update({ standing: evaluator.standing(), checks });
}

/** Brings every attempt that an earlier invocation left unfinished to the point of being evaluated. */
export async function recover(run: Run): Promise<JudgingAttempt[]> {
  const { journal, runner, branch } = run;
  const left: JudgingAttempt[] = [];
  for (const attempt of journal.unfinished()) {
    const worked =
      attempt.phase === "working"
        ? journal.save<WorkedAttempt>({ ...attempt, ...(await runner.rejoin(attempt)), phase: "worked" })
        : attempt;
    const ready =
      worked.phase === "worked" ? await snapshot(run, worked, await branch.attemptCommit(worked.n)) : worked;
    if (ready) left.push(ready);
  }
  return left;
}

/** An attempt without an agent. Undefined if the search has none to try. */
export async function composeAttempt(run: Run): Promise<FinishedAttempt | undefined> {
  const worked = await run.search.compose(() => run.branch.nextNumber(), run.log);
  const attempt = worked && (await snapshot(run, worked));
  return attempt && finish(run, attempt);
}
