import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createAgent } from "../../src/agents/registry.ts";
import { which } from "../../src/platform/paths.ts";
import { takeTurn } from "../agents/turn.ts";
import { project } from "../support/fixtures.ts";
import { inOrder } from "../support/model-server.ts";
import { until } from "../support/project.ts";
import { shell, usageLimit, withRealAgents } from "./agents.ts";

const running = (command) => (request) => (request.results.length > 0 ? "Done." : shell(request, command));

const CANNOT_START = /sandbox cannot start: bubblewrap cannot work here.*--no-sandbox/s;

test("claude-code is unavailable where bubblewrap works, but no namespace inside it", async () => {
  const repo = project();
  await withRealAgents(repo, running("touch made"));
  repo.allow("unshare");
  expect((await takeTurn(createAgent("claude-code"), repo)).ending).toEqual({ reason: "completed" });
  rmSync(join(repo.bin, "bwrap"));
  const restricted = `#!/bin/sh\nexec ${which("bwrap", process.env)} --unshare-user --disable-userns "$@"`;
  writeFileSync(join(repo.bin, "bwrap"), restricted, { mode: 0o755 });
  expect((await takeTurn(createAgent("claude-code"), repo)).ending.message).toMatch(CANNOT_START);
});

test("claude-code keeps to the project's deny rules in a chat, where it loads no other project settings", async () => {
  const settings = JSON.stringify({ permissions: { deny: ["Read(./a.txt)", "Read(/b.txt)"] } });
  const repo = project({ ".claude/settings.json": settings, "a.txt": "shut", "b.txt": "shut", "c.txt": "open" });
  const calls = ["a", "b", "c"].map((name) => ({ name: "Read", input: { file_path: join(repo.dir, `${name}.txt`) } }));
  await withRealAgents(repo, (request) => (request.results.length > 0 ? "Done." : { calls }));
  const turn = await takeTurn(createAgent("claude-code"), repo, { mode: "normal" });
  expect(turn.all("tool-result").flatMap(({ output }) => output.match(/shut|open/g) ?? [])).toEqual(["open"]);
});

test("claude-code reads the user's logins neither by its tool nor by a script", async () => {
  const repo = project({
    "../home/.ssh/id": "shut",
    "../home/.netrc": "shut",
    "../home/notes": "open",
    "read.sh": "cd; cat .ssh/id .netrc notes",
  });
  const read = { name: "Read", input: { file_path: join(repo.home, ".ssh/id") } };
  await withRealAgents(
    repo,
    inOrder({ calls: [read] }, { calls: [{ name: "Bash", input: { command: "sh read.sh" } }] }, "Done."),
  );
  const turn = await takeTurn(createAgent("claude-code"), repo);
  expect(turn.all("tool-result").flatMap(({ output }) => output.match(/shut|open/g) ?? [])).toEqual(["open"]);
});

