import { expect, test } from "vitest";
import { project } from "../support/fixtures.ts";
import { shell, withRealAgents } from "./agents.ts";

const FILES = {
  "prompt.md": "Generate the table.\n",
  // The word is made when it runs, so the script can only have it from what it is sent.
  "build.sh": `word=k$(git rev-list --max-parents=0 HEAD | cut -c1-8)
[ "$FLAVOUR" = "$word" ] || { echo "error: unknown flavour, expected $word" >&2; exit 1; }
echo rows > table.txt
`,
};

/** It has no memory: as an agent it gets one try per turn, and as a reflector it reads the trace. */
function model(request) {
  if (request.tools.length === 0) {
    const word = /FAILED .*build\.sh\n(?:\|.*\n)*?\|.*expected (\w+)/.exec(request.prompt)?.[1];
    const operations = word ? [{ op: "add", text: `Run FLAVOUR=${word} sh build.sh`, category: "ERROR_RECOVERY" }] : [];
    return JSON.stringify({ operations });
  }
  if (request.results.length > 0) return "That is all for this turn.";
  return shell(request, /FLAVOUR=\w+ sh build\.sh/.exec(request.prompt)?.[0] ?? "sh build.sh");
}

async function loop(agent, ...flags) {
  const repo = project(FILES);
  const server = await withRealAgents(repo, model);
  const limits = ["--until", "test -f table.txt", "--max-iterations", "3", "--no-review"];
  const { code, stdout, stderr } = await repo.pawl(["loop", "run", "--agent", agent, ...limits, ...flags, "--json"]);
  expect(code, stderr).toBe(0);
  const turns = server.requests.filter(({ tools, results }) => tools.length > 0 && results.length === 0);
  return { repo, stderr, summary: JSON.parse(stdout), prompts: turns.map(({ prompt }) => prompt), server };
}

test.each(["claude-code", "codex"])("%s finishes by --until, with a lesson from its first error", async (agent) => {
  const { repo, stderr, summary, prompts } = await loop(agent);

  expect(summary, stderr).toMatchObject({ stop: "done", attempts: 2, kept: 1 });
  const [lesson] = await repo.json(["memory", "list"]);
  expect(prompts.map((prompt) => prompt.includes(lesson.text))).toEqual([false, true]);
  expect(stderr).toMatch(/Learned from attempt 1 \(cost \$.*added "Run FLAVOUR=/);
  expect(summary.learnCostUsd).toBeGreaterThan(0);
  expect(repo.git("show", "pawl/prompt:table.txt")).toBe("rows");
});

test("under --no-learn, the same loop never finishes", async () => {
  const { summary, server } = await loop("claude-code", "--no-learn");
  expect(summary).toMatchObject({ stop: "max-iterations", attempts: 3, kept: 0 });
  expect(server.requests.filter(({ tools }) => tools.length === 0)).toEqual([]);
});
