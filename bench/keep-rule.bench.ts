// The product's whole keep rule, calibration included, on seeded scores with 5% noise in each run.
// For each machine and each of 5 seeds: 200 experiments of 20 attempts, half minimizing and half maximizing from 100,
// each calibrated afresh. Four attempts in five change nothing, and the fifth is a true 10% gain. min_gain is 10%.
// A target is met only if the worst seed meets it. Keep-if-better runs once and compares with its last keep.
//   drifting          a random walk of 1% per run, plus a ±10% wave with a period of 100 runs
//   outliers          5% of runs score 1.3 to 2 times as high
//   biased checkout   one checkout scores 2.5% higher
//   discrete          scores rounded to 1; coarse: to 10, so that most runs agree
import { flakyGuard, guardRates, machines, rates } from "../test/measure/simulation.ts";
import { target } from "./figures.ts";

const SEEDS = [1, 2, 3, 4, 5];
const share = (value) => `${(100 * value).toFixed(1)}%`;
const runs = (value) => value.toFixed(1);

async function acrossSeeds(machine, options) {
  const results = [];
  for (const seed of SEEDS) results.push(await rates(machine, { seed, ...options }));
  return (kind, field, format) => {
    const values = results.map((result) => result[kind][field]);
    const mean = format(values.reduce((sum, value) => sum + value) / values.length);
    const [low, high] = [Math.min(...values), Math.max(...values)];
    return { low, high, mean, text: `${mean} (seeds ${format(low)} to ${format(high)})` };
  };
}

export default async function () {
  for (const [name, machine] of Object.entries(machines)) {
    const figure = await acrossSeeds(machine, { experiments: 200 });
    const kept = (kind) => {
      const rule = figure(kind, "kept", share);
      return { ...rule, text: `${rule.text}; keep-if-better ${figure(kind, "naive", share).mean}` };
    };
    const [noOps, gains, cost] = [kept("noOps"), kept("gains"), figure("noOps", "runs", runs)];
    target(`${name}, no-ops kept`, noOps.text, "at most 2%", noOps.high <= 0.02);
    if (name === "steady" || name === "drifting") {
      target(`${name}, 10% gains kept`, gains.text, "at least 90%", gains.low >= 0.9);
      target(`${name}, runs per no-op`, cost.text, "at most 10", cost.high <= 10);
    } else console.log(`       ${name}, 10% gains kept: ${gains.text}; runs per no-op: ${cost.mean}`);
  }

  for (const [kind, guard] of Object.entries(flakyGuard)) {
    const results = [];
    for (const seed of SEEDS) results.push(await guardRates(guard, { experiments: 200, seed }));
    const gains = Math.min(...results.map((result) => result.gains));
    const broken = Math.max(...results.map((result) => result.broken));
    const label = `a guard that ${kind} in 10% of runs`;
    target(`${label}, gains kept`, share(gains), "at least 97%", gains >= 0.97);
    target(`${label}, attempts that break it kept`, share(broken), "none", broken === 0);
  }

  console.log("Without min_gain:");
  for (const [agent, agentMs, experiments] of [
    ["an instant agent", 0, 100],
    ["an agent as slow as 600 runs", 600_000, 15],
  ]) {
    for (const name of ["steady", "outliers"]) {
      const figure = await acrossSeeds(machines[name], { experiments, settings: {}, agentMs });
      const [noOps, gains] = ["noOps", "gains"].map((kind) => figure(kind, "kept", share).mean);
      const cost = figure("noOps", "runs", runs).mean;
      console.log(`       ${name}, ${agent}: ${noOps} of no-ops and ${gains} of gains kept, ${cost} runs per no-op`);
    }
  }
}
