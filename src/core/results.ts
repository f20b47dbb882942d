// What a run hands to scripts and programs. They rely on these fields: add to them, rename none.
import type { StopReason } from "./stop.ts";
import type { JudgedCommit, Review, Scores, SizeComparison, Status, Verdict } from "./verdict.ts";

/** What a run prints under `--json`. */
export interface RunSummary {
  stop: StopReason;
  message: string;
  /** Of this invocation. */
  attempts: number;
  kept: number;
  branch: string;
  /** Per-token spend; null if unknown. */
  costUsd: number | null;
  /** What went on learning, by token or notionally. */
  learnCostUsd: number | null;
  /** What a loop's last audit found missing, if the run ended with that open. */
  gaps?: string[];
}

/** A row of `journal --json`. */
export interface JournalRow {
  n: number;
  status: Status;
  reason: string;
  agent: string;
  summary: string;
  commit: string;
  scores: Scores;
  costUsd: number | null;
  seconds: number;
  ref: string;
  startedAt: string;
  lessons: string[];
  /** The ids of the lessons that their trials kept out of its prompt. */
  withheld: string[];
  /** The reflection on it, which is not part of `costUsd`. */
  learnCostUsd: number | null;
  /** What stopped it, if a gate did. */
  gate: NonNullable<Verdict["gate"]> | null;
  /** Sentences on what the user should look at. */
  flags: string[];
  /** Its time and memory on generated inputs, for each generator and size, if it got so far. */
  generated: SizeComparison[];
  /** What a reviewer said of it, and what that cost besides `costUsd`. */
  review: Review | null;
  /** True for a keep that is no longer on the branch. */
  dropped: boolean;
  /** True for a discard whose interval still allows a gain worth keeping. */
  inconclusive: boolean;
  /** The `n` that it built on, or null for the start. */
  parent: number | null;
  /** Of a stack, the attempts whose changes it holds. Empty for any other attempt. */
  stacked: number[];
  /** Which step of a side line it is, from 1, if it is one. */
  sideStep: number | null;
  /** True if it has the verdict of an equal change, and was not judged itself. */
  reused: boolean;
  /** The agent's, oldest first. The row is kept if any of them is. */
  commits: Pick<JudgedCommit, "commit" | "subject" | "lines" | "change" | "kept" | "reason">[];
}
