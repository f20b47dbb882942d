import { expect, test } from "vitest";
import { flakyGuard, guardRates, metric, percent, Simulation, steady } from "./simulation.ts";

const score = metric("score", "minimize");
const tests = metric("tests", "stable");
const FAILURE = { reason: "metric tests exited with code 1", output: "", kind: "exit" };

/** Gives `odd` in place of the truth on the chosen runs of one metric, counted from 1. */
function oddRuns(name, chosen, odd) {
  let n = 0;
  return (truth, run) => (run.name === name && chosen.includes(++n) ? odd : truth);
}

test.each([
  ["fails", 5, FAILURE],
  ["fails when the keep is confirmed", 6, FAILURE],
  ["loses tests", 5, 180],
  ["loses tests when the keep is confirmed", 7, 180],
])("a guard that once %s costs no gain, and is named", async (_, n, odd) => {
  const simulation = new Simulation([tests, score], { tests: 200, score: 10 }, oddRuns("tests", [n], odd));
  const { status, flags } = await simulation.attempt({ score: 9 });
  expect(status).toBe("kept");
  expect(flags).toEqual([expect.stringMatching(/flake.*metric tests|only when run again: metric tests/)]);
  expect(simulation.judge.standing()[0].note).toContain("flaky");
});

test("a flake in the baseline does not widen what a guard may lose", async () => {
  for (const guard of [tests, metric("tests", "maximize")]) {
    const simulation = new Simulation([guard, score], { tests: 200, score: 10 }, oddRuns("tests", [2], 180));
    expect((await simulation.attempt({ tests: 199, score: 9 })).status).toBe("discarded");
    expect((await simulation.attempt({ score: 9 })).status).toBe("kept");
    expect(simulation.context.said.join()).toContain("tests is flaky: metric tests did not repeat its score (180");
  }
});

test("one wrong reading leaves an exact metric exact, and the gain is kept at its true size", async () => {
  const simulation = new Simulation([score], { score: 1000 }, oddRuns("score", [5], 500));
  expect(await simulation.attempt({ score: 970 })).toMatchObject({ status: "kept", scores: { score: 970 } });
  expect(await simulation.attempt({ score: 969 })).toMatchObject({ status: "kept", runs: { length: 3 } });
});

test("a metric that was noisy for a while becomes exact again", async () => {
  const simulation = new Simulation([score], { score: 1000 }, steady);
  await simulation.attempt({});
  simulation.measure = (truth) => truth;
  for (let n = 0; n < 6; n++) await simulation.attempt({});
  expect((await simulation.attempt({ score: 999 })).status).toBe("kept");
});

test("second tries do not excuse a change that makes a guard fail every other time", async () => {
  let n = 0;
  const measure = (truth, run) => (run.name === "tests" && run.commit === "c1" && n++ % 2 === 0 ? FAILURE : truth);
  const simulation = new Simulation([tests, score], { tests: 200, score: 10 }, measure);
  expect(await simulation.attempt({ score: 9 })).toMatchObject({
    status: "failed",
    reason: expect.stringMatching(/now and then/),
  });
});

test("a failure that the incumbent shares stops the run, and a hang is not repeated", async () => {
  const simulation = new Simulation([score], { score: 10 });
  await simulation.attempt({});
  simulation.measure = () => ({ ...FAILURE, kind: "timeout" });
  expect(await simulation.attempt({ score: 9 })).toMatchObject({ status: "failed", runs: { length: 1 } });
  simulation.measure = () => FAILURE;
  await expect(simulation.attempt({ score: 9 })).rejects.toMatchObject({ reason: "metric-failed" });
});

test.each(Object.keys(flakyGuard))(
  "with a guard that %s one time in ten, gains are kept and breakage is not",
  async (kind) => {
    const { gains, broken } = await guardRates(flakyGuard[kind], { experiments: 40, seed: 3 });
    expect(gains).toBeGreaterThanOrEqual(0.97);
    expect(broken).toBe(0);
  },
);

test("a reading taken while Pawl was suspended is dropped", async () => {
  const simulation = new Simulation([score], { score: 10 }, oddRuns("score", [5], { score: 6000, suspended: true }));
  expect((await simulation.attempt({ score: 9 })).status).toBe("kept");
});

test("a command that newly fails inside a pipeline fails the attempt, and one that always did does not", async () => {
  const stages = (...commands) => commands.map((command) => ({ command, code: 1 }));
  const measure = (truth) => ({ score: truth, failedStages: truth > 0 ? stages("tsc") : stages("tsc", "bench") });
  const simulation = new Simulation([score], { score: 10 }, measure);
  expect(await simulation.attempt({ score: 0 })).toMatchObject({
    status: "failed",
    reason: expect.stringMatching(/`bench` exited/),
  });
  expect((await simulation.attempt({ score: 9 })).status).toBe("kept");
});

test("another build or setup calls for a new baseline", async () => {
  const simulation = new Simulation([score], { score: 10 });
  await simulation.attempt({});
  for (const [preparation, extra] of [
    [{ build: "make" }, 10],
    [{ build: "make", setup: "./configure" }, 20],
  ]) {
    simulation.measure = (truth) => truth + extra;
    await simulation.resume([score], preparation).baseline("c0");
    expect(simulation.judge.standing()).toMatchObject([{ start: 10 + extra, current: 10 + extra }]);
  }
});

test("metrics with one script share its runs, exact or noisy", async () => {
  const chain = ["a", "b", "c"].map((name) => metric(name, "minimize", { command: "bench", minGain: percent(20) }));
  const exact = new Simulation(chain, { a: 10, b: 10, c: 10 });
  expect((await exact.attempt({ a: 5, b: 5, c: 5 })).status).toBe("kept");
  expect(exact.runs).toHaveLength(7);
  const noisy = new Simulation(chain, { a: 10, b: 10, c: 10 }, steady);
  const { status, runs, comparisons } = await noisy.attempt({ a: 5, b: 5, c: 5 });
  expect(status).toBe("kept");
  expect(runs).toHaveLength(2 * comparisons.at(-1).pairs);
});

test("a discard is inconclusive only while its interval allows a gain worth keeping", async () => {
  const simulation = new Simulation([score], { score: 100 }, steady);
  const unsure = await simulation.attempt({ score: 99 });
  expect(unsure).toMatchObject({
    status: "discarded",
    reason: expect.stringMatching(/^inconclusive/),
    feedback: { inconclusive: true },
  });
  const worse = await simulation.attempt({ score: 150 });
  expect(worse.reason).toMatch(/^no gain/);
  expect(worse.feedback.inconclusive).toBeUndefined();
});

test("the interval of a time never falls below zero", async () => {
  const simulation = new Simulation([score], { score: 100 }, steady);
  const { comparisons } = await simulation.attempt({ score: 0 });
  expect(comparisons[0].interval[0]).toBe(0);
});
