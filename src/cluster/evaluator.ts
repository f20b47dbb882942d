import { hash } from "node:crypto";
import { PawlError } from "../core/errors.ts";
import { RunStopped } from "../core/stop.ts";
import { type State, stateSchema, withStates } from "../measure/metric-state.ts";
import { standingOf } from "../measure/verdict.ts";
import type { Evaluator } from "../runs/evaluator.ts";
import type { Journal } from "../runs/record/journal.ts";
import type { RunLog } from "../runs/record/run-log.ts";
import type { RunnerContext } from "../runs/run.ts";
import type { Dispatcher } from "./dispatcher.ts";
import type { EvaluationResult, Heartbeat, RemoteEvaluation, RemoteRun } from "./protocol.ts";
import type { Remote } from "./remote.ts";

type Position = State["incumbent"];

/**
 * Sends each evaluation to whichever measuring worker is free. Unlike a local one, it takes many candidates at once.
 *
 * Each worker compares with scores and noise of its own. What the group shares is kept here: the scores to show, and
 * each metric's best commit.
 */
export function remoteEvaluator(
  { journal, log, signal }: RunnerContext,
  run: RemoteRun,
  dispatcher: Dispatcher,
  remote: Remote,
): Evaluator {
  const { store } = journal;
  const stored = stateSchema.safeParse(store.judgeState(journal.name)).data;
  let position = stored?.incumbent;
  const proposals = new Map(stored?.proposed ? [[stored.proposed.commit, stored.proposed]] : []);

  /** Without their settings, the tracks are calibrated afresh by a later run on this machine. */
  function adopted({ commit, tracks }: Position): Position {
    const startOf = ({ name, command, source }: Position["tracks"][number]) =>
      position?.tracks.find(
        (track) => track.name === name && track.command === command && (track.source ?? source) === source,
      )?.start;
    return {
      commit,
      tracks: tracks.map((track) => ({
        ...track,
        settings: "",
        start: startOf(track) ?? track.start,
      })),
    };
  }

  function moveTo(next: Position): void {
    position = adopted(next);
    store.saveJudgeState(journal.name, { incumbent: position });
  }

  function kept(commit: string): void {
    const proposed = proposals.get(commit);
    if (!proposed) return;
    moveTo(proposed);
    proposals.clear();
  }

  async function send(incumbent: string, task: RemoteEvaluation["task"], others: string[]): Promise<EvaluationResult> {
    const tracks = position?.commit === incumbent ? position.tracks : [];
    const bests = Object.fromEntries(tracks.map(({ name, best }) => [name, best.commit]));
    await remote.send([incumbent, ...others], signal);
    const request = { run, incumbent, bests, task, budgetUsd: journal.budgetLeft };
    const subject = JSON.stringify([run.criteria, incumbent, task]);
    const reply = await dispatcher.run("evaluate", "measure", request, {
      // The same request has the same key, so a restart joins the measurement that is under way.
      key: hash("sha256", subject),
      signal,
      onProgress: heartbeatReader(journal, log, "a measurement"),
      warn: log.warnOnce,
    });
    signal.throwIfAborted();
    if (!reply) throw new PawlError("A measurement was cancelled on the Temporal server. Run the same command again.");
    if ("stop" in reply) throw new RunStopped(reply.stop.reason, reply.stop.message);
    for (const { level, text } of reply.result.lines) {
      log[level === "warning" ? "warn" : "say"](`On ${reply.progress.worker}: ${text}`);
    }
    return reply.result;
  }

  return {
    async baseline(incumbent) {
      kept(incumbent);
      const { state, checks } = await send(incumbent, { kind: "baseline" }, []);
      if (state && journal.record.incumbent === incumbent) moveTo(state.incumbent);
      return checks;
    },

    async evaluate({ base, changed: _, ...candidate }, agentMs) {
      const own = [candidate.commit, ...(candidate.series?.slice(-1).map(({ commit }) => commit) ?? [])];
      const { verdict, state } = await send(base, { kind: "judge", agentMs, ...candidate }, own);
      if (!verdict) throw new Error("a worker judged without a verdict");
      if (verdict.tip) await remote.receive([verdict.tip], signal);
      if (state?.proposed && position?.commit === base) {
        proposals.set(state.proposed.commit, state.proposed);
        store.saveJudgeState(journal.name, { incumbent: position, proposed: adopted(state.proposed) });
      }
      return verdict;
    },

    kept,

    standing: () => standingOf(withStates(run.criteria.metrics, position?.tracks)),

    conclude: async (start, incumbent) =>
      (await send(incumbent, { kind: "conclude", start }, [start])).conclusion ?? [],
  };
}

/** Reads one activity's heartbeats: counts what it has spent since the last, and tells when its worker changes. */
export function heartbeatReader(journal: Journal, log: RunLog, subject: string): (progress: Heartbeat) => void {
  const counted: Pick<Heartbeat, "billed" | "notional"> = { billed: null, notional: null };
  let worker: string | undefined;
  return (progress) => {
    for (const kind of ["billed", "notional"] as const) {
      const [total, before] = [progress[kind], counted[kind]];
      if (total === null || (before !== null && total <= before)) continue;
      journal.spend(kind, total - (before ?? 0));
      counted[kind] = total;
    }
    if (worker && worker !== progress.worker) {
      log.warn(`Worker ${worker} dropped ${subject}, and ${progress.worker} has started it again.`);
    }
    worker = progress.worker;
    if (progress.activity) log.activity(`${subject} on ${worker}: ${progress.activity}`);
  };
}
