// The product's strategies and keep rule, on made-up code. A commit is a set of edits, each of which multiplies a cost.
import { judgeCandidate } from "../../../src/runs/evaluator.ts";
import { STRATEGIES } from "../../../src/runs/search/strategy.ts";
import { metric, normal, percent, Simulation } from "../../measure/simulation.ts";
import { seeded } from "../../support/random.ts";

const PLACES = 60;
const between = (random, low, high) => low + (high - low) * random();

/** Edits of the same place conflict. `gain` is a share of the cost. */
const edit = (random, gain, more = {}) => ({ place: Math.floor(random() * PLACES), gain, ...more });

/** An edit without a gain breaks the build, does harm or does nothing. */
function miss(random) {
  const kind = random();
  return edit(random, kind < 0.5 ? -between(random, 0.01, 0.15) : 0, { broken: kind < 0.15 });
}

const gains = (chance, low, high) => (random) =>
  random() < chance ? edit(random, between(random, low, high)) : miss(random);

/**
 * Each is the agent: it gives the next edit from those in its checkout. It is the same under both strategies, and
 * knows nothing of hints or side lines.
 */
export const LANDSCAPES = {
  "small gains": gains(0.4, 0.005, 0.03),
  /** One idea in four is a rewrite that costs 10% to 20%. On top of it, most edits win back 8% to 15%, three times. */
  valley(random, edits) {
    const rewrite = edits.findLast((it) => it.isRewrite);
    const unfinished = rewrite && edits.filter((it) => it.needs === rewrite).length < 3;
    if (unfinished && random() < 0.7) return edit(random, between(random, 0.08, 0.15), { needs: rewrite });
    if (random() < 0.25) return edit(random, -between(random, 0.1, 0.2), { isRewrite: true });
    return gains(0.03, 0.05, 0.1)(random);
  },
  "frequent gains": gains(0.4, 0.05, 0.12),
  "rare gains": gains(0.1, 0.05, 0.12),
  "no gains": (random) => edit(random, 0),
};

const costOf = (edits) => edits.reduce((cost, { gain }) => cost * (1 - gain), 100);

/** One run of so many turns, with `min_gain` at 5%. `noise` is one run's. Gains are true ones, as log ratios. */
export async function searchOn(landscape, search, { seed, noise, turns }) {
  const metrics = [metric("cost", "minimize", { minGain: percent(5) })];
  const measure = (truth, { random }) =>
    Number.isNaN(truth) ? { reason: "broken", output: "" } : truth * Math.exp(noise * normal(random));
  const machine = new Simulation(metrics, { cost: 100 }, measure, seed);
  const { judge } = machine;
  const editsOf = new Map([[machine.incumbent, []]]);
  const attempts = [];
  const state = () => ({ incumbent: machine.incumbent, attempts, standing: judge.standing(), metrics });
  const tally = { falseKeeps: 0, stacks: 0, noOpEdits: 0 };

  function commitOf(edits) {
    const commit = machine.commit({ cost: edits.some(({ broken }) => broken) ? Number.NaN : costOf(edits) });
    editsOf.set(commit, edits);
    return commit;
  }

  async function merge({ base, commit }, onto) {
    const [before, ours] = [editsOf.get(base), editsOf.get(onto)];
    const [own, theirs] = [editsOf.get(commit), ours].map((edits) => edits.filter((it) => !before.includes(it)));
    const all = [...ours, ...own];
    const conflicts = (it) => theirs.some(({ place }) => place === it.place) || (it.needs && !all.includes(it.needs));
    return own.some(conflicts) ? undefined : commitOf(all);
  }

  async function finish(attempt, noiseSource) {
    const base = machine.incumbent;
    const commit = await merge(attempt, base);
    machine.random = noiseSource;
    const verdict = await judgeCandidate(judge, { base, commit, changed: [], twice: Boolean(attempt.stack) }, 0, []);
    attempts.push({ ...attempt, n: attempts.length + 1, slot: 0, agentMs: 0, verdict });
    if (verdict.status !== "kept") return;
    if (costOf(editsOf.get(commit)) >= costOf(editsOf.get(base))) tally.falseKeeps++;
    machine.incumbent = commit;
    judge.kept(commit);
  }

  await judge.baseline(machine.incumbent);
  const strategy = STRATEGIES[search];
  for (let turn = 0; turn < turns; turn++) {
    const { base, parent, side } = strategy.next(state(), { slot: 0, size: 1 });
    // Turn by turn, both strategies meet the same ideas and the same noise.
    const random = seeded(seed * 1_000_003 + turn * 7919);
    const edits = [...editsOf.get(base), landscape(random, editsOf.get(base))];
    await finish({ base: side?.root ?? base, parent, side, commit: commitOf(edits) }, seeded(random() * 2 ** 32));
    for (; ; tally.stacks++) {
      const stack = await strategy.stack?.(state(), merge);
      if (!stack) break;
      await finish(
        {
          base: machine.incumbent,
          commit: stack.commit,
          stack: { members: stack.members.map(({ n }) => n) },
        },
        random,
      );
    }
  }
  const kept = editsOf.get(machine.incumbent);
  tally.noOpEdits = kept.filter(({ gain }) => gain === 0).length;
  return { ...tally, gain: Math.log(100 / costOf(kept)), runs: machine.runs.length };
}

/** Each figure's mean over `seeds` runs from `first` on, by strategy. */
export async function compareOn(landscape, { first = 1, seeds, ...options }) {
  const means = { greedy: {}, adaptive: {} };
  for (const [search, mean] of Object.entries(means)) {
    for (let seed = first; seed < first + seeds; seed++) {
      for (const [name, value] of Object.entries(await searchOn(landscape, search, { seed, ...options })))
        mean[name] = (mean[name] ?? 0) + value / seeds;
    }
  }
  return means;
}
