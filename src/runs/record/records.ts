import { basename } from "node:path";
import type { TurnOutcome } from "../../agents/take-turn.ts";
import type { PlanItem, SeriesCommit } from "../../core/judge.ts";
import type { JournalRow } from "../../core/results.ts";
import type { Stop } from "../../core/stop.ts";
import { count, oneLine } from "../../core/text.ts";
import type { CheckResult, Standing, Verdict } from "../../core/verdict.ts";
import type { Assignment } from "../../learning/trials/trial-store.ts";

/** A run, over all its invocations. */
export interface RunRecord {
  name: string;
  kind: "experiment" | "loop";
  file: string;
  branch: string;
  /** The top of the repository that holds the branch. */
  repository: string;
  /** The commit that the branch started from, and the last that was kept. */
  start: string;
  incumbent: string;
  /** Where Pawl last saw the branch. It trails the incumbent after a kill, or while the user has it checked out. */
  branchAt?: string;
  /** The first attempt made since `start`. Earlier ones were merged. */
  firstAttempt: number;
  standing: Standing[];
  /** How a loop's commands fare on the incumbent. */
  checks?: CheckResult[];
  /** What the job itself keeps, such as a loop's audits. It is forgotten when the run starts afresh from HEAD. */
  jobState?: unknown;
  sinceKept: number;
  /** The latest snapshot, which holds the latest scratchpad. */
  notes?: { base: string; commit: string };
  /** What `finish` last wrote, of which tip of the run's branch, and in the place of which earlier commit. */
  pullRequest?: { of: string; commit: string; previous?: string };
  invocation: Invocation;
}

export type RunState = "running" | "ended" | "crashed" | "killed";

/** The latest `pawl … run` of a run. Times are in epoch milliseconds. */
export interface Invocation {
  pid: number;
  /** Marks every process that it started. */
  tag: string;
  startedAt: number;
  limits: Limits;
  agents: string[];
  activity: string;
  spend: Spend;
  /** Absent while it runs, and if it was killed. */
  ended?: { at: number; stop: Stop };
  /** The error that ended it instead. */
  crash?: string;
}

export interface Limits {
  maxTimeMs: number;
  maxCostUsd: number;
  agentTimeoutMs: number;
}

/** In US dollars; null while unknown. */
export interface Spend {
  /** Per-token spend of agents, metrics and learning. */
  billed: number | null;
  /** What a subscription's use would have cost per token. */
  notional: number | null;
  /** How much of those two went on learning. */
  learning: number | null;
}

/** An attempt is `working`, then `worked` when the agent is done, `judging` once it has a ref, and `finished`. */
export type Attempt = WorkingAttempt | WorkedAttempt | JudgingAttempt | FinishedAttempt;

interface Started {
  n: number;
  agent: string;
  /** The commit that the agent started from. Once it is judged, where its change to the branch starts. */
  base: string;
  /** The attempt that it built on, or null for the start. Release 0.1.0 did not record it. */
  parent?: number | null;
  side?: SideStep;
  stack?: StackOrigin;
  /** Which of the agents' checkouts it works in. */
  slot: number;
  /** Set if the agent works on a cluster, in no checkout of this machine. */
  onWorker?: true;
  startedAt: number;
  /** What a loop's plan gave it to do. */
  item?: PlanItem;
  /** The ids of the lessons in its prompt. */
  lessons: string[];
  /** The lessons on trial in it, given or withheld. Absent if learning was off. */
  trials?: Assignment[];
}

/** An attempt's place in a side line. */
export interface SideStep {
  /** From 1. */
  step: number;
  /** The incumbent that the line left from, and the commit that this step started from. */
  root: string;
  from: string;
}

/** What Pawl made a stack of. */
export interface StackOrigin {
  members: number[];
  /** A commit with all their changes. */
  merged: string;
  /** The agent of the latest member. A reviewer is chosen to differ from it. */
  author?: string;
  /** The longest of their turns, which is how long measuring may take. */
  agentMs: number;
}

interface Snapshotted {
  /** The tip of the attempt's ref or, if it was rebased and then kept, the commit on the branch. */
  commit: string;
  changed: string[];
  /** The agent's commits. Once it is finished, its verdict has them. */
  series?: SeriesCommit[];
  /** Set once the agent has been offered its turn to mend what was stopped. */
  mended?: true;
  /** Of the commit that the agent left. */
  tree?: string;
  /** New files that look like source, and that an ignore rule keeps out of the commit. */
  ignored?: string[];
  /** Equal for equal changes to equal files under equal settings. Set on an experiment's attempts once evaluated. */
  fingerprint?: string;
}

