import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { runExperiment, runLoop, UsageError } from "../../src/library/index.ts";
import { project } from "../support/fixtures.ts";
import { journalOf, scoredFiles } from "../support/scored.ts";

const DOC = ".pawl/experiments/up.md";

function agent(act) {
  return {
    name: "mine",
    async *run(turn) {
      yield { type: "text", text: await act(turn, Number(turn.env.PAWL_ATTEMPT)) };
    },
  };
}

test("a supplied agent is judged by its work, a throw fails only its attempt, and the CLI reads the same journal", async () => {
  const repo = project(scoredFiles());
  const mine = agent(({ cwd }, n) => {
    if (n === 2) throw new Error("out of ideas");
    writeFileSync(join(cwd, "score.txt"), n === 1 ? "5" : "3");
    return "A huge gain";
  });
  const result = await runExperiment(DOC, { cwd: repo.dir, env: repo.env, agents: [mine], maxExperiments: 3 });
  expect(result).toMatchObject({ stop: "max-experiments", attempts: 3, kept: 1, branch: "pawl/up" });
  expect(result.journal.map(({ status }) => status)).toEqual(["kept", "failed", "discarded"]);
  expect(result.journal[1].reason).toContain("out of ideas");
  expect(await journalOf(repo)).toEqual(result.journal);
});

test("a signal stops a loop, and the same call resumes it to its end", async () => {
  const repo = project({ "prompt.md": "Make done.txt\n" });
  const stop = new AbortController();
  const mine = agent(async ({ cwd, prompt, signal }, n) => {
    if (n === 1) {
      stop.abort();
      await sleep(60_000, undefined, { signal });
    }
    writeFileSync(join(cwd, /Make (\S+)/.exec(prompt)[1]), "");
    return "Made it";
  });
  const options = { cwd: repo.dir, env: repo.env, agents: [mine], until: "test -f done.txt" };
  expect(await runLoop("prompt.md", { ...options, signal: stop.signal })).toMatchObject({ stop: "interrupted" });
  const { stop: reason, journal } = await runLoop("prompt.md", options);
  expect([reason, ...journal.map(({ status }) => status)]).toEqual(["done", "interrupted", "kept"]);
});

test.each([
  [{ maxCost: 1 }, '"maxCost"'],
  [{ maxTimeMs: "8h" }, "maxTimeMs"],
  [{ agents: [{ name: "no run" }] }, "agents[0]"],
])("the options %j are refused before anything runs", async (options, cause) => {
  const refusal = await runExperiment(DOC, options).catch((error) => error);
  expect(refusal).toBeInstanceOf(UsageError);
  expect(refusal.message).toContain(cause);
});
