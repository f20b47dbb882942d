import { expect, test } from "vitest";
import { journalOf } from "../support/scored.ts";
import { summed } from "../support/series.ts";
import { shell, withRealAgents } from "./agents.ts";

test.each(["claude-code", "codex", "pawl:anthropic/claude-sonnet-4-5"])(
  "%s mends a stopped commit in the same conversation, and each request is counted once",
  async (agent) => {
    const repo = summed();
    const usage = { input: 100_000, cached: 0, output: 0 };
    const server = await withRealAgents(repo, (request) => {
      const [isMend, steps] = [request.prompt.includes("# Mend what was stopped"), request.results.length];
      if (steps === 0)
        return {
          ...shell(request, "echo $((PAWL_ATTEMPT * 99 % 100)) > a; [ $PAWL_ATTEMPT = 2 ] || touch broken"),
          usage,
        };
      return { ...(isMend && steps === 1 ? shell(request, "rm broken") : { text: "Lower a" }), usage };
    });
    if (agent.startsWith("pawl")) repo.env.ANTHROPIC_API_KEY = "dummy";
    await repo.json(["experiment", "run", "--agent", agent, "--max-experiments", "2", "--no-learn", "--no-review"]);
    const [mended, plain] = await journalOf(repo);
    expect([mended.status, plain.status]).toEqual(["kept", "kept"]);
    const mend = server.requests.find(({ prompt }) => prompt.includes("# Mend what was stopped"));
    expect(mend.results).toHaveLength(1);
    expect(mend.prompt).not.toContain("That was the task of an earlier turn");
    expect(mended.costUsd / plain.costUsd).toBeCloseTo(2, 1);
  },
);
