import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Agent, AnswerRequest, Readiness } from "../agents/agent.ts";
import { PawlError } from "../core/errors.ts";
import type { TraceEvent } from "../core/trace.ts";
import { loadConfig } from "../platform/config.ts";
import { privateDir } from "../platform/paths.ts";
import { writeAtomically } from "../platform/text-file.ts";
import type { RunOptions } from "../runs/engine.ts";
import { Dispatcher } from "./dispatcher.ts";
import { type AgentSpec, ROLES } from "./protocol.ts";
import { checkRemote, Remote } from "./remote.ts";
import { clusterRunner, type Transport } from "./runner.ts";
import { connect, loadSdk } from "./sdk.ts";

export interface ClusterOptions {
  address: string;
  queue: string;
  remote: string;
  agentCommand?: string;
}

type LocalOptions = Pick<RunOptions, "job" | "repository" | "workspace" | "store" | "agents" | "parallel">;

/** What takes a run from this machine to the workers. */
export interface Cluster {
  options: Pick<RunOptions, "agents" | "parallel" | "openRunner">;
  close(): Promise<void>;
}

/** Finds the remote, the server and a worker of each role, or says which is missing before the run begins. */
export async function openCluster(cluster: ClusterOptions, run: LocalOptions): Promise<Cluster> {
  const { job, repository, workspace, store, agents, parallel } = run;
  const sdk = loadSdk();
  await checkRemote(repository, cluster.remote);
  const server = await connect(sdk, cluster.address, repository.env);
  const id = runIdIn(store.dirOf(job.name));
  let opened: Dispatcher | undefined;
  const close = async () => {
    await opened?.close();
    await server.close();
  };
  try {
    const dispatcher = await Dispatcher.open(server, cluster.queue, id);
    opened = dispatcher;
    const specOf = ({ name }: Agent): AgentSpec =>
      cluster.agentCommand ? { command: cluster.agentCommand } : { name };
    const readiness = await pingWorkers(dispatcher, agents.map(specOf));
    const remote = new Remote({ repository, remote: cluster.remote }, id);
    const { reasoning } = loadConfig(workspace);
    const transport = { id, dispatcher, remote, specOf, reasoning };
    const options: Cluster["options"] = {
      agents: agents.map((agent, i) => onWorkers(agent, readiness[i], transport)),
      parallel: parallel ?? Math.max(1, await dispatcher.workerCount("agent")),
      openRunner: (context) => clusterRunner(context, transport),
    };
    return { options, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Lasts as long as the run's record, so that a restart finds the activities that are under way. */
function runIdIn(runDir: string): string {
  const file = join(privateDir(runDir), "cluster-id");
  if (!existsSync(file)) writeAtomically(file, randomUUID());
  return readFileSync(file, "utf8");
}

async function pingWorkers(dispatcher: Dispatcher, agents: AgentSpec[]): Promise<Readiness[]> {
  const answers = await Promise.all(
    ROLES.map(async (role) => {
      const reply = await dispatcher.run("ping", role, { agents: role === "agent" ? agents : [] });
      if (reply && "stop" in reply) throw new PawlError(reply.stop.message);
      return reply?.result ?? [];
    }),
  );
  return answers.flat();
}

/** The coordinator needs neither the agent's program nor its keys: a worker is checked, and a worker reflects. */
function onWorkers(
  agent: Agent,
  readiness: Readiness | undefined,
  { dispatcher, specOf, reasoning }: Transport,
): Agent {
  async function* answer({ system, prompt, signal }: AnswerRequest): AsyncGenerator<TraceEvent> {
    const reply = await dispatcher.run(
      "answer",
      "agent",
      { agent: specOf(agent), system, prompt, reasoning },
      { signal },
    );
    if (!reply) yield { type: "end", ending: { reason: "interrupted" } };
    else if ("stop" in reply) yield { type: "end", ending: { reason: "unavailable", message: reply.stop.message } };
    else yield* reply.result;
  }
  return {
    ...agent,
    check: async () => readiness ?? { ready: false, problem: "the ping of the workers was cancelled" },
    answer: agent.answer && answer,
  };
}
