import { realpathSync } from "node:fs";
import { relative } from "node:path";
import { codeOf, messageOf, UsageError } from "../../core/errors.ts";
import type { PlanItem } from "../../core/judge.ts";
import type { Reporter } from "../../core/reporter.ts";
import { count, oneLine } from "../../core/text.ts";
import { isMerged, withFiles } from "../../platform/commits.ts";
import { isInside } from "../../platform/paths.ts";
import { type Repository, readCommitted } from "../../platform/repository.ts";
import { readText } from "../../platform/text-file.ts";
import type { WorkPlan } from "../../runs/job.ts";
import type { Journal } from "../../runs/record/journal.ts";
import { type FinishedAttempt, isOnBranch } from "../../runs/record/records.ts";
import { type ListedItem, markPlan, parsePlan } from "./plan-file.ts";

/** An item is put aside after this many iterations in a row without progress, or this many in all. */
const MOST_FAILURES = 3;
const MOST_TRIES = 8;

export interface PlanStatus {
  items: PlanItem[];
  done: PlanItem[];
  putAside: PlanItem[];
  next?: PlanItem;
}

/** The plan of `--plan`. The items come from the user's file, and whether they are done from the run's record. */
export class LoopPlan implements WorkPlan {
  /** From the repository's root, if it is in there. */
  readonly path: string | undefined;
  private items: ListedItem[];
  private run: { journal: Journal; report: Reporter } | undefined;
  /** The keys of the items that were done on an earlier branch of this run, which the user has merged. */
  private readonly merged = new Set<string>();
  private lastProblem: string | undefined;

  constructor(
    private readonly file: string,
    private readonly repository: Repository,
  ) {
    this.items = parsePlan(file, readText(file));
    const real = realpathSync(file);
    this.path = isInside(repository.root, real) ? relative(repository.root, real) : undefined;
  }

  async open(journal: Journal, report: Reporter): Promise<void> {
    this.run = { journal, report };
    const { name, firstAttempt, incumbent } = journal.record;
    for (const attempt of journal.store.finished(name)) {
      if (attempt.n >= firstAttempt || !attempt.item || !finishesItem(attempt)) continue;
      if (await isMerged(this.repository, attempt.commit, incumbent)) this.merged.add(attempt.item.key);
    }
    report.say(`Plan: ${describeProgress(this.status())}.`);
  }

  next(): PlanItem | undefined {
    return this.status().next;
  }

  status(): PlanStatus {
    this.reread();
    const { journal } = this.run ?? {};
    const attempts = journal?.store.finished(journal.name).filter(({ n }) => n >= journal.record.firstAttempt) ?? [];
    const on = ({ key }: PlanItem) => attempts.filter(({ item }) => item?.key === key);
    const done = this.items.filter((item) => item.ticked || this.merged.has(item.key) || on(item).some(finishesItem));
    const open = this.items.filter((item) => !done.includes(item));
    // A new invocation, or a new wording, gets new tries.
    const isTry = (item: PlanItem, attempt: FinishedAttempt) =>
      attempt.startedAt >= (journal?.record.invocation.startedAt ?? 0) &&
      attempt.item?.text === item.text &&
      attempt.verdict.status !== "interrupted";
    const putAside = open.filter((item) => keepsFailing(on(item).filter((attempt) => isTry(item, attempt))));
    const first = open.find((item) => !putAside.includes(item));
    const next = first && { key: first.key, title: first.title, text: first.text, check: first.check };
    return { items: this.items, done, putAside, next };
  }

  /** A commit on top of the incumbent in which the plan's marks are Pawl's, whatever agents made of them. */
  async markedCommit(incumbent: string): Promise<string | undefined> {
    const text = this.path && (await readCommitted(this.repository, incumbent, this.path));
    if (!this.path || !text) return undefined;
    const { items, done } = this.status();
    const isDone = (key: string) =>
      items.some((item) => item.key === key) ? done.some((item) => item.key === key) : undefined;
    try {
      const marked = markPlan(this.path, `${text}\n`, isDone);
      if (marked === `${text}\n`) return undefined;
      return await withFiles(
        this.repository,
        incumbent,
        new Map([[this.path, marked]]),
        incumbent,
        `Mark what is done in ${this.path}\n`,
      );
    } catch (error) {
      if (!(error instanceof UsageError || error instanceof SyntaxError)) throw error;
      this.run?.report.warn(`The plan on the branch was not marked: ${messageOf(error)}`);
      return undefined;
    }
  }

  closingLines(): string[] {
    const status = this.status();
    return [
      `Plan: ${describeProgress(status)}.`,
      ...status.putAside.map(({ title }) => `Put aside: ${oneLine(title)}`),
    ];
  }

  /** An editor may have the file half written or moved away. */
  private reread(): void {
    try {
      this.items = parsePlan(this.file, readText(this.file));
      this.lastProblem = undefined;
    } catch (error) {
      if (!(error instanceof UsageError || codeOf(error))) throw error;
      if (this.lastProblem !== messageOf(error))
        this.run?.report.warn(`${messageOf(error)} The run keeps the plan as it was.`);
      this.lastProblem = messageOf(error);
    }
  }
}

export function describeProgress({ items, done }: PlanStatus): string {
  return `${done.length} of ${count(items.length, "item")} done`;
}

/** What the agent says or ticks has no part in it. */
function finishesItem(attempt: FinishedAttempt): boolean {
  const { verdict, ending, item } = attempt;
  const checks = verdict.checks?.filter(({ name }) => name === "check" || name === "item") ?? [];
  if (checks.some(({ failure }) => failure)) return false;
  const proven = item?.check !== undefined && checks.some(({ name }) => name === "item");
  if (verdict.status === "unchanged") return proven;
  const agreed = !verdict.review || verdict.passed?.some((gate) => gate.startsWith("review")) === true;
  return isOnBranch(attempt) && agreed && (proven || (ending.reason === "completed" && !verdict.onlyNotes));
}

function keepsFailing(tries: FinishedAttempt[]): boolean {
  const lastProgress = tries.findLastIndex(({ verdict }) => verdict.status === "kept" && !verdict.onlyNotes);
  return tries.length >= MOST_TRIES || tries.length - 1 - lastProgress >= MOST_FAILURES;
}
