import { expect, test } from "vitest";
import { compareCommits, inOvertime, OutOfTime } from "../../../src/jobs/compare/compare.ts";
import { geometricMean } from "../../../src/measure/instruments/benchmark-report.ts";
import { MetricRunner } from "../../../src/measure/metric-runner.ts";
import { metric, normal, percent, ruleContext, Simulation } from "../../measure/simulation.ts";
import { seeded } from "../../support/random.ts";

/** The share of comparisons that fail `--fail-on worse`. The time is up after `runs` runs. `slower` has each benchmark's true factor. */
async function failures({ slower, noise, runs, trials }) {
  const random = seeded(runs);
  const settings = { minGain: percent(5), ...(slower.length > 1 ? { format: "go" } : { measure: "time" }) };
  const speed = metric("speed", "minimize", settings);
  let failed = 0;
  for (let trial = 0; trial < trials; trial++) {
    const measure = (factors, { index }) => {
      if (index === runs) throw new OutOfTime();
      // One run in twenty meets a busy machine.
      const machine = Math.exp(noise * normal(random)) * (random() < 0.05 ? 1.3 + 0.7 * random() : 1);
      const times = factors.map((factor) => 1000 * factor * machine * Math.exp(0.5 * noise * normal(random)));
      const benchmarks = Object.fromEntries(times.map((time, i) => [`b${i}`, time]));
      const reports = { speed: { benchmarks, unit: "ns", direction: "minimize" } };
      return { score: geometricMean(times), ...(speed.format && { reports }) };
    };
    const host = new Simulation([speed], { speed: slower.map(() => 1) }, measure);
    const [base, other] = [host.incumbent, host.commit({ speed: slower })];
    const runner = new MetricRunner(host, ruleContext(random), [speed], [], { base, commit: other });
    let result = await compareCommits(runner, speed, base, other);
    if (result.outOfTime && result.verdict === "inconclusive") result = await inOvertime(runner, result, base, other);
    failed += result.verdict === "worse";
  }
  return failed / trials;
}

const suite = (worst) => [worst, ...Array(9).fill(1)];

test.each([0, 3, 8, 30])("changes without effect fail under once in a hundred, with time for %i runs", async (runs) => {
  for (const noise of [0.03, 0.15]) {
    expect(await failures({ slower: [1], noise, runs, trials: 500 })).toBeLessThan(0.01);
    expect(await failures({ slower: suite(1), noise, runs, trials: 300 })).toBeLessThan(0.01);
  }
});

test.each([0, 3, 8, 30])("a change that is plainly slower fails, with time for %i runs", async (runs) => {
  expect(await failures({ slower: [2], noise: 0.15, runs, trials: 200 })).toBeGreaterThan(0.9);
  expect(await failures({ slower: [1.5], noise: 0.03, runs, trials: 200 })).toBeGreaterThan(0.9);
  expect(await failures({ slower: suite(2), noise: 0.03, runs, trials: 200 })).toBeGreaterThan(0.9);
});
