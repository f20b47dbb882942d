import { RunStopped } from "../core/stop.ts";
import { describeEnding, type TraceEvent } from "../core/trace.ts";
import { changedPaths } from "./commits.ts";
import type { Protection } from "./job.ts";
import { budgetLeft } from "./limits.ts";
import { buildPrompt, PROMPT_ATTEMPTS } from "./prompt.ts";
import type { JudgingAttempt, TurnOutcome, WorkedAttempt, WorkingAttempt } from "./records.ts";
import type { Member } from "./roster.ts";
import type { Run } from "./run.ts";
import { outsideScratchpad } from "./scratchpad.ts";
import { startTranscript } from "./transcript.ts";
import { describeActivity } from "./turn.ts";

/** The agent's half of an attempt. Undefined if it came to nothing through no fault of the agent's. */
export async function work(run: Run, member: Member, slot: number): Promise<JudgingAttempt | undefined> {
  const { journal, branch } = run;
  // It may have waited long for the machine.
  if (Date.now() >= run.deadline || budgetLeft(run) <= 0 || member.restsUntil > Date.now()) return undefined;
  run.signal.throwIfAborted();
  const agent = member.agent.name;
  const base = journal.record.incumbent;
  const startedAt = Date.now();
  await run.site.prepare(slot, base);
  const protection = await run.job.protection(base);
  run.signal.throwIfAborted();

  const n = branch.nextNumber();
  const { prompt, ...recalled } = promptFor(run, n, slot, protection);
  // The row is written only now, so that a `working` row always means a checkout that started from its base.
  const place = { slot, onWorker: run.site.onWorkers };
  const begun = journal.save<WorkingAttempt>({ phase: "working", n, agent, base, ...place, startedAt, ...recalled });
  journal.say(`#${n} ${agent} is working`);
  const outcome = await turn(run, begun, member, prompt);
  const worked = journal.save<WorkedAttempt>({ ...begun, ...outcome, phase: "worked" });

  const { ending } = outcome;
  const news = `${agent} ${describeEnding(ending)}`;
  if (run.roster.rest(member, ending)) journal.say(news);
  else if (ending.reason !== "completed" && ending.reason !== "interrupted") journal.warn(news);
  const attempt = await secure(run, worked);
  if (!attempt && ending.reason === "unavailable") throw new RunStopped("agent-failed", news);
  return attempt;
}

/** Brings every attempt that an earlier invocation left unfinished to the point of being judged. */
export async function recover(run: Run): Promise<JudgingAttempt[]> {
  const left: JudgingAttempt[] = [];
  for (const attempt of run.store.unfinished(run.job.name)) {
    const worked =
      attempt.phase === "working"
        ? run.journal.save<WorkedAttempt>({ ...attempt, ...(await run.site.rejoin(attempt)), phase: "worked" })
        : attempt;
    const secured =
      worked.phase === "worked" ? await secure(run, worked, await run.branch.attemptCommit(worked.n)) : worked;
    if (secured) left.push(secured);
  }
  return left;
}

/** Gives what the agent left a ref, unless it already has one at `secured`. A turn that was refused is withdrawn. */
async function secure(run: Run, attempt: WorkedAttempt, secured?: string): Promise<JudgingAttempt | undefined> {
  const { journal, branch } = run;
  const { n, base, ending } = attempt;
  const { commit, warnings, ...snapshot } = secured
    ? { commit: secured, warnings: [], changed: await changedPaths(run.repository, base, secured) }
    : await run.site.snapshot(attempt);
  for (const warning of warnings) journal.warn(warning);
  const changed = outsideScratchpad(run.job, snapshot.changed);
  if (run.job.scratchpad) journal.update({ notes: { base, commit } });
  if (changed.length === 0 && ["usage-limit", "overloaded", "unavailable"].includes(ending.reason)) {
    branch.withdraw(n);
    run.handout.drop(n);
    return undefined;
  }
  if (!secured) await branch.addAttempt(n, commit);
  return journal.save({ ...attempt, phase: "judging", commit, changed });
}

function promptFor(
  { job, journal, handout, learner, parallel = 1 }: Run,
  n: number,
  slot: number,
  protection: Protection,
) {
  const { name, standing } = journal.record;
  const scores = Object.fromEntries(standing.filter((s) => !s.holdout).map((s) => [s.metric, s.current]));
  const brief = job.brief({ n, scores });
  const latest = journal.store.finished(name, { last: PROMPT_ATTEMPTS });
  // What went wrong last says as much about which lessons matter now as the task does.
  const { reason = "", output = "" } = latest.at(-1)?.verdict.feedback ?? {};
  const recall = learner?.recall([brief, reason, output].join("\n"));
  const prompt = buildPrompt({
    name,
    brief,
    lessons: recall?.text ?? "",
    protected: protection.summary,
    kept: journal.store.finished(name, { status: "kept", last: PROMPT_ATTEMPTS }),
    latest,
    journalFile: handout.file,
    inFlight: handout.inFlight(),
    team: parallel > 1 ? { size: parallel, slot, file: handout.inFlightFile } : undefined,
  });
  return { prompt, lessons: recall?.ids ?? [], trials: recall?.trials };
}

function turn(run: Run, attempt: WorkingAttempt, member: Member, prompt: string): Promise<TurnOutcome> {
  const { journal } = run;
  const { n, agent } = attempt;
  const billed = member.billing.kind !== "subscription";
  const record = startTranscript(journal.store.transcriptOf(journal.name, n), prompt);
  const onEvent = (event: TraceEvent) => {
    record(event);
    if (event.type === "usage") journal.spend(billed ? "billed" : "notional", event.costUsd);
    if (event.type === "notice" && event.warning) journal.warnOnce(event.text);
    const activity = describeActivity(event);
    if (activity) journal.activity(`#${n} ${agent}: ${activity}`);
    if (activity && event.type === "text" && (run.parallel ?? 1) > 1) run.handout.says(n, activity);
  };
  journal.activity(`#${n} ${agent} is starting`);
  const timeoutMs = Math.min(run.limits.agentTimeoutMs, run.deadline - Date.now());
  return run.site.takeTurn(attempt, {
    member,
    prompt,
    timeoutMs,
    budgetLeft: billed ? () => budgetLeft(run) : undefined,
    onEvent,
  });
}
