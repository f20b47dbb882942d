import type { JournalRow } from "../core/results.ts";
import type { Comparison, Curve, Review, SizeComparison, Standing, Status, Verdict } from "../core/verdict.ts";
import type { TrialSummary } from "../learning/trials/summary.ts";
import type { RunRecord, RunState } from "../runs/record/records.ts";

/** What a report shows, in either format. Its texts are bounded and masked, but not yet escaped. */
export interface Report {
  name: string;
  kind: RunRecord["kind"];
  branch: string;
  madeAt: number;
  state: RunState;
  /** Why it ended, or what it is doing. */
  stateDetail: string;
  /** Empty if the branch has changed since it was measured, and no score on record fits it. */
  standing: Standing[];
  /** What each metric runs. */
  commands: { metric: string; command: string }[];
  /** What the reader should look at before all else: of one keep on the branch, or of the branch itself. */
  flags: { n?: number; text: string }[];
  /** What the run found when, at its end, it compared the branch with its start. */
  closing: string[];
  /** How many attempts were made before the branch last started afresh. They are left out. */
  earlier: number;
  /** By number. */
  attempts: AttemptRow[];
  /** In the order of the branch, which parallel attempts do not reach by number. */
  kept: KeptRow[];
  /** The lines of the tree of attempts. Empty unless the run has a side line or a stack. */
  tree: { graph: string; sideStep: number | undefined; row: AttemptRow }[];
  lessons: LessonRow[];
  /** For each metric that is printed again and again: the runs of the start, of the keeps and of the latest other attempts. */
  curves?: { metric: string; runs: CurveRow[] }[];
}

export interface CurveRow {
  /** "start" or "#3" */
  label: string;
  kind: "start" | "best" | "kept" | "other";
  curve: Curve;
}

export interface AttemptRow {
  n: number;
  /** A keep that is no longer on the branch is `dropped`. */
  status: Status | "dropped";
  gate: Verdict["gate"];
  /** The gates that it passed. */
  passed: string[];
  review: Review | undefined;
  agent: string;
  /** False for one that is only counted and charted. Its texts are then empty. */
  listed: boolean;
  summary: string;
  reason: string;
  /** The end of what a failed command printed. */
  output: string;
  promising: boolean;
  inconclusive: boolean;
  commit: string;
  comparisons: Comparison[];
  /** On the generator's inputs, at each size. */
  generated: SizeComparison[];
  commits: JournalRow["commits"];
  costUsd: number | null;
  learnCostUsd: number | null;
  seconds: number;
}

export interface KeptRow extends AttemptRow {
  /** Undefined if the repository no longer has the commit. */
  diff: Diff | undefined;
}

export interface Diff {
  added: number;
  removed: number;
  fileCount: number;
  /** The first so many. */
  files: FileDiff[];
}

export interface FileDiff {
  path: string;
  added: number;
  removed: number;
  /** The hunks, each line with its mark. */
  lines: string[];
  /** Why there are none. */
  omitted?: string;
}

export interface LessonRow {
  text: string;
  category: string;
  origin: string;
  /** How many of the run's attempts had it in their prompt. */
  given: number;
  archived: boolean;
  evidence: string[];
  trial: Pick<TrialSummary, "status" | "text">;
}

/** Makes outside text fit to be shown to others: no secrets, no control characters. */
export type Sanitize = (text: string) => string;

/** A machine's speed drifts between two verdicts, so of a time only the ratio within one comparison means anything. */
export function isTimed({ unit, interval, before }: Comparison): boolean {
  return unit !== undefined && interval !== undefined && before > 0;
}

/** A run of up to so many attempts is shown whole. A longer one would make a page that is slow to write and to open. */
export const SHOWN_WHOLE = 1000;
