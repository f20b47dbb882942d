import { resolve } from "node:path";
import type { Agent as EngineAgent } from "../agents/agent.ts";
import { createAgent, DEFAULT_AGENT } from "../agents/registry.ts";
import { messageOf } from "../core/errors.ts";
import type { Ending } from "../core/trace.ts";
import { experimentJob } from "../jobs/experiment/job.ts";
import { agentsOf, checkDoc } from "../jobs/experiment/preflight.ts";
import { findLoop, openLoop } from "../jobs/loop/open.ts";
import { requireRepository } from "../platform/repository.ts";
import { workspaceOf } from "../platform/workspace.ts";
import { type RunOptions as EngineOptions, runJob } from "../runs/engine.ts";
import { journalRows } from "../runs/record/records.ts";
import { RunStore } from "../runs/record/run-store.ts";
import { type CheckedOptions, checkOptions, experimentOptions, loopOptions } from "./options.ts";
import type { Agent, ExperimentOptions, LoopOptions, RunResult } from "./types.ts";

export { PawlError, UsageError } from "../core/errors.ts";
export type { JournalRow } from "../core/results.ts";
export type { Ending, TraceEvent } from "../core/trace.ts";
export type { Agent, ExperimentOptions, LoopOptions, RunOptions, RunResult, Turn } from "./types.ts";

/** Runs the experiment in the doc at this path, or resumes it, as `pawl experiment run` does. */
export async function runExperiment(path: string, options: ExperimentOptions = {}): Promise<RunResult> {
  const checked = checkOptions(experimentOptions, options);
  const { cwd, env, maxExperiments, parallel } = checked;
  const repository = await requireRepository(cwd, env);
  const workspace = workspaceOf(repository, env);
  const { doc, template } = await checkDoc(resolve(cwd, path), repository, workspace, reporter(checked).warn);
  const job = experimentJob(doc.experiment, repository, { maxAttempts: maxExperiments, template });
  return run({ job, repository, workspace, parallel, agents: checked.agents ? [] : agentsOf(doc) }, checked);
}

/** Runs the task in the prompt at this path, or resumes it, as `pawl loop run` does. */
export async function runLoop(path: string, options: LoopOptions = {}): Promise<RunResult> {
  const checked = checkOptions(loopOptions, options);
  const report = reporter(checked);
  const place = await findLoop(path, resolve(checked.cwd), checked.env, report.warn);
  const plan = checked.plan && resolve(checked.cwd, checked.plan);
  const loop = await openLoop(place, { ...checked, plan, checkTimeout: checked.checkTimeoutMs }, checked.env, report);
  return run({ ...loop, agents: [] }, checked);
}

function reporter({ onLine }: CheckedOptions) {
  return { say: (text: string) => onLine("info", text), warn: (text: string) => onLine("warning", text) };
}

async function run(
  what: Pick<EngineOptions, "job" | "repository" | "workspace" | "parallel" | "agents">,
  options: CheckedOptions,
): Promise<RunResult> {
  const { agents, sandbox, signal, onLine, learn, learnModel, maxTimeMs, maxCostUsd, agentTimeoutMs } = options;
  const chosen =
    agents?.map((agent) => (typeof agent === "string" ? createAgent(agent) : adaptAgent(agent))) ?? what.agents;
  return RunStore.use(what.workspace.storeDir, async (store) => {
    const { closing: _, ...summary } = await runJob({
      ...{ ...what, store, sandbox, signal, onLine },
      agents: chosen.length > 0 ? chosen : [createAgent(DEFAULT_AGENT)],
      limits: { maxTimeMs, maxCostUsd, agentTimeoutMs },
      review: options,
      learning: learn ? { model: learnModel, trials: options.trials } : undefined,
    });
    const { name } = what.job;
    return { ...summary, journal: journalRows(name, store.finished(name)) };
  });
}

/** Holds a caller's agent to the engine's contract: a turn never throws, and its last event is its only `end`. */
function adaptAgent(agent: Agent): EngineAgent {
  return {
    name: agent.name,
    isCallers: true,
    check: async () => ({ ready: true, billing: { kind: "unknown", description: "as the agent reports it" } }),
    async *run({ prompt, cwd, env, signal }) {
      let ending: Ending = { reason: "completed" };
      try {
        for await (const event of agent.run({ prompt, cwd, env, signal })) {
          if (event.type === "end") ending = event.ending;
          else yield event;
        }
      } catch (error) {
        ending = { reason: "failed", message: messageOf(error) };
      }
      yield { type: "end", ending: signal.aborted ? { reason: "interrupted" } : ending };
    },
  };
}
