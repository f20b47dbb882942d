import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { collect } from "../../src/platform/output.ts";
import { startProcess } from "../../src/platform/process.ts";
import { project } from "../support/fixtures.ts";
import { PAWL } from "../support/project.ts";
import { withRealAgents } from "./agents.ts";

/** It can have the command only from what the search gives it. */
function model({ tools, results }) {
  if (tools.length === 0) return "A title";
  if (results.length === 0) return { calls: [{ name: "mcp__pawl__search", input: { query: "running the tests" } }] };
  if (results.length === 1) return { calls: [{ name: "mcp__pawl__propose", input: { text: "Lint with make vet" } }] };
  return `The command is ${/make check-\w+/.exec(results[0])}.`;
}

test("claude, set up as the manual says, finds a lesson through pawl mcp and proposes a draft", async () => {
  const repo = project();
  await withRealAgents(repo, model);
  writeFileSync(join(repo.bin, "pawl"), `#!/bin/sh\nexec node "${PAWL}" "$@"\n`, { mode: 0o755 });
  await repo.json(["memory", "add", "Run the tests with make check-quokka"]);
  const claude = (...args) =>
    collect(startProcess(join(repo.bin, "claude"), args, { cwd: repo.dir, env: repo.env, timeoutMs: 100_000 }));

  expect(await claude("mcp", "add", "pawl", "--", "pawl", "mcp")).toMatchObject({ code: 0 });
  const { output } = await claude("-p", "How do I test this?", "--allowedTools", "mcp__pawl");

  expect(output).toContain("The command is make check-quokka.");
  expect(await repo.json(["memory", "list"])).toMatchObject([
    { state: "in-use", uses: 1 },
    { text: "Lint with make vet", state: "draft", source: { kind: "agent", agent: "claude-code" } },
  ]);
});