/** What the user made of a verdict. */
interface Overruled {
  /** Why a keep is no longer on the branch. */
  dropped?: string;
  /** The user put it on the branch, as `commit`. */
  taken?: true;
  /** The `origin` of the probe that had stopped it, before the user took it. */
  retiredProbe?: string;
}

export type WorkingAttempt = Started & { phase: "working" };
export type WorkedAttempt = Started & TurnOutcome & { phase: "worked" };
export type JudgingAttempt = Started & TurnOutcome & Snapshotted & { phase: "judging" };
export type FinishedAttempt = Started &
  TurnOutcome &
  Snapshotted &
  Overruled & { phase: "finished"; verdict: Verdict; seconds: number; learnCostUsd?: number | null };

export interface LogLine {
  id: number;
  at: number;
  level: "info" | "warning";
  text: string;
}

export type LineListener = (level: LogLine["level"], text: string) => void;

export function branchOf(name: string): string {
  return `pawl/${name}`;
}

export function pullRequestBranchOf(name: string): string {
  return `pawl-pr/${name}`;
}

export function refOf(name: string, n: number): string {
  return `refs/pawl/${name}/${n}`;
}

export function isOnBranch({ verdict, dropped }: FinishedAttempt): boolean {
  return verdict.status === "kept" && dropped === undefined;
}

export function isPromising({ verdict }: FinishedAttempt): boolean {
  return verdict.status === "discarded" && verdict.promising;
}

/** An attempt's commits as they stand, after what the user has dropped and taken. */
export function commitRows({ verdict, dropped }: FinishedAttempt): JournalRow["commits"] {
  return (verdict.commits ?? []).map(({ commit, subject, lines, change, kept, reason, overruled }) => ({
    ...{ commit, subject, lines, change, kept: kept && dropped === undefined },
    reason: overruled ?? (kept && dropped !== undefined ? `the user dropped it: ${dropped}` : reason),
  }));
}

/** A line for each commit of an attempt that has several. */
export function commitLines(n: number, commits: JournalRow["commits"]): string[] {
  return (commits.length > 1 ? commits : []).map(
    ({ subject, lines, kept, reason }, index) =>
      `${n}.${index + 1} ${kept ? "kept" : "left out"}: ${subject} (+${count(lines, "line")}; ${oneLine(reason, 300)})`,
  );
}

/** False for an attempt that Pawl composed of earlier ones. */
export function hadTurn({ stack }: Attempt): boolean {
  return stack === undefined;
}

export function withheldFrom({ trials = [] }: Attempt): string[] {
  return trials.filter(({ withheld }) => withheld).map(({ lesson }) => lesson);
}

/** Finds each attempt's parent. For one that has none on record, it is the keep that it started from. */
export function parentsAmong(attempts: Attempt[]): (attempt: Attempt) => number | null {
  const keeps = new Map(
    attempts.flatMap((it) => (it.phase === "finished" && it.verdict.status === "kept" ? [[it.commit, it.n]] : [])),
  );
  return ({ parent, base }) => (parent === undefined ? (keeps.get(base) ?? null) : parent);
}

export function journalRows(name: string, attempts: FinishedAttempt[]): JournalRow[] {
  const parentOf = parentsAmong(attempts);
  return attempts.map((attempt) => journalRow(name, attempt, parentOf(attempt)));
}

function journalRow(name: string, attempt: FinishedAttempt, parent: number | null): JournalRow {
  const { n, verdict, agent, summary, commit, costUsd, seconds } = attempt;
  return {
    n,
    status: verdict.status,
    reason: verdict.reason,
    agent,
    summary,
    commit,
    scores: verdict.scores ?? {},
    costUsd,
    seconds,
    ref: refOf(name, n),
    startedAt: new Date(attempt.startedAt).toISOString(),
    lessons: attempt.lessons,
    withheld: withheldFrom(attempt),
    learnCostUsd: attempt.learnCostUsd ?? null,
    gate: verdict.gate ?? null,
    flags: verdict.flags ?? [],
    generated: verdict.generated ?? [],
    review: verdict.review ?? null,
    dropped: attempt.dropped !== undefined,
    inconclusive: verdict.feedback.inconclusive ?? false,
    parent,
    stacked: attempt.stack?.members ?? [],
    sideStep: attempt.side?.step ?? null,
    reused: verdict.reused ?? false,
    commits: commitRows(attempt),
  };
}

/** The file's name without `.md`, with a dash for whatever git refuses in the name of a branch. */
export function runNameOf(file: string): string {
  const name = basename(file)
    .normalize("NFC")
    .replace(/\.md$/i, "")
    .replace(/(?:[\s\p{Cc}~^:?*[\\]|\.{2,}|@\{)+/gu, "-")
    .replace(/^[.-]+|\.+$/g, "")
    .replace(/\.lock$/, "-lock");
  return name || "unnamed";
}
