import type { Agent as Port } from "../agents/agent.ts";
import { messageOf } from "../core/errors.ts";
import type { Ending } from "../core/trace.ts";
import type { Agent } from "./types.ts";

/** Holds a caller's agent to the engine's contract: a turn never throws, and its last event is its only `end`. */
export function ownAgent(agent: Agent): Port {
  return {
    name: agent.name,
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
