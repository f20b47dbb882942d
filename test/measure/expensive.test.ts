import { expect, test } from "vitest";
import { metric, normal, Simulation } from "./simulation.ts";
import { ideas, inSlots, nights, trainingRun } from "./training.ts";

const EXIT_1 = { reason: "metric score exited with code 1", output: "the queue is down", kind: "exit", ms: 10 };
const by = (simulation, effect) => simulation.attempt({ score: simulation.truth.score + effect });

test("an idea takes about one and a half runs, with hardly a false keep or a missed gain", async () => {
  const found = await nights(ideas["clear gains, the rest without effect"], { count: 20, seed: 7 });
  expect(found.runsPerIdea).toBeLessThan(1.55);
  expect(found.noOpsKept).toBeLessThanOrEqual(0.012);
  expect(found.gainsKept).toBeGreaterThanOrEqual(0.9);
});

test.each([{ ms: 90_000 }, { costUsd: 1 }])("a printed score that takes %j is expensive by default", async (cost) => {
  const measure = (truth, { random }) => ({ score: truth + normal(random), ...cost });
  const simulation = trainingRun(1, measure, { expensive: undefined });
  expect(await by(simulation, -20)).toMatchObject({ status: "discarded", runs: { length: 1 } });
  expect(simulation.runs).toHaveLength(4);
  expect(simulation.judge.standing()[0].expensive).toBe(true);
  const ordinary = trainingRun(1, measure, { expensive: false });
  expect((await by(ordinary, -20)).runs.length).toBeGreaterThan(1);
});

test.each([30, -30])("a machine that drifts by %i is noticed, fakes no gain and hides none for long", async (step) => {
  let drift = 0;
  const simulation = trainingRun(3, (truth, { random }) => truth + drift + normal(random));
  for (let n = 0; n < 25; n++) await by(simulation, -2);
  drift = step;
  for (let n = 0; n < 13; n++) expect((await by(simulation, 0)).status).toBe("discarded");
  expect(simulation.context.said.join()).toContain("has drifted");
  expect((await by(simulation, 8)).status).toBe("kept");
});

test.each([1, 2, 3])("after a keep that calms the training, small gains are found (seed %i)", async (seed) => {
  const simulation = trainingRun(seed, (truth, { random }) => truth + (truth > 1000 ? 1 : 50) * normal(random));
  expect((await by(simulation, 2000)).status).toBe("kept");
  expect((await by(simulation, 10)).status).toBe("kept");
});

test("a change that fixes a lucky seed counts as one roll of the dice", async () => {
  let sign = 1;
  const measure = (truth, { commit }) => {
    if (commit === "c0") sign *= -1;
    return commit === "c0" ? truth + sign : truth;
  };
  const simulation = trainingRun(2, measure, { noise: { value: 1, relative: false } });
  for (let n = 0; n < 120; n++) await by(simulation, -5);
  expect((await simulation.attempt({ score: 1002 })).status).toBe("discarded");
});

test("a second score from the same run vetoes a gain, at no extra runs for a discard", async () => {
  const shared = { command: "train", expensive: true };
  const chain = [metric("score", "maximize", shared), metric("speed", "maximize", shared)];
  const simulation = new Simulation(chain, { score: 1000, speed: 1000 }, (truth, { random }) => truth + normal(random));
  expect((await simulation.attempt({ score: 990, speed: 990 })).runs).toHaveLength(1);
  expect(await simulation.attempt({ score: 1050, speed: 950 })).toMatchObject({ vetoedBy: "speed" });
  expect((await simulation.attempt({ score: 1050 })).status).toBe("kept");
});

test.each([1, 2, 4, 5])("a kill after %i runs repeats none of them", async (survived) => {
  const measure = (truth, { index }) => truth + [0, 1, -1][index % 3];
  const whole = trainingRun(1, measure);
  await by(whole, 100);
  const killed = trainingRun(1, (truth, run) => {
    if (run.index < survived) return measure(truth, run);
    killed.runs.pop();
    throw new Error("killed");
  });
  const candidate = { base: "c0", commit: killed.commit({ score: 1100 }), changed: [] };
  await expect(killed.judge.judge(candidate, 0)).rejects.toThrow("killed");
  killed.measure = measure;
  expect((await killed.resume().judge(candidate, 0)).status).toBe("kept");
  expect(killed.runs).toHaveLength(whole.runs.length);
});

/** The machine is down from the first attempt on, until Pawl has waited so long. */
async function outage(expensive, lastsMs, deadline) {
  const waits = [];
  let isDown = false;
  const simulation = trainingRun(1, (truth) => (isDown ? EXIT_1 : truth), { expensive });
  await simulation.judge.baseline("c0");
  isDown = true;
  const pause = async (ms) => {
    waits.push(ms);
    isDown = waits.reduce((sum, each) => sum + each) < lastsMs;
  };
  Object.assign(simulation.context, { pause, deadline });
  return { verdict: await by(simulation, 5).catch((error) => error), waits };
}

test.each([true, false])(
  "an outage is waited out, and the attempt is not blamed (expensive: %s)",
  async (expensive) => {
    const { verdict, waits } = await outage(expensive, 30_000);
    expect(verdict.status).toBe("kept");
    expect(verdict.flags).toBeUndefined();
    expect(waits).toEqual([5000, 10_000, 20_000]);
  },
);

test("an outage stops the run after half an hour, or when its time is up", async () => {
  const { verdict, waits } = await outage(true, Number.POSITIVE_INFINITY);
  expect(verdict).toMatchObject({ reason: "metric-failed" });
  expect(waits.reduce((sum, each) => sum + each)).toBe(30 * 60_000);
  expect(await outage(true, 1, Date.now())).toMatchObject({ verdict: { reason: "metric-failed" }, waits: [] });
});

test("a change that crashes at once costs no whole run of the incumbent", async () => {
  const simulation = trainingRun(1, (truth) => (truth ? { score: truth, ms: 300_000 } : EXIT_1), {
    timeoutMs: 600_000,
  });
  await simulation.judge.baseline("c0");
  const limits = [];
  const run = simulation.run.bind(simulation);
  simulation.run = (metrics, side, seed) => {
    if (side.commit === "c0") limits.push(metrics[0].timeoutMs);
    return side.commit === "c0" ? { ...EXIT_1, kind: "timeout" } : run(metrics, side, seed);
  };
  expect((await simulation.attempt({ score: 0 })).status).toBe("failed");
  expect(limits).toEqual([10_020]);
});

const EFFECTS = Array.from({ length: 24 }, (_, n) => (n % 6 < 2 ? 50 : -50));

test("slots measure side by side, one run in each, and gains that meet are all kept on top of each other", async () => {
  const found = await inSlots(4, EFFECTS, { seed: 1, runMs: 2, turnMs: 0 });
  expect(found).toMatchObject({ mostAtOnce: 4, mostInOneSlot: 1, gained: 400 });
  expect(found.statuses).toEqual(EFFECTS.map((effect) => (effect > 0 ? "kept" : "discarded")));
});

test("a slot that keeps failing is set aside, and no attempt is blamed", async () => {
  const found = await inSlots(3, EFFECTS, { seed: 1, runMs: 2, turnMs: 0, broken: [0] });
  expect(found.statuses).toEqual(EFFECTS.map((effect) => (effect > 0 ? "kept" : "discarded")));
  expect(found.said.filter((line) => line.includes("set aside"))).toEqual([expect.stringContaining("GPU=0")]);
});
