import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { retryAt } from "../../src/agents/pool.ts";
import { loopJudge } from "../../src/jobs/loop/judge.ts";
import { requireRepository } from "../../src/platform/repository.ts";
import { workspaceOf } from "../../src/platform/workspace.ts";
import { runJob } from "../../src/runs/engine.ts";
import { RunStore } from "../../src/runs/record/run-store.ts";
import { DEFAULT_LIMITS } from "../../src/runs/stop-rules.ts";
import { project } from "../support/fixtures.ts";
import { inTurn, journalOf, RAISE, runArgs, scoredFiles } from "../support/scored.ts";

/** An agent whose turns are given: each may edit a file, cost something, and ends as told. */
function scripted(name, turns, billing = "per-token") {
  return {
    name,
    check: async () => ({ ready: true, billing: { kind: billing, description: billing } }),
    async *run({ cwd, env }) {
      const { edit, costUsd = null, ...ending } = turns.length > 1 ? turns.shift() : turns[0];
      if (edit) writeFileSync(join(cwd, "score.txt"), env.PAWL_ATTEMPT);
      yield { type: "usage", inputTokens: 1, cachedTokens: 0, outputTokens: 1, costUsd };
      yield { type: "end", ending: { reason: "completed", message: "no", ...ending } };
    },
  };
}

/** Runs the engine with criteria that keep every change. */
async function runWith(agents, maxAttempts, limits = {}, parallel = 1) {
  const { dir, env } = project({ "score.txt": "0" });
  const repository = await requireRepository(dir, env);
  const store = new RunStore(workspaceOf(repository, env).storeDir);
  onTestFinished(() => store.close());
  const job = {
    name: "job",
    file: join(dir, "job.md"),
    limits: [],
    kind: "loop",
    createJudge: loopJudge,
    criteria: { settingNames: {}, checkout: { link: [] }, metrics: [], protect: [], docPaths: [] },
    goal: () => "Go.",
    brief: () => "Go.",
    stopRule: ({ attempts }) => (attempts >= maxAttempts ? { reason: "max-experiments", message: "" } : undefined),
  };
  const lines = [];
  const options = {
    job,
    repository,
    workspace: workspaceOf(repository, env),
    store,
    agents,
    sandbox: false,
    signal: new AbortController().signal,
  };
  const summary = await runJob({
    ...options,
    parallel,
    limits: { ...DEFAULT_LIMITS, ...limits },
    onLine: (_, text) => lines.push(text),
  });
  const rows = store.finished("job").map(({ n, agent, verdict }) => `${n} ${agent} ${verdict.status}`);
  return { summary, rows, lines: lines.join("\n") };
}

const limited = (ms, more) => ({ reason: "usage-limit", resetsAt: Date.now() + ms, ...more });

test("agents take turns; one at its usage limit is passed over, and the work it left is judged", async () => {
  const agents = [
    scripted("a", [{ edit: true }, limited(3_600_000)]),
    scripted("b", [{ edit: true }]),
    scripted("c", [limited(3_600_000, { edit: true })]),
  ];
  const { rows } = await runWith(agents, 5);
  expect(rows).toEqual(["1 a kept", "2 b kept", "3 c kept", "4 b kept", "5 b kept"]);
});

test("a lone agent's usage limit is waited out and counts as no attempt", async () => {
  const { rows, lines } = await runWith([scripted("a", [limited(0), { edit: true }])], 1);
  expect(lines).toContain("Waiting");
  expect(rows).toEqual(["1 a kept"]);
});

test("agents that work at once wait out a usage limit together, and leave no gap in the journal", async () => {
  const { rows, lines } = await runWith([scripted("a", [limited(0), limited(0), limited(0), {}])], 3, {}, 3);
  expect(lines).toMatch(/Waiting \S+s for/);
  expect(rows).toEqual(["1 a unchanged", "2 a unchanged", "3 a unchanged"]);
});

