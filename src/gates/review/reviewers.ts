// Who reviews a change, and how they are asked.

import { join } from "node:path";
import type { Billing } from "../../agents/agent.ts";
import { createAgent } from "../../agents/registry.ts";
import { takeTurn } from "../../agents/take-turn.ts";
import { CommandRunner } from "../../checkouts/executor.ts";
import type { JudgeContext } from "../../checkouts/judge-context.ts";
import type { ReviewSettings } from "../../core/criteria.ts";
import type { Candidate } from "../../core/judge.ts";
import { RunStopped } from "../../core/stop.ts";
import { oneLine } from "../../core/text.ts";
import { describeEnding } from "../../core/trace.ts";
import { withFiles } from "../../platform/commits.ts";
import { describeExit } from "../../platform/process.ts";
import { readCommitted } from "../../platform/repository.ts";
import { type ReviewAnswer, type ReviewRequest, readAnswer, reviewPrompt } from "./prompt.ts";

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

/** Agent programs obey these files, so the reviewer must not get the author's version of them. */
const AGENT_INSTRUCTIONS =
  /(^|\/)((AGENTS|CLAUDE|GEMINI|PAWL)(\.\w+)?\.md|\.mcp\.json|opencode\.jsonc?|copilot-instructions\.md)$|(^|\/)\.(claude|codex|gemini|opencode|agents?|pawl)\//i;

const NOBODY = "the run has no agent that can review. Give --review AGENT or --review-command CMD";

type Reply = { text: string } | { problem: string };

export interface Opinion {
  reviewer: string;
  costUsd: number | null;
  answer?: ReviewAnswer;
  /** Why there is no answer. */
  problem?: string;
}

export class Reviewers {
  private billing: Map<string, Billing> | undefined;

  constructor(
    private readonly settings: ReviewSettings,
    private readonly context: JudgeContext,
  ) {}

  /** Stops the run now if a reviewer cannot work here, rather than leave a night's keeps unreviewed. */
  async check(): Promise<void> {
    if (this.billing) return;
    const { agents, command } = this.settings;
    const { workspace, report } = this.context;
    const billing = new Map<string, Billing>();
    for (const name of agents) {
      const readiness = await createAgent(name).check(workspace.env, workspace);
      if (!readiness.ready)
        throw new RunStopped("agent-failed", `The reviewer ${name} cannot run: ${readiness.problem}`);
      billing.set(name, readiness.billing);
      if (readiness.billing.warning) report.warn(readiness.billing.warning);
    }
    this.billing = billing;
    if (command || agents.length > 0)
      report.say(`Each keep is reviewed by ${command ? "--review-command" : agents.join(" or ")}.`);
    else report.warn(`Keeps will be flagged as not reviewed: ${NOBODY}.`);
  }

  /** Asks twice at most, the second time another agent if there is one. */
  async ask(candidate: Candidate, facts: Pick<ReviewRequest, "measurement" | "passed">): Promise<Opinion> {
    await this.check();
    const { repository, reviewCheckout, signal, report } = this.context;
    const { command } = this.settings;
    const [first, second = first] = command
      ? ["command"]
      : inOrderOfIndependence(this.settings.agents, candidate.author);
    if (!first || !second) return { reviewer: "nobody", costUsd: null, problem: NOBODY };

    const prompt = reviewPrompt({ ...facts, goal: candidate.goal ?? "", diff: await this.diff(candidate) });
    const restored = new Map<string, string | undefined>();
    for (const path of await repository.git.list([
      "diff-tree",
      "-r",
      "-z",
      "--name-only",
      candidate.base,
      candidate.commit,
    ])) {
      if (!AGENT_INSTRUCTIONS.test(path)) continue;
      const text = await readCommitted(repository, candidate.base, path);
      restored.set(path, text && `${text}\n`);
    }
    // A commit of its own, since the author's messages are claims too.
    const commit = await withFiles(repository, candidate.commit, restored, candidate.base);

    const opinion: Opinion = { reviewer: first, costUsd: null };
    for (const reviewer of [first, second]) {
      this.context.requireBudget();
      report.activity(`${reviewer} is reviewing the change`);
      reviewCheckout.invalidate();
      const unprepared = await reviewCheckout.prepare(commit, signal);
      opinion.reviewer = reviewer;
      const reply: Reply = unprepared
        ? { problem: `got no checkout, as ${unprepared.reason}` }
        : await (command ? this.askCommand(command, prompt) : this.askAgent(reviewer, prompt, candidate, opinion));
      opinion.answer = "text" in reply ? readAnswer(reply.text) : undefined;
      if (opinion.answer) return opinion;
      const problem =
        "text" in reply ? `ended without a verdict ("${oneLine(reply.text.slice(-120))}")` : reply.problem;
      report.warn(`The reviewer ${problem}.`);
      opinion.problem = `the reviewer failed twice, and last ${problem}`;
    }
    return opinion;
  }

