import type { Agent, Billing } from "../../agents/agent.ts";
import { MINUTE } from "../../core/duration.ts";
import { addCost, describeEnding, type Ending, type TraceEvent } from "../../core/trace.ts";
import type { Env } from "../../platform/paths.ts";
import type { Reflector } from "./reflector.ts";

/** For a usage limit that names no reset time. */
const REST_MS = 10 * MINUTE;

interface Member {
  name: string;
  answer: NonNullable<Agent["answer"]>;
  billing: Billing;
  restsUntil: number;
}

/** Reflects through the agents' own programs, so that a subscription is enough. Undefined if none of them can. */
export function agentReflector(agents: { agent: Agent; billing: Billing }[], env: Env): Reflector | undefined {
  const members = agents.flatMap(({ agent, billing }): Member[] =>
    agent.answer ? [{ name: agent.name, answer: agent.answer.bind(agent), billing, restsUntil: 0 }] : [],
  );
  if (members.length === 0) return undefined;
  const who = members.map(({ name, billing }) => `${name} (${billing.description})`).join(" or ");
  return {
    description: `reflects through ${who}, with tools off`,
    timeoutMs: 3 * MINUTE,
    async ask({ system, prompt }, episode, signal) {
      // The agent that has just had a turn is the one whose quota is known.
      const author = members.find(({ name }) => name === episode.agent);
      const last = episode.trace.at(-1);
      if (author && last?.type === "end") rest(author, last.ending);

      const spent: { costUsd: number | null; billed: boolean } = { costUsd: null, billed: false };
      let problem = "every agent that could reflect is at its usage limit";
      for (const member of new Set(author ? [author, ...members] : members)) {
        if (member.restsUntil > Date.now()) continue;
        const { text, costUsd, ending } = await gather(member.answer({ system, prompt, env, signal }));
        spent.costUsd = addCost(spent.costUsd, costUsd);
        spent.billed ||= Boolean(costUsd) && member.billing.kind !== "subscription";
        if (ending.reason === "completed") return { kind: "reply", text, ...spent };
        signal.throwIfAborted();
        rest(member, ending);
        problem = `${member.name} ${describeEnding(ending)}`;
      }
      const hopeless = members.every(({ restsUntil }) => restsUntil === Infinity);
      return { kind: hopeless ? "unavailable" : "failed", problem, ...spent };
    },
  };
}

function rest(member: Member, ending: Ending): void {
  if (ending.reason === "unavailable") member.restsUntil = Infinity;
  if (ending.reason === "usage-limit") member.restsUntil = ending.resetsAt ?? Date.now() + REST_MS;
}

async function gather(events: AsyncIterable<TraceEvent>) {
  const all: { text: string; costUsd: number | null; ending: Ending } = {
    text: "",
    costUsd: null,
    ending: { reason: "interrupted" },
  };
  for await (const event of events) {
    if (event.type === "text") all.text += `${event.text}\n`;
    if (event.type === "usage") all.costUsd = addCost(all.costUsd, event.costUsd);
    if (event.type === "end") all.ending = event.ending;
  }
  return all;
}
