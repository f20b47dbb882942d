// When a loop is done: all that the user gave holds, that rests on more than the run's own tests, and an audit agrees.
import { hash } from "node:crypto";
import { saysUnfinished } from "../../agents/take-turn.ts";
import type { Stop } from "../../core/stop.ts";
import { capitalised, count, oneLine } from "../../core/text.ts";
import { restsOnUsersFiles } from "../../gates/protection/task-sources.ts";
import type { Repository } from "../../platform/repository.ts";
import type { JobTools } from "../../runs/job.ts";
import type { FinishedAttempt } from "../../runs/record/records.ts";
import type { LoopCommands } from "./brief.ts";
import type { LoopPlan } from "./plan.ts";
import type { LoopRecord } from "./record.ts";

/** In one invocation. */
const MOST_AUDITS = 5;

export class LoopEnding {
  /** Set by `update` once the run is done, or its audits are used up. */
  stop: Stop | undefined;
  /** Set while all conditions hold, but only by tests that prove nothing of the task. */
  awaitsAgent = false;
  private audits = 0;

  constructor(
    private readonly commands: LoopCommands,
    private readonly task: () => string,
    private readonly record: LoopRecord,
    private readonly repository: Repository,
    private readonly plan?: LoopPlan,
  ) {}

  get gaps(): string[] {
    return this.record.state.audit?.gaps ?? [];
  }

  async update({ audit, attempts, report }: JobTools): Promise<void> {
    const { record } = this;
    const { start, incumbent } = record.journal.record;
    const { passed = 0, total } = record.checks().find(({ name }) => name === "tests") ?? {};
    if (start === incumbent && total !== undefined) record.update({ testsFailedAtStart: passed < total });
    [this.stop, this.awaitsAgent] = [undefined, false];
    const met = this.conditionsMet();
    if (met.length === 0) return;
    const done: Stop = { reason: "done", message: met.join(", and ") };
    const items = this.plan?.status().items ?? [];
    const task = hash("sha256", JSON.stringify([this.task(), met, items.map(({ text }) => text)]));
    if (await this.wasAccepted(task, Boolean(audit))) {
      this.stop = done;
      return;
    }

    const [last] = record.attempts({ last: 1 });
    const isProven = await this.restsOnUser();
    this.awaitsAgent = !isProven && !(last && attempts > 0 && hadNothingToChange(last));
    if (this.awaitsAgent) return;
    const earlier = record.state.audit;
    if (audit && earlier && !(last && last.n > earlier.after && didItsWork(last))) return;
    if (audit && Date.now() >= record.journal.deadline) return;

    if (audit) report.say(`${capitalised(done.message)}. A reviewer now audits the result against the whole task.`);
    const request = { start, commit: incumbent, task: this.task(), met, items, earlierGaps: this.gaps };
    const gaps = (await audit?.({ ...request, author: last?.agent })) ?? [];
    if (gaps.length === 0) {
      if (audit) report.say("The audit found nothing missing.");
      record.update({ audit: undefined, accepted: { commit: incumbent, task, audited: Boolean(audit) } });
      this.stop = done;
      return;
    }
    record.update({ audit: { after: last?.n ?? 0, gaps }, accepted: undefined });
    report.say(
      `The audit found ${count(gaps.length, "gap")}:\n${gaps.map((gap) => `  ${oneLine(gap, 300)}`).join("\n")}`,
    );
    // Having nothing to change was no stall.
    if (!earlier || last?.verdict.status === "kept") record.journal.update({ sinceKept: 0 });
    if (++this.audits < MOST_AUDITS) return;
    const message = `after ${MOST_AUDITS} audits, ${count(gaps.length, "gap is", "gaps are")} left: ${oneLine(gaps.join(" "), 400)}`;
    this.stop = { reason: "stalled", message };
  }

  closingLines({ reason }: Stop): string[] {
    if (reason !== "done") return this.gaps.map((gap) => `Still missing, by the last audit: ${oneLine(gap, 600)}`);
    const cure = "Give --review AGENT or --review-command CMD for one.";
    return this.record.state.accepted?.audited ? [] : [`There was no audit, since the run has no reviewer. ${cure}`];
  }

  /** A phrase for each condition that the user gave. Empty unless all hold. */
  private conditionsMet(): string[] {
    const { tests, until, reference } = this.commands;
    const status = this.plan?.status();
    const failing = this.record.checks().some(({ name, failure }) => name !== "check" && name !== "item" && failure);
    if (failing || (status && status.done.length < status.items.length)) return [];
    return [
      status && "every item of the plan is done",
      tests && "all tests pass",
      until && `\`${until}\` passes`,
      reference && "the output matches the reference",
    ].flatMap((phrase) => phrase || []);
  }

  /** Tests that passed before any work was done say as little of the task as those that the run wrote. */
  private async restsOnUser(): Promise<boolean> {
    const { commands, record, repository } = this;
    if (this.plan || commands.reference || (commands.tests && record.state.testsFailedAtStart)) return true;
    if (!commands.until) return false;
    return restsOnUsersFiles(commands.until, repository, await record.usersCommit(record.journal.record.incumbent));
  }

  /** So that running the same command again costs no turn. Pawl's own marks in the plan came after the audit. */
  private async wasAccepted(task: string, needsAudit: boolean): Promise<boolean> {
    const { accepted } = this.record.state;
    if (accepted?.task !== task || (needsAudit && !accepted.audited)) return false;
    const changed = await this.repository.changedPaths(accepted.commit, this.record.journal.record.incumbent);
    return changed.every((path) => path === this.plan?.path);
  }
}

function didItsWork({ ending, summary, verdict: { status } }: FinishedAttempt): boolean {
  return ending.reason === "completed" && !saysUnfinished(summary) && (status === "kept" || status === "unchanged");
}

function hadNothingToChange(attempt: FinishedAttempt): boolean {
  return didItsWork(attempt) && (attempt.verdict.status === "unchanged" || attempt.verdict.onlyNotes === true);
}
