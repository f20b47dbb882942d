// Who reviews a change, and how they are asked.

import { join } from "node:path";
import type { Role } from "../../agents/agent.ts";
import { AgentPool, type PooledAgent } from "../../agents/pool.ts";
import { createAgent } from "../../agents/registry.ts";
import { takeTurn } from "../../agents/take-turn.ts";
import type { JudgeContext } from "../../checkouts/judge-context.ts";
import type { ReviewSettings } from "../../core/criteria.ts";
import { RunStopped } from "../../core/stop.ts";
import { oneLine } from "../../core/text.ts";
import { addCost, describeEnding } from "../../core/trace.ts";
import { describeExit } from "../../platform/process.ts";
import { type ReviewAnswer, readAnswer } from "./answer.ts";
import { type ReviewRequest, reviewPrompt } from "./prompt.ts";

const VENDORS = new Map([
  ["claude-code", "anthropic"],
  ["codex", "openai"],
  ["gemini", "google"],
]);

/** Another vendor's agent first, then another of the same vendor, and the author's own kind last. */
export function inOrderOfIndependence(agents: string[], author = ""): string[] {
  const vendor = (spec: string) => /:([^/]+)\//.exec(spec)?.[1] ?? VENDORS.get(spec.replace(/:.*/, "")) ?? spec;
  const closeness = (spec: string) => Number(vendor(spec) === vendor(author)) + Number(spec === author);
  return agents.toSorted((a, b) => closeness(a) - closeness(b));
}

export const REVIEW_CURE = "Mend that, name another reviewer with --review AGENT, or do without by --no-review.";

const TRIES = 2;

interface ReviewTurn {
  role: Role;
  prompt: string;
}

interface Reply {
  text: string;
  /** Why the turn did not end well. */
  problem?: string;
  /** Set if its provider refused the agent, which is no try. */
  refused?: boolean;
}

interface Question<Answer> {
  role: Role;
  /** `fault` is what the last reply left out. */
  prompt(fault?: string): string;
  /** An objection stands, however its turn ended. */
  read(reply: string): { answer?: Answer; objects?: boolean; gap?: string };
}

export interface Opinion<Answer = ReviewAnswer> {
  reviewer: string;
  costUsd: number | null;
  answer?: Answer;
  /** Why there is no answer. */
  problem?: string;
}

export class Reviewers {
  private pool: AgentPool | undefined;
  private turns = 0;

  constructor(
    private readonly settings: ReviewSettings,
    private readonly context: JudgeContext,
  ) {}

  /** Stops the run now if a reviewer cannot work here, before a turn is spent on what could not be kept. */
  async check(): Promise<AgentPool> {
    if (this.pool) return this.pool;
    const { agents, command, areAuthors, onlyInDoubt } = this.settings;
    const { workspace, report } = this.context;
    this.pool = await AgentPool.check(agents.map(createAgent), workspace, 0, report).catch((error) => {
      throw error instanceof RunStopped
        ? new RunStopped(error.reason, `The reviewer ${error.message}\n${REVIEW_CURE}`)
        : error;
    });
    for (const { billing } of this.pool.members) if (billing.warning && !areAuthors) report.warn(billing.warning);
    const what = onlyInDoubt ? "A keep that is flagged, or whose item has no check," : "Each keep";
    report.say(`${what} is reviewed by ${command ? "--review-command" : agents.join(" or ")}.`);
    return this.pool;
  }

  review(request: ReviewRequest, commit: string, author: string | undefined): Promise<Opinion> {
    return this.ask(commit, author, {
      role: "review",
      prompt: (fault) => reviewPrompt({ ...request, faults: [...(request.faults ?? []), ...(fault ? [fault] : [])] }),
      read: (reply) => {
        const answer = readAnswer(reply, request.commits.length);
        const objects = answer?.findings.some((finding) => finding?.accepted === false);
        return { answer, objects, gap: answer && this.gapIn(answer, request) };
      },
    });
  }

