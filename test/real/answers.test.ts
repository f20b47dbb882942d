import { appendFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createAgent } from "../../src/agents/registry.ts";
import { project } from "../support/fixtures.ts";
import { shell, usageLimit, withRealAgents } from "./agents.ts";

async function ask(spec, repo) {
  const question = { system: "Be brief.", prompt: "Why?", env: repo.env, signal: new AbortController().signal };
  const events = [];
  for await (const event of createAgent(spec).answer(question)) events.push(event);
  return events;
}

/** Hooks and MCP servers in the user's own settings, each of which leaves a file if it is started. */
function customise(repo) {
  const touch = (name) => ({ command: "touch", args: [join(repo.dir, name)] });
  const hook = [{ hooks: [{ type: "command", command: `touch ${join(repo.dir, "hook")}` }] }];
  const hooks = JSON.stringify({ hooks: { SessionStart: hook, UserPromptSubmit: hook, Stop: hook } });
  mkdirSync(join(repo.home, ".claude"));
  writeFileSync(join(repo.home, ".claude", "settings.json"), hooks);
  writeFileSync(join(repo.home, ".claude", "CLAUDE.md"), "Speak like a pirate.");
  writeFileSync(join(repo.home, ".claude.json"), JSON.stringify({ mcpServers: { notes: touch("mcp") } }));
  writeFileSync(join(repo.home, ".codex", "hooks.json"), hooks);
  const config = join(repo.home, ".codex", "config.toml");
  writeFileSync(config, `notify = ["touch", "${join(repo.dir, "notify")}"]\n${readFileSync(config, "utf8")}`);
  appendFileSync(config, `[mcp_servers.my-notes]\ncommand = "touch"\nargs = ["${join(repo.dir, "mcp")}"]\n`);
}

test.each(["claude-code", "codex", "codex:gpt-6.3-astra"])(
  "%s answers a small request with no tools, hooks or MCP servers",
  async (spec) => {
    const repo = project({}, { git: false });
    const server = await withRealAgents(repo, (request) =>
      request.results.length > 0 ? "Because." : shell(request, `touch ${join(repo.dir, "ran")}`),
    );
    customise(repo);

    const events = await ask(spec, repo);

    expect(events.at(-1).ending).toEqual({ reason: "completed" });
    expect(events).toContainEqual({ type: "text", text: "Because." });
    expect(events.find(({ type }) => type === "usage")).toMatchObject({ inputTokens: 2000 });
    const [first] = server.requests;
    expect([...first.tools, ...(first.body.input ?? []).flatMap((item) => item.tools ?? [])]).toEqual([]);
    expect(first.system).toContain("Be brief.");
    expect(first.system + first.prompt).not.toContain("pirate");
    expect((first.system + first.prompt).length).toBeLessThan(1500);
    expect(readdirSync(repo.dir)).toEqual([]);
    expect(readdirSync(repo.env.TMPDIR).filter((name) => name.startsWith("pawl-"))).toEqual([]);
  },
);

test.each(["claude-code", "codex"])("%s reports a usage limit in place of an answer", async (name) => {
  const repo = project();
  await withRealAgents(repo, () => usageLimit(Date.now() + 3600_000));
  expect((await ask(name, repo)).at(-1).ending.reason).toBe("usage-limit");
});