test("a limit that resets after --max-time ends the run at once", async () => {
  const { summary } = await runWith([scripted("a", [limited(86_400_000)])], 1);
  expect(summary).toMatchObject({ stop: "max-time", attempts: 0 });
});

test("refusals in a row wait ever longer, even when the reset time has passed", () => {
  for (const ending of [
    { reason: "overloaded" },
    { reason: "usage-limit" },
    { reason: "usage-limit", resetsAt: -5000 },
  ]) {
    const waits = [0, 1, 2, 2000].map((refusals) => retryAt(ending, refusals, 0));
    expect(waits[0]).toBeGreaterThanOrEqual(2000);
    expect(waits.slice(1, 3)).toEqual([waits[0] * 2, waits[0] * 4]);
    expect(waits[3]).toBeLessThanOrEqual(3_600_000);
  }
});

test("a bad login stops the run at once, and is no attempt", async () => {
  const { summary } = await runWith([scripted("a", [{ reason: "unavailable", message: "Log in with a login" }])], 5);
  expect(summary).toMatchObject({ stop: "agent-failed", attempts: 0, message: expect.stringContaining("Log in with") });
});

test("an agent that is refused for good hands over to the next", async () => {
  const agents = [scripted("a", [{ reason: "unavailable", message: "On hold" }]), scripted("b", [{ edit: true }])];
  const { rows, lines } = await runWith(agents, 2);
  expect(rows).toEqual(["1 b kept", "2 b kept"]);
  expect(lines).toContain("The run goes on without a.");
});

test("an agent that is denied everything stops the run after three turns, naming the command", async () => {
  const { summary, rows } = await runWith([scripted("a", [{ reason: "denied", calls: ["npm test"] }])], 9);
  expect(rows).toEqual(["1 a failed", "2 a failed", "3 a failed"]);
  expect(summary).toMatchObject({ stop: "agent-failed", message: expect.stringContaining("npm test") });
});

test("per-token spend is capped, and a subscription's notional cost is not", async () => {
  const turns = [{ edit: true, costUsd: 0.6 }];
  expect((await runWith([scripted("a", turns)], 3, { maxCostUsd: 1 })).summary).toMatchObject({
    stop: "max-cost",
    attempts: 2,
    costUsd: 1.2,
  });
  expect((await runWith([scripted("a", turns, "subscription")], 3, { maxCostUsd: 1 })).summary).toMatchObject({
    attempts: 3,
    costUsd: null,
  });
});

test("an agent that edits and then hangs is ended by its time limit; its work is judged and the run goes on", async () => {
  const repo = project(scoredFiles());
  await repo.json(runArgs(inTurn(`${RAISE}; sleep 600`, `cat >/dev/null; ${RAISE}`), 2, "--agent-timeout", "2s"));
  expect(await journalOf(repo)).toMatchObject([{ status: "kept" }, { status: "kept", costUsd: null }]);
});

test("the next prompt has the reasons, a crashed metric's output, and refs and a journal that the agent can read", async () => {
  const repo = project(scoredFiles("", 'test -f crash.txt && { echo "TypeError: boom" >&2; exit 1; }; cat score.txt'));
  const agent = inTurn(
    "touch crash.txt; echo Add a crash",
    `cat > prompt.txt; git show refs/pawl/up/1 --stat >> prompt.txt`,
  );
  await repo.json(runArgs(agent, 2));
  const prompt = repo.git("show", "refs/pawl/up/2:prompt.txt");
  for (const part of [
    "Raise the score.",
    "#1 failed: Add a crash",
    "TypeError: boom",
    "metric.sh",
    "Pawl-Attempt: up #1",
  ])
    expect(prompt).toContain(part);
  expect(JSON.parse(readFileSync(/in (\S+journal\.jsonl)/.exec(prompt)[1], "utf8").split("\n")[0])).toMatchObject({
    n: 1,
    status: "failed",
  });
});
