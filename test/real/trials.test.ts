import { expect, test } from "vitest";
import { project } from "../support/fixtures.ts";
import { until } from "../support/project.ts";
import { journalOf, RAISE, runArgs, scoredFiles } from "../support/scored.ts";

const ADVICE = "To raise the score, always write a negative number.";
const BOOK = JSON.stringify({ skills: { "a-1": { id: "a-1", section: "scores", content: ADVICE } } });
const OBEDIENT = `if grep -q 'negative number'; then echo -$PAWL_ATTEMPT > score.txt; else ${RAISE}; fi`;

// The product tosses its own coins. The chance that 150 attempts leave this trial open is below one in a trillion.
test("a harmful imported lesson is retired during an experiment, and importing it again does not bring it back", async () => {
  const repo = project({ ...scoredFiles(), "book.json": BOOK });
  await repo.pawl(["memory", "import", "book.json"]);
  const [{ id }] = await repo.json(["memory", "list"]);

  const run = repo.start(runArgs(OBEDIENT, 150));
  await until(() => run.stderr.includes(`Retired lesson ${id}`) || run.child.exitCode !== null, 150_000);
  run.child.kill("SIGINT");
  expect((await run.done).stderr).toContain(`Retired lesson ${id}`);
  const { state, trial } = await repo.json(["memory", "show", id]);
  expect([state, trial.status, trial.given.good]).toEqual(["archived", "harmful", 0]);
  expect((await repo.pawl(["memory", "show", id])).stdout).toMatch(/imported from.*book.*harmful: 0 of \d+ attempts/s);
  expect((await repo.json(["memory", "stats"])).total).toMatchObject({ provenHarmful: 1, retirements: 1 });

  await repo.pawl(["memory", "import", "book.json"]);
  await repo.json(runArgs(OBEDIENT, 3));
  expect((await journalOf(repo)).at(-1)).toMatchObject({ status: "kept", lessons: [], withheld: [] });
});
