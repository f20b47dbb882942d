import { setTimeout as sleep } from "node:timers/promises";
import { formatDuration, HOUR, MINUTE, SECOND } from "../core/duration.ts";
import type { Reporter } from "../core/reporter.ts";
import { RunStopped } from "../core/stop.ts";
import type { Ending } from "../core/trace.ts";
import type { Workspace } from "../platform/workspace.ts";
import type { Agent, Billing } from "./agent.ts";

export interface ReadyAgent {
  agent: Agent;
  billing: Billing;
}

export interface PooledAgent extends ReadyAgent {
  availableAt: number;
  /** How many times in a row its provider has refused it. */
  refusals: number;
}

/** The agents of a run, which take turns, passing over those that must wait for their provider. */
export class AgentPool {
  private announced = 0;

  private constructor(
    readonly members: PooledAgent[],
    private next: number,
    private readonly report: Reporter,
  ) {}

  /** `turnsTaken` lets the rotation go on where an earlier invocation left it. */
  static async check(agents: Agent[], workspace: Workspace, turnsTaken: number, report: Reporter): Promise<AgentPool> {
    const members = await Promise.all(
      agents.map(async (agent) => {
        const readiness = await agent.check(workspace.env, workspace);
        if (!readiness.ready) throw new RunStopped("agent-failed", `${agent.name} cannot run: ${readiness.problem}`);
        return { agent, billing: readiness.billing, availableAt: 0, refusals: 0 };
      }),
    );
    return new AgentPool(members, turnsTaken, report);
  }

  /** The next agent that can work, once there is one. Stops the run rather than wait past `deadline`. */
  async take(deadline: number, signal: AbortSignal): Promise<PooledAgent> {
    for (;;) {
      signal.throwIfAborted();
      const now = Date.now();
      for (const _ of this.members) {
        const member = this.members[this.next++ % this.members.length];
        if (member && member.availableAt <= now) return member;
      }
      const wake = Math.min(...this.members.map((member) => member.availableAt));
      const when = new Date(wake).toLocaleString();
      if (wake >= deadline)
        throw new RunStopped("max-time", `no agent can work until ${when}, which is past --max-time`);
      if (this.announced !== wake)
        this.report.say(`Waiting ${formatDuration(wake - now)} for an agent, until ${when}.`);
      this.announced = wake;
      this.report.activity(`waiting for an agent until ${when}`);
      // In short steps, because timers stand still while a laptop sleeps.
      while (Date.now() < wake && !signal.aborted) {
        await sleep(Math.min(MINUTE, wake - Date.now()), undefined, { signal }).catch(() => {});
      }
    }
  }

  /** Takes an agent out of the rotation for good, and says whether another is left. */
  drop(member: PooledAgent): boolean {
    member.availableAt = Infinity;
    return this.members.some(({ availableAt }) => availableAt < Infinity);
  }

  /** Makes an agent wait if its provider refused it, and says whether it did. */
  backOff(member: PooledAgent, ending: Ending): boolean {
    const until = retryAt(ending, member.refusals, Date.now());
    // Turns that ran side by side and met the same limit are one refusal.
    if (member.availableAt > Date.now()) return until !== undefined;
    member.refusals = until === undefined ? 0 : member.refusals + 1;
    member.availableAt = until ?? 0;
    return until !== undefined;
  }
}

/** Every refusal in a row doubles the wait, even one whose reset time has passed, so nothing spins. */
export function retryAt(ending: Ending, refusals: number, now: number): number | undefined {
  const after = (first: number, longest: number) => now + Math.min(longest, first * 2 ** refusals);
  if (ending.reason === "overloaded") return after(5 * SECOND, 10 * MINUTE);
  if (ending.reason !== "usage-limit") return undefined;
  if (ending.resetsAt === undefined) return after(MINUTE, HOUR);
  return Math.max(ending.resetsAt + SECOND, after(2 * SECOND, HOUR));
}
