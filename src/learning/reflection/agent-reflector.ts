import { type Agent, type Billing, isBilled } from "../../agents/agent.ts";
import { MINUTE } from "../../core/duration.ts";
import { addCost, describeEnding, type Ending, type TraceEvent } from "../../core/trace.ts";
import type { Env } from "../../platform/paths.ts";
import type { Reflector } from "./reflector.ts";

/** For a usage limit that names no reset time. */
const RETRY_AFTER_MS = 10 * MINUTE;

interface Candidate {
  name: string;
  answer: NonNullable<Agent["answer"]>;
  billing: Billing;
  unavailableUntil: number;
}

/** Reflects through the agents' own programs, so that a subscription is enough. Undefined if none of them can. */
export function agentReflector(agents: { agent: Agent; billing: Billing }[], env: Env): Reflector | undefined {
  const candidates = agents.flatMap(({ agent, billing }): Candidate[] =>
    agent.answer ? [{ name: agent.name, answer: agent.answer.bind(agent), billing, unavailableUntil: 0 }] : [],
  );
  if (candidates.length === 0) return undefined;
  const who = candidates.map(({ name, billing }) => `${name} (${billing.description})`).join(" or ");
  return {
    description: `reflects through ${who}, with tools off`,
    timeoutMs: 3 * MINUTE,
    async ask({ system, prompt }, episode, signal, spend) {
      // The agent that has just had a turn is the one whose quota is known.
      const author = candidates.find(({ name }) => name === episode?.agent);
      const last = episode?.trace.at(-1);
      if (author && last?.type === "end") markUnavailable(author, last.ending);

      let problem = "every agent that could reflect is at its usage limit";
      for (const candidate of new Set(author ? [author, ...candidates] : candidates)) {
        if (candidate.unavailableUntil > Date.now()) continue;
        const { text, costUsd, extraUsage, ending } = await gather(candidate.answer({ system, prompt, env, signal }));
        spend({ costUsd, billed: Boolean(costUsd) && isBilled(candidate.billing, { extraUsage }) });
        if (ending.reason === "completed") return { kind: "reply", text };
        signal.throwIfAborted();
        markUnavailable(candidate, ending);
        problem = `${candidate.name} ${describeEnding(ending)}`;
      }
      const permanent = candidates.every(({ unavailableUntil }) => unavailableUntil === Infinity);
      return { kind: permanent ? "unavailable" : "failed", problem };
    },
  };
}

function markUnavailable(candidate: Candidate, ending: Ending): void {
  if (ending.reason === "unavailable") candidate.unavailableUntil = Infinity;
  if (ending.reason === "usage-limit") candidate.unavailableUntil = ending.resetsAt ?? Date.now() + RETRY_AFTER_MS;
}

async function gather(events: AsyncIterable<TraceEvent>) {
  const all: { text: string; costUsd: number | null; extraUsage?: boolean; ending: Ending } = {
    text: "",
    costUsd: null,
    ending: { reason: "interrupted" },
  };
  for await (const event of events) {
    if (event.type === "text") all.text += `${event.text}\n`;
    if (event.type === "usage") all.costUsd = addCost(all.costUsd, event.costUsd);
    if (event.type === "usage") all.extraUsage ||= event.extraUsage;
    if (event.type === "end") all.ending = event.ending;
  }
  return all;
}
