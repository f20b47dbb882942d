// The turns of a job that are no attempts: writing a benchmark or a generator, finishing, drafting a plan.

import { join } from "node:path";
import type { Agent, Role } from "../agents/agent.ts";
import { commandAgent } from "../agents/command.ts";
import { AgentPool } from "../agents/pool.ts";
import { isProgram } from "../agents/registry.ts";
import type { CheckoutSource } from "../checkouts/checkout.ts";
import type { Commands } from "../checkouts/confinement.ts";
import type { Budget } from "../checkouts/judge-context.ts";
import type { Snapshot } from "../checkouts/snapshot.ts";
import { type Place, withTemporaryCheckouts } from "../checkouts/temporary.ts";
import { RunStopped } from "../core/stop.ts";
import { describeEnding } from "../core/trace.ts";
import { privateDir } from "../platform/paths.ts";
import { RunHost } from "../runs/host.ts";
import type { ReviewChoice } from "../runs/review-choice.ts";
import { DEFAULT_LIMITS } from "../runs/stop-rules.ts";

/** Who may take such a turn. Empty if nobody can: the job then does without, and says what it left out. */
export function assistantsOf(runAgents: Agent[], assistCommand: string | undefined): Agent[] {
  return assistCommand ? [commandAgent(assistCommand)] : runAgents.filter(isProgram);
}

/** As the flags of a run give them. Durations are in milliseconds. */
export interface AssistLimits {
  agentTimeout?: number;
  /** How long to wait for an agent that is at its usage limit. */
  maxTime?: number;
  /** Falls by what each turn is billed. */
  maxCost?: number;
}

/** The flags of every command that gives agents turns. */
export interface AgentFlags extends AssistLimits, ReviewChoice {
  agent?: string[];
  agentCommand?: string;
  assistCommand?: string;
  sandbox?: boolean;
}

export function budgetOf(limits: AssistLimits): Budget {
  const budgetLeft = () => limits.maxCost ?? DEFAULT_LIMITS.maxCostUsd;
  return {
    budgetLeft,
    spend(usd, account = "billed") {
      if (account === "billed") limits.maxCost = budgetLeft() - usd;
    },
    requireBudget() {
      if (budgetLeft() <= 0) throw new RunStopped("max-cost", "the budget is spent");
    },
  };
}

export interface AssistRequest extends Place {
  role: Role;
  /** At least one. */
  agents: Agent[];
  /** How the checkout is set up, built and confined. */
  criteria: Commands;
  /** The commit that its work builds on, and the one that its checkout holds at first, if that is a later one. */
  base: string;
  from?: string;
  /** Where the transcripts are kept. */
  runDir: string;
  limits: AssistLimits;
}

export interface AssistReply {
  /** All that the agent said, unmasked. */
  text: string;
  /** Why the turn did not end by itself, with the agent's name and the transcript's path. */
  problem?: string;
}

export interface Assistant {
  /** Its checkout. What one turn leaves there is there for the next. */
  dir: string;
  turn(prompt: string): Promise<AssistReply>;
  /** What it has left, as a commit in the repository on top of `base`. */
  snapshot(message: string): Promise<Snapshot>;
}

/** Lends an agent and a temporary checkout. Throws `RunStopped` if an agent cannot run, or none can before `maxTime`. */
export async function withAssistant<T>(request: AssistRequest, use: (assistant: Assistant) => Promise<T>): Promise<T> {
  const { role, workspace, criteria, base, limits, report, signal } = request;
  const pool = await AgentPool.check(request.agents, workspace, 0, report);
  const deadline = Date.now() + (limits.maxTime ?? DEFAULT_LIMITS.maxTimeMs);
  const budget = budgetOf(limits);
  const settings = {
    timeoutMs: limits.agentTimeout ?? DEFAULT_LIMITS.agentTimeoutMs,
    sandbox: criteria.sandbox ?? true,
  };

  async function lend(source: CheckoutSource): Promise<T> {
    const host = new RunHost(source, workspace);
    const checkout = host.checkout(0);
    await checkout.prepareForAgent(request.from ?? base, [], signal);
    let turns = 0;

    async function turn(prompt: string): Promise<AssistReply> {
      if (budget.budgetLeft() <= 0) return { text: "", problem: "the budget is spent" };
      const member = await pool.take(deadline, signal);
      const { name } = member.agent;
      report.activity(`${name} is working`);
      const transcript = join(privateDir(request.runDir, "transcripts"), `${role}-${++turns}.jsonl`);
      let text = "";
      const { ending } = await host.takeTurn(
        member,
        { n: 0, role, prompt, withheld: [], ...settings },
        {
          ...{ slot: 0, signal, transcript, ...budget, historyDir: privateDir(source.runDir, "history") },
          onAnswer(said) {
            text += `${said}\n`;
          },
          warn: report.warn,
          activity: (doing) => report.activity(`${name}: ${doing}`),
        },
      );
      signal.throwIfAborted();
      if (ending.reason === "completed") return { text };
      const news = `${name} ${describeEnding(ending)}`;
      if (!pool.backOff(member, ending)) return { text, problem: `${news}. See ${transcript}` };
      report.say(news);
      return turn(prompt);
    }

    return use({ dir: checkout.dir, turn, snapshot: (message) => checkout.snapshot(base, message) });
  }
  return withTemporaryCheckouts(request, criteria, lend);
}

/** The command in a reply's last line of the form "COMMAND: …". */
export function commandIn(reply: string, label = "COMMAND"): string | undefined {
  const pattern = new RegExp(`^[\\s*\`]*${label}\\**:\\**\\s*(.+)$`);
  const commands = reply.split("\n").flatMap((line) => pattern.exec(line.trimEnd())?.[1] ?? []);
  return commands
    .at(-1)
    ?.replace(/^`|`\s*$/g, "")
    .trim();
}