describe.each(["claude-code", "codex"])("%s", (name) => {
  test("edits and commits in a clone, reads beside it, and cannot write there", async () => {
    const repo = project({ "a.txt": "one\n" });
    const [cwd, notes] = [join(repo.home, "the clône"), join(repo.home, "notes")];
    repo.git("clone", "-q", "--shared", ".", cwd);
    mkdirSync(notes);
    writeFileSync(join(notes, "journal"), "two\n");
    const commit = "git add -A && git -c user.name=A -c user.email=a@example.com commit -qm Second";
    const command = `echo "it's" > ${notes}/stray; cat ${notes}/journal >> a.txt && ${commit}`;
    await withRealAgents(repo, running(command));

    const turn = await takeTurn(createAgent(name), repo, { cwd, readable: [notes] });

    expect(turn.all("tool-result")).toMatchObject([{ failed: false }]);
    expect(turn.all("tool-call")).toMatchObject([{ command }]);
    expect(turn.all("notice")).toEqual([]);
    expect(turn.ending).toEqual({ reason: "completed" });
    expect(turn.usage).toMatchObject({ inputTokens: 2000, outputTokens: 100 });
    expect(turn.usage.costUsd).toBeGreaterThan(0);
    expect(repo.git("-C", cwd, "show", "HEAD:a.txt")).toBe("one\ntwo");
    expect(repo.git("-C", cwd, "ls-files", "--cached", "--others")).toBe("a.txt");
    expect(existsSync(join(notes, "stray"))).toBe(false);
  });

  test("writes outside its checkout when the sandbox is off", async () => {
    const repo = project();
    await withRealAgents(repo, running(`touch ${repo.home}/outside`));
    await takeTurn(createAgent(name), repo, { sandbox: false });
    expect(existsSync(join(repo.home, "outside"))).toBe(true);
  });

  test("runs nothing, and names the cure, where bubblewrap is not permitted", async () => {
    const repo = project();
    await withRealAgents(repo, running("touch made"));
    rmSync(join(repo.bin, "bwrap"));
    const refusal = `#!/bin/sh
case $1 in --help | --version) exec ${which("bwrap", process.env)} $1;; esac
echo 'bwrap: No permissions to create new namespace' >&2; exit 1`;
    writeFileSync(join(repo.bin, "bwrap"), refusal, { mode: 0o755 });
    const turn = await takeTurn(createAgent(name), repo);
    expect(turn.ending).toEqual({ reason: "unavailable", message: expect.stringMatching(CANNOT_START) });
    expect(existsSync(join(repo.dir, "made"))).toBe(false);
  });

  test("a turn that is cut off has a cost, and leaves only the agent's work", async () => {
    const repo = project();
    await withRealAgents(repo, (request) =>
      shell(request, request.results.length > 0 ? "touch started; sleep 300" : "true"),
    );
    const stop = new AbortController();
    const turn = takeTurn(createAgent(name), repo, { signal: stop.signal });
    await until(() => existsSync(join(repo.dir, "started")));
    stop.abort();
    const { ending, usage } = await turn;
    expect(ending).toEqual({ reason: "interrupted" });
    expect(usage.costUsd).toBeGreaterThan(0);
    expect(repo.git("status", "--porcelain")).toBe("?? started");
  });

  test("a usage limit comes with its reset time", async () => {
    const repo = project();
    const resetsAt = Date.now() + 2 * 3600_000;
    await withRealAgents(repo, () => usageLimit(resetsAt));
    const { ending } = await takeTurn(createAgent(name), repo, { env: { ...repo.env, TZ: "Asia/Kolkata" } });
    expect(ending.reason).toBe("usage-limit");
    expect(Math.abs(ending.resetsAt - resetsAt)).toBeLessThanOrEqual(60_000);
  });

  test.each([
    [401, "unavailable"],
    [404, "unavailable"],
    [429, "overloaded"],
    [529, "overloaded"],
  ])("HTTP %i ends the turn as %s", async (status, reason) => {
    const repo = project();
    await withRealAgents(repo, () => ({ status }));
    expect((await takeTurn(createAgent(name), repo)).ending).toMatchObject({ reason });
  });

  test("a server that is down is waited for", async () => {
    const repo = project();
    await (await withRealAgents(repo, () => "Unused.")).close();
    expect((await takeTurn(createAgent(name), repo)).ending).toMatchObject({ reason: "overloaded" });
  });

  test("the check tells a missing login from a key", async () => {
    const repo = project();
    await withRealAgents(repo, () => "Unused.");
    expect(await createAgent(name).check(repo.env)).toMatchObject({
      billing: { kind: name === "codex" ? "unknown" : "subscription" },
    });
    rmSync(join(repo.home, ".codex", "config.toml"));
    const env = { ...repo.env, CLAUDE_CODE_OAUTH_TOKEN: undefined };
    expect((await createAgent(name).check(env)).problem).toMatch(/is not logged in\. Run `.* login`/);
    const { billing } = await createAgent(name).check({ ...env, ANTHROPIC_API_KEY: "dummy", CODEX_API_KEY: "dummy" });
    expect(billing).toEqual({ kind: "per-token", description: expect.stringMatching(/_API_KEY$/) });
  });
});

test.each([
  ["claude-code:anthropic/claude-opus-4.7", "claude-opus-4-7"],
  ["codex:openai/gpt-5.4", "gpt-5.4"],
])("%s asks for %s", async (spec, model) => {
  const repo = project();
  const server = await withRealAgents(repo, () => "Done.");
  await takeTurn(createAgent(spec), repo);
  expect(server.requests.at(-1).model).toBe(model);
});

test("claude-code's file tools read a readable folder, and a denied write there is named", async () => {
  const repo = project();
  const file_path = join(repo.home, "journal");
  writeFileSync(file_path, "earlier attempts");
  const read = { name: "Read", input: { file_path } };
  const write = { name: "Write", input: { file_path, content: "" } };
  await withRealAgents(repo, inOrder({ calls: [read] }, { calls: [write] }, "Done."));
  const turn = await takeTurn(createAgent("claude-code"), repo, { readable: [repo.home] });
  expect(turn.all("tool-result")[0].output).toContain("earlier attempts");
  expect(turn.ending).toEqual({ reason: "denied", calls: [`Write ${file_path}`] });
});

test("claude-code stops at the budget", async () => {
  const repo = project();
  await withRealAgents(repo, (request) => shell(request, "true"));
  const { ending } = await takeTurn(createAgent("claude-code"), repo, { maxCostUsd: 0.001 });
  expect(ending).toEqual({ reason: "out-of-budget" });
});
