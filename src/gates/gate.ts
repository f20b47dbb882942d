import type { JudgeContext } from "../checkouts/judge-context.ts";
import type { Criteria } from "../core/criteria.ts";
import type { AuditRequest, Candidate, Contribution } from "../core/judge.ts";
import type { CheckResult, KeptVerdict, Review, SizeComparison, Verdict } from "../core/verdict.ts";

/** What `unaffectedBy` calls it. */
export const TEST_COMMAND = "the test command";

/** Passes a candidate, flags it, or stops it with a reason. */
export interface Gate {
  /** Set if `check` runs the project's commands. Where that takes longer than measuring, only a would-be keep pays for it. */
  runsCommands?: true;
  /** What a check is known to take, which a baseline that reused an earlier run does not show. */
  costMs?(): number;
  /** Looks at the incumbent before any candidate is checked against it. A worker calls it before each. */
  baseline?(incumbent: string): Promise<CheckResult[]>;
  /** Runs before the candidate is measured. */
  check?(candidate: Candidate): Promise<GateResult>;
  /** The names of its commands that give what they gave on the incumbent on `broken`, which `checkouts[1]` holds, built. */
  unaffectedBy?(broken: string, incumbent: string): Promise<string[]>;
  /** What `after` gains over `before` on the gate's own inputs. A commit may pay for its lines with that. */
  gainElsewhere?(before: string, after: string): Promise<Contribution | undefined>;
  /** Runs only on a would-be keep, so a discard never pays for it. */
  confirm?(candidate: Candidate, verdict: KeptVerdict): Promise<GateResult>;
  /** What a loop's result lacks, held against its whole task. */
  audit?(request: AuditRequest): Promise<string[]>;
}

export interface GateResult {
  /** The verdict on a candidate that does not pass. */
  stop?: Verdict;
  /** Goes on record with a keep, for the stop rule and the next prompt. */
  checks?: CheckResult[];
  /** Sentences on what the user should look at. */
  flags?: string[];
  /** What it passed, in a phrase for the report. */
  passed?: string;
  generated?: SizeComparison[];
  review?: Review;
}

/** Undefined if the criteria do not ask for the gate. */
export type CreateGate = (criteria: Criteria, context: JudgeContext) => Gate | undefined;