  /** As text whatever the attributes say, or the author could hide a file by calling it binary. */
  private async diff({ base, commit, changed }: Candidate): Promise<string> {
    const { git } = this.context.repository;
    const patch = await git.run([
      "diff-tree",
      "-r",
      "-M",
      "--patch",
      "--text",
      "--no-textconv",
      "--no-ext-diff",
      base,
      commit,
    ]);
    const sections = patch.split(/^(?=diff --git )/m).map((section) => {
      const [heading = ""] = section.split("\n", 1);
      const isNotes =
        /^diff --git a\/\.agent\//.test(heading) && !changed.some((path) => heading.endsWith(` b/${path}`));
      return isNotes ? "" : section.includes("\0") ? `${heading}\n(binary)\n` : section;
    });
    return sections.join("").trimEnd();
  }

  private async askCommand(command: string, input: string): Promise<Reply> {
    const { reviewCheckout, workspace, signal } = this.context;
    let text = "";
    const options = { input, signal, timeoutMs: this.settings.timeoutMs };
    // Not through the checkout's own executor: this is the user's command, and it may need the network and keys.
    const result = await new CommandRunner(reviewCheckout.dir, workspace.env).run(command, options, (line) => {
      text = `${text.slice(-100_000)}${line}\n`;
    });
    if (result.code === 0 && !result.timedOut) return { text };
    return { problem: [describeExit(result), oneLine(result.output.slice(-120))].filter(Boolean).join(": ") };
  }

  private async askAgent(name: string, prompt: string, { commit }: Candidate, opinion: Opinion): Promise<Reply> {
    const { context } = this;
    const { workspace, signal, report } = context;
    const { sandbox, timeoutMs } = this.settings;
    const transcript = join(context.transcripts, `review-${commit.slice(0, 7)}.jsonl`);
    const turn = {
      prompt,
      cwd: context.reviewCheckout.dir,
      env: workspace.env,
      signal,
      readable: [],
      sandbox,
      workspace,
    };
    let text = "";
    const { ending, costUsd } = await takeTurn(createAgent(name), turn, {
      timeoutMs,
      transcript,
      secrets: context.reviewCheckout.secrets,
      onAnswer(said) {
        text += `${said}\n`;
      },
      billing: this.billing?.get(name) ?? { kind: "unknown", description: "" },
      budgetLeft: () => context.budgetLeft(),
      spend: (account, usd) => usd !== null && context.spend(usd, account),
      warn: (text) => report.warn(text),
      activity: (text) => report.activity(`reviewer ${name}: ${text}`),
      says() {},
    });
    if (costUsd !== null) opinion.costUsd = (opinion.costUsd ?? 0) + costUsd;
    signal.throwIfAborted();
    // An answer that used up the budget still counts. Without one, the attempt waits for the next invocation.
    if (ending.reason === "completed" || (ending.reason === "out-of-budget" && readAnswer(text))) return { text };
    context.requireBudget();
    return { problem: describeEnding(ending) };
  }
}
