import type { JudgeContext } from "../checkouts/judge-context.ts";
import type { Criteria } from "../core/criteria.ts";
import type { Candidate, Judge } from "../core/judge.ts";
import { type CheckResult, isStopped, type KeptVerdict, type Verdict, withOpening } from "../core/verdict.ts";
import { GATES } from "../gates/all.ts";
import type { Gate, GateResult } from "../gates/gate.ts";
import { checkSourcesAreUsed } from "../gates/source-check.ts";
import { contributionOf } from "../measure/contribution.ts";
import { addedLines, noteOnEndings } from "./series/commits.ts";
import { type Evaluated, judgeSeries } from "./series/judge-series.ts";
import { describePrice, priceOf } from "./series/pricing.ts";
import { Series } from "./series/series.ts";

/** A gate that takes less comes before measuring in any case, since a failure tells the agent more than no gain does. */
const TRIVIAL_MS = 1500;
/** A gate that answers from what it remembers has not become cheap. */
const COST_DECAY = 0.9;

/** A candidate commit in, a verdict out. It neither records the verdict nor moves the branch. */
export interface Evaluator extends Pick<Judge, "kept" | "standing" | "conclude" | "contribution"> {
  /** Called before the first attempt, and again if someone else moves the branch. `bests` is as in `Judge.follow`. */
  baseline(incumbent: string, bests?: Record<string, string>): Promise<CheckResult[]>;
  evaluate(candidate: Candidate, agentMs: number): Promise<Verdict>;
  audit?: Gate["audit"];
  /** The commands that the first baseline found not to run the checkout's code. Undefined if it could not tell. */
  unaffected?: string[];
}

