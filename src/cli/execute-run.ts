import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Agent } from "../agents/agent.ts";
import { commandAgent } from "../agents/command.ts";
import { createAgent, DEFAULT_AGENT } from "../agents/registry.ts";
import type { ClusterOptions } from "../cluster/coordinator.ts";
import { shellQuote } from "../core/text.ts";
import { configWarnings } from "../platform/config.ts";
import { privateDir } from "../platform/paths.ts";
import { type RunOptions, runJob, type Summary } from "../runs/engine.ts";
import { branchOf, type LineListener } from "../runs/record/records.ts";
import { alreadyRunning, RunStore } from "../runs/record/run-store.ts";
import { DEFAULT_LIMITS } from "../runs/stop-rules.ts";
import { listenForInterrupt } from "./interrupt.ts";
import { note, print, printJson, warn } from "./print.ts";
import { canAsk, type questions } from "./questions.ts";
import type { RunFlags } from "./run-flags.ts";
import { confirmConfinement } from "./unconfined.ts";

interface RunRequest extends Pick<RunOptions, "job" | "repository" | "workspace" | "parallel" | "proceed" | "builds"> {
  flags: RunFlags;
  /** Default: all is done on this machine. */
  cluster?: ClusterOptions;
  /** The doc's agents and the configured view. Flags win over both. */
  agents: (string | Agent)[];
  tui: boolean;
  /** Arguments for what the user was asked, which a detached run cannot ask again. */
  answers?: string[];
  /** Whoever reads the terminal already. */
  user?: ReturnType<typeof questions>;
}

/** Runs a job as a command does: signals, progress, the closing lines and the exit code. Undefined if it detached. */
export async function executeRun(request: RunRequest): Promise<Summary | undefined> {
  const { job, repository, workspace, flags } = request;
  const agents = chooseAgents(request);
  // Without a terminal, it is the run itself that refuses.
  if (!request.cluster && canAsk()) await confirmConfinement(job.criteria, workspace, flags, request.user?.ask);
  const store = new RunStore(workspace.storeDir);
  if (flags.detach) {
    await detach(store, job.name, flags.json ?? false, [
      ...(request.answers ?? []),
      ...(flags.sandbox === false ? ["--no-sandbox"] : []),
    ]);
    return undefined;
  }

  for (const warning of configWarnings(workspace)) warn(warning);
  const local = { job, repository, workspace, store, agents, parallel: request.parallel };
  const cluster =
    request.cluster && (await (await import("../cluster/coordinator.ts")).openCluster(request.cluster, local));
  const interrupt = listenForInterrupt();
  const view = await openView(store, job.name, !flags.json && (flags.tui ?? request.tui), interrupt.trigger);
  const summary = await runJob({
    ...local,
    ...cluster?.options,
    limits: {
      maxTimeMs: flags.maxTime ?? DEFAULT_LIMITS.maxTimeMs,
      maxCostUsd: flags.maxCost ?? DEFAULT_LIMITS.maxCostUsd,
      agentTimeoutMs: flags.agentTimeout ?? DEFAULT_LIMITS.agentTimeoutMs,
    },
    sandbox: flags.sandbox ?? true,
    signal: interrupt.signal,
    onLine: view.onLine,
    learning: flags.learn === false ? undefined : { model: flags.learnModel, trials: flags.trials },
    review: flags,
    proceed: request.proceed,
    builds: request.builds,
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
  if (failed) process.exitCode ??= 1;
  return summary;
}

export function chooseAgents({ flags, agents }: Pick<RunRequest, "flags" | "agents">): Agent[] {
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

const POLL_MS = 25;

/** A broken metric fails at once, and its user should hear of that now rather than in the morning. */
const BASELINE_WAIT_MS = 3000;

/**
 * Runs this command line again in the background, and returns once that run has started or has refused to.
 * `answers` are further arguments for what the user was asked, since the run will have no terminal to ask on.
 */
async function detach(store: RunStore, name: string, json: boolean, answers: string[] = []): Promise<void> {
  const word = shellQuote(name);
  // The child would refuse too, but only after its log had replaced that of the run.
  if (store.isRunning(name)) throw alreadyRunning(name);
  const log = join(privateDir(store.dirOf(name)), "output.log");
  const output = openSync(log, "w", 0o600);
  const args = [...process.execArgv, ...process.argv.slice(1).filter((arg) => arg !== "--detach"), ...answers];
  const child = spawn(process.execPath, args, { detached: true, stdio: ["ignore", output, output] });
  closeSync(output);
  await once(child, "spawn");

  // A run records itself before it checks its agents, and logs its first line after.
  const underWay = () => {
    const invocation = store.run(name)?.invocation;
    if (!invocation || invocation.pid !== child.pid || invocation.ended || invocation.crash) return false;
    if (store.logLines(name, { last: 1 }).length === 0) return false;
    return store.lastNumber(name) > 0 || Date.now() - invocation.startedAt > BASELINE_WAIT_MS;
  };
  while (!underWay() && child.exitCode === null && child.signalCode === null) await sleep(POLL_MS);
  child.unref();

  if (child.exitCode || child.signalCode) {
    note(readFileSync(log, "utf8").trimEnd() || `${name} was ended by ${child.signalCode} before it started.`);
    process.exitCode = child.exitCode ?? 1;
  } else if (json) {
    printJson({ name, branch: branchOf(name), pid: child.pid, log });
  } else if (child.exitCode === 0) {
    print(readFileSync(log, "utf8").trimEnd());
  } else {
    print(`${name} is running in the background, as process ${child.pid}.
  Watch it:  pawl attach ${word}
  End it:    pawl stop ${word}
  Its log:   ${log}`);
  }
}
