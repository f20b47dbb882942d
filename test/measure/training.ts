// A night of training on a made-up machine: the product's keep rule beside one run for each idea with keep-if-better.
// Scores and effects are in standard deviations of one run, and higher is better.
import { setTimeout as sleep } from "node:timers/promises";
import { IncumbentMoved } from "../../src/core/judge.ts";
import { Slots } from "../../src/measure/slots.ts";
import { Scheduler } from "../../src/runs/scheduler.ts";
import { seeded } from "../support/random.ts";
import { metric, normal, Simulation } from "./simulation.ts";

const LEVEL = 1000;
const exponential = (random, mean) => -mean * Math.log(1 - random());

/** Each draws the true effect of an idea. */
export const ideas = {
  /** The hardest case for the count of runs, since no idea is plainly worse. */
  "clear gains, the rest without effect": (random) => (random() < 0.1 ? 4 : 0),
  "clear gains, half of the rest harmful": (random) =>
    random() < 0.1 ? 4 : random() < 0.5 ? 0 : -exponential(random, 3),
  /** Three gains in four are below two standard deviations. */
  "small gains, the rest without effect": (random) => (random() < 0.1 ? exponential(random, 1.5) : 0),
  "small gains, the rest slightly harmful": (random) =>
    random() < 0.1 ? exponential(random, 1.5) : -exponential(random, 1.5),
};

export function trainingRun(seed, measure = (truth, { random }) => truth + normal(random), settings = {}) {
  return new Simulation(
    [metric("score", "maximize", { expensive: true, ...settings })],
    { score: LEVEL },
    measure,
    seed,
  );
}

/** Nights of 100 ideas, each with a baseline of its own. Keep-if-better gets as many runs, and so more ideas. */
export async function nights(draw, { count, seed, machine = () => undefined }) {
  const seeds = seeded(seed);
  const sum = { runs: 0, gained: 0, naive: 0, noOps: 0, noOpsKept: 0, gains: 0, gainsKept: 0 };
  for (let night = 0; night < count; night++) {
    const simulation = trainingRun(seeds() * 2 ** 32, machine());
    const random = seeded(seeds() * 2 ** 32);
    const effects = Array.from({ length: 1000 }, () => draw(random));
    for (const effect of effects.slice(0, 100)) {
      const { status } = await simulation.attempt({ score: simulation.truth.score + effect });
      const kind = effect === 0 ? "noOps" : effect > 0 && "gains";
      if (!kind) continue;
      sum[kind]++;
      sum[`${kind}Kept`] += status === "kept";
    }
    sum.runs += simulation.runs.length;
    sum.gained += simulation.truth.score - LEVEL;
    sum.naive += keepIfBetter(effects.slice(0, simulation.runs.length - 1), random);
  }
  return {
    runsPerIdea: sum.runs / count / 100,
    noOpsKept: sum.noOpsKept / sum.noOps,
    gainsKept: sum.gainsKept / sum.gains,
    gained: sum.gained / count,
    naive: sum.naive / count,
  };
}

function keepIfBetter(effects, random) {
  let [truth, best] = [0, normal(random)];
  for (const effect of effects) {
    const score = truth + effect + normal(random);
    if (score > best) [truth, best] = [truth + effect, score];
  }
  return truth;
}

/**
 * The product's scheduler, slots and keep rule, with runs and turns that only wait. `effects` add up, so none conflicts.
 * A slot in `broken` fails every run after the baseline.
 */
export async function inSlots(size, effects, { seed, runMs, turnMs, broken = [] }) {
  const simulation = trainingRun(seed);
  const { context, metrics } = simulation;
  const scheduler = new Scheduler();
  const running = Array(size).fill(0);
  const found = { mostAtOnce: 0, mostInOneSlot: 0, statuses: [], said: context.said };
  let started;
  const slots = running.map((_, slot) => {
    async function run(...args) {
      if (started && broken.includes(slot))
        return { reason: "it exited", output: "", kind: "exit", metric: metrics[0] };
      found.mostInOneSlot = Math.max(found.mostInOneSlot, ++running[slot]);
      found.mostAtOnce = Math.max(found.mostAtOnce, running.filter(Boolean).length);
      await sleep(runMs);
      running[slot]--;
      return simulation.run(...args);
    }
    return { name: `GPU=${slot}`, host: Object.assign(Object.create(simulation), { run }) };
  });
  context.aside = (task) => scheduler.aside(task);
  const judge = simulation.resume(metrics, {}, new Slots(slots, context.report));
  await judge.baseline(simulation.incumbent);

  async function evaluate(effect) {
    const [base, commit] = [simulation.incumbent, simulation.commit({ score: simulation.truth.score + effect })];
    const verdict = await judge.judge({ base, commit, changed: [] }, 0).catch((error) => {
      if (!(error instanceof IncumbentMoved)) throw error;
    });
    if (verdict?.status !== "kept") return verdict?.status ?? evaluate(effect);
    simulation.incumbent = commit;
    judge.kept(commit);
    return verdict.status;
  }
  let next = 0;
  async function agent() {
    for (let n = next++; n < effects.length; n = next++) {
      await scheduler.working(() => sleep(turnMs));
      found.statuses[n] = await scheduler.evaluating(() => evaluate(effects[n]));
    }
  }
  started = performance.now();
  await Promise.all(Array.from({ length: Math.ceil(1.5 * size) }, agent));
  return { ...found, ms: performance.now() - started, gained: simulation.truth.score - LEVEL };
}
