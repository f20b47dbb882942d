/** A run's record and attempts, for tests of what reads them. */
export function runRecord(invocation = {}, run = {}) {
  const name = run.name ?? "speed";
  return {
    name,
    kind: "experiment",
    file: `${name}.md`,
    branch: `pawl/${name}`,
    repository: "/repo",
    start: "a".repeat(40),
    incumbent: "b".repeat(40),
    firstAttempt: 1,
    standing: [
      { metric: "tests", direction: "stable", holdout: false, start: 8, current: 8 },
      { metric: "ms", direction: "minimize", holdout: false, start: 400, current: 100 },
    ],
    ...run,
    invocation: {
      pid: 2 ** 30, // No process has it.
      tag: "tag",
      startedAt: 0,
      limits: { maxTimeMs: 8 * 3_600_000, maxCostUsd: 20, agentTimeoutMs: 60_000 },
      agents: ["codex"],
      activity: "codex: npm test",
      spend: { billed: 1.5, notional: null },
      ...invocation,
    },
  };
}

export function finishedAttempt(n, status, { summary = `Idea ${n}`, reason = `Reason ${n}`, scores = {} } = {}) {
  return {
    n,
    phase: "finished",
    agent: "codex",
    base: "a".repeat(40),
    commit: "b".repeat(40),
    changed: [],
    slot: 0,
    startedAt: 0,
    ending: { reason: "completed" },
    summary,
    costUsd: null,
    agentMs: 1,
    seconds: 1,
    verdict: { status, reason, feedback: { reason }, scores, comparisons: [] },
  };
}
