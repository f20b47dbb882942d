import type { CheckResult, Probe, Standing, Verdict } from "./verdict.ts";

export interface Candidate {
  /** The incumbent. */
  base: string;
  commit: string;
  /** The commits from `base` to `commit`, oldest first, when there are several. */
  commits?: string[];
  /** The agent's own commits, if each is to be judged. They may start from an earlier incumbent, and the evaluator may leave some out. */
  series?: SeriesCommit[];
  /** The paths that differ from `base`, from the repository's root. A rename lists both. */
  changed: string[];
  /** The item of a loop's plan that it works on. */
  item?: PlanItem;
  /** For the reviewer: what the user asked for, and which agent made the change. */
  goal?: string;
  author?: string;
  /** Those that earlier reviews have proven. They come from the record, so every worker has them. */
  probes?: Probe[];
  /** What the user has taken off the branch. It comes from the record too. */
  dropped?: DroppedChange[];
  /** Set if each of its commits was kept before. The whole then needs no review, and has no price. */
  accepted?: boolean;
  /** Set on a stack. It is one more chance for a false keep, so a noisy gain must be found twice, in separate runs. */
  twice?: boolean;
  /** Set on a step of a side line. Others may build on it even if it is discarded, so its `stable` metrics always run. */
  sideStep?: boolean;
}

/** A keep, or one commit of it, that the user has dropped. */
export interface DroppedChange extends Pick<Candidate, "base" | "commit" | "changed"> {
  /** "3", or "3.2" for the second commit of attempt 3. */
  number: string;
  summary: string;
  reason: string;
}

/** One of the commits that a turn left. */
export interface SeriesCommit {
  commit: string;
  parent: string;
  subject: string;
  /** The lines that it adds and the first files that it changes, both without tests and docs. */
  lines: number;
  paths: string[];
}

/** What one commit gains over another. */
export interface Contribution {
  /** The first metric to improve, and how it moved: −0.05 is 5% less. */
  metric: string;
  change: number;
  /** Over all metrics to improve, as a logarithm. A loss is negative. */
  gain: number;
  /** Half of the gain's 95% interval. */
  margin: number;
}

/** One piece of work in a plan. */
export interface PlanItem {
  /** Tells it from the others, also after the plan is reordered or its details are edited. */
  key: string;
  title: string;
  /** All that the plan says of it. */
  text: string;
  /** A command that must pass before it is done. */
  check?: string;
}

/** What a loop's gates need to know of its run so far. */
export interface TaskRecord {
  /** The commit that the branch started from. */
  start(): string;
  /** The start with what the user has committed since, and without what the run has kept. */
  usersCommit(incumbent: string): Promise<string>;
  /** The checks of the plan's items. */
  itemChecks(): string[];
  /** How the commands last fared on the incumbent, perhaps in an earlier invocation. */
  checks(): CheckResult[];
}

/** What a loop's result is held against before the run may be done. */
export interface AuditRequest {
  start: string;
  commit: string;
  task: string;
  /** What the harness has found to hold, a phrase each. */
  met: string[];
  items: PlanItem[];
  /** What the last audit found missing. */
  earlierGaps: string[];
  author?: string;
}

/** A keep has landed while a candidate waited or ran in a slot. It must be judged again, on top of that keep. */
export class IncumbentMoved extends Error {}

/** Decides whether a candidate that has passed the gates is better. Calls overlap only while one is `aside`. */
export interface Judge {
  /** Throws `RunStopped` if the incumbent cannot be measured. */
  baseline(incumbent: string, checks?: CheckResult[]): Promise<void>;
  /** In place of `baseline` on a worker, where others may have kept commits. `bests` has each metric's best commit. */
  follow(incumbent: string, bests: Record<string, string>): Promise<void>;
  /** Throws `RunStopped` when the machine is at fault rather than the attempt. */
  judge(candidate: Candidate, agentMs: number, checks: CheckResult[]): Promise<Verdict>;
  /** As `Gate.unaffectedBy`, for the metrics. */
  unaffectedBy?(broken: string): Promise<string[]>;
  /** Measures until `isClear`, or for a few pairs at most. Undefined if either commit cannot be measured. */
  contribution?(
    before: string,
    after: string,
    isClear: (found: Contribution) => boolean,
  ): Promise<Contribution | undefined>;
  /** How long `judge` usually takes. Without it, the judge needs the results of all gates. */
  costMs?(): number;
  /** Told of each keep once it is on record, and so is the incumbent. */
  kept(commit: string): void;
  /** Where things stand, for the prompt and the dashboard. */
  standing(): Standing[];
  /** Closing lines on what the run gained, measured afresh from `start` to `incumbent`. */
  conclude(start: string, incumbent: string, checks: CheckResult[]): Promise<string[]>;
}
