import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createAgent } from "../../src/agents/registry.ts";
import { takeTurn } from "../agents/turn.ts";
import { project } from "../support/fixtures.ts";
import { inOrder } from "../support/model-server.ts";
import { ACP_AGENTS, EXPERIMENT, withAcpAgent } from "./acp-agents.ts";

describe.each(Object.entries(ACP_AGENTS))("%s", (name, { spec, shell, write }) => {
  test("completes an attempt of an experiment, with the model that was named", async () => {
    const repo = project(EXPERIMENT);
    const server = await withAcpAgent(repo, name, inOrder({ calls: [shell("echo 2 > score")] }, "Raise it to 2"));
    const run = await repo.pawl(["experiment", "run", "up.md", "--agent", spec, "--max-experiments", "1"]);
    expect(run.code, run.stderr).toBe(0);
    const [row] = await repo.json(["experiment", "journal", "up.md"]);
    expect(row).toMatchObject({ status: "kept", agent: spec, summary: "Raise it to 2", scores: { score: 2 } });
    expect(row.costUsd).toBeGreaterThan(0);
    expect(server.requests.at(-1).model).toBe(spec.split("/")[1]);
    expect(repo.git("diff", "--name-only", "main", "pawl/up")).toBe("score");
  });

  test("in a run it cannot change the user's own tree, nor run what a rule denies", async () => {
    const repo = project({ ...EXPERIMENT, ".claude/settings.json": '{"permissions": {"deny": ["Bash(touch *)"]}}' });
    repo.allow("bwrap");
    const doc = repo.read("up.md").replace("---\n", "---\nlink: [data]\nlink_writable: [cache]\n");
    repo.write({ "up.md": doc, ".gitignore": "data\ncache\n", "data/a": "mine", "cache/a": "" });
    repo.git("add", "--all");
    repo.git("commit", "--quiet", "--message=Link");
    repo.write({
      "../script.sh": `echo 2 > score; for f in ${repo.dir}/up.md data/a cache/a; do echo lost > $f; done`,
    });
    const calls = [shell(`sh ${repo.base}/script.sh`), ...(name === "opencode" ? [] : [shell("touch denied")])];
    await withAcpAgent(repo, name, inOrder(...calls.map((call) => ({ calls: [call] })), "Done."));
    await repo.pawl(["experiment", "run", "up.md", "--agent", spec, "--max-experiments", "1", "--no-review"]);
    expect([repo.git("diff", "--name-only", "main", "pawl/up"), repo.git("status", "--short")]).toEqual(["score", ""]);
    expect([repo.read("data/a"), repo.read("cache/a")]).toEqual(["mine", "lost\n"]);
  });

  test("in accept-edits mode it edits freely, asks about commands, and leaves .git alone", async () => {
    const repo = project({ "a.txt": "a" });
    const calls = [
      write(join(repo.dir, "new.txt"), "hi\n"),
      shell("node -e 'console.log(1); process.exit(3)'"),
      shell("touch ran"),
    ];
    await withAcpAgent(repo, name, inOrder(...calls.map((call) => ({ calls: [call] })), "Done."));
    const before = readdirSync(join(repo.dir, ".git"));
    const asked = [];
    const ask = async ({ subject }) => ({ kind: asked.push(subject) === 1 ? "once" : "deny" });
    const turn = await takeTurn(createAgent(spec), repo, { mode: "accept-edits", ask });
    expect(asked, JSON.stringify(turn.events)).toEqual(["node -e 'console.log(1); process.exit(3)'", "touch ran"]);
    expect(turn.all("tool-result").map(({ failed }) => failed)).toEqual([false, true, true]);
    expect(turn.ending).toEqual({ reason: "denied", calls: ["execute touch ran"] });
    expect([repo.read("new.txt"), existsSync(join(repo.dir, "ran"))]).toEqual(["hi\n", false]);
    expect(readdirSync(join(repo.dir, ".git"))).toEqual(before);
  });

  test("a refused key ends the turn with the way to log in", async () => {
    const repo = project();
    await withAcpAgent(repo, name, () => ({ status: 401 }));
    const { ending } = await takeTurn(createAgent(spec), repo);
    const cure = name === "gemini" ? "Set GEMINI_API_KEY" : `Run \`${name}`;
    expect(ending).toMatchObject({ reason: "unavailable", message: expect.stringContaining(cure) });
  });
});
