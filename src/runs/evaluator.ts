import type { JudgeContext } from "../checkouts/judge-context.ts";
import type { Criteria } from "../core/criteria.ts";
import type { Candidate, Judge } from "../core/judge.ts";
import type { CheckResult, Verdict } from "../core/verdict.ts";
import { GATES } from "../gates/all.ts";
import type { GateResult } from "../gates/gate.ts";
import { checkSourcesAreUsed } from "../gates/source-check.ts";

/** A candidate commit in, a verdict out. It neither records the verdict nor moves the branch. */
export interface Evaluator extends Pick<Judge, "kept" | "standing" | "conclude"> {
  /** Called before the first attempt, and again if someone else moves the branch. `bests` is as in `Judge.follow`. */
  baseline(incumbent: string, bests?: Record<string, string>): Promise<CheckResult[]>;
  evaluate(candidate: Candidate, agentMs: number): Promise<Verdict>;
  /** The commands that the first baseline found not to run the checkout's code. Undefined if it could not tell. */
  unaffected?: string[];
}

/** The gates, the judge, and on a would-be keep the gates again. A local run and a worker both evaluate through this. */
export function createEvaluator(criteria: Criteria, context: JudgeContext, judge: Judge): Evaluator {
  const gates = GATES.flatMap((create) => create(criteria, context) ?? []);
  let sourcesChecked = false;
  return {
    async baseline(incumbent, bests) {
      const checks: CheckResult[] = [];
      for (const gate of gates) checks.push(...((await gate.baseline?.(incumbent)) ?? []));
      await (bests ? judge.follow(incumbent, bests) : judge.baseline(incumbent, checks));
      if (!sourcesChecked) this.unaffected = await checkSourcesAreUsed(criteria, context, incumbent, [...gates, judge]);
      sourcesChecked = true;
      return checks;
    },

    async evaluate(candidate, agentMs) {
      const results: GateResult[] = [];
      for (const gate of gates) {
        const result = (await gate.check?.(candidate)) ?? {};
        results.push(result);
        if (result.stop) return withResults(result.stop, results);
      }
      const checks = results.flatMap((result) => result.checks ?? []);
      const verdict = await judgeCandidate(judge, candidate, agentMs, checks);
      if (verdict.status !== "kept") return withResults(verdict, results);
      for (const gate of gates) {
        const result = (await gate.confirm?.(candidate, withResults(verdict, results))) ?? {};
        results.push(result);
        if (result.stop) return withResults({ ...result.stop, flags: verdict.flags }, results);
      }
      return withResults(verdict, results);
    },

    kept: (commit) => judge.kept(commit),
    standing: () => judge.standing(),
    conclude: (start, incumbent, checks) => judge.conclude(start, incumbent, checks),
  };
}

export async function judgeCandidate(judge: Judge, candidate: Candidate, agentMs: number, checks: CheckResult[]) {
  const verdict = await judge.judge(candidate, agentMs, checks);
  const isNoisyKeep = verdict.status === "kept" && verdict.comparisons.some(({ interval }) => interval);
  return candidate.twice && isNoisyKeep ? judge.judge(candidate, agentMs, checks) : verdict;
}

function withResults<T extends Verdict>(verdict: T, results: GateResult[]): T {
  const review = results.find(({ review }) => review)?.review;
  const flags = [...(verdict.flags ?? []), ...results.flatMap(({ flags }) => flags ?? [])];
  return {
    ...verdict,
    flags: flags.filter((flag) => !review?.answered?.some((answer) => answer.flag === flag)),
    passed: results.flatMap(({ passed }) => passed ?? []),
    review,
  };
}
