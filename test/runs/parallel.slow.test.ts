import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/fixtures.ts";
import { until } from "../support/project.ts";
import { inTurn, journalOf, RAISE, runArgs, scoredFiles } from "../support/scored.ts";

const outcomes = async (repo) => (await journalOf(repo)).map((row) => row.status);
/** Shell that waits until a file has some text, or until the metric has seen a.txt. */
const HANDOUT = '"$PWD/../../handout"';
const afterText = (text, file) => `until grep -q '${text}' ${HANDOUT}/${file}; do sleep 0.05; done`;
const AFTER_A = 'until [ -e "$HOME/seen-a" ]; do sleep 0.05; done';

test("a candidate whose base has moved is judged on the incumbent: two gains that are harmful together are not both kept", async () => {
  const metric =
    "if [ -f a.txt ]; then touch ~/seen-a; fi; if [ -f a.txt ] && [ -f b.txt ]; then echo -1; else ls *.txt | wc -l; fi";
  const repo = project(scoredFiles("", metric));
  const agent = inTurn(
    afterText("#4", "in-flight.md"),
    `${afterText("#5", "in-flight.md")}; echo a > a.txt`,
    `${AFTER_A}; touch b.txt`,
    `echo Another a; ${AFTER_A}; echo other > a.txt`,
    `echo Last; ${AFTER_A}; cat > seen.txt`,
  );
  expect(await repo.json(runArgs(agent, 5, "--parallel", "4"))).toMatchObject({
    stop: "max-experiments",
    attempts: 5,
    kept: 2,
  });
  const rows = await journalOf(repo);
  expect(rows.map((row) => row.status)).toEqual(["unchanged", "kept", "discarded", "discarded", "kept"]);
  expect(rows[3].reason).toContain("conflicts");
  expect(repo.git("rev-list", "--reverse", "main..pawl/up").split("\n")).toEqual([1, 4].map((i) => rows[i].commit));
  expect(repo.git("show", "pawl/up:seen.txt")).toMatch(/Being tried right now.*\n- #4: Another a/);

  await repo.json(runArgs("cat > later.txt"));
  expect(repo.git("show", "pawl/up:later.txt")).toMatch(/conflicts[\s\S]*refs\/pawl\/up\/4\.\nIt is worth building on/);
});

test("a noisy metric is never measured while an agent works", async () => {
  const metric = 'ls "$BUSY" >> "$OVERLAP"; echo $((1000 + $(cat score.txt) + PAWL_SEED % 7 + $$ % 7))';
  const repo = project(scoredFiles("", metric));
  const env = { BUSY: repo.env.TMPDIR, OVERLAP: join(repo.base, "overlap") };
  const agent = `touch "$BUSY/$PAWL_ATTEMPT"; sleep 0.$((PAWL_ATTEMPT % 3 * 4)); touch $PAWL_ATTEMPT.txt; rm "$BUSY/$PAWL_ATTEMPT"`;
  repo.write({
    ".pawl/experiments/up.md": repo
      .read(".pawl/experiments/up.md")
      .replace("maximize", "maximize, noise: 3, min_gain: 50"),
  });
  await repo.json(runArgs(agent, 5, "--parallel", "3"), { env });
  expect(await outcomes(repo)).toEqual(Array(5).fill("discarded"));
  expect(readFileSync(env.OVERLAP, "utf8")).toBe("");
});

test.each(["SIGINT", "SIGKILL"])(
  "after %s the whole group's work has its refs, and the run resumes",
  async (signal) => {
    const repo = project(scoredFiles());
    const started = repo.env.TMPDIR;
    const first = repo.start(runArgs(`${RAISE}; touch ${started}/$PAWL_ATTEMPT; sleep 600`, 9, "--parallel", "3"));
    await until(() => existsSync(started) && readdirSync(started).length === 3);
    first.child.kill(signal);
    await first.done;
    await repo.json(runArgs(RAISE));
    expect(await outcomes(repo)).toEqual(["interrupted", "interrupted", "interrupted", "kept"]);
    expect([1, 2, 3].map((n) => repo.git("show", `refs/pawl/up/${n}:score.txt`))).toEqual(["1", "2", "3"]);
  },
);
