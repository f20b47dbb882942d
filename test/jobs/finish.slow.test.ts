import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../support/project.ts";
import { inTurn, runArgs } from "../support/scored.ts";
import { commit, series, summed } from "../support/series.ts";

const LONG = "Lower the first term, which was the largest of the three by far and so the obvious place to start";
const FILES = {
  "score.sh": "[ -e bypass ] && b=bypass || b=b; head -qn1 a $b c | awk '{ sum += $1 } END { print sum }'\n",
  "CHANGELOG.md": "# Changes\n\n- Start\n",
  "test/more.sh": "true\n",
};

/** A run with four keeps, of which the last makes the first needless. */
async function finishedRun(keys = "") {
  const repo = summed(`line_cost: 0.1%\nedit: [a, b, c, bypass, 'test/new*', CHANGELOG.md]\n${keys}`, FILES);
  const agent = inTurn(
    series(commit("Lower b", "echo 250 > b"), commit(LONG, "(echo 200; seq 40) > a")),
    series(commit("Lower c", "echo 200 > c"), commit("Bypass b", "(echo 100; seq 4) > bypass")),
  );
  await repo.json(runArgs(agent, 2, "--no-learn"));
  return repo;
}

const finish = (repo, ...flags) => repo.json(["experiment", "finish", ...flags]);
const subjects = (repo) => repo.git("log", "--reverse", "--format=%s", "main..pawl-pr/down").split("\n");

test("finish leaves out what became needless, puts the most gain per line first, and describes the rest", async () => {
  const repo = await finishedRun();
  const tip = repo.git("rev-parse", "pawl/down");
  const { stdout, stderr, code } = await repo.pawl(["experiment", "finish", "--json"]);
  expect(code, stderr).toBe(0);
  const result = JSON.parse(stdout);
  expect(result).toMatchObject({ branch: "pawl-pr/down", lines: 47, change: -0.5 });
  expect(subjects(repo)).toEqual([
    "Lower c",
    "Bypass b",
    "Lower the first term, which was the largest of the three by far",
  ]);
  expect(result.commits.map(({ change }) => change.toFixed(3))).toEqual(["-0.100", "-0.222", "-0.286"]);
  expect(repo.git("log", "--format=%B", "main..pawl-pr/down")).not.toContain("Pawl-");
  expect(repo.git("rev-parse", "pawl/down")).toBe(tip);
  expect(stderr).toContain("git push --set-upstream origin pawl-pr/down");
  expect(stderr).toContain("nothing is simplified");

  const description = readFileSync(result.description, "utf8");
  expect(description).toContain("| `score` of `sh score.sh` | 1000 | 500 | −50.0% |");
  expect(description).toContain("An agent wrote this change");
  expect(description).not.toContain("Lower b");
  repo.git("checkout", "-q", "pawl-pr/down");
  const reproduced = /```sh\n(.*)\n/.exec(description)[1];
  expect(repo.git("-c", `alias.again=!${reproduced}`, "again")).toBe("1000\n500");
  expect(repo.git("branch", "--show-current")).toBe("pawl-pr/down");

  repo.git("checkout", "-q", "main");
  repo.git("merge", "-q", "--squash", "pawl-pr/down");
  repo.commit();
  expect((await repo.pawl(runArgs("true", 1, "--no-learn"))).stderr).toContain("starts from HEAD");
});

test("--max-lines takes the best that fit, and a dropped commit is not among them", async () => {
  const repo = await finishedRun();
  expect(await finish(repo, "--max-lines", "43")).toMatchObject({ lines: 6, change: -0.3 });
  await repo.json(["experiment", "drop", "2.2"]);
  await finish(repo, "--max-lines", "5");
  expect(subjects(repo)).toEqual(["Lower c", "Lower b"]);
  expect((await repo.pawl(["experiment", "finish", "--max-lines", "0"])).stderr).toContain("No commit fits");

  repo.git("branch", "--force", "pawl-pr/down", "pawl/down");
  expect((await repo.pawl(["experiment", "finish"])).stderr).toContain("commits that Pawl did not write");
});

const REPLY = "echo 'TITLE: Lower the terms'; echo 'SUMMARY: It is 90% better. The terms were large, @team.'";

test("an agent may simplify, append to tests and the changelog, and reword, and its figures are not used", async () => {
  const repo = await finishedRun("same_output: cat CHANGELOG.md");
  const polish = `[ "$PAWL_ROLE" = finish ] || exit 1; echo 200 > a; echo true >> test/more.sh
printf '# Changes\\n\\n- Lower\\n- Start\\n' > CHANGELOG.md; git commit -qa --amend -m 'Lower a'; ${REPLY}`;
  const result = await finish(
    repo,
    "--assist-command",
    polish,
    "--review-command",
    `cat > ~/review; echo '{"verdict":"accept"}'`,
  );
  expect(result).toMatchObject({ title: "Lower the terms", lines: 7, change: -0.5 });
  expect(subjects(repo)).toEqual(["Lower c", "Bypass b", "Lower a"]);
  expect(readFileSync(result.description, "utf8")).toMatch(/^The terms were large, `@team.`\n/);
  expect(readFileSync(join(repo.home, "review"), "utf8")).toContain("test/more.sh");
});

test.each([
  ["loses gain", "echo 210 > a", "loses some of the gain"],
  ["rewrites a test", "echo : > test/more.sh", "test/more.sh"],
  ["breaks a test", "rm c; echo 200 > c; touch test/new; sed -i s/broken/c/ check.sh", "check.sh"],
])("what an agent makes of it is left out if it %s", async (_, edit, reason) => {
  const repo = await finishedRun();
  const { stdout, stderr } = await repo.pawl([
    "experiment",
    "finish",
    "--json",
    "--assist-command",
    `${edit}; ${REPLY}`,
  ]);
  expect(JSON.parse(stdout)).toMatchObject({ lines: 47, change: -0.5 });
  expect(stderr).toMatch(new RegExp(`is left out.*${reason}`));
  expect(subjects(repo)).toHaveLength(3);
});

test("after a kill, finish does not pay for the agent's turn again", async () => {
  const repo = await finishedRun();
  const assist = ["--assist-command", `echo >> ~/turns; echo 200 > a; ${REPLY}`, "--no-sandbox"];
  const running = repo.start(["experiment", "finish", ...assist, "--review-command", "touch ~/reviewing; sleep 60"]);
  await until(() => existsSync(join(repo.home, "reviewing")), 120_000);
  running.child.kill("SIGKILL");
  await running.done;
  expect(await finish(repo, ...assist)).toMatchObject({ title: "Lower the terms", lines: 7 });
  expect(readFileSync(join(repo.home, "turns"), "utf8")).toBe("\n");
});

test("the report names the command, lists each commit, and sets gain against lines", async () => {
  const repo = await finishedRun();
  const [page, text] = ["r.html", "r.md"].map((name) => join(repo.home, name));
  for (const file of [page, text]) await repo.pawl(["report", "--out", file]);
  expect(readFileSync(text, "utf8")).toMatch(
    /measured by `sh score.sh`[\s\S]*2\.2 kept: Bypass b[\s\S]*\| 2\.00× \| 48 \|/,
  );
  expect(readFileSync(page, "utf8")).toContain("Gain against lines added");
});
