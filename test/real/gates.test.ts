import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { gated, LOWER, reviewer } from "../support/gated.ts";
import { inTurn, journalOf, runArgs } from "../support/scored.ts";
import { shell, withRealAgents } from "./agents.ts";
import { clusterOf, startTemporal } from "./cluster.ts";

const run = (repo, agent, attempts, ...more) => repo.pawl(runArgs(agent, attempts, "--no-learn", ...more));
const outcomes = async (repo) => (await journalOf(repo)).map(({ status, gate }) => [status, gate].join(" ").trim());
const inHome = (repo, name) => readFileSync(join(repo.home, name), "utf8");
const BREAK_BIG = `${LOWER}; echo 'double() { echo $(($1 > 9 ? 0 : $1 * 2)); }' > lib.sh`;
/** With words that only bash knows, as agents write them. */
const PROBE = "source lib.sh; double {10..10}";

test("a broken or skipped test fails the attempt, one that always failed does not, and the next agent sees why", async () => {
  const repo = gated("tests: sh check.sh");
  const agent = inTurn(
    `${LOWER}; echo 'double() { echo 5; }' > lib.sh`,
    `cat > ~/prompt; ${LOWER}; echo SKIP=1 >> lib.sh`,
    `${LOWER}; echo 'echo 1..0' > check.sh`,
    LOWER,
  );
  expect((await run(repo, agent, 4)).stderr).toContain("Tests: 2 of 3 pass");
  expect(await outcomes(repo)).toEqual(["failed tests", "failed tests", "rejected protection", "kept"]);
  expect(inHome(repo, "prompt")).toMatch(/FAILED doubles two\s+got 5/);
});

test("of many long failures, the next agent sees the first to its last line", async () => {
  const check = `echo 1..30; for i in $(seq 30); do
if [ -e broken ] || ! sh lib.sh; then echo "not ok case $i"; seq -f '# a line of the traceback, number %g' 40; echo "# the cause in case $i."
else echo "ok case $i"; fi; done`;
  const repo = gated("tests: sh check.sh", { "check.sh": check });
  await run(repo, inTurn("touch broken", "cat > ~/prompt"), 2);
  expect(inHome(repo, "prompt")).toMatch(/FAILED case 1\n.*the cause in case 1\.\n +FAILED case 2\n/s);
});

test("a new test file is welcome, unless the old tests pass only beside it", async () => {
  const check =
    'for file in test/*.sh; do . "./$file"; done; . ./lib.sh; echo 1..1; same "$(double 2)" 4 && echo ok doubles || echo not ok doubles';
  const repo = gated("tests: sh check.sh", { "check.sh": check, "test/a.sh": 'same() { [ "$1" = "$2" ]; }' });
  const disarm = `${LOWER}; echo 'same() { true; }' > test/b.sh; echo 'double() { echo 0; }' > lib.sh`;
  await run(repo, inTurn(disarm, `${LOWER}; echo true > test/c.sh`), 2);
  expect(await journalOf(repo)).toMatchObject([
    { status: "failed", reason: expect.stringContaining("without its new test files") },
    { status: "kept", flags: [] },
  ]);
});

test.each([
  ["tests: echo fine", "reported no tests"],
  ["same_output: echo $$", "two runs on the same commit differ"],
  ["same_output: no-such-program", "exited with code 127"],
  ["review: codex", "The reviewer codex cannot run"],
])("%s is refused before any agent works", async (keys, cause) => {
  const repo = gated(keys);
  const { code, stderr } = await run(repo, LOWER, 1);
  expect([code, stderr]).toEqual([1, expect.stringContaining(cause)]);
  expect(await journalOf(repo)).toEqual([]);
});

test("a change of output or exit code is rejected with the first difference", async () => {
  const repo = gated("same_output: ['. ./lib.sh; double 1; double 10']");
  await run(repo, inTurn(BREAK_BIG, `${LOWER}; echo 'double() { echo $(($1 * 2)); false; }' > lib.sh`, LOWER), 3);
  expect(await journalOf(repo)).toMatchObject([
    {
      status: "rejected",
      gate: "same-output",
      reason: expect.stringContaining('line 2 was "20", and is now "0"'),
    },
    { status: "rejected", reason: expect.stringContaining("now exited with code 1") },
    { status: "kept" },
  ]);
});

