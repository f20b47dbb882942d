import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { until } from "../support/project.ts";
import { inTurn, journalOf, runArgs } from "../support/scored.ts";
import { commit, series, summed } from "../support/series.ts";

const withMend = (turn, mend = "true") =>
  `if [ "$PAWL_ROLE" = mend ]; then cat > ~/mend; ${mend}\nelse cat > ~/prompt; ${turn}\nfi`;
const run = (repo, agent, ...more) => repo.json(runArgs(agent, 1, "--no-learn", ...more));
const fates = (row) => row.commits.map(({ subject, kept }) => `${subject} ${kept ? "kept" : "out"}`);
const subjects = (repo) => repo.git("log", "--reverse", "--format=%s", "main..pawl/down").split("\n");
const told = (repo, name) => readFileSync(join(repo.home, name), "utf8");

const A = commit("Lower a", "echo 200 > a");
const BREAKS = commit("Lower b", "echo 200 > b; touch broken");
const C = commit("Lower c", "echo 100 > c");

test("a commit that breaks a test costs only itself, and each other lands with its message and its gain", async () => {
  const repo = summed();
  await run(repo, withMend(series(A, BREAKS, C)));
  const [row, other] = await journalOf(repo);
  expect(other).toBeUndefined();
  expect(row).toMatchObject({ status: "kept", gate: null, scores: { score: 600 } });
  expect(fates(row)).toEqual(["Lower a kept", "Lower b out", "Lower c kept"]);
  expect(row.commits[0]).toMatchObject({ lines: 1, change: -0.25 });
  expect(row.commits[1].reason).toContain("it lost 1 passing test");
  expect(subjects(repo)).toEqual(["Lower a", "Lower c"]);
  expect(repo.git("log", "-1", "--format=%B", "pawl/down")).toContain("Pawl-Gain: score −25.0%");
  expect(repo.git("rev-parse", row.ref)).toBe(row.commits[2].commit);
  expect(told(repo, "mend")).toMatch(/Lower it\.[\s\S]*Lower b\n {2}STOPPED[\s\S]*it is broken/);
  expect((await repo.pawl(["experiment", "journal"])).stdout).toContain("1.2 left out: Lower b");
});

test.each([
  ["a fixup", "git rm -q broken; git commit -q --fixup HEAD~1"],
  ["a plain commit", commit("Oops", "rm broken; echo 200 > b; echo >> b")],
  ["an edit that is not committed", "rm broken"],
])("%s that mends a stopped commit is folded into it", async (_, mend) => {
  const repo = summed();
  await run(repo, withMend(series(A, BREAKS, C), mend));
  expect(fates((await journalOf(repo))[0])).toEqual(["Lower a kept", "Lower b kept", "Lower c kept"]);
  expect(subjects(repo)).toEqual(["Lower a", "Lower b", "Lower c"]);
  expect(repo.git("log", "--format=", "--name-only", "main..pawl/down")).not.toContain("broken");
});

test("a turn without commits is a series of one, and gets one chance to mend", async () => {
  const repo = summed();
  const mend = "echo >> ~/mends; [ $PAWL_ATTEMPT = 1 ] && rm broken || echo x > broken";
  await repo.json(
    runArgs(withMend("echo $((300 - PAWL_ATTEMPT)) > a; touch broken; echo Lower", mend), 2, "--no-learn"),
  );
  const [first, second] = await journalOf(repo);
  expect([first.status, second.status]).toEqual(["kept", "failed"]);
  expect(first.commits).toMatchObject([{ subject: "Lower", kept: true, lines: 1, change: -0.101 }]);
  expect(told(repo, "mends")).toBe("\n\n");
});

test("a mend that ruins the series does not take along what had passed", async () => {
  const repo = summed();
  await run(repo, withMend(series(A, BREAKS), `git reset -q --hard HEAD~2; ${commit("Worse", "echo 900 > a")}`));
  expect(subjects(repo)).toEqual(["Lower a"]);
});

