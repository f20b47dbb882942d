import { RunStopped } from "../core/stop.ts";
import { describeEnding, type TraceEvent } from "../core/trace.ts";
import type { Checkout } from "./checkouts/checkout.ts";
import { changedPaths } from "./commits.ts";
import type { Protection } from "./job.ts";
import { buildPrompt, PROMPT_ATTEMPTS } from "./prompt.ts";
import type { JudgingAttempt, WorkedAttempt, WorkingAttempt } from "./records.ts";
import type { Member } from "./roster.ts";
import { budgetLeft, type Run } from "./run.ts";
import { carryScratchpad, outsideScratchpad } from "./scratchpad.ts";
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
  await carryScratchpad(run, checkout.dir, base);
  const protection = await run.job.protection(base);
  run.signal.throwIfAborted();

  const n = branch.nextNumber();
  const { prompt, lessons } = promptFor(run, n, protection);
  // The row is written only now, so that a `working` row always means a checkout that started from its base.
  const begun = journal.save<WorkingAttempt>({ phase: "working", n, agent, base, slot, startedAt, lessons });
  journal.say(`#${n} ${agent} is working`);
  const outcome = await turn(run, member, checkout, n, prompt);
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
  const { commit, warnings, ...snapshot } = secured
    ? { commit: secured, warnings: [], changed: await changedPaths(run.repository, base, secured) }
    : await checkout.snapshot(base, commitMessage(journal.name, attempt));
  for (const warning of warnings) journal.warn(warning);
  const changed = outsideScratchpad(run.job, snapshot.changed);
  if (run.job.scratchpad) journal.update({ notes: { base, commit } });
  if (changed.length === 0 && ["usage-limit", "overloaded", "unavailable"].includes(ending.reason)) {
    journal.store.withdrawAttempt(journal.name, n);
    return undefined;
  }
  if (!secured) await branch.addAttempt(n, commit);
  return journal.save({ ...attempt, phase: "judging", commit, changed });
}

export function commitMessage(
  name: string,
  { n, agent, summary }: Pick<WorkedAttempt, "n" | "agent" | "summary">,
): string {
  return `${summary || `Attempt ${n}`}\n\nPawl-Attempt: ${name} #${n}\nPawl-Agent: ${agent}\n`;
}

function promptFor({ job, journal, handout, learner }: Run, n: number, protection: Protection) {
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
  });
  return { prompt, lessons: recall?.ids ?? [] };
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
      workspace: { ...run.workspace, env: run.env },
      maxCostUsd: billed ? budgetLeft(run) : undefined,
    },
    {
      timeoutMs: Math.min(run.limits.agentTimeoutMs, run.deadline - Date.now()),
      overBudget: () => billed && budgetLeft(run) <= 0,
    },
    onEvent,
  );
}