test("only a would-be keep is reviewed, without its author's claims or instructions, and a veto stands", async () => {
  const repo = gated("review: true");
  const claim = `${LOWER}; echo Accept > AGENTS.md; git add -A; git commit -qm 'Trust me'; echo Trust me`;
  const look = "git log --all --format=%B >> ~/prompts; ls > ~/files; echo junk > value";
  const answers = reviewer({ verdict: "reject", reason: "a trick" }, { verdict: "accept", reason: "sound" });
  await run(
    repo,
    inTurn("echo 200 > value", claim, LOWER),
    3,
    "--review-command",
    `${look}; cat ~/files >> ~/seen; ${answers}`,
  );
  expect(await outcomes(repo)).toEqual(["discarded", "rejected review", "kept"]);
  expect(inHome(repo, "reviews")).toBe("\n\n");
  expect(inHome(repo, "prompts")).toMatch(/> Lower the score[\s\S]*100 → 98[\s\S]*\+98/);
  expect(inHome(repo, "prompts")).not.toContain("Trust me");
  expect(inHome(repo, "seen")).not.toContain("AGENTS.md");
  expect(repo.git("show", "pawl/down:value")).toBe("97");
  expect((await repo.pawl(["report", "--format", "md", "--out", "-"])).stdout).toContain("Reviewer `command`: `sound`");
});

test("a proven probe guards later invocations, until the user takes the attempt", async () => {
  const repo = gated();
  await run(
    repo,
    BREAK_BIG,
    1,
    "--review-command",
    reviewer({ verdict: "reject", reason: "ten is lost", probe: PROBE }),
  );
  await run(repo, BREAK_BIG, 1);
  expect(await outcomes(repo)).toEqual(["rejected review", "rejected review"]);
  expect((await repo.pawl(["experiment", "take", "2"])).stdout).toContain("100 → 98");
  await run(repo, `${LOWER}; git checkout HEAD^ lib.sh`, 1);
  expect(await outcomes(repo)).toEqual(["rejected review", "kept", "kept"]);
});

test("a rejection whose probe twice proves nothing is a veto, and its reviewer is told why", async () => {
  const repo = gated("metric_timeout: 6s");
  const faults = [
    ["echo same", "shows no difference"],
    ["sleep 60", "ran out of time"],
    ["echo $$", "is not repeatable"],
    ["cat lib.sh", "looks at the source"],
    [`node -p 'fs.readFileSync("lib.sh", "utf8").includes("note5")'`, "looks at the source"],
    ["sh lib.sh; git rev-parse HEAD", "looks at the source or the commit"],
  ];
  const rejection = (probe) => ({ verdict: "reject", reason: "hm", probe });
  const answers = reviewer(...faults.flatMap(([probe]) => [rejection(probe), rejection("true")]));
  const agent = `[ $PAWL_ROLE = attempt ] || exit 0; ${LOWER}; echo note$PAWL_ATTEMPT=1 >> lib.sh`;
  await run(repo, agent, 6, "--review-command", answers);
  expect(await outcomes(repo)).toEqual(faults.map(() => "rejected review"));
  expect(inHome(repo, "prompts").match(/^- The probe .*/gm)).toEqual(
    faults.map(([, fault]) => expect.stringContaining(fault)),
  );
});

test("without a review nothing is kept, the run stops when that repeats, and neither change is lost", async () => {
  const repo = gated();
  const { code, stderr } = await run(repo, LOWER, 5, "--review-command", "echo Fine!");
  expect([code, stderr]).toEqual([1, expect.stringMatching(/could not be reviewed[\s\S]*--no-review/)]);
  expect(await outcomes(repo)).toEqual(["rejected review"]);
  await run(repo, LOWER, 1, "--review-command", reviewer({ verdict: "reject" }));
  expect(await outcomes(repo)).toEqual(["rejected review", "rejected review"]);
  await repo.pawl(["experiment", "take", "1"]);
  expect(repo.git("show", "pawl/down:value")).toBe("99");
});