/** The gates, the judge, and on a would-be keep the gates again. A local run and a worker both evaluate through this. */
export function createEvaluator(criteria: Criteria, context: JudgeContext, judge: Judge): Evaluator {
  const gates = GATES.flatMap((create) => create(criteria, context) ?? []);
  const { lineCost } = criteria;
  const contribution = judge.contribution?.bind(judge);
  /** How long each gate has taken at most, lately. */
  const costs = new Map<Gate, number>();
  let sourcesChecked = false;
  /** The incumbent, and the commits that may become it. Only their artifacts stay. */
  let best = "";
  const contenders = new Set<string>();
  const pruneArtifacts = () => context.artifacts?.keepOnly([best, ...contenders]);

  async function timed<T>(gate: Gate, work: T): Promise<Awaited<T>> {
    const started = performance.now();
    const result = await work;
    costs.set(gate, Math.max(performance.now() - started, (costs.get(gate) ?? 0) * COST_DECAY));
    return result;
  }

  /** The verdict on a gain that is real, and too small for the lines that it takes. */
  async function unpaid({ base, commit, accepted }: Candidate, verdict: KeptVerdict): Promise<Verdict | undefined> {
    const gain = lineCost && !accepted ? contributionOf(judge.standing(), verdict.comparisons)?.gain : undefined;
    const lines = gain === undefined ? 0 : await addedLines(context.repository, base, commit);
    if (gain === undefined || lines === 0 || gain >= priceOf(lines, lineCost)) return undefined;
    const opening = `it does not pay, as ${describePrice(lines, lineCost)}${await noteOnEndings(context.repository, base, commit)}: `;
    return withOpening(opening, { ...verdict, status: "discarded", promising: false });
  }

  async function evaluateOne(candidate: Candidate, agentMs: number, whole: boolean): Promise<Evaluated> {
    const results: GateResult[] = [];
    async function pass(
      gate: Gate,
      ask: (other: Candidate) => Promise<GateResult | undefined> | undefined,
      flags?: string[],
    ) {
      const result = (await ask(candidate)) ?? {};
      results.push(result);
      if (!result.stop) return undefined;
      const verdict = withResults({ ...result.stop, flags }, results);
      const recheck = async (other: Candidate) => (await ask(other))?.stop;
      // A secret rejects the whole attempt, whichever of its commits holds it.
      if (verdict.gate === "secrets") return { verdict };
      // A reviewer names the commits at fault, and is not paid to look again.
      return { verdict, recheck: gate.check || verdict.gate !== "review" ? recheck : undefined };
    }
    const check = (gate: Gate, flags?: string[]) => pass(gate, (other) => timed(gate, gate.check?.(other)), flags);

    // Others build on a step of a side line even if it is discarded, so it must pass every gate.
    const measuringMs = candidate.sideStep ? undefined : judge.costMs?.();
    const costOf = (gate: Gate) => (gate.runsCommands ? Math.max(costs.get(gate) ?? 0, gate.costMs?.() ?? 0) : 0);
    const deferred = gates
      .filter((gate) => measuringMs !== undefined && costOf(gate) > Math.max(measuringMs, TRIVIAL_MS))
      .sort((a, b) => costOf(a) - costOf(b));
    for (const gate of gates.filter((each) => !deferred.includes(each))) {
      const stopped = await check(gate);
      if (stopped) return stopped;
    }

    const checks = results.flatMap((result) => result.checks ?? []);
    const measured = await judgeCandidate(judge, candidate, agentMs, checks);
    const verdict = (whole && measured.status === "kept" && (await unpaid(candidate, measured))) || measured;
    if (verdict.status !== "kept" || !whole) {
      const recheck = async (other: Candidate) => {
        const again = await judge.judge({ ...other, sideStep: true }, 0, checks);
        return faultIn(again) === faultIn(verdict) ? again : undefined;
      };
      return { verdict: withResults(verdict, results), recheck: faultIn(verdict) ? recheck : undefined };
    }

    for (const gate of deferred) {
      const stopped = await check(gate, verdict.flags);
      if (stopped) return stopped;
    }
    for (const gate of gates) {
      const soFar = withResults(verdict, results);
      // A gate may hold a gain against other findings, so a part of the series is asked with its own.
      const withOwnGain = async (other: Candidate): Promise<KeptVerdict> => {
        const own = other === candidate ? verdict : await judge.judge(other, 0, checks);
        return { ...soFar, comparisons: own.status === "kept" ? own.comparisons : [] };
      };
      const stopped = await pass(gate, async (other) => gate.confirm?.(other, await withOwnGain(other)), verdict.flags);
      if (stopped) return stopped;
    }
    return { verdict: withResults(verdict, results) };
  }

  async function evaluateAll({ series, ...candidate }: Candidate, agentMs: number): Promise<Verdict> {
    if (!series || !contribution) return (await evaluateOne(candidate, agentMs, true)).verdict;
    return judgeSeries(new Series(context.repository, candidate, series), {
      evaluate: (part, whole) => evaluateOne(part, agentMs, whole),
      contribution,
      gainElsewhere: async (before, after) => gates.find((gate) => gate.gainElsewhere)?.gainElsewhere?.(before, after),
      lineCost,
    });
  }

  return {
    async baseline(incumbent, bests) {
      const checks: CheckResult[] = [];
      best = incumbent;
      for (const gate of gates) checks.push(...((await timed(gate, gate.baseline?.(incumbent))) ?? []));
      await (bests ? judge.follow(incumbent, bests) : judge.baseline(incumbent, checks));
      if (!sourcesChecked) this.unaffected = await checkSourcesAreUsed(criteria, context, incumbent, [...gates, judge]);
      sourcesChecked = true;
      return checks;
    },

    async evaluate(candidate, agentMs) {
      contenders.add(candidate.commit);
      const verdict = await evaluateAll(candidate, agentMs).finally(() => contenders.delete(candidate.commit));
      if (verdict.status === "kept") contenders.add(verdict.tip ?? candidate.commit);
      pruneArtifacts();
      return verdict;
    },

    audit: gates.flatMap((gate) => gate.audit?.bind(gate) ?? [])[0],
    contribution,
    kept(commit) {
      judge.kept(commit);
      best = commit;
      contenders.delete(commit);
      pruneArtifacts();
    },
    standing: () => judge.standing(),
    conclude: (start, incumbent, checks) => judge.conclude(start, incumbent, checks).finally(pruneArtifacts),
  };
}

export async function judgeCandidate(judge: Judge, candidate: Candidate, agentMs: number, checks: CheckResult[]) {
  const verdict = await judge.judge(candidate, agentMs, checks);
  const isNoisyKeep = verdict.status === "kept" && verdict.comparisons.some(({ interval }) => interval);
  return candidate.twice && isNoisyKeep ? judge.judge(candidate, agentMs, checks) : verdict;
}

/** What measuring found wrong with a candidate, besides too little gain. */
function faultIn(verdict: Verdict): string | undefined {
  return verdict.status === "discarded" ? verdict.vetoedBy : isStopped(verdict) ? verdict.status : undefined;
}

function withResults<T extends Verdict>(verdict: T, results: GateResult[]): T {
  const review = results.find(({ review }) => review)?.review;
  const flags = [...(verdict.flags ?? []), ...results.flatMap(({ flags }) => flags ?? [])];
  return {
    ...verdict,
    flags: flags.filter((flag) => !review?.answered?.some((answer) => answer.flag === flag)),
    passed: results.flatMap(({ passed }) => passed ?? []),
    generated: results.find(({ generated }) => generated)?.generated,
    review,
  };
}
