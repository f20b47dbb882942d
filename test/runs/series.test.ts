import { expect, test } from "vitest";
import { seriesRates } from "./series-simulation.ts";

const ten = (factor) => Array(10).fill(factor);

test("nine of ten commits that are worth 3% stay, on a noisy machine too", async () => {
  const { commits } = await seriesRates(ten(0.97), { series: 30, noise: 0.02, lineCost: 0.001, seed: 1 });
  expect(commits).toBeGreaterThan(0.9);
});

test("under one in a hundred series without effect is kept", async () => {
  const { kept } = await seriesRates(ten(1), { series: 200, noise: 0.01, seed: 2 });
  expect(kept).toBeLessThan(0.01);
});

test("commits without effect do not ride along with one that gains", async () => {
  const { commits } = await seriesRates([0.8, ...ten(1).slice(1)], {
    series: 30,
    noise: 0.007,
    lineCost: 0.001,
    seed: 3,
  });
  expect(commits).toBeLessThan(0.13);
});
