import { addObservation, chanceOfWithholding, decide, FREE_USES } from "../../src/learning/trials/sequential-test.ts";
import { seeded } from "../support/random.ts";

/**
 * How a lesson's trial ends in each of many runs. `world` has the rate of success with the lesson given and withheld,
 * each a number or a function of the attempt; and in `idle`, how many lessons without effect are on trial beside it.
 */
export function simulate(runs, attempts, world) {
  const random = seeded(1);
  const rateOf = (withheld, attempt) => {
    const rate = withheld[0] ? world.withheld : world.given;
    return typeof rate === "function" ? rate(attempt) : rate;
  };
  return Array.from({ length: runs }, () => run(1 + (world.idle ?? 0), attempts, rateOf, random, true).trials[0]);
}

/** The same for a rewrite, whose trials against no lesson and against the version `before` take turns. Either can roll it back. */
export function simulateRewrite(runs, attempts, { given, withheld, before }) {
  const againstNone = simulate(2 * runs, attempts / 2, { given, withheld }).slice(runs);
  return simulate(runs, attempts / 2, { given, withheld: before }).map((end, at) => {
    const first = Math.min(
      ...[end, againstNone[at]].map(({ kind, attempt }) => (kind === "harmful" ? attempt : Infinity)),
    );
    return { kind: first < Infinity ? "worse" : undefined, attempt: 2 * first };
  });
}

/** The share of attempts that are kept, when they succeed at `rate` with all of the lessons, and never without one. */
export function keptShare(runs, attempts, lessons, rate) {
  const random = seeded(1);
  const rateOf = (withheld) => (withheld.includes(true) ? 0 : rate);
  const kept = Array.from({ length: runs }, () => run(lessons, attempts, rateOf, random).kept);
  return kept.reduce((sum, count) => sum + count) / (runs * attempts);
}

export function caughtWithin(ends, kind, limit) {
  return ends.filter((end) => end.kind === kind && end.attempt <= limit).length / ends.length;
}

function run(lessons, attempts, rateOf, random, untilFirstEnds = false) {
  const trials = Array.from({ length: lessons }, () => ({
    evidence: { given: { good: 0, bad: 0 }, withheld: { good: 0, bad: 0 }, strata: [], streak: 0 },
  }));
  let kept = 0;
  for (let attempt = 1; attempt <= attempts && !(untilFirstEnds && trials[0].kind); attempt++) {
    const chances = trials.map(({ kind, evidence }) =>
      kind || attempt <= FREE_USES ? 0 : chanceOfWithholding(evidence),
    );
    const withheld = chances.map((chance) => random() < chance);
    const missing = trials.map(({ kind }, at) => withheld[at] || kind === "harmful");
    const good = random() < rateOf(missing, attempt);
    kept += Number(good);
    for (const [at, trial] of trials.entries()) {
      if (trial.kind) continue;
      const othersWithheld = withheld.some((is, other) => is && other !== at);
      addObservation(trial.evidence, { withheld: withheld[at], chance: chances[at], good, othersWithheld });
      if (chances[at] > 0) Object.assign(trial, { kind: decide(trial.evidence)?.kind, attempt });
    }
  }
  return { trials, kept };
}
