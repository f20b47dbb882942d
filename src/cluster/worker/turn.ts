import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Agent, Readiness } from "../../agents/agent.ts";
import { commandAgent } from "../../agents/command.ts";
import { createAgent } from "../../agents/registry.ts";
import { readTranscript } from "../../agents/transcript.ts";
import { RunStopped } from "../../core/stop.ts";
import { addCost, type TraceEvent } from "../../core/trace.ts";
import { commitMessage } from "../../runs/git/trailers.ts";
import type { AgentSpec, RemoteTurn, Requests, Results, TurnInput, TurnOutput } from "../protocol.ts";
import type { ActivityContext, WorkerHost } from "./host.ts";

/** The agent's half of an attempt. A turn that the run cancels still delivers what it has. */
export function turn(worker: WorkerHost, request: RemoteTurn, activity: ActivityContext): Promise<Results["turn"]> {
  return worker.inSlot(async (slot) => {
    const { run, n, base, mends } = request;
    const { progress, signal } = activity;
    const agent = agentOf(request.agent);
    // A ping reaches one worker only, so each checks the agent again.
    const readiness = await agent.check(worker.env, worker.workspace);
    if (!readiness.ready) throw new RunStopped("agent-failed", readiness.problem);

    const { host, remote } = await worker.open(run);
    const input = await remote.unpack<TurnInput>(request.input, signal);
    await remote.bookmark(request.input);
    await host.checkout(slot).prepareForAgent(mends ?? base, input.refs, signal);
    await host.checkout(slot).addInputs(input.inputs ?? {});
    signal.throwIfAborted();
    const historyDir = worker.dirOf(run, `handout-${slot}`);
    for (const [name, content] of Object.entries(input.history)) writeFileSync(join(historyDir, name), content);

    const prompt = input.prompt.replaceAll(input.historyDir, () => historyDir);
    const timeoutMs = Math.min(request.timeoutMs, request.deadline - Date.now());
    const transcript = join(worker.dirOf(run, "transcripts"), `${slot}.jsonl`);
    const { ending, ...outcome } = await host.takeTurn(
      { agent, billing: readiness.billing },
      // Reminders would come from this machine's lessons, which are not the run's.
      { ...request, prompt, goal: input.goal, conversation: input.conversation, timeoutMs, knownLessons: undefined },
      {
        slot,
        historyDir,
        tools: { criteria: run.criteria, base },
        transcript,
        // A request that has waited past --max-time starts nothing that costs.
        signal: timeoutMs > 0 ? signal : AbortSignal.abort(),
        budgetLeft: () => request.budgetUsd - (progress.billed ?? 0),
        spend: (usd, account) => Object.assign(progress, { [account]: addCost(progress[account], usd) }),
        warn() {}, // The coordinator finds the warnings in the trace.
        activity: (text) => Object.assign(progress, { activity: text }),
        says: (words) => Object.assign(progress, progress.idea ? { latest: words } : { idea: words }),
      },
    );
    activity.abandoned.throwIfAborted();

    const message = commitMessage(run.name, { n, agent: agent.name, summary: outcome.summary });
    const { changed: _, ...snapshot } = await host.checkout(slot).snapshot(base, message);
    const output: TurnOutput = {
      ending:
        ending.reason === "unavailable" ? { ...ending, message: `On ${progress.worker}: ${ending.message}` } : ending,
      snapshot,
      trace: readTranscript(transcript),
    };
    const delivery = await remote.pack(output, [snapshot.commit]);
    await remote.send([delivery], activity.abandoned);
    return { ...outcome, delivery };
  });
}

export function ping({ env, workspace }: WorkerHost, { agents }: Requests["ping"], { progress }: ActivityContext) {
  return Promise.all(
    agents.map(async (spec): Promise<Readiness> => {
      const readiness = await agentOf(spec).check(env, workspace);
      return readiness.ready ? readiness : { ready: false, problem: `On ${progress.worker}: ${readiness.problem}` };
    }),
  );
}

export function answer(
  worker: WorkerHost,
  { agent, system, prompt, reasoning }: Requests["answer"],
  { signal, secrets }: ActivityContext,
) {
  const env = worker.envFor({ reasoning });
  return worker.scheduler.working(async () => {
    const events: TraceEvent[] = [];
    for await (const event of agentOf(agent).answer?.({ system, prompt, env, signal }) ?? []) events.push(event);
    signal.throwIfAborted();
    return secrets.maskFields(events);
  });
}

function agentOf(spec: AgentSpec): Agent {
  return "command" in spec ? commandAgent(spec.command) : createAgent(spec.name);
}
