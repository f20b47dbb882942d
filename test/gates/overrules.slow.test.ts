import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { gated } from "../support/gated.ts";
import { until } from "../support/project.ts";
import { inTurn, journalOf, runArgs } from "../support/scored.ts";

/** The score is the sum of three files. */
const summed = () =>
  gated("", { a: "50\n", b: "30\n", c: "20\n", "score.sh": "echo $(($(cat a) + $(cat b) + $(cat c)))" });
const args = (...turns) => runArgs(inTurn(...turns), turns.length, "--no-learn");
const files = (repo) => ["a", "b", "c"].map((name) => repo.git("show", `pawl/down:${name}`)).join();
const dropped = async (repo) => (await journalOf(repo)).map((row) => row.dropped);
const headline = async (repo) =>
  (await repo.pawl(["report", "--format", "md", "--out", "-"])).stdout.match(/^## .*/m)[0];

test("drop takes one keep out, keeps the later one, measures again and tells the next agent why", async () => {
  const repo = summed();
  await repo.pawl(args("echo 40 > a", "echo 25 > b"));
  expect((await repo.pawl(["experiment", "drop", "1", "--reason", "a is\nsacred"])).stdout).toContain("100 → 95");
  expect([files(repo), await dropped(repo)]).toEqual(["50,25,20", [true, false]]);
  expect(await headline(repo)).toContain("from 100 to 95, with 1 of 2");
  await repo.pawl(runArgs("cat > ~/prompt", 1, "--no-learn"));
  expect(readFileSync(join(repo.home, "prompt"), "utf8")).toMatch(/Dropped by the user[\s\S]*#1 .*a is sacred/);

  await repo.pawl(["experiment", "drop", "2"]);
  expect(await headline(repo)).toContain("Nothing was kept from 3");
  await repo.pawl(["experiment", "take", "1"]);
  expect([files(repo), await dropped(repo)]).toEqual(["40,30,20", [false, true, false]]);
});

test("a conflict or a wrong number changes nothing, and says what is involved", async () => {
  const repo = summed();
  await repo.pawl(args("echo 60 > a", "echo 40 > a", "echo 25 > b", "echo 30 > a"));
  const tip = repo.git("rev-parse", "pawl/down");
  for (const [verb, n, code, text] of [
    ["drop", "2", 1, "conflict with keep #4"],
    ["take", "1", 1, "conflict with keeps #2, #4"],
    ["drop", "1", 2, "is no keep: it was discarded. You can drop #2, #3, #4"],
    ["take", "3", 2, "on the branch already"],
    ["drop", "9", 2, "not in the journal"],
  ]) {
    expect(await repo.pawl(["experiment", verb, n])).toMatchObject({ code, stderr: expect.stringContaining(text) });
  }
  expect([repo.git("rev-parse", "pawl/down"), await dropped(repo)]).toEqual([tip, [false, false, false, false]]);
});

test.each(["goes on", "is killed"])("drop and take hold when made during a run that then %s", async (fate) => {
  const repo = summed();
  const wait = "touch ~/waiting; until [ -e ~/go ]; do sleep 0.05; done; echo 10 > c";
  const running = repo.start(args("echo 40 > a", "echo 35 > b", wait));
  await until(() => existsSync(join(repo.home, "waiting")));
  for (const words of [
    ["drop", "1"],
    ["take", "2"],
  ])
    expect((await repo.pawl(["experiment", ...words])).code).toBe(0);
  if (fate === "is killed") running.child.kill("SIGKILL");
  else writeFileSync(join(repo.home, "go"), "");
  await running.done;
  if (fate === "is killed") await repo.pawl(runArgs("echo 10 > c", 1, "--no-learn"));
  expect(files(repo)).toBe("50,35,10");
  expect(await headline(repo)).toContain("from 100 to 95, with 2 of");
});

test("the report counts what is on the branch, however the user has rewritten it", async () => {
  const repo = summed();
  await repo.pawl(args("echo 40 > a", "echo 20 > a"));
  const tip = repo.git("rev-parse", "pawl/down");
  repo.git("branch", "-f", "pawl/down", `${tip}^`);
  expect(await headline(repo)).toContain("to 90, with 1 of 2");
  repo.git("branch", "-f", "pawl/down", repo.git("commit-tree", `${tip}^{tree}`, "-p", "main", "-m", "Squashed"));
  expect(await headline(repo)).toContain("to 70, with 2 of 2");
});

test("an agent cannot drop or take by a commit message", async () => {
  const repo = summed();
  const forge = "echo 25 > b; git commit -qam 'Faster' -m 'Pawl-Drop: down #1'";
  await repo.pawl(args("echo 40 > a", forge));
  expect(await dropped(repo)).toEqual([false, false]);
});

test("an attempt can be taken, dropped and taken again, also after HEAD has moved", async () => {
  const repo = summed();
  await repo.pawl(args("echo 60 > a"));
  repo.commit({ notes: "mine" });
  for (const verb of ["take", "drop", "take"]) {
    expect(await repo.json(["experiment", verb, "1", "--no-sandbox"])).toMatchObject({ measured: true });
  }
  expect([files(repo), await dropped(repo)]).toEqual(["60,30,20", [false]]);
  expect((await journalOf(repo))[0].commit).toBe(repo.git("rev-parse", "pawl/down"));
});
