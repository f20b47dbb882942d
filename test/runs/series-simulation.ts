import { judgeSeries } from "../../src/runs/series/judge-series.ts";
import { Series } from "../../src/runs/series/series.ts";
import { metric, normal, Simulation } from "../measure/simulation.ts";

/** Independent commits of ten lines on a made-up machine. Each multiplies the time by its factor. */
class SimulatedSeries extends Series {
  constructor(simulation, factors) {
    const commits = factors.map((factor, index) => ({
      commit: `${index}`,
      subject: "",
      lines: 10,
      paths: ["a"],
      factor,
    }));
    super(undefined, { base: simulation.incumbent }, commits);
    Object.assign(this, { simulation, tips: new Map() });
  }

  async apply(members = this.included) {
    const key = members.map(({ commit }) => commit).join();
    const time = members.reduce((product, { factor }) => product * factor, 1000);
    if (!this.tips.has(key)) this.tips.set(key, this.simulation.commit({ time }));
    const tip = this.tips.get(key);
    return { tip, applied: new Map(members.map((member) => [member, { commit: tip }])), conflicting: [] };
  }

  applyWithGains() {
    return this.apply();
  }

  async noteOnEndings() {
    return "";
  }

  async candidate({ tip }) {
    return { base: this.simulation.incumbent, commit: tip, changed: ["a"] };
  }
}

/** The product's judging of series, where a run's time has this much `noise`. Gives shares, and runs for each series. */
export async function seriesRates(factors, { series, noise, lineCost, seed }) {
  const totals = { kept: 0, commits: 0, runs: 0 };
  for (let n = 0; n < series; n++) {
    const measure = (truth, { random }) => truth * Math.exp(noise * normal(random));
    const simulation = new Simulation(
      [metric("time", "minimize", { measure: "time" })],
      { time: 1000 },
      measure,
      seed + n,
    );
    const { judge, runs } = simulation;
    await judge.baseline(simulation.incumbent);
    const before = runs.length;
    const verdict = await judgeSeries(new SimulatedSeries(simulation, factors), {
      evaluate: async (candidate) => ({ verdict: await judge.judge(candidate, 10 * 60_000) }),
      contribution: (...args) => judge.contribution(...args),
      lineCost,
    });
    totals.kept += verdict.status === "kept";
    totals.commits += verdict.commits.filter(({ kept }) => kept).length / factors.length;
    totals.runs += runs.length - before;
  }
  return { kept: totals.kept / series, commits: totals.commits / series, runs: totals.runs / series };
}