test("without line_cost only harm is left out, and with it whatever does not pay", async () => {
  const turn = series(
    A,
    commit("Tidy", "seq 30 > notes.txt"),
    commit("Raise b", "echo 350 > b"),
    commit("Lower c a little", "(echo 295; seq 40) > c"),
    commit("Document", "seq 100 > README.md"),
  );
  const [free, priced] = [summed(), summed("line_cost: 0.1%")];
  await Promise.all([run(free, withMend(turn)), run(priced, withMend(turn))]);
  expect(subjects(free)).toEqual(["Lower a", "Tidy", "Lower c a little", "Document"]);
  expect(subjects(priced)).toEqual(["Lower a", "Document"]);
  const [{ commits }] = await journalOf(priced);
  expect(commits.map(({ lines }) => lines)).toEqual([1, 30, 1, 41, 0]);
  expect(commits[2].reason).toContain("it does harm");
  expect(commits[3].reason).toContain("41 added lines must gain 4.2%");
  expect(told(priced, "prompt")).toContain("10 added lines must gain 1%");
  expect(existsSync(join(priced.home, "mend"))).toBe(false);
});

test("a single change that does not pay for its lines is discarded", async () => {
  const repo = summed("line_cost: 0.1%");
  await run(repo, "(echo 390; seq 100) > a");
  expect(await journalOf(repo)).toMatchObject([
    { status: "discarded", reason: expect.stringContaining("does not pay") },
  ]);
});

test("a change that converts a file's line endings is told why it costs so many lines", async () => {
  const repo = summed("line_cost: 0.1%", { a: `400\n${"x\r\n".repeat(100)}` });
  await run(repo, "sed -i 's/400/390/; s/\\r//' a");
  const [{ reason }] = await journalOf(repo);
  expect(reason).toContain("101 added lines must gain 11% (100 of them only get another line ending)");
});

test("a commit that later ones need is judged with them", async () => {
  const repo = summed("line_cost: 0.1%", {
    "sum.sh": "head -qn1 a b c\n",
    "score.sh": "sh -e sum.sh > ~/terms.$$ && awk '{ s += $1 } END { print s }' ~/terms.$$\n",
  });
  const turn = series(
    commit("Prepare a", "(echo 400; echo prepared) > a"),
    commit("Lower a", "(echo 200; echo prepared) > a"),
    commit("Add d", "(echo 50; seq 10) > d"),
    commit("Use d", "echo 'head -qn1 a b d' > sum.sh"),
    commit("Prepare b at length", "(echo 300; seq 200) > b"),
    commit("Lower b a little", "(echo 290; seq 200) > b"),
  );
  repo.commit({
    ".pawl/experiments/down.md": repo
      .read(".pawl/experiments/down.md")
      .replace("tests:", "edit: [a, b, d, sum.sh]\ntests:"),
  });
  await run(repo, withMend(turn));
  expect(subjects(repo)).toEqual(["Prepare a", "Lower a", "Add d", "Use d"]);
});

test("a commit that gains nothing comes back if the others fail without it", async () => {
  const repo = summed("line_cost: 0.1%", {
    "check.sh": "echo 1..1; if ! grep -q 400 a && [ ! -e guard ]; then echo 'not ok 1 - a'; else echo 'ok 1 - a'; fi\n",
  });
  await run(repo, withMend(series(commit("Pad", "seq 9 > pad"), A, commit("Guard a", "echo x > guard"))));
  expect(subjects(repo)).toEqual(["Lower a", "Guard a"]);
});

test("what builds on a stopped commit goes with it, and a series of which nothing is left has the gate's verdict", async () => {
  const repo = summed();
  const cheat = commit("Edit the metric", "echo 'echo 1' > score.sh; echo 299 > b");
  await run(repo, withMend(series(cheat, commit("Lower b", "echo 100 > b"))));
  const [row] = await journalOf(repo);
  expect(row).toMatchObject({ status: "rejected", gate: "protection" });
  expect(row.commits[1].reason).toContain("builds on commit 1");
  expect((await repo.pawl(["experiment", "take", "1.2"])).code).toBe(2);
});

