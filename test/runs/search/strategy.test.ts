import { expect, test } from "vitest";
import { hintFor, STRATEGIES } from "../../../src/runs/search/strategy.ts";
import { drawDashboard } from "../../../src/tui/dashboard.ts";
import { styleFor } from "../../../src/tui/style.ts";
import { finishedAttempt, runRecord } from "../../support/run-records.ts";
import { compareOn, LANDSCAPES } from "./landscapes.ts";

const { adaptive } = STRATEGIES;
const { standing } = runRecord();

/** A discard that took `ms` from 100 to `after`. */
function discard(n, after, { verdict, ...more } = {}) {
  const attempt = { ...finishedAttempt(n, "discarded"), base: "best", commit: `c${n}`, ...more };
  const comparisons = [{ metric: "ms", before: 100, after, pairs: 1 }];
  return { ...attempt, verdict: { ...attempt.verdict, promising: after < 100, comparisons, ...verdict } };
}

const stateOf = (attempts) => ({
  incumbent: "best",
  attempts,
  standing,
  metrics: [{ name: "ms", minGain: { value: 5, relative: false } }],
});
const stacked = async (...attempts) =>
  (await adaptive.stack(stateOf(attempts), async () => "merged"))?.members.map(({ n }) => n);
const next = (attempts, slot = 0) => adaptive.next(stateOf(attempts), { slot, size: 2 });
const misses = (from, length) => Array.from({ length }, (_, i) => discard(from + i, 110));
const step = (n, number, after, verdict = {}) => {
  const [parent, from] = number === 1 ? [null, "best"] : [n - 1, `c${n - 1}`];
  return discard(n, after, { parent, verdict, side: { step: number, root: "best", from } });
};

test("near-misses are stacked once they add up, and never again with all that failed together", async () => {
  expect(await stacked(discard(1, 98), discard(2, 98))).toBeUndefined();
  const pair = [discard(1, 96), discard(2, 97)];
  expect(await stacked(...pair)).toEqual([1, 2]);
  const failed = { ...finishedAttempt(3, "failed"), stack: { members: [1, 2] } };
  expect(await stacked(...pair, failed)).toBeUndefined();
  expect(await stacked(...pair, failed, discard(4, 98))).toEqual([1, 4]);
});

test("one slot opens a side line after five misses, and after a fruitless line only after ten", () => {
  expect(next(misses(1, 4)).side).toBeUndefined();
  expect(next(misses(1, 5)).side).toMatchObject({ step: 1 });
  expect(next(misses(1, 5), 1).side).toBeUndefined();
  const line = [1, 2, 3, 4].map((n) => step(n, n, 120));
  expect(next([...line, ...misses(5, 9)]).side).toBeUndefined();
  expect(next([...line, ...misses(5, 10)]).side).toMatchObject({ step: 1 });
});

test("a line goes on while it improves, passes over a step that moved a guard, and leaves its gains to be tried alone", async () => {
  const line = [step(1, 1, 130), step(2, 2, 130), step(3, 3, 130), step(4, 4, 120)];
  expect(next(line)).toMatchObject({ base: "c4", side: { step: 5 } });
  expect(await stacked(...line)).toBeUndefined();
  expect(await stacked(...line, step(5, 5, 125))).toEqual([4]);
  expect(next([line[0], step(2, 2, 90, { vetoedBy: "tests" })])).toMatchObject({ base: "c1", side: { step: 3 } });
});

test("up to eight agents never share a hint, however many turns each has taken", () => {
  for (let size = 2; size <= 8; size++) {
    const bySlot = Array.from({ length: size }, (_, slot) => new Set([0, 1, 2, 3].map((n) => hintFor(slot, size, n))));
    expect(new Set(bySlot.flatMap((hints) => [...hints])).size).toBe(
      bySlot.reduce((sum, hints) => sum + hints.size, 0),
    );
  }
});

test("the dashboard draws a side line beside the branch", () => {
  const kept = { ...finishedAttempt(4, "kept"), parent: null };
  const attempts = [step(1, 1, 130), step(2, 2, 120), discard(3, 110, { parent: null }), kept];
  const frame = { columns: 60, rows: 17, now: 0, style: styleFor({ NO_COLOR: "1" }), hint: "" };
  const lines = drawDashboard("speed", { run: runRecord(), tally: {}, attempts, kept: [], log: [] }, frame);
  expect(lines.join("\n")).toMatch(/\n├─○ 1 disc.*\n│ │ .*\n│ ○ 2 disc.*\n│ {3}.*\n├─○ 3 disc.*\n│ .*\n● {3}4 kept/);
});

test.for(["small gains", "valley"])("on a landscape of %s, adaptive search gains more than greedy", async (name) => {
  const { greedy, adaptive } = await compareOn(LANDSCAPES[name], { seeds: 3, noise: 0.03, turns: 60 });
  expect(adaptive.gain).toBeGreaterThan(1.5 * greedy.gain);
});
