import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { Agent } from "../agents/agent.ts";
import type { PooledAgent } from "../agents/pool.ts";
import type { TurnOutcome } from "../agents/take-turn.ts";
import { writeTranscript } from "../agents/transcript.ts";
import type { Snapshot } from "../checkouts/snapshot.ts";
import { messageOf } from "../core/errors.ts";
import type { Reasoning } from "../core/reasoning.ts";
import { RunStopped } from "../core/stop.ts";
import { serialQueue } from "../platform/serial-queue.ts";
import type { TurnRequest } from "../runs/host.ts";
import { localRunner } from "../runs/local-runner.ts";
import type { WorkedAttempt, WorkingAttempt } from "../runs/record/records.ts";
import type { AttemptRunner, RunnerContext } from "../runs/run.ts";
import { budgetIsSpent } from "../runs/stop-rules.ts";
import type { ActivityObserver, Dispatcher } from "./dispatcher.ts";
import { heartbeatReader, remoteEvaluator } from "./evaluator.ts";
import type { ActivityReply, AgentSpec, TurnInput, TurnOutput } from "./protocol.ts";
import type { Remote } from "./remote.ts";

type Started = WorkingAttempt | WorkedAttempt;

interface RemoteOutcome {
  outcome: TurnOutcome;
  snapshot: TurnOutput["snapshot"];
}

export interface Transport {
  /** The run's id in the cluster. */
  id: string;
  dispatcher: Dispatcher;
  remote: Remote;
  specOf(agent: Agent): AgentSpec;
  reasoning?: Reasoning;
}

/** The workers behind a Temporal server. Each keeps its own machine quiet, so nothing waits here. */
export function clusterRunner(context: RunnerContext, transport: Transport): AttemptRunner {
  const { id, dispatcher, remote, specOf, reasoning } = transport;
  const { job, journal, log, history, signal } = context;
  const { invocation } = journal.record;
  const run = { id, name: job.name, since: invocation.startedAt, criteria: job.criteria, reasoning };
  const sendInput = inputSender(context, remote);
  const here = localRunner(context);
  const turns = new Map<number, Promise<RemoteOutcome>>();

  /** Sees a turn to its end, or to the end of the run's budget, and fetches what it left. */
  async function follow(
    attempt: Started,
    wait: (key: string, observer: ActivityObserver) => Promise<ActivityReply<"turn"> | undefined>,
    isMend = false,
  ): Promise<RemoteOutcome> {
    const { n, base, startedAt } = attempt;
    const overBudget = new AbortController();
    const onProgress = heartbeatReader(journal, log, `#${n}`);
    const reply = await wait(`${n}-${startedAt}`, {
      signal: AbortSignal.any([signal, overBudget.signal]),
      warn: log.warnOnce,
      onProgress(progress) {
        // The invocation that saw a turn end has counted its cost.
        if (attempt.phase === "worked") return;
        onProgress(progress);
        for (const words of [progress.idea, progress.latest]) if (words) history.says(n, words);
        if (progress.billed !== null && journal.budgetLeft <= 0) overBudget.abort(budgetIsSpent(invocation.limits));
      },
    });
    const nothing = (ending: TurnOutcome["ending"]): RemoteOutcome => ({
      outcome: { ending, summary: "", costUsd: null, agentMs: 0 },
      snapshot: { commit: base, warnings: [] },
    });
    if (!reply) return nothing({ reason: "interrupted" });
    if ("stop" in reply) {
      if (reply.stop.reason !== "agent-failed") context.abort(new RunStopped(reply.stop.reason, reply.stop.message));
      return nothing({ reason: "unavailable", message: reply.stop.message });
    }

    const { delivery, ...outcome } = reply.result;
    const { trace, snapshot, ending } = await remote.unpack<TurnOutput>(delivery);
    writeTranscript(journal.store.transcriptOf(journal.name, n, isMend), trace);
    for (const event of trace) if (event.type === "notice" && event.warning) log.warnOnce(event.text);
    const outOfBudget = overBudget.signal.aborted && ending.reason === "interrupted";
    return { outcome: { ...outcome, ending: outOfBudget ? { reason: "out-of-budget" } : ending }, snapshot };
  }

  function turnOf(attempt: Started): Promise<RemoteOutcome> {
    const turn =
      turns.get(attempt.n) ?? follow(attempt, (key, observer) => dispatcher.join("turn", "agent", key, observer));
    turns.set(attempt.n, turn);
    return turn;
  }

  async function takeTurn(
    attempt: WorkingAttempt,
    { agent }: PooledAgent,
    { prompt, goal, conversation, ...turn }: TurnRequest,
  ) {
    const { n, base } = attempt;
    const input = await sendInput({ prompt, goal, conversation }, turn.mends ?? base);
    const limits = { deadline: journal.deadline, budgetUsd: journal.budgetLeft };
    const request = { ...turn, ...limits, run, agent: specOf(agent), base, input };
    const outcome = follow(
      attempt,
      (key, observer) => dispatcher.run("turn", "agent", request, { key, ...observer }),
      turn.mends !== undefined,
    );
    turns.set(n, outcome);
    return (await turnOf(attempt)).outcome;
  }

  async function snapshot(attempt: WorkedAttempt): Promise<Snapshot> {
    const taken = (await turnOf(attempt)).snapshot;
    turns.delete(attempt.n);
    return { ...taken, changed: await context.source.repository.changedPaths(attempt.base, taken.commit) };
  }

  // All at once, so that the limits and Ctrl+C reach them all. The engine meets any fault when it asks for each.
  for (const attempt of journal.unfinished()) {
    if (attempt.phase === "working" && attempt.onWorker) turnOf(attempt).catch(() => {});
  }

  return {
    onWorkers: true,
    evaluator: remoteEvaluator(context, run, dispatcher, remote),
    prepare: async () => {},
    takeTurn,
    async rejoin(attempt) {
      if (!attempt.onWorker) return here.rejoin(attempt);
      log.say(`#${attempt.n} is picked up from the workers`);
      return (await turnOf(attempt)).outcome;
    },
    snapshot: (attempt) => (attempt.onWorker ? snapshot(attempt) : here.snapshot(attempt)),
    working: (task) => task(),
    evaluating: (task) => task(),
    async close() {
      if (journal.unfinished().length > 0) return;
      await remote.clear().catch((error) => log.warn(`The run's refs stay on the remote. ${messageOf(error)}`));
    },
  };
}

/** Sends what an agent is told. Each input descends from the last, so one fetch brings every attempt that it names. */
function inputSender(
  { history, signal, source }: RunnerContext,
  remote: Remote,
): (text: Pick<TurnInput, "prompt" | "goal" | "conversation">, base: string) => Promise<string> {
  const inOrder = serialQueue();
  let last: string[] = [];
  let carried = 0;
  const { root, inputs: paths } = source.providedFiles;
  const inputs = Object.fromEntries(paths.map((path) => [path, readFileSync(join(root, path), "utf8")]));
  return async (text, base) => {
    const payload = await inOrder(async () => {
      const files = history.files.map((file) => [basename(file), readFileSync(file, "utf8")]);
      const refs = [...history.refs];
      const input: TurnInput = { ...text, historyDir: history.dir, history: Object.fromEntries(files), refs, inputs };
      const packed = await remote.pack(input, [base, ...last, ...refs.slice(carried).map(([, commit]) => commit)]);
      last = [packed];
      carried = refs.length;
      return packed;
    });
    await remote.send([payload], signal);
    return payload;
  };
}
