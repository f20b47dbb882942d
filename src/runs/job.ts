import type { Agent } from "../agents/agent.ts";
import type { JudgeContext } from "../checkouts/judge-context.ts";
import type { Criteria } from "../core/criteria.ts";
import type { AuditRequest, Candidate, Judge, PlanItem, TaskRecord } from "../core/judge.ts";
import type { Reporter } from "../core/reporter.ts";
import type { Stop } from "../core/stop.ts";
import type { CheckResult, Scores, Standing, Verdict } from "../core/verdict.ts";
import type { ProfileSettings } from "../measure/profile/profile.ts";
import type { Workspace } from "../platform/workspace.ts";
import type { Journal } from "./record/journal.ts";
import type { RunRecord } from "./record/records.ts";
import type { RunStore } from "./record/run-store.ts";
import type { Strategy } from "./search/strategy.ts";

/** What makes a run an experiment or a task loop. The engine does all the rest. */
export interface Job {
  /** Results arrive on `pawl/<name>`. */
  name: string;
  /** What the record and the first lines call it. */
  kind: RunRecord["kind"];
  /** The doc or prompt, which need not be committed. */
  file: string;
  criteria: Criteria;
  createJudge(criteria: Criteria, context: JudgeContext): Judge;
  /** The reviewer that the doc asks for: an agent, or true for one of the run's own. */
  review?: boolean | string;
  /** Unless the user names a reviewer, only a keep that is flagged, or whose item has no check, is reviewed. */
  reviewsOnlyInDoubt?: boolean;
  /** Whether a turn's commits are judged one by one, and its agent gets a chance to mend those that are stopped. */
  judgesCommits?: boolean;
  profile?: ProfileSettings;
  /** How attempts choose what they build on. Default: greedy. */
  strategy?: Strategy;
  /** Its own limits in words, such as "100 attempts", for the run's first lines. */
  limits: string[];
  /** A folder of the agent's notes. It carries over whatever the verdict, and a change to it is no progress. */
  scratchpad?: string;
  /** A folder that is kept at the incumbent, for a job whose results are not left to be merged. */
  resultsFolder?: { dir: string; update(incumbent: string, report: Reporter): Promise<void> };
  plan?: WorkPlan;
  task?: TaskRecord;
  /** Called once the branch is settled, before anything is asked of `task` or `plan`. */
  open?(journal: Journal): void;
  /** Work of its own before each `stopRule`, such as an audit. */
  betweenAttempts?(tools: JobTools): Promise<void>;
  /** What it has to say of how the run ended. `gaps` are what is known to be missing. */
  closing?(stop: Stop): { lines: string[]; gaps: string[] };
  /** The attempts of other runs that agents may search. */
  otherAttempts?(store: RunStore): Promise<OtherAttempts>;
  /** Asked before a candidate is evaluated. A verdict that the record already holds spares that. */
  precedent?(criteria: Criteria, journal: Journal, candidate: Candidate & { tree?: string }): Promise<Precedent>;
  /** What the user asks for, as it reads now. `summary` is what the agent said of its work. */
  goal(item?: PlanItem, summary?: string): string;
  /** The start of the agent's prompt, read afresh for each attempt. The engine adds the history. */
  brief(context: BriefContext): string;
  /** The job's own reasons to stop, asked before each attempt. The engine keeps the limits on time and cost. */
  stopRule(progress: Progress): Stop | undefined;
}

/** Gives each attempt an item to work on. */
export interface WorkPlan {
  open(journal: Journal, report: Reporter): Promise<void>;
  next(): PlanItem | undefined;
  /** A commit on top of the incumbent that marks what is done, if any mark has to change. */
  markedCommit(incumbent: string): Promise<string | undefined>;
}

export interface JobTools {
  /** Attempts of this invocation. */
  attempts: number;
  agents: Agent[];
  /** Its environment is the agents', without the keys that are for learning. */
  workspace: Workspace;
  /** The gaps that a reviewer finds. Absent if the run has none. */
  audit?(request: AuditRequest): Promise<string[]>;
  report: Reporter;
  signal: AbortSignal;
  sandbox: boolean;
}

export interface OtherAttempts {
  /** A line of JSON for each attempt. */
  lines: string[];
  refs: [name: string, commit: string][];
}

export interface Precedent {
  verdict?: Verdict;
  /** Goes on record, for later candidates to be matched by. */
  fingerprint?: string;
}

export interface BriefContext {
  n: number;
  /** How its work will be judged, and how long the turn may take. The learner's copy of the brief needs neither. */
  criteria?: Criteria;
  timeoutMs?: number;
  /** The incumbent's scores, holdouts left out. */
  scores: Scores;
  standing?: Standing[];
  checks?: CheckResult[];
  item?: PlanItem;
}

/** Where a run stands, by its record. */
export interface Progress {
  /** Attempts of this invocation, those in flight included. */
  attempts: number;
  /** Attempts of all invocations. */
  total: number;
  /** Attempts since the last keep. The count goes on across a kill or Ctrl+C, and starts afresh after any other end. */
  sinceKept: number;
  standing: Standing[];
}
