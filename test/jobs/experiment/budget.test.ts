import { expect, test } from "vitest";
import { project } from "../../support/fixtures.ts";
import { journalOf, RAISE, runArgs, scoredFiles } from "../../support/scored.ts";

test("a paid metric stops at the budget, and the next run judges the attempt that was left", async () => {
  const repo = project(scoredFiles("", "echo METRIC cost_usd=1; cat score.txt"));
  // The baseline takes two runs, and a keep three.
  expect(await repo.json(runArgs(RAISE, 1, "--max-cost", "3"))).toMatchObject({ stop: "max-cost", costUsd: 3 });
  expect(await repo.json(runArgs("exit 1", 1, "--max-cost", "3"))).toMatchObject({ kept: 1, costUsd: 3 });
  expect(await journalOf(repo)).toMatchObject([{ n: 1, status: "kept" }]);
});
