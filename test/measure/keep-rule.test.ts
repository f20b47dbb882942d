import fc from "fast-check";
import { expect, test } from "vitest";
import { seeded } from "../support/random.ts";
import { machines, metric, normal, percent, rates, Simulation, steady, units } from "./simulation.ts";

const time = metric("time", "minimize");
const noisyTime = (truth, run) => (run.name === "time" ? truth * (1 + 0.01 * normal(run.random)) : truth);

async function statuses(simulation, ...changes) {
  const all = [];
  for (const change of changes) all.push((await simulation.attempt(change)).status);
  return all.join(" ");
}

test.each(Object.keys(machines))("with %s scores, almost no change without effect is kept", async (name) => {
  const { noOps, gains } = await rates(machines[name], { experiments: 60, seed: 7 });
  expect(noOps.kept).toBeLessThanOrEqual(0.02);
  if (name !== "steady" && name !== "drifting") return;
  expect(gains.kept).toBeGreaterThanOrEqual(0.9);
  expect(noOps.runs).toBeLessThanOrEqual(10);
});

test("a large gain is kept from pairs that share a seed, alternate and swap checkouts, whatever its sign", async () => {
  const property = fc.asyncProperty(fc.nat(), fc.integer({ min: -500, max: 500 }), async (seed, level) => {
    const simulation = new Simulation([time], { time: level }, (truth, run) => truth + normal(run.random), seed);
    const { status, runs, commit } = await simulation.attempt({ time: level - 100 });
    expect(status).toBe("kept");
    expect(runs[0].seed).toBe(runs[1].seed);
    expect(runs[0].commit).not.toBe(runs[2].commit);
    expect(new Set(runs.filter((run) => run.commit === commit).map((run) => run.checkout)).size).toBe(2);
    expect(await statuses(simulation, { time: level })).toBe("discarded");
  });
  await fc.assert(property, { seed: 1 });
});

test("changing how the seed is used is almost never a gain", async () => {
  const bySeed = (salt, { seed }) => steady(100, { random: seeded(seed + salt) });
  let kept = 0;
  for (let seed = 0; seed < 200; seed++) {
    const simulation = new Simulation([time], { time: 0 }, bySeed, seed);
    kept += (await statuses(simulation, ...Array(25).fill({}), { time: 1 })).endsWith("kept");
  }
  expect(kept).toBeLessThanOrEqual(6);
});

test("an exact discard takes one run, and a keep a fresh pair more", async () => {
  const simulation = new Simulation([{ ...time, minGain: units(2) }], { time: 10 });
  expect(await simulation.attempt({ time: 8 })).toMatchObject({ status: "kept", runs: { length: 3 }, switches: 1 });
  expect(await simulation.attempt({ time: 7 })).toMatchObject({ promising: true, runs: { length: 1 }, switches: 1 });
});

test("a lucky run that fails to repeat is no gain", async () => {
  const simulation = new Simulation([time], { time: 10 }, (truth, { index }) => truth - (index === 4));
  expect(await statuses(simulation, {})).toBe("discarded");
  expect(simulation.context.said.join()).toContain("did not repeat");
});

test("a chain keeps a pure speed-up, and an exact veto saves the timing", async () => {
  const simulation = new Simulation([time, metric("tests", "maximize")], { time: 400, tests: 84 }, noisyTime);
  expect((await simulation.attempt({ time: 300 })).reason).toMatch(
    /^time \S+ → \S+ \(−\d+%, 95% CI −\d+…−\d+, \d pairs\)$/,
  );
  expect(await simulation.attempt({ time: 1, tests: 83 })).toMatchObject({
    status: "discarded",
    runs: [{ name: "tests" }, { name: "tests" }],
  });
});

test.each([[undefined], [noisyTime]])("losses within delta cannot add up (%#)", async (measure) => {
  for (const direction of ["minimize", "stable"]) {
    const chain = [metric("time", direction, { delta: percent(20) }), metric("tests", "maximize")];
    const simulation = new Simulation(chain, { time: 100, tests: 1 }, measure);
    expect(await statuses(simulation, { time: 112, tests: 2 }, { time: 125, tests: 3 })).toBe("kept discarded");
  }
});

test("with only stable metrics, passing is enough", async () => {
  const simulation = new Simulation([metric("time", "stable")], { time: 100 }, noisyTime);
  expect(await statuses(simulation, {}, { time: 50 })).toBe("kept discarded");
});

test("declared noise skips calibration, and a slow metric is judged by few runs", async () => {
  const simulation = new Simulation([{ ...time, noise: percent(1) }], { time: 100 }, (score) => ({
    score,
    ms: 90_000,
  }));
  await simulation.attempt({ time: 101 });
  expect(simulation.runs).toHaveLength(2);
  expect(await simulation.attempt({ time: 80 })).toMatchObject({ status: "kept", runs: { length: 3 } });
});

test("a holdout guards without showing its scores or output", async () => {
  const chain = [time, metric("secret", "maximize", { holdout: true })];
  const measure = (truth) => truth || { reason: "printed 777", output: "777" };
  const simulation = new Simulation(chain, { time: 10, secret: 7770 }, measure);
  for (const [status, secret, n] of [
    ["discarded", 777, 9],
    ["failed", 0, 9],
    ["kept", 7771, 9],
    ["discarded", 7771, 9],
  ]) {
    const verdict = await simulation.attempt({ time: n, secret });
    expect(verdict.status).toBe(status);
    expect(JSON.stringify(verdict.feedback)).not.toContain("777");
  }
});

test("an incumbent that fails is retried, and then stops the run", async () => {
  let failures = 2;
  const measure = (truth, run) =>
    run.commit !== "c1" && run.index > 3 && failures-- > 0 ? { reason: "x", output: "" } : truth;
  const simulation = new Simulation([time], { time: 10 }, measure);
  expect(await statuses(simulation, { time: 9 })).toBe("kept");
  simulation.measure = (truth, run) => (run.commit === "c1" ? { reason: "x", output: "" } : truth);
  await expect(simulation.attempt({ time: 8 })).rejects.toMatchObject({ reason: "metric-failed" });
});

test("a kill just after a keep costs no calibration, and the total is measured afresh", async () => {
  const simulation = new Simulation([time], { time: 10 });
  const commit = simulation.commit({ time: 5 });
  await simulation.judge.judge({ base: "c0", commit }, 0);
  const runs = simulation.runs.length;
  await simulation.resume().baseline(commit);
  expect(await simulation.judge.conclude(commit, commit)).toEqual([]);
  expect(simulation.runs).toHaveLength(runs);
  expect(simulation.judge.standing()).toMatchObject([{ start: 10, current: 5 }]);
  expect((await simulation.judge.conclude("c0", commit)).join()).toContain("time 10 → 5 (−50%)");
  await simulation.resume([{ ...time, command: "other" }]).baseline(commit);
  expect(simulation.runs).toHaveLength(runs + 6);
});