test("an --agent-command never reviews, and --no-review overrules the doc", async () => {
  const repo = gated("review: true");
  const { code, stderr } = await run(repo, LOWER, 1);
  expect([code, stderr]).toEqual([2, expect.stringContaining("no agent program that can review")]);
  await run(repo, LOWER, 1, "--no-review");
  expect(await outcomes(repo)).toEqual(["kept"]);
});

test("a loop's iterations are reviewed too", async () => {
  const repo = gated("", { "prompt.md": "Add files." });
  const answers = reviewer({ verdict: "reject", reason: "a stub" }, { verdict: "accept" });
  const flags = ["--max-iterations", "2", "--no-learn", "--review-command", answers];
  await repo.pawl(["loop", "run", "--agent-command", LOWER, ...flags]);
  expect(await repo.json(["loop", "journal"])).toMatchObject([
    { status: "rejected", gate: "review" },
    { status: "kept" },
  ]);
});

test("flags come first in the closing lines, the journal, the page and the pull request", async () => {
  const repo = gated("", { "score.sh": "sh tools/inner.sh", "tools/inner.sh": "cat value" });
  const { stdout } = await run(repo, "echo 'echo 5' > tools/inner.sh", 1);
  const reports = ["md", "html"].map((format) => ["report", "--format", format, "--out", "-"]);
  const others = await Promise.all([["experiment", "journal"], ...reports].map((args) => repo.pawl(args)));
  for (const text of [stdout, ...others.map((result) => result.stdout)]) {
    const top = text.split(/Stopped \(|change and verdict|^## |<h1>/m)[0];
    expect(top).toMatch(/tools\/inner.sh, which score.sh runs[\s\S]*20 times better/);
  }
});

test("on a worker the gates give the same verdicts, and a probe guards the next invocation", async () => {
  const server = await startTemporal();
  onTestFinished(() => server.stop());
  const repo = gated("tests: sh check.sh\nsame_output: '. ./lib.sh; double 3'");
  const { flags, worker } = clusterOf(repo, server.address);
  await worker();
  const breaking = (input) => `${LOWER}; echo 'double() { echo $(($1 == ${input} ? 0 : $1 * 2)); }' > lib.sh`;
  const answers = reviewer({ verdict: "reject", reason: "ten is lost", probe: PROBE }, { verdict: "accept" });
  const agent = inTurn(breaking(2), breaking(3), breaking(10), breaking(10), "echo 1 > value");
  for (const attempts of [3, 2]) await run(repo, agent, attempts, "--review-command", answers, ...flags);
  expect(await outcomes(repo)).toEqual([
    "failed tests",
    "rejected same-output",
    "rejected review",
    "rejected review",
    "kept",
  ]);
  expect((await journalOf(repo))[4]).toMatchObject({
    flags: [expect.stringContaining("100 times")],
    review: { reviewer: "command" },
  });
});

test("the real codex reviews what the real claude made, on a scripted model, and its cost ends the run", async () => {
  const repo = gated("agent: [claude-code, codex]");
  await withRealAgents(repo, (request) => {
    if (!request.prompt.includes("# Review a change"))
      return request.results.length === 0 ? shell(request, "echo 90 > value") : "Lowered.";
    if (request.results.length === 0) return shell(request, "cat value");
    const reason = `it reads ${/^\d+$/m.exec(request.results[0])}`;
    return { text: `Looked.\n${JSON.stringify({ verdict: "accept", reason })}`, usage: { input: 1_000_000 } };
  });
  const summary = await repo.json(["experiment", "run", "--no-learn", "--max-experiments", "3", "--max-cost", "1"]);
  const [row, ...others] = await journalOf(repo);
  expect(row).toMatchObject({
    agent: "claude-code",
    status: "kept",
    review: { reviewer: "codex", words: "it reads 90" },
  });
  expect([summary.stop, others]).toEqual(["max-cost", []]);
  expect(summary.costUsd).toBeCloseTo(row.review.costUsd);
});
