import { expect, test } from "vitest";
import { describeResults } from "../../src/cli/compare-view.ts";
import { compareCommits, OutOfTime } from "../../src/jobs/compare/compare.ts";
import { MetricRunner } from "../../src/measure/metric-runner.ts";
import { metric, normal, percent, Simulation, timedMachine } from "./simulation.ts";

const time = metric("time", "minimize", { measure: "time", minGain: percent(5) });

/** A program is its `work` and `sleep` in milliseconds, and what else `timedMachine` takes. */
function machine(start, metrics = [time], seed = 1) {
  return timedMachine(new Simulation(metrics, { program: start }, undefined, seed));
}

test("in sliced pairs a 2% gain is found under noise that hides it from plain ones, and a no-op is not", async () => {
  const tally = { gains: 0, noOps: 0 };
  for (let seed = 0; seed < 100; seed++) {
    const simulation = machine({ work: 1000 }, [{ ...time, minGain: percent(2) }], seed);
    for (let n = 0; n < 3; n++) tally.noOps += (await simulation.attempt({})).status === "kept";
    tally.gains += (await simulation.attempt({ program: { work: 980 } })).status === "kept";
  }
  expect(tally.gains).toBeGreaterThanOrEqual(90);
  expect(tally.noOps).toBeLessThanOrEqual(3);
});

test("a gain stays a gain in the run's standing, though the machine has slowed down since the start", async () => {
  const simulation = machine({ work: 1000 });
  await simulation.attempt({});
  simulation.truth.program = { work: 2000 };
  expect((await simulation.attempt({ program: { work: 1600 } })).status).toBe("kept");
  const [{ start, current }] = simulation.judge.standing();
  expect(current / start).toBeCloseTo(0.8, 1);
});

test.each([
  [{ work: 1000 }, "time-sliced pairs on one core, since it uses one core and hardly waits"],
  [{ work: 1000, threads: 2 }, "time-sliced pairs, since it hardly waits, and uses more than one core"],
  [{ work: 500, sleep: 500 }, "plain pairs, since it waits for"],
  [{ work: 1000, port: true }, "plain pairs, since with two copies at once, metric time exited with code 1"],
])("the baseline of %j chooses the method, and the user and the agent are told", async (program, told) => {
  const simulation = machine(program);
  await simulation.judge.baseline("c0");
  expect(simulation.context.said.join("\n")).toContain(`time is timed in ${told}`);
  expect(simulation.judge.standing()[0].note).toMatch(/^noise .*%, resolves gains of .*a verdict on it takes about/);
});

test.each([
  ["work traded for a longer sleep", { work: 300, sleep: 1100 }, "discarded"],
  ["less work beside a longer timer", { work: 700, timer: 1200 }, "discarded"],
  ["a loop that is bounded by the clock", { spin: 1300 }, "discarded"],
  ["a gain from threads", { work: 1000, threads: 2 }, "kept"],
  ["a gain whose two copies fight over a port", { work: 500, port: true }, "kept"],
])("%s is decided by plain pairs", async (_, program, status) => {
  const simulation = machine({ work: 1000 });
  expect(await simulation.attempt({ program })).toMatchObject({
    status,
    reason: expect.stringContaining("in plain pairs"),
  });
});

test("a crash in a sliced pair is named, and a change that keeps crashing is not kept", async () => {
  const simulation = machine({ work: 1000 });
  const { run, runSliced } = simulation;
  const crash = { reason: "metric time exited with code 1", kind: "exit" };
  const crashed = new Set();
  simulation.runSliced = async (metrics, sides, ...rest) =>
    (await runSliced(metrics, sides, ...rest)).map((result, index) => {
      const { commit } = sides[index];
      return commit === "c0" || crashed.has(commit) || !crashed.add(commit) ? result : crash;
    });
  let runs = 0;
  simulation.run = async (metrics, side) => (side.commit === "c1" && ++runs > 2 ? crash : run(metrics, side));
  expect(await simulation.attempt({ program: { work: 500 } })).toMatchObject({ status: "failed" });
  const { status, flags } = await simulation.attempt({ program: { work: 500 } });
  expect([status, flags]).toEqual(["kept", [expect.stringContaining("passed only when run again")]]);
});

test.each([
  [400, /^better/],
  [990, /^inconclusive: the time ran out after 3 pairs\. .*Raise --max-time/],
])("when a comparison's time is up, %d against 1000 gets an answer that says why", async (work, answer) => {
  const simulation = machine({ work: 1000 });
  const [base, commit] = ["c0", simulation.commit({ program: { work } })];
  const { runSliced } = simulation;
  const offsets = [0.96, 1, 1.04];
  simulation.runSliced = async (metrics, sides, ...rest) => {
    if (offsets.length === 0) throw new OutOfTime();
    const results = await runSliced(metrics, sides, ...rest);
    results[sides.findIndex((side) => side.commit === commit)].scores.time *= offsets.pop();
    return results;
  };
  const runner = new MetricRunner(simulation, simulation.context, [time], [], { base, commit });
  expect(describeResults([await compareCommits(runner, time, base, commit)], { base, other: commit })).toMatch(answer);
});

test("a keep that needed another method is followed by a new baseline", async () => {
  const simulation = machine({ work: 1000 });
  await simulation.attempt({ program: { work: 1000, threads: 2 } });
  const next = await simulation.attempt({ program: { work: 900, threads: 2 } });
  expect(next).toMatchObject({ status: "kept", reason: expect.not.stringContaining("plain") });
  expect(simulation.judge.standing()[0].start).toBeGreaterThan(800);
});

test("0.5% fewer instructions are found in three pairs, unless the change is slower by the clock", async () => {
  const count = metric("count", "minimize", { measure: "instructions", minGain: percent(0.5) });
  const measure = (truth, run) => truth * (1 + (run.name === "count" ? 1e-5 : 0.01) * normal(run.random));
  const simulation = new Simulation([count], { count: 1e9, "count by the clock": 1000 }, measure);
  const slower = await simulation.attempt({ count: 0.9e9, "count by the clock": 1200 });
  expect(slower).toMatchObject({ status: "discarded", reason: expect.stringMatching(/^worse: count by the clock/) });
  const kept = await simulation.attempt({ count: 0.995e9 });
  expect(kept).toMatchObject({ status: "kept", comparisons: [{ metric: "count", pairs: 3 }] });
  expect(simulation.judge.standing()).toHaveLength(1);
});

test("a command that is too short to time is refused", async () => {
  await expect(machine({ work: 2 }).judge.baseline("c0")).rejects.toThrow(/too short to measure[\s\S]*repeat its work/);
});

test("a command that works until a clock says stop is not timed", async () => {
  const time = metric("time", "minimize", { measure: "time" });
  const simulation = timedMachine(new Simulation([time], { program: { work: 30, spin: 1000 } }));
  await expect(simulation.judge.baseline(simulation.incumbent)).rejects.toThrow("runs for a fixed time");
});

test("fixed work whose plain runs all meet a JIT's slow mode is still timed", async () => {
  const simulation = machine({ work: 160 });
  const usage = { netMs: 990, idleMs: 0, cores: 1, peakBytes: 0 };
  simulation.run = async () => ({ scores: { time: 990 }, ms: 990, costUsd: 0, usage });
  await simulation.judge.baseline("c0");
  expect(simulation.context.said.join("\n")).toContain("time is timed in");
});
