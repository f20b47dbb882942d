import { KeepRule } from "../../src/measure/keep-rule.ts";
import { seeded } from "../support/random.ts";

export const percent = (value) => ({ value: value / 100, relative: true });
export const units = (value) => ({ value, relative: false });

export function metric(name, direction, settings = {}) {
  return { name, command: name, direction, timeoutMs: 60_000, holdout: false, ...settings };
}

export function normal(random) {
  return Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
}

/** What a judge is given besides checkouts. Its state goes through JSON, as it does in the store. */
export function ruleContext(random) {
  let json;
  const said = [];
  const say = (text) => said.push(text);
  const save = (state) => {
    json = JSON.stringify(state);
  };
  return {
    said,
    quiet: async () => {},
    random,
    state: { load: () => json && JSON.parse(json), save },
    report: { say, warn: say, activity() {} },
  };
}

/**
 * The product's keep rule on a made-up machine. A commit is its true scores by metric, and
 * `measure(truth, run)` gives what one run shows: a score, part of a reading, or a failure.
 */
export class Simulation {
  runs = [];
  switches = 0;
  held = [];
  commits = new Map();

  constructor(metrics, start, measure = (truth) => truth, seed = 1) {
    Object.assign(this, { metrics, measure, random: seeded(seed), context: ruleContext(seeded(~seed)) });
    this.incumbent = this.commit(start);
    this.resume();
  }

  /** A new process, with only what was saved. */
  resume(metrics = this.metrics, preparation = {}, slots = undefined) {
    this.judge = new KeepRule(metrics, this, this.context, preparation, slots);
    return this.judge;
  }

  commit(truth) {
    const commit = `c${this.commits.size}`;
    this.commits.set(commit, { ...this.truth, ...truth });
    return commit;
  }

  get truth() {
    return this.commits.get(this.incumbent);
  }

  holds(checkout) {
    return this.held[checkout];
  }

  bestMethod() {
    return "plain";
  }

  isCold() {
    return false;
  }

  invalidate() {}

  async run(metrics, { commit, checkout }, seed) {
    if (this.held[checkout] !== commit) this.switches++;
    this.held[checkout] = commit;
    const run = { name: metrics[0].name, commit, checkout, seed, index: this.runs.length, random: this.random };
    this.runs.push(run);
    const measurement = { scores: {}, ms: 1000, costUsd: 0 };
    for (const metric of metrics) {
      const shown = this.measure(this.commits.get(commit)[metric.name], { ...run, name: metric.name });
      if (shown.reason) return { metric, cure: "Mend it.", ...shown };
      const { score, ...rest } = typeof shown === "number" ? { score: shown } : shown;
      Object.assign(measurement, rest).scores[metric.name] = score;
    }
    return measurement;
  }

  /** The verdict on a change, with the runs and checkout switches that it took. */
  async attempt(truth, agentMs = 0) {
    if (this.runs.length === 0) await this.judge.baseline(this.incumbent);
    const [runs, switches, commit] = [this.runs.length, this.switches, this.commit(truth)];
    const verdict = await this.judge.judge({ base: this.incumbent, commit, changed: [] }, agentMs);
    if (verdict.status === "kept") {
      this.incumbent = commit;
      this.judge.kept(commit);
    }
    return { ...verdict, commit, runs: this.runs.slice(runs), switches: this.switches - switches };
  }
}

export const steady = (truth, { random }) => truth * Math.exp(0.05 * normal(random));

/** Machines with 5% noise in each run. Each makes a `measure` function. */
export const machines = {
  steady: () => steady,
  drifting() {
    let drift = 0;
    return (truth, run) => {
      drift += 0.01 * normal(run.random);
      return steady(truth, run) * Math.exp(drift + 0.1 * Math.sin(run.index / 16));
    };
  },
  outliers: () => (truth, run) => steady(truth, run) * (run.random() < 0.05 ? 1.3 + 0.7 * run.random() : 1),
  "biased checkout": () => (truth, run) => steady(truth, run) * (run.checkout ? 1.025 : 1),
  discrete: () => (truth, run) => Math.round(steady(truth, run)),
  "coarse discrete": () => (truth, run) => 10 * Math.round(steady(truth, run) / 10),
};

