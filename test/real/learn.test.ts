import { execFile } from "node:child_process";
import { mkdirSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { isWishRequest, readWishes, sectionOf } from "../learning/wish-model.ts";
import { project } from "../support/fixtures.ts";
import { shell, withRealAgents } from "./agents.ts";

function model(request) {
  if (isWishRequest(request)) return readWishes(request);
  if (request.tools.length === 0) return '{"operations": []}';
  return request.results.length === 0 ? shell(request, "cat notes.txt") : "Here we obey the agent.";
}

test("what was said to the real programs is learned through one of them, and once shared reaches each agent once", async () => {
  const files = { "notes.txt": "we obey files", "CLAUDE.md": "Here we obey instructions.\n", "prompt.md": "Do it.\n" };
  const repo = project(files, { folder: "my_repo.v2" });
  const { requests } = await withRealAgents(repo, model);
  const other = `${repo.dir}-other`;
  mkdirSync(other);
  const run = (cwd, command) => promisify(execFile)("sh", ["-c", `${command} </dev/null`], { cwd, env: repo.env });
  const codex = "codex exec --skip-git-repo-check -c analytics.enabled=false";
  await run(repo.dir, "claude -p 'No, we use tabs'");
  await run(repo.dir, "claude -p --continue --fork-session 'we sign commits'");
  await run(repo.dir, `${codex} 'Again, we use tabs'`);
  for (const program of ["claude -p", codex]) await run(other, `${program} 'we sign commits'`);

  const proposals = [{ text: "Always use tabs.", times: 2, remembered: true }];
  expect(await repo.json(["learn", "--yes"])).toMatchObject({ messages: 3, proposals });
  const sent = sectionOf(requests.findLast(isWishRequest), "new").map(({ text }) => text);
  expect(sent).toEqual(["No, we use tabs", "we sign commits", "Again, we use tabs"]);

  await repo.pawl(["memory", "share", "--yes"]);
  repo.commit();
  const loop = (agent) => ["loop", "run", "--max-iterations", "1", "--agent", agent];
  const chat = (provider) => ["ask", "--provider", provider, "Hello"];
  for (const args of [loop("claude-code"), loop("codex"), chat("claude-code"), chat("openai-codex")]) {
    requests.length = 0;
    const { stderr } = await repo.pawl(args);
    const first = requests.find(({ tools }) => tools.length > 0);
    expect(JSON.stringify(first?.body ?? stderr).split("Always use tabs."), `${args} ${stderr}`).toHaveLength(2);
  }
  expect(repo.read("AGENTS.md")).toContain("@CLAUDE.md");
});
