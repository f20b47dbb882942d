import { memoize } from "../../core/memoize.ts";

/** A lesson is always given this many times before it can be withheld. */
export const FREE_USES = 2;
/** By Ville's inequality, a ratio that is fair under "no effect" ever gets this high with a chance of at most 4%. */
export const DECISIVE = 25;
/** The chance of withholding a lesson that is strongly suspected, and one whose record is mostly good. */
const CHANCE = { most: 1 / 2, least: 1 / 64 };
/** This many suspicious attempts in a row outweigh a good record. */
const LONG_STREAK = 3;

export interface Arm {
  good: number;
  bad: number;
}

export interface Outcomes {
  given: Arm;
  withheld: Arm;
}

/** The attempts in which the lesson was withheld at random with one particular chance. */
export interface Stratum extends Outcomes {
  chance: number;
}

/** `given` and `withheld` count every attempt. Only the randomised ones, in `strata`, can show an effect. */
export interface Evidence extends Outcomes {
  strata: Stratum[];
  /** How many of the latest attempts in a row had the lesson and went badly, or lacked it and went well. */
  streak: number;
}

export interface Observation {
  withheld: boolean;
  /** The chance that it had of being withheld. */
  chance: number;
  good: boolean;
  /** Another lesson was withheld from the same attempt. */
  othersWithheld: boolean;
}

export interface TrialResult {
  /** `worse` is `harmful` in a trial against the version before. */
  kind: "harmful" | "worse" | "helpful";
  /** The likelihood ratio that decided it. */
  odds: number;
}

const RATES = [0.02, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98];
const logit = (rate: number) => Math.log(rate / (1 - rate));
/** The effects that are looked for. Small ones take thousands of attempts, and would only dilute the rest. */
const EFFECTS = RATES.flatMap((high) =>
  RATES.filter((low) => logit(high) - logit(low) > 1.2).map((low) => ({ high, low })),
);

export function noOutcomes(): Outcomes {
  return { given: { good: 0, bad: 0 }, withheld: { good: 0, bad: 0 } };
}

/** Adds an attempt to `evidence`, in place. */
export function addObservation(evidence: Evidence, { withheld, chance, good, othersWithheld }: Observation): void {
  if (chance > 0 && !evidence.strata.some((it) => it.chance === chance))
    evidence.strata.push({ chance, ...noOutcomes() });
  for (const outcomes of [evidence, ...evidence.strata.filter((it) => it.chance === chance)])
    outcomes[withheld ? "withheld" : "given"][good ? "good" : "bad"]++;
  // A failure while another lesson was missing raises no suspicion. So the next attempt has every lesson: needed
  // lessons do not put each other on trial, and a run that only fails still reaches its stall limit.
  const suspicious = withheld ? good : !good && !othersWithheld;
  evidence.streak = suspicious ? evidence.streak + 1 : 0;
}

/** The chance of withholding the lesson from the next attempt. It is 0 or a power of two, so strata stay few. */
export function chanceOfWithholding({ given, strata, streak }: Evidence): number {
  if (streak === 0) return 0;
  const [harm, help] = [odds("harmful", strata), odds("helpful", strata)];
  if (given.bad <= given.good && streak < LONG_STREAK && harm <= help) return CHANCE.least;
  return Math.max(CHANCE.least, CHANCE.most / 2 ** Math.max(0, Math.floor(Math.log2(help))));
}

/** It may be asked after every attempt. Undefined while the evidence leaves it open. */
export function decide(evidence: Evidence): TrialResult | undefined {
  const results: TrialResult[] = [
    { kind: "harmful", odds: odds("harmful", evidence.strata) },
    { kind: "helpful", odds: odds("helpful", evidence.strata) },
  ];
  return results.find(({ odds }) => odds >= DECISIVE);
}

export function size({ good, bad }: Arm): number {
  return good + bad;
}

export function attemptsIn({ given, withheld }: Outcomes): number {
  return size(given) + size(withheld);
}

function mixture(logRatios: number[]): number {
  return logRatios.reduce((sum, logRatio) => sum + Math.exp(logRatio), 0) / logRatios.length;
}

/**
 * The likelihood ratio of which arm each outcome fell in. Without an effect, the arm depends only on our own random
 * choice, whatever the rate of success and however it drifts as a run gets harder.
 */
function odds(kind: "harmful" | "helpful", strata: Stratum[]): number {
  const logRatios = EFFECTS.map(() => 0);
  for (const { given, withheld, chance } of strata) {
    for (const [at, weight] of weightsAt(chance)[kind].entries())
      logRatios[at] = (logRatios[at] ?? 0) + weighted(given, weight.given) + weighted(withheld, weight.withheld);
  }
  return mixture(logRatios);
}

function weighted(arm: Arm, weight: Arm): number {
  return arm.good * weight.good + arm.bad * weight.bad;
}

/** For each effect, what one outcome adds to the log likelihood ratio. */
const weightsAt = memoize((chance: number) => {
  const weightsFor = (ifGiven: number, ifWithheld: number): Outcomes => {
    const overall = ifGiven * (1 - chance) + ifWithheld * chance;
    const arm = (rate: number) => ({ good: Math.log(rate / overall), bad: Math.log((1 - rate) / (1 - overall)) });
    return { given: arm(ifGiven), withheld: arm(ifWithheld) };
  };
  return {
    harmful: EFFECTS.map(({ high, low }) => weightsFor(low, high)),
    helpful: EFFECTS.map(({ high, low }) => weightsFor(high, low)),
  };
});