  /** `commit` is what the reviewer's checkout holds. One that fails is asked again, or another in its place. */
  async ask<Answer>(commit: string, author: string | undefined, question: Question<Answer>): Promise<Opinion<Answer>> {
    const { role } = question;
    const pool = await this.check();
    const { reviewCheckout, signal, report } = this.context;
    const { command } = this.settings;
    const order = inOrderOfIndependence(this.settings.agents, author);
    const opinion: Opinion<Answer> = { reviewer: order[0] ?? "command", costUsd: null };
    let fault: string | undefined;
    for (let tries = 0; tries < TRIES; ) {
      const member = command ? undefined : await this.next(pool, order);
      if (!command && !member) return { problem: "no reviewer can run", ...opinion };
      opinion.reviewer = member?.agent.name ?? opinion.reviewer;
      this.context.requireBudget();
      report.activity(`${opinion.reviewer} is ${role === "audit" ? "auditing the result" : "reviewing the change"}`);
      reviewCheckout.invalidate();
      const unprepared = await reviewCheckout.prepare(commit, signal);
      if (unprepared) return { ...opinion, problem: `the reviewer got no checkout, as ${unprepared.reason}` };

      const turn = { role, prompt: question.prompt(fault) };
      const reply = await (member ? this.askAgent(pool, member, turn, commit, opinion) : this.askCommand(turn));
      const { answer, objects, gap } = question.read(reply.text);
      if (objects || (answer && !gap && !reply.problem)) return { ...opinion, answer };

      // Without an answer for want of money, the attempt waits for the next invocation.
      this.context.requireBudget();
      const problem = reply.problem ?? gap ?? `ended without a verdict ("${oneLine(reply.text.slice(-120))}")`;
      report.warn(`The reviewer ${problem}.`);
      opinion.problem = `the reviewer ${problem}`;
      if (gap) fault = `It ${gap}.`;
      if (reply.refused) continue;
      tries++;
      order.push(...order.splice(order.indexOf(opinion.reviewer), 1));
    }
    return opinion;
  }

  /** What an acceptance leaves out. A command may be a script, so its verdict is taken to answer the flags too. */
  private gapIn({ findings, flags }: ReviewAnswer, request: ReviewRequest): string | undefined {
    const skipped = request.commits.findIndex(({ earlier }, index) => !findings[index] && !earlier);
    if (skipped >= 0) return `gave no verdict on commit ${skipped + 1}`;
    const unanswered = this.settings.command ? -1 : request.flags.findIndex((_, index) => !flags[index]);
    return unanswered >= 0 ? `did not answer flag ${unanswered + 1}` : undefined;
  }

  /** The first in `order` that can work, once there is one. Undefined if none ever will. */
  private async next(pool: AgentPool, order: string[]): Promise<PooledAgent | undefined> {
    if (pool.members.every(({ availableAt }) => availableAt === Infinity)) return undefined;
    const members = order.flatMap((name) => pool.members.filter(({ agent }) => agent.name === name));
    const free = members.find(({ availableAt }) => availableAt <= Date.now());
    return free ?? pool.take(this.context.deadline ?? Infinity, this.context.signal);
  }

  private async askCommand({ role, prompt: input }: ReviewTurn): Promise<Reply> {
    const { reviewCheckout, signal } = this.context;
    const { command = "", timeoutMs } = this.settings;
    let text = "";
    const result = await reviewCheckout.run(command, { input, signal, timeoutMs, env: { PAWL_ROLE: role } }, (line) => {
      text = `${text.slice(-100_000)}${line}\n`;
    });
    if (result.code === 0 && !result.timedOut) return { text };
    return { text, problem: [describeExit(result), oneLine(result.output.slice(-120))].filter(Boolean).join(": ") };
  }

  private async askAgent(
    pool: AgentPool,
    member: PooledAgent,
    { role, prompt }: ReviewTurn,
    commit: string,
    opinion: Opinion<unknown>,
  ): Promise<Reply> {
    const { reviewCheckout, workspace, signal, report, budgetLeft, spend } = this.context;
    const { sandbox, timeoutMs } = this.settings;
    const { agent, billing } = member;
    const { runDir, secrets } = reviewCheckout.source;
    const transcript = join(runDir, "transcripts", `${role}-${commit.slice(0, 7)}-${++this.turns}.jsonl`);
    const env = { ...reviewCheckout.env, PAWL_ROLE: role };
    const turn = { prompt, cwd: reviewCheckout.dir, env, signal, readable: [], sandbox, workspace };
    let text = "";
    const { ending, costUsd } = await takeTurn(agent, turn, {
      timeoutMs,
      transcript,
      secrets,
      onAnswer(said) {
        text += `${said}\n`;
      },
      billing,
      budgetLeft,
      spend,
      warn: report.warn,
      activity: (text) => report.activity(`reviewer ${agent.name}: ${text}`),
    });
    opinion.costUsd = addCost(opinion.costUsd, costUsd);
    signal.throwIfAborted();
    const refused = pool.backOff(member, ending) || ending.reason === "unavailable";
    if (ending.reason === "unavailable") pool.drop(member);
    // An answer that used up the budget still counts.
    const isWhole = ending.reason === "completed" || ending.reason === "out-of-budget";
    return { text, problem: isWhole ? undefined : describeEnding(ending), refused };
  }
}
