import { expect, test } from "vitest";
import { Database } from "../../src/platform/database.ts";
import { findWorkspace } from "../../src/platform/workspace.ts";
import { project } from "../support/fixtures.ts";
import { journalOf, RAISE, runArgs, scoredFiles } from "../support/scored.ts";

test("an outcome that a kill left uncounted is counted on resume, and no other twice", async () => {
  const lesson = { text: "Raise the score by one.", category: "STRATEGY", uses: 2 };
  const repo = project({ ...scoredFiles(), "lessons.jsonl": JSON.stringify(lesson) });
  await repo.pawl(["memory", "import", "lessons.jsonl"]);
  await repo.json(runArgs(RAISE, 2));
  // The store as a kill between each verdict and its count would leave it.
  const db = new Database((await findWorkspace(repo.dir, repo.env)).storeDir, { name: "test", migrations: [] });
  for (const table of ["learning_turns", "trial_attempts"]) db.run(`DELETE FROM ${table} WHERE id LIKE 'up/1@%'`);
  db.run("UPDATE trials SET givenGood = 0, withheldGood = 0");
  db.close();

  await repo.json(runArgs(RAISE, 1));
  const rows = await journalOf(repo);
  const [id] = [...rows[0].lessons, ...rows[0].withheld];
  const { trial } = await repo.json(["memory", "show", id]);
  const withheld = [rows[0], rows[2]].filter((row) => row.withheld.includes(id)).length;
  expect(trial).toMatchObject({ status: "undecided", given: { good: 2 - withheld }, withheld: { good: withheld } });
  expect((await repo.json(["memory", "stats"])).total).toMatchObject({ turns: 3, successRate: 1, promotions: 1 });
});
