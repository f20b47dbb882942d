import type { Agent } from "../agents/agent.ts";
import { commandAgent } from "../agents/command.ts";
import { createAgent, DEFAULT_AGENT } from "../agents/registry.ts";
import type { ClusterOptions } from "../cluster/coordinator.ts";
import { configWarnings } from "../platform/config.ts";
import type { Env } from "../platform/paths.ts";
import type { Repository } from "../platform/repository.ts";
import { type Workspace, workspaceOf } from "../platform/workspace.ts";
import { runJob, type Summary } from "../runs/engine.ts";
import type { Job } from "../runs/job.ts";
import type { LineListener } from "../runs/journal.ts";
import { DEFAULT_LIMITS } from "../runs/limits.ts";
import type { RunOptions } from "../runs/run.ts";
import { RunStore } from "../runs/run-store.ts";
import { detach } from "./detach.ts";
import { listenForInterrupt } from "./interrupt.ts";
import { note, print, printJson, warn } from "./print.ts";
import type { RunFlags } from "./run-flags.ts";

interface Request {
  job: Job;
  repository: Repository;
  env: Env;
  /** Holds the record and the lessons, and the keys for learning. Default: the repository's, with `env`. */
  workspace?: Workspace;
  flags: RunFlags;
  parallel?: number;
  /** Default: all is done on this machine. */
  cluster?: ClusterOptions;
  proceed?: RunOptions["proceed"];
  /** The doc's agents and the configured view. Flags win over both. */
  agents: (string | Agent)[];
  tui: boolean;
  /** Arguments for what the user was asked, which a detached run cannot ask again. */
  answers?: string[];
}

/** Runs a job as a command does: signals, progress, the closing lines and the exit code. Undefined if it detached. */
export async function executeRun(request: Request): Promise<Summary | undefined> {
  const { job, repository, env, flags } = request;
  const { workspace = workspaceOf(repository, env) } = request;
  const agents = chooseAgents(request);
  const store = new RunStore(workspace.storeDir);
  if (flags.detach) {
    await detach(store, job.name, flags.json ?? false, request.answers);
    return undefined;
  }

  for (const warning of configWarnings(workspace)) warn(warning);
  const local = { job, repository, store, env, agents, parallel: request.parallel };
  const cluster =
    request.cluster && (await (await import("../cluster/coordinator.ts")).openCluster(request.cluster, local));
  const interrupt = listenForInterrupt();
  const view = await openView(store, job.name, !flags.json && (flags.tui ?? request.tui), interrupt.trigger);
  const summary = await runJob({
    ...local,
    ...cluster?.options,
    workspace,
    limits: {
      maxTimeMs: flags.maxTime ?? DEFAULT_LIMITS.maxTimeMs,
      maxCostUsd: flags.maxCost ?? DEFAULT_LIMITS.maxCostUsd,
      agentTimeoutMs: flags.agentTimeout ?? DEFAULT_LIMITS.agentTimeoutMs,
    },
    sandbox: flags.sandbox ?? true,
    signal: interrupt.signal,
    onLine: view.onLine,
    learning: flags.learn === false ? undefined : { model: flags.learnModel },
    proceed: request.proceed,
  }).finally(async () => {
    view.close();
    await cluster?.close();
    interrupt.dispose();
    store.close();
  });

  const { closing, ...fields } = summary;
  const failed = summary.stop === "agent-failed" || summary.stop === "metric-failed";
  for (const line of closing) (flags.json || failed ? note : print)(line);
  if (flags.json) printJson(fields);
  process.exitCode = interrupt.exitCode() ?? (failed ? 1 : 0);
  return summary;
}

function chooseAgents({ flags, agents }: Request): Agent[] {
  if (flags.agentCommand) return [commandAgent(flags.agentCommand)];
  const chosen = flags.agent ?? (agents.length > 0 ? agents : [DEFAULT_AGENT]);
  return chosen.map((agent) => (typeof agent === "string" ? createAgent(agent) : agent));
}

/** The dashboard needs a terminal. Off one, as under `--detach`, there are plain lines. */
async function openView(store: RunStore, name: string, tui: boolean, onQuit: () => void) {
  if (!(tui && process.stdout.isTTY && process.stdin.isTTY)) {
    const onLine: LineListener = (level, text) => (level === "warning" ? warn : note)(text);
    return { onLine, close() {} };
  }
  const { showDashboard } = await import("../tui/dashboard.ts");
  const dashboard = showDashboard(store, name, onQuit);
  // The dashboard takes its screen with it, so warnings are shown again afterwards.
  const warnings = new Set<string>();
  const onLine: LineListener = (level, text) => void (level === "warning" && warnings.add(text));
  const close = () => {
    dashboard.close();
    for (const warning of [...warnings].slice(-20)) warn(warning);
  };
  return { onLine, close };
}