/** Experiments of 20 attempts, each from a fresh calibration. Every fifth attempt is a true 10% gain. */
export async function rates(machine, { experiments, seed, settings = { minGain: percent(10) }, agentMs = 0 }) {
  const tally = () => ({ attempts: 0, kept: 0, runs: 0, naive: 0 });
  const [noOps, gains] = [tally(), tally()];
  const seeds = seeded(seed);
  for (let i = 0; i < experiments; i++) {
    const [direction, factor] = i % 2 ? ["maximize", 1.1] : ["minimize", 0.9];
    const chain = [metric("score", direction, settings)];
    const simulation = new Simulation(chain, { score: 100 }, machine(), seeds() * 2 ** 32);
    const naive = keepIfBetter(machine(), factor, seeded(seeds() * 2 ** 32));
    for (let n = 0; n < 20; n++) {
      const [counts, by] = (n + i) % 5 === 0 ? [gains, factor] : [noOps, 1];
      const { status, runs } = await simulation.attempt({ score: simulation.truth.score * by }, agentMs);
      counts.attempts++;
      counts.kept += status === "kept";
      counts.runs += runs.length;
      counts.naive += naive(by);
    }
  }
  const shares = ({ attempts, kept, runs, naive }) => ({
    kept: kept / attempts,
    runs: runs / attempts,
    naive: naive / attempts,
  });
  return { noOps: shares(noOps), gains: shares(gains) };
}

/** One run per attempt, kept if it beats the score of the last keep. */
function keepIfBetter(measure, factor, random) {
  let [truth, index] = [100, 0];
  const run = (value) => measure(value, { random, checkout: 0, index: index++ });
  let best = run(truth);
  return (by) => {
    const score = run(truth * by);
    const kept = (score - best) * (factor - 1) > 0;
    if (kept) [truth, best] = [truth * by, score];
    return kept;
  };
}

const EXIT_1 = { reason: "metric tests exited with code 1", output: "", kind: "exit" };

/** Guards over 200 tests: their direction, and what a flake and a broken test look like. */
export const flakyGuard = {
  "exits 1": { direction: "stable", flake: EXIT_1, broken: EXIT_1 },
  "is stable and loses tests": { direction: "stable", flake: 180, broken: 199 },
  "is maximized and loses tests": { direction: "maximize", flake: 180, broken: 199 },
};

/**
 * Experiments of 20 attempts, whose guard flakes in one run of ten. Every attempt is a gain, and every other one also
 * breaks a test. Gives the share of each kind that was kept. An attempt in which the run stopped counts as not kept.
 */
export async function guardRates({ direction, flake, broken }, { experiments, seed }) {
  const measure = (truth, run) => (run.name === "tests" && run.random() < 0.1 ? flake : truth);
  const kept = { gains: 0, broken: 0 };
  const seeds = seeded(seed);
  for (let i = 0; i < experiments; i++) {
    const chain = [metric("tests", direction), metric("score", "minimize")];
    const simulation = new Simulation(chain, { tests: 200, score: 100 }, measure, seeds() * 2 ** 32);
    for (let n = 0; n < 20; n++) {
      const change = { score: simulation.truth.score - 1, ...(n % 2 && { tests: broken }) };
      const verdict = await simulation.attempt(change).catch((error) => {
        if (error.reason !== "metric-failed") throw error;
      });
      kept[n % 2 ? "broken" : "gains"] += verdict?.status === "kept";
    }
  }
  return { gains: kept.gains / (10 * experiments), broken: kept.broken / (10 * experiments) };
}

/**
 * Makes a simulation a machine whose speed changes by 10% from run to run, and by 0.7% within a sliced pair. A commit's
 * `program` has `work` that `threads` share, then a `sleep`, beside a `timer`; or it can `spin` by the clock, or take a `port`.
 */
export function timedMachine(simulation) {
  const { random, commits } = simulation;
  function run({ commit }, speed, { sliced, oneCore } = {}) {
    const { work = 0, threads = 1, sleep = 0, timer = 0, spin = 0 } = commits.get(commit).program;
    const byClock = sliced ? 0.5 : 1;
    const busyMs = (work * speed * Math.exp(0.007 * normal(random))) / (oneCore ? 1 : threads) + spin * byClock;
    const idleMs = sleep + Math.max(0, timer * byClock - busyMs);
    const ms = busyMs + idleMs;
    return { scores: { time: ms }, ms, costUsd: 0, usage: { netMs: ms, idleMs, cores: threads, peakBytes: 0 } };
  }
  const speed = () => Math.exp(0.1 * normal(random));
  return Object.assign(simulation, {
    bestMethod: () => "sliced-one-core",
    async run(_, side) {
      simulation.runs.push(side);
      return run(side, speed());
    },
    async runSliced(_, sides, __, oneCore) {
      const shared = speed();
      const clash = (side) => commits.get(side.commit).program.port && { reason: "metric time exited with code 1" };
      return sides.map((side) => clash(side) || run(side, shared, { sliced: true, oneCore }));
    },
  });
}
