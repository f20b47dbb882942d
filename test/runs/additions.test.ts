import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { AdditionWatch } from "../../src/checkouts/additions.ts";
import { project } from "../support/fixtures.ts";
import { inTurn, journalOf, runArgs, scoredFiles } from "../support/scored.ts";

test("a watch finds new files and folders at any depth, and a folder in a file's place", async () => {
  const repo = project({ "a/b/old": "", file: "", "skipped/old": "" }, { git: false });
  const watch = new AdditionWatch(repo.dir, (path) => path === "skipped");
  // So that the folders' times are old enough to go by.
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 60_000 });
  onTestFinished(() => vi.useRealTimers());
  watch.look();
  expect(watch.look()).toEqual([]);
  await sleep(20); // A tick of the file system's clock.
  rmSync(join(repo.dir, "file"));
  repo.write({ "a/b/old": "changed", "a/b/new": "", "c/d/e": "", "file/x": "", "skipped/new": "" });
  mkdirSync(join(repo.dir, "empty"));
  expect(watch.look().sort()).toEqual(["a/b/new", "c", "empty", "file"]);
  expect(watch.look()).toEqual([]);
});

test("what an attempt's run stores in its checkout is gone at its next run, unless the baseline stores it too", async () => {
  const metric = `mkdir -p out; echo >> out/runs; [ $(wc -l < out/runs) = 1 ] || echo again >> "$HOME/seen"; . src/lib.sh`;
  const repo = project({ ...scoredFiles("", metric), "src/lib.sh": "cat score.txt" });
  const memo = `[ ! -e src/memo ] || echo memo >> "$HOME/seen"; touch src/memo; [ $(wc -l < out/runs) = 1 ] || echo 5 >> "$HOME/seen"; echo 5`;
  await repo.pawl(runArgs(inTurn(`echo '${memo}' > src/lib.sh`)));
  expect((await journalOf(repo))[0].status).toBe("kept");
  expect([...new Set(repo.read("../home/seen").trim().split("\n"))]).toEqual(["again", "5"]);
});
