import type { Agent } from "../agents/agent.ts";
import { createAgent, isProgram } from "../agents/registry.ts";
import type { ReviewSettings } from "../core/criteria.ts";
import { UsageError } from "../core/errors.ts";
import type { Job } from "./job.ts";

/** What the flags ask for. `review` is an agent, or true for one of the run's own. */
export interface ReviewChoice {
  review?: boolean | string;
  reviewCommand?: string;
}

/** The job with its reviewer. The flags win over the doc, and by default the run's own agent programs review. */
export function withReview(
  job: Job,
  flags: ReviewChoice,
  runAgents: Agent[],
  turn: Pick<ReviewSettings, "timeoutMs" | "sandbox">,
): Job {
  const { review = job.review, reviewCommand: command } = flags;
  if (command && typeof flags.review === "string") throw new UsageError("Give --review or --review-command, not both.");
  if (flags.review === false || (review === false && !command)) return job;
  const own = runAgents.filter(isProgram).map(({ name }) => name);
  const agents = command ? [] : typeof review === "string" ? [createAgent(review).name] : own;
  if (!command && agents.length === 0) {
    if (!review) return job;
    throw new UsageError(
      "A review is asked for, and the run has no agent program that can review. " +
        "Give --review AGENT or --review-command CMD, or do without by --no-review.",
    );
  }
  const onlyInDoubt = Boolean(job.reviewsOnlyInDoubt) && !review && !command;
  return {
    ...job,
    criteria: { ...job.criteria, review: { agents, command, areAuthors: agents === own, onlyInDoubt, ...turn } },
  };
}
