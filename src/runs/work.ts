import { RunStopped } from "../core/stop.ts";
import { describeEnding, type TraceEvent } from "../core/trace.ts";
import type { Checkout } from "./checkouts/checkout.ts";
import { changedPaths } from "./commits.ts";
import { buildPrompt, PROMPT_ATTEMPTS } from "./prompt.ts";
import type { JudgingAttempt, WorkedAttempt, WorkingAttempt } from "./records.ts";
import type { Member } from "./roster.ts";
import { budgetLeft, type Run } from "./run.ts";
import { startTranscript } from "./transcript.ts";
import { describeActivity, takeTurn } from "./turn.ts";

/** The agent's half of an attempt. Undefined if its provider turned the agent away before it did anything. */
export async function work(
  run: Run,
  member: Member,
  checkout: Checkout,
  slot: number,
): Promise<JudgingAttempt | undefined> {
  const { journal, branch } = run;
  const agent = member.agent.name;
  const base = journal.record.incumbent;
  const startedAt = Date.now();
  const failure = await checkout.reset(base, run.signal);
  if (failure)
    throw new RunStopped(
      "metric-failed",
      `${failure.reason} in the agent's checkout. Fix it and run again.\n${failure.output}`,
    );
  await checkout.showRefs(run.handout.refs);
  const protection = await run.job.protection(base);
  run.signal.throwIfAborted();

  // The row is written only now, so that a `working` row always means a checkout that started from its base.
  const begun = journal.save<WorkingAttempt>({
    phase: "working",
    n: branch.nextNumber(),
    agent,
    base,
    slot,
    startedAt,
  });
  journal.say(`#${begun.n} ${agent} is working`);
  const outcome = await turn(run, member, checkout, begun.n, promptFor(run, begun.n, protection.summary));
  const worked = journal.save<WorkedAttempt>({ ...begun, ...outcome, phase: "worked" });

  const { ending } = outcome;
  if (run.roster.rest(member, ending)) journal.say(`${agent} ${describeEnding(ending)}`);
  else if (ending.reason !== "completed" && ending.reason !== "interrupted")
    journal.warn(`${agent} ${describeEnding(ending)}`);
  const attempt = await secure(run, worked, checkout);
  if (!attempt && ending.reason === "unavailable")
    throw new RunStopped("agent-failed", `${agent} ${describeEnding(ending)}`);
  return attempt;
}

/** Gives what the agent left a ref. It can be done again after a kill at any point. */
export async function secure(
  run: Run,
  attempt: WorkedAttempt,
  checkout: Checkout,
  resumed = false,
): Promise<JudgingAttempt | undefined> {
  const { journal, branch } = run;
  const { n, base, ending } = attempt;
  const secured = resumed ? await branch.attemptCommit(n) : undefined;
  if (secured) {
    const changed = await changedPaths(run.repository, base, secured);
    return journal.save({ ...attempt, phase: "judging", commit: secured, changed });
  }
  const { commit, changed, warnings } = await checkout.snapshot(base, commitMessage(journal.name, attempt));
  for (const warning of warnings) journal.warn(warning);
  if (changed.length === 0 && ["usage-limit", "overloaded", "unavailable"].includes(ending.reason)) {
    journal.store.withdrawAttempt(journal.name, n);
    return undefined;
  }
  await branch.addAttempt(n, commit);
  return journal.save({ ...attempt, phase: "judging", commit, changed });
}

export function commitMessage(
  name: string,
  { n, agent, summary }: Pick<WorkedAttempt, "n" | "agent" | "summary">,
): string {
  return `${summary || `Attempt ${n}`}\n\nPawl-Attempt: ${name} #${n}\nPawl-Agent: ${agent}\n`;
}

function promptFor({ job, journal, handout }: Run, n: number, protectedLines: string[]): string {
  const { name, standing, firstAttempt } = journal.record;
  const scores = Object.fromEntries(standing.filter((s) => !s.holdout).map((s) => [s.metric, s.current]));
  return buildPrompt({
    name,
    brief: job.brief({ n, scores }),
    protected: protectedLines,
    kept: journal.store
      .finished(name, { status: "kept", last: PROMPT_ATTEMPTS })
      .filter((kept) => kept.n >= firstAttempt),
    latest: journal.store.finished(name, { last: PROMPT_ATTEMPTS }),
    journalFile: handout.file,
  });
}

function turn(run: Run, { agent, billing }: Member, checkout: Checkout, n: number, prompt: string) {
  const { journal } = run;
  const billed = billing.kind !== "subscription";
  const record = startTranscript(journal.store.transcriptOf(journal.name, n), prompt);
  const onEvent = (event: TraceEvent) => {
    record(event);
    if (event.type === "usage") journal.spend(billed ? "billed" : "notional", event.costUsd);
    if (event.type === "notice" && event.warning) journal.warnOnce(event.text);
    const activity = describeActivity(event);
    if (activity) journal.activity(`#${n} ${agent.name}: ${activity}`);
  };
  journal.activity(`#${n} ${agent.name} is starting`);
  return takeTurn(
    agent,
    {
      prompt,
      cwd: checkout.dir,
      env: { ...run.env, PAWL_ATTEMPT: String(n) },
      signal: run.signal,
      readable: [run.handout.dir],
      sandbox: run.sandbox,
      maxCostUsd: billed ? budgetLeft(run) : undefined,
    },
    {
      timeoutMs: Math.min(run.limits.agentTimeoutMs, run.deadline - Date.now()),
      overBudget: () => billed && budgetLeft(run) <= 0,
    },
    onEvent,
  );
}
