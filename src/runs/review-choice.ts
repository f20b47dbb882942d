import type { Agent } from "../agents/agent.ts";
import { AGENT_NAMES, createAgent } from "../agents/registry.ts";
import type { ReviewSettings } from "../core/criteria.ts";
import { UsageError } from "../core/errors.ts";
import type { Job } from "./job.ts";

/** What the flags ask for. `review` is an agent, or true for one of the run's own. */
export interface ReviewChoice {
  review?: boolean | string;
  reviewCommand?: string;
}

/** The job with its reviewer. The flags win over the doc. A command or a caller's own agent is never a reviewer. */
export function withReview(
  job: Job,
  flags: ReviewChoice,
  runAgents: Agent[],
  turn: Pick<ReviewSettings, "timeoutMs" | "sandbox">,
): Job {
  const { review = job.review, reviewCommand: command } = flags;
  if (command && typeof flags.review === "string") throw new UsageError("Give --review or --review-command, not both.");
  if (flags.review === false || !(review || command)) return job;
  const own = runAgents.map(({ name }) => name).filter((name) => AGENT_NAMES.includes(name.replace(/:.*/, "")));
  const agents = command ? [] : typeof review === "string" ? [createAgent(review).name] : own;
  return { ...job, criteria: { ...job.criteria, review: { agents, command, ...turn } } };
}
