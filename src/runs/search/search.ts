// A strategy at work in a run. What it composes is, from its snapshot on, an attempt like any other.

import type { Snapshot } from "../../checkouts/snapshot.ts";
import { memoize } from "../../core/memoize.ts";
import type { Metric } from "../../core/metric.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { Stop } from "../../core/stop.ts";
import { oneLine } from "../../core/text.ts";
import type { Repository } from "../../platform/repository.ts";
import { commitMessage } from "../git/trailers.ts";
import type { Journal } from "../record/journal.ts";
import type { JudgingAttempt, WorkedAttempt } from "../record/records.ts";
import type { Stack } from "./stacks.ts";
import { searchState } from "./state.ts";
import { type NextAttempt, STRATEGIES, type Strategy } from "./strategy.ts";

export class Search {
  constructor(
    private readonly repository: Repository,
    private readonly journal: Journal,
    private readonly metrics: Metric[],
    private readonly strategy: Strategy = STRATEGIES.greedy,
  ) {}

  /** Near-misses that conflict are asked about again after every attempt. */
  private readonly merge = memoize(async (base: string, commit: string, onto: string) => {
    const merged = await this.repository.rebase({ base, commit }, onto, "Part of a stack");
    return merged && !(await this.repository.git.agree(onto, merged)) ? merged : undefined;
  });

  next(team: { slot: number; size: number }): NextAttempt {
    return this.strategy.next(searchState(this.journal, this.metrics), team);
  }

  exhausted(): Stop | undefined {
    const message = this.strategy.exhausted?.(searchState(this.journal, this.metrics));
    return message ? { reason: "stalled", message } : undefined;
  }

  /** Records an attempt that needs no agent, if one is due. */
  async compose(nextNumber: () => number, report: Reporter): Promise<WorkedAttempt | undefined> {
    const { journal, strategy } = this;
    if (!strategy.stack) return undefined;
    const [state, parent] = [searchState(journal, this.metrics), journal.lastKeep()];
    const stack = await strategy.stack(state, ({ base, commit }, onto) => this.merge(base, commit, onto));
    if (!stack) return undefined;
    const attempt = journal.save(asAttempt(stack, { n: nextNumber(), base: state.incumbent, parent }));
    report.say(`#${attempt.n} is a stack of ${stack.members.map(({ n }) => `#${n}`).join(", ")}`);
    return attempt;
  }

  /** The changes of a composed attempt, as one commit. Undefined for an agent's. */
  async snapshot(attempt: WorkedAttempt): Promise<Snapshot | undefined> {
    const { repository, journal } = this;
    if (!attempt.stack) return undefined;
    const message = commitMessage(journal.name, attempt);
    const commit = await repository.commitTree(attempt.stack.merged, [attempt.base], message);
    return { commit, changed: await repository.changedPaths(attempt.base, commit), warnings: [] };
  }

  /** How an attempt is to be judged, given where it came from. */
  termsOf({ agent, agentMs, stack, side }: WorkedAttempt | JudgingAttempt) {
    return {
      author: stack?.author ?? agent,
      agentMs: stack?.agentMs ?? agentMs,
      twice: stack && true,
      sideStep: side && true,
    };
  }
}

/** As if an agent had just ended a turn that took no time and cost nothing. */
function asAttempt({ members, commit }: Stack, place: Pick<WorkedAttempt, "n" | "base" | "parent">) {
  const summaries = members.map(({ n, summary }) => summary || `attempt ${n}`);
  const numbers = members.map(({ n }) => n);
  return {
    ...place,
    phase: "worked",
    agent: "stack",
    slot: 0,
    stack: {
      members: numbers,
      merged: commit,
      author: members.at(-1)?.agent,
      agentMs: Math.max(...members.map(({ agentMs }) => agentMs)),
    },
    summary: oneLine(`Stack of ${numbers.join(", ")}: ${summaries.join("; ")}`, 300),
    startedAt: Date.now(),
    lessons: [],
    ending: { reason: "completed" },
    costUsd: 0,
    agentMs: 0,
  } satisfies WorkedAttempt;
}