test("drop and take know the commits", async () => {
  const repo = summed("line_cost: 0.1%");
  await run(repo, withMend(series(A, commit("Lower b a little", "(echo 299; seq 40) > b"), C)));
  const files = () => ["a", "b", "c"].map((name) => repo.git("show", `pawl/down:${name}`).slice(0, 3)).join();
  await repo.json(["experiment", "drop", "1.1", "--reason", "too clever"]);
  await repo.json(["experiment", "take", "1.2"]);
  expect(files()).toBe("400,299,100");
  const [row] = await journalOf(repo);
  expect(fates(row)).toEqual(["Lower a out", "Lower b a little kept", "Lower c kept"]);
  expect(row.commits[0].reason).toContain("too clever");
  expect((await repo.pawl(["experiment", "drop", "1.4"])).stderr).toContain("#1 has 3 commits");

  await run(repo, withMend(series(A, commit("Lower c more", "echo 50 > c"))));
  expect(told(repo, "prompt")).toContain("#1.1 Lower a. Why: too clever");
  expect((await journalOf(repo))[1].commits[0].reason).toContain("brings back #1.1");
  await repo.json(["experiment", "drop", "2"]);
  await repo.json(["experiment", "drop", "1"]);
  expect(files()).toBe("400,300,300");
  await repo.json(["experiment", "take", "1.3"]);
  expect(files()).toBe("400,300,100");
  expect(fates((await journalOf(repo))[0])).toEqual(["Lower a out", "Lower b a little out", "Lower c kept"]);
});

test("a kill during the mend loses nothing but the mend", async () => {
  const repo = summed();
  const agent = withMend(series(A, BREAKS, C), "sleep 60");
  const running = repo.start(runArgs(agent, 1, "--no-learn"));
  await until(() => existsSync(join(repo.home, "mend")));
  running.child.kill("SIGKILL");
  await running.done;
  await run(repo, "false");
  expect(await journalOf(repo)).toMatchObject([{ status: "kept" }]);
  expect(subjects(repo)).toEqual(["Lower a", "Lower c"]);
});

test("of two series made at once, the second loses only the commit that conflicts", async () => {
  const repo = summed();
  const wait = "touch ~/$PAWL_ATTEMPT; until [ -e ~/1 ] && [ -e ~/2 ]; do sleep 0.05; done";
  const second = series(commit("Lower a too", "echo 250 > a"), commit("Lower b", "echo 100 > b"));
  await repo.json(runArgs(`${wait}\n${inTurn(series(A, C), second)}`, 2, "--no-learn", "--parallel", "2"));
  const rows = await journalOf(repo);
  expect(rows.map(({ status }) => status)).toEqual(["kept", "kept"]);
  expect(rows.flatMap(({ commits }) => commits.filter(({ kept }) => !kept))).toMatchObject([
    { reason: expect.stringContaining("conflicts") },
  ]);
  expect(subjects(repo)).toHaveLength(3);
});

test("a suite that takes longer than measuring runs only for a would-be keep", async () => {
  const repo = summed("", {
    "check.sh": "echo >> ~/suites; sleep 2; echo 1..1; grep -q '^[0-9]' a && echo 'ok 1 - slow'\n",
  });
  await repo.json(
    runArgs(
      inTurn("wc -l < ~/suites > ~/before; echo 500 > a", "wc -l < ~/suites > ~/after; echo 1 > a"),
      2,
      "--no-learn",
      "--no-sandbox",
    ),
  );
  expect(told(repo, "after")).toBe(told(repo, "before"));
  expect(told(repo, "suites").length).toBeGreaterThan(Number(told(repo, "after")));
});

test("later agents find each attempt's verdict, failures and diffs in a file", async () => {
  const repo = summed();
  const read = 'cat "$(dirname "$(grep -o "/[^ ]*journal.jsonl" ~/prompt)")/attempt-1.txt" > ~/seen';
  await repo.json(runArgs(withMend(inTurn(series(A, BREAKS), read)), 2, "--no-learn"));
  expect(told(repo, "seen")).toMatch(/1\.2 left out: Lower b[\s\S]*it is broken[\s\S]*-300\n\+200/);
});

test("pawl optimize ends once two turns and then a side line have found nothing", async () => {
  const repo = summed("search: adaptive");
  const agent = inTurn("echo 200 > a", "echo 300 > a", "true", "echo 310 > a", "true");
  const summary = await repo.json(["optimize", "--name", "down", "--yes", "--no-learn", "--agent-command", agent]);
  expect(summary).toMatchObject({ stop: "stalled", attempts: 5, kept: 1 });
  expect(summary.message).toBe("2 turns in a row, and then a side line, found nothing that pays");
});
