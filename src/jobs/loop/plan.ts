import { realpathSync } from "node:fs";
import { relative } from "node:path";
import { saysUnfinished } from "../../agents/take-turn.ts";
import { codeOf, messageOf, UsageError } from "../../core/errors.ts";
import type { PlanItem } from "../../core/judge.ts";
import type { Reporter } from "../../core/reporter.ts";
import { count, oneLine } from "../../core/text.ts";
import { isInside } from "../../platform/paths.ts";
import type { Repository } from "../../platform/repository.ts";
import { readText } from "../../platform/text-file.ts";
import type { WorkPlan } from "../../runs/job.ts";
import type { Journal } from "../../runs/record/journal.ts";
import { type FinishedAttempt, isOnBranch } from "../../runs/record/records.ts";
import { markPlan, parsePlan } from "./plan-file.ts";
import { allOf, type ListedItem } from "./plan-item.ts";
import type { LoopRecord, Part } from "./record.ts";

/** An item is put aside after this many iterations in a row without progress, or this many in all. */
const MOST_FAILURES = 3;
const MOST_TRIES = 8;

export interface PlanStatus {
  items: PlanItem[];
  done: PlanItem[];
  putAside: PlanItem[];
  /** Those that depend on one that is put aside. */
  waiting: PlanItem[];
  next?: PlanItem;
}

/** The plan of `--plan`. The items come from the user's file, and whether they are done from the run's record. */
export class LoopPlan implements WorkPlan {
  /** From the repository's root, if it is in there. */
  readonly path: string | undefined;
  private items: ListedItem[];
  /** The text that they were read from. */
  private text: string;
  private report: Reporter | undefined;
  /** The keys of the items that were done on an earlier branch of this run, which the user has merged. */
  private readonly merged = new Set<string>();
  private lastProblem: string | undefined;

  constructor(
    private readonly file: string,
    private readonly repository: Repository,
    private readonly record: LoopRecord,
  ) {
    this.text = readText(file);
    this.items = parsePlan(file, this.text);
    const real = realpathSync(file);
    this.path = isInside(repository.root, real) ? relative(repository.root, real) : undefined;
  }

  async open(journal: Journal, report: Reporter): Promise<void> {
    this.report = report;
    const { firstAttempt, incumbent } = journal.record;
    for (const attempt of journal.finished()) {
      if (attempt.n >= firstAttempt || !attempt.item || !finishesItem(attempt)) continue;
      if (await this.repository.isMerged(attempt.commit, incumbent)) this.merged.add(attempt.item.key);
    }
    report.say(`Plan: ${describeProgress(this.status())}.`);
    const warnings = this.items.flatMap(({ warnings = [] }) => warnings);
    for (const warning of warnings.slice(0, 5)) report.warn(warning);
    if (warnings.length > 5) report.warn(`So are ${warnings.length - 5} more.`);
  }

  next(): PlanItem | undefined {
    return this.status().next;
  }

  status(): PlanStatus {
    this.reread();
    const items = this.items.flatMap((item) => this.partsOf(item));
    const attempts = this.record.attempts();
    const finished = new Set([...this.merged, ...attempts.filter(finishesItem).map(({ item }) => item?.key)]);
    const done = items.filter(({ key, ticked }) => ticked || finished.has(key));
    const open = items.filter((item) => !done.includes(item));
    const putAside = open.filter((item) => keepsFailing(this.triesAt(item, attempts)));
    const stuck = new Set(putAside.map(({ key }) => key));
    // Each item comes after those that it depends on.
    const waiting = open.filter(({ key, after }) => after.some((other) => stuck.has(other)) && stuck.add(key));
    const first = open.find(({ key }) => !stuck.has(key));
    const next = first && { key: first.key, title: first.title, text: first.text, check: first.check };
    return { items, done, putAside, waiting, next };
  }

  /** Those of the user's file. */
  checks(): string[] {
    this.reread();
    return this.items.flatMap(({ check }) => check ?? []);
  }

