import { hash } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../core/duration.ts";
import { RunStopped } from "../../core/stop.ts";
import { clip } from "../../core/text.ts";
import { addCost } from "../../core/trace.ts";
import { experimentJudge } from "../../measure/keep-rule.ts";
import { stateSchema } from "../../measure/metric-state.ts";
import { tryLock } from "../../platform/lock.ts";
import { pawlHome, privateDir } from "../../platform/paths.ts";
import type { EvaluationResult, RemoteEvaluation, RemoteRun } from "../protocol.ts";
import type { ActivityContext, CurrentActivity, HostedRun, WorkerHost } from "./host.ts";

const MOST_LINES = 50;

/** Pawl's half of an attempt, whole on this worker: both sides of every pair, against this machine's own noise. */
export function evaluate(worker: WorkerHost, request: RemoteEvaluation, activity: ActivityContext) {
  const { slots } = request.run.criteria;
  const inSlot = (slot: Slot) => evaluateIn(slot, worker, request, activity);
  return worker.scheduler.evaluating(() =>
    slots ? inFreeSlot(slots, pawlHome(worker.env), activity.signal, inSlot) : inSlot({}),
  );
}

type Slot = CurrentActivity["slot"];

/** Workers on one machine share its devices, so each takes a slot for as long as it evaluates. */
async function inFreeSlot<T>(slots: Slot[], home: string, signal: AbortSignal, task: (slot: Slot) => Promise<T>) {
  for (;;) {
    for (const slot of slots) {
      const lock = tryLock(join(privateDir(home, "slots"), `${hash("sha256", JSON.stringify(slot))}.lock`), 0);
      if (lock) return task(slot).finally(() => lock.release());
    }
    await sleep(SECOND, undefined, { signal }).catch(() => signal.throwIfAborted());
  }
}

async function evaluateIn(
  slot: Slot,
  worker: WorkerHost,
  request: RemoteEvaluation,
  activity: ActivityContext,
): Promise<EvaluationResult> {
  const { run, incumbent, bests, budgetUsd, task } = request;
  const hosted = await worker.open(run);
  const { remote } = hosted;
  const other = task.kind === "judge" ? task.commit : task.kind === "conclude" ? task.start : incumbent;
  const own = task.kind === "judge" ? (task.series?.slice(-1).map(({ commit }) => commit) ?? []) : [];
  await remote.receive([incumbent, other, ...own], activity.signal);
  await remote.bookmark(other);

  const lines: EvaluationResult["lines"] = [];
  const evaluator = evaluatorFor(worker, hosted, run, { ...activity, budgetUsd, lines, slot });
  const checks = await evaluator.baseline(incumbent, bests);
  const found: Pick<EvaluationResult, "verdict" | "conclusion"> = {};
  if (task.kind === "conclude") found.conclusion = await evaluator.conclude(task.start, incumbent, checks);
  if (task.kind === "judge") {
    const changed = await worker.repository.changedPaths(incumbent, task.commit);
    found.verdict = await evaluator.evaluate({ ...task, base: incumbent, changed }, task.agentMs);
    if (found.verdict.tip) await remote.send([found.verdict.tip], activity.signal);
  }
  return {
    ...found,
    checks,
    lines: lines.slice(-MOST_LINES),
    state: stateSchema.safeParse(worker.judgeStates.get(run.id)).data,
  };
}

function evaluatorFor({ judgeStates }: WorkerHost, hosted: HostedRun, run: RemoteRun, activity: CurrentActivity) {
  const { host, judging: known } = hosted;
  // The evaluator holds on to the slot's variables, so they change in place.
  const slot = Object.assign(known?.current.slot ?? {}, activity.slot);
  const current = Object.assign(known?.current ?? activity, activity, { slot });
  if (known) return known.evaluator;
  const evaluator = host.evaluator(
    { criteria: { ...run.criteria, slots: run.criteria.slots && [slot] }, createJudge: experimentJudge },
    {
      get signal() {
        return current.signal;
      },
      state: { load: () => judgeStates.get(run.id), save: (state) => judgeStates.set(run.id, state) },
      report: {
        say: (text) => current.lines.push({ level: "info", text: clip(text, 2000) }),
        warn: (text) => current.lines.push({ level: "warning", text: clip(text, 2000) }),
        activity: (text) => Object.assign(current.progress, { activity: text }),
      },
      spend: (usd, account = "billed") =>
        Object.assign(current.progress, { [account]: addCost(current.progress[account], usd) }),
      budgetLeft: () => current.budgetUsd - (current.progress.billed ?? 0),
      requireBudget() {
        if ((current.progress.billed ?? 0) >= current.budgetUsd)
          throw new RunStopped("max-cost", "the run's budget is spent");
      },
    },
  );
  hosted.judging = { evaluator, current };
  return evaluator;
}
