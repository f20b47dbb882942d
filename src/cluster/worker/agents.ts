import type { Agent, Billing, Readiness } from "../../agents/agent.ts";
import { commandAgent } from "../../agents/command.ts";
import { createAgent } from "../../agents/registry.ts";
import { RunStopped } from "../../core/stop.ts";
import type { TraceEvent } from "../../core/trace.ts";
import type { AgentSpec, Orders } from "../protocol.ts";
import type { Shift } from "./shift.ts";
import type { Station } from "./station.ts";

function agentOf(spec: AgentSpec): Agent {
  return "command" in spec ? commandAgent(spec.command) : createAgent(spec.name);
}

export function rollCall(
  { env, workspace }: Station,
  { agents }: Orders["rollCall"],
  shift: Shift,
): Promise<Readiness[]> {
  return Promise.all(
    agents.map(async (spec): Promise<Readiness> => {
      const readiness = await agentOf(spec).check(env, workspace);
      return readiness.ready
        ? readiness
        : { ready: false, problem: `On ${shift.progress.worker}: ${readiness.problem}` };
    }),
  );
}

/** A roll call reaches one worker. Each of the others is checked when its turn comes. */
export async function readyAgent(
  { env, workspace }: Station,
  spec: AgentSpec,
): Promise<{ agent: Agent; billing: Billing }> {
  const agent = agentOf(spec);
  const readiness = await agent.check(env, workspace);
  if (!readiness.ready) throw new RunStopped("agent-failed", readiness.problem);
  return { agent, billing: readiness.billing };
}

export function answer({ env, machine }: Station, { agent, system, prompt }: Orders["answer"], shift: Shift) {
  return machine.working(async () => {
    const events: TraceEvent[] = [];
    for await (const event of agentOf(agent).answer?.({ system, prompt, env, signal: shift.signal }) ?? []) {
      events.push(event);
    }
    shift.signal.throwIfAborted();
    return shift.masked(events);
  });
}