  /** An item of the user's that is about to be put aside, and has not been split. */
  toSplit(): { item: PlanItem; tries: FinishedAttempt[] } | undefined {
    const item = this.status().putAside.find((it) => this.items.some((own) => own === it) && !this.splitOf(it));
    return item && { item, tries: this.triesAt(item, this.record.attempts()) };
  }

  split({ key, text }: PlanItem, parts: Part[]): void {
    this.record.update({ splits: [...this.record.state.splits, { key, text, parts }] });
    if (parts.length > 0) this.report?.say(`Its parts:\n${parts.map(({ title }) => `  ${oneLine(title)}`).join("\n")}`);
  }

  private splitOf({ key, text }: PlanItem) {
    return this.record.state.splits.find((split) => split.key === key && split.text === text);
  }

  /** The last part has the item's key and check, so the item is done when that is. */
  private partsOf(item: ListedItem): ListedItem[] {
    const parts = item.ticked ? [] : (this.splitOf(item)?.parts ?? []);
    if (parts.length === 0) return [item];
    return parts.map(({ title, text, check }, index) => {
      const isLast = index === parts.length - 1;
      return {
        ...{ ...item, title, key: isLast ? item.key : `${item.key}/${index}` },
        text: `${text}\n${isLast ? "The last part, which completes" : "Part of"}: ${item.text}`,
        check: allOf([check, isLast && item.check].flatMap((command) => command || [])),
        after: index === 0 ? item.after : [`${item.key}/${index - 1}`],
      };
    });
  }

  /** A new invocation, or a new wording, gets new tries. */
  private triesAt({ key, text }: PlanItem, attempts: FinishedAttempt[]): FinishedAttempt[] {
    return attempts.filter(
      ({ item, startedAt, verdict }) =>
        item?.key === key &&
        item.text === text &&
        startedAt >= this.record.journal.record.invocation.startedAt &&
        verdict.status !== "interrupted",
    );
  }

  /** A commit on top of the incumbent in which the plan's marks are Pawl's, whatever agents made of them. */
  async markedCommit(incumbent: string): Promise<string | undefined> {
    const text = this.path && (await this.repository.read(incumbent, this.path));
    if (!this.path || !text) return undefined;
    const { items, done } = this.status();
    const isDone = (key: string) =>
      items.some((item) => item.key === key) ? done.some((item) => item.key === key) : undefined;
    try {
      const marked = markPlan(this.path, `${text}\n`, isDone);
      if (marked === `${text}\n`) return undefined;
      return await this.repository.withFiles(
        incumbent,
        new Map([[this.path, marked]]),
        incumbent,
        `Mark what is done in ${this.path}\n`,
      );
    } catch (error) {
      if (!(error instanceof UsageError || error instanceof SyntaxError)) throw error;
      this.report?.warn(`The plan on the branch was not marked: ${messageOf(error)}`);
      return undefined;
    }
  }

  closingLines(): string[] {
    const status = this.status();
    return [
      `Plan: ${describeProgress(status)}.`,
      ...status.putAside.map(({ title }) => `Put aside: ${oneLine(title)}`),
      ...status.waiting.map(({ title }) => `Not begun, since it depends on that: ${oneLine(title)}`),
    ];
  }

  /** An editor may have the file half written or moved away. */
  private reread(): void {
    try {
      const text = readText(this.file);
      if (text !== this.text) [this.items, this.text] = [parsePlan(this.file, text), text];
      this.lastProblem = undefined;
    } catch (error) {
      if (!(error instanceof UsageError || codeOf(error))) throw error;
      if (this.lastProblem !== messageOf(error))
        this.report?.warn(`${messageOf(error)} The run keeps the plan as it was.`);
      this.lastProblem = messageOf(error);
    }
  }
}

export function describeProgress({ items, done }: PlanStatus): string {
  return `${done.length} of ${count(items.length, "item")} done`;
}

/** What the agent says can hold an item open, and never close one. */
function finishesItem(attempt: FinishedAttempt): boolean {
  const { verdict, ending, item, summary } = attempt;
  if (saysUnfinished(summary)) return false;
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
