export type Scores = Record<string, number>;

export type Direction = "maximize" | "minimize" | "stable";

/** A candidate against the incumbent on one metric, in the metric's own units. */
export interface Comparison {
  metric: string;
  before: number;
  after: number;
  /** The 95% confidence interval of `after`. An exact metric has none. */
  interval?: [low: number, high: number];
  pairs: number;
  /** For an expensive metric: the candidate's runs, which are held against the incumbent's on record. */
  runs?: number;
  unit?: string;
  /** The most memory that each side held, where Pawl timed the command. */
  peakBytes?: [before: number, after: number];
}

/** The values that a run printed for one score, each with its place among them, from 1. A long one is thinned. */
export type Curve = [step: number, value: number][];

/** What one run of an expensive metric printed. Agents see it, so it holds nothing of a holdout. */
export interface RunOutput {
  metric: string;
  curve: Curve;
  /** The end of stdout and stderr. */
  log?: string;
}

/** A generator of inputs at one size: its time in milliseconds and, on Linux, its peak memory. */
export interface SizeComparison extends Comparison {
  command: string;
  size: number;
}

/** How the two runs of a pair share the machine: taking turns on one core or on all, or one after the other. */
export const METHODS = ["sliced-one-core", "sliced", "plain"] as const;
export type Method = (typeof METHODS)[number];

/** How the closing line on a metric's total gain begins. */
export const FRESH_TOTAL = "Since the start, measured afresh: ";

/** Where a metric stands in a run. */
export interface Standing {
  metric: string;
  direction: Direction;
  holdout: boolean;
  onlyLimit?: boolean;
  /** At the commit that the branch started from, and at the incumbent. */
  start: number;
  current: number;
  unit?: string;
  /** Set if the doc says so, or a run takes over a minute or reports a cost. A turn is then one idea, and is judged as a whole. */
  expensive?: boolean;
  /** Of a run of the incumbent. */
  output?: RunOutput;
  /** For the agent: its noise, the gain that can be seen, the time that takes, and its flakes. */
  note?: string;
}

export interface CommandFailure {
  /** "build exited with code 2" */
  reason: string;
  output: string;
}

/** How one of a loop's commands fared on a commit. */
export interface CheckResult {
  /** `item` is the check of the plan's item. */
  name: "check" | "until" | "tests" | "item" | "same-output";
  /** Absent if it passed. */
  failure?: CommandFailure;
  /** Of the tests that are not skipped, or of the lines of output. */
  passed?: number;
  total?: number;
  /** The tests that failed and then no longer ran under this command. They count as failing until they pass. */
  avoided?: { command: string; names: string[] };
  /** A seed for which the output differs from the reference's. It is tried again until it matches. */
  seed?: number;
}

export function describeCheck({ name, failure, passed, total }: CheckResult): string {
  if (name === "same-output" && total) {
    const percent = Math.floor((1000 * (passed ?? 0)) / total) / 10;
    return `${passed} of ${total} lines match the reference (${percent}%)${failure && passed === total ? `, but ${failure.reason}` : ""}`;
  }
  if (total) return `${passed} of ${total} tests pass`;
  return `${name === "item" ? "the item's check" : `--${name}`} ${failure ? "fails" : "passes"}`;
}

/** All that an agent may be told of a verdict. The other fields can hold holdout scores. */
export interface Feedback {
  reason: string;
  /** The end of what a failed command printed. */
  output?: string;
  /** Set on a discard whose interval still allows a gain worth keeping. It says nothing against the idea. */
  inconclusive?: boolean;
}

/** A command with which a reviewer proved a change of behaviour. It guards all later attempts. */
export interface Probe {
  command: string;
  reason: string;
  /** The candidate on which it was proven. */
  origin: string;
}

export interface Review {
  reviewer: string;
  words: string;
  costUsd: number | null;
  /** The flags that it found harmless, which are then no longer the verdict's. */
  answered?: { flag: string; answer: string }[];
}

/** What became of one of the agent's commits. Agents see it, so it holds no holdout score. */
export interface JudgedCommit {
  commit: string;
  subject: string;
  /** Added, outside tests and docs. */
  lines: number;
  /** What it does to the first metric to improve: −0.05 is 5% less. Null if it was not measured. */
  change: number | null;
  kept: boolean;
  reason: string;
  /** Its id on the branch, if it was judged by itself. */
  landed?: string;
  /** Set if the other commits do not work without it, though git can apply them. */
  needed?: boolean;
  /** Why `kept` is the opposite of what Pawl decided. */
  overruled?: string;
  /** Set if it failed, or a gate stopped it. */
  stop?: { gate?: Decided["gate"]; output?: string };
}

interface Decided extends Partial<Measurements> {
  reason: string;
  feedback: Feedback;
  /** What stopped it, if a gate did. */
  gate?: "secrets" | "protection" | "tests" | "same-output" | "checks" | "review";
  /** The commits of a series that are at fault, if the gate can tell. */
  blamed?: { commit: string; reason: string }[];
  /** Sentences on what the user should look at. Agents see them too, so none speaks of a holdout. */
  flags?: string[];
  /** How a loop's commands fared on it. */
  checks?: CheckResult[];
  /** A loop's keep that only added to notes, and so counts toward a stall. */
  onlyNotes?: boolean;
  /** The gates that it passed, a phrase each. */
  passed?: string[];
  /** Its time and memory on generated inputs, for each generator and size. Only a would-be keep has them. */
  generated?: SizeComparison[];
  /** Of its first run of each expensive metric. */
  outputs?: RunOutput[];
  review?: Review;
  /** Set if it was stopped only because no review could be had. No commit is at fault. */
  unreviewed?: true;
  /** The probe that stopped it. */
  probe?: Probe;
  /** The agent's commits, oldest first. */
  commits?: JudgedCommit[];
  /** The commit that it speaks of, if that is not the candidate: the series without what was left out. */
  tip?: string;
  /** Set on a copy of the verdict on an equal change. */
  reused?: true;
}

interface Measurements {
  scores: Scores;
  comparisons: Comparison[];
}

export type Verdict =
  | ({ status: "kept" } & Decided & Measurements)
  /** A promising discard is worth building on: it scored better, but within the noise. A metric may veto. */
  | ({ status: "discarded"; promising: boolean; vetoedBy?: string } & Decided & Measurements)
  | ({ status: "rejected" | "failed" | "unchanged" | "interrupted" } & Decided);

export type KeptVerdict = Extract<Verdict, { status: "kept" }>;

export type Status = Verdict["status"];

/** Whether a gate stopped it, or it failed. */
export function isStopped({ status }: Verdict): boolean {
  return status === "rejected" || status === "failed";
}

/** With these words ahead of its reason, for the user and for agents. */
export function withOpening<T extends Verdict>(opening: string, verdict: T): T {
  const { reason, feedback } = verdict;
  return { ...verdict, reason: opening + reason, feedback: { ...feedback, reason: opening + feedback.reason } };
}

/** A verdict without scores, which has nothing to hide from the agent. */
export function unmeasured(status: Exclude<Status, "kept" | "discarded">, reason: string, output?: string): Verdict {
  return { status, reason, feedback: { reason, output } };
}

/** A discard for which nothing was scored. */
export function unscoredDiscard(
  reason: string,
  { promising, output }: { promising: boolean; output?: string },
): Verdict {
  return { status: "discarded", promising, reason, feedback: { reason, output }, scores: {}, comparisons: [] };
}

export function rejectedBy(gate: Verdict["gate"], reason: string, output?: string): Verdict {
  return { ...unmeasured("rejected", reason, output), gate };
}
