import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { SessionGate } from "../../../../src/agents/builtin/permissions/session-gate.ts";
import { workspaceOf } from "../../../../src/platform/workspace.ts";
import { project } from "../../../support/fixtures.ts";
import { assistantFor, call, oneByOne } from "../../../support/session.ts";

const settings = (permissions) => `\uFEFF${JSON.stringify({ permissions }, null, "\t").replaceAll("\n", "\r\n")}`;
const read = (path) => ["read_file", { kind: "read", path }];
const write = (path) => ["write_file", { kind: "write", path }];
const bash = (command) => ["bash", { kind: "command", command }];
const fetch = (url) => ["web_fetch", { kind: "fetch", url }];
const mcp = (name) => [name, { kind: "other", level: "EXECUTE", subject: name }];

function gateFor(files, root = ".") {
  const repo = project({ ".env": "", "src/a.ts": "", "secrets/deep/key": "", ...files }, { git: false });
  symlinkSync(".env", join(repo.dir, "link"));
  const folder = { root: join(repo.dir, root), cwd: join(repo.dir, root), env: repo.env, readable: [] };
  const gate = new SessionGate({ ...folder, workspace: workspaceOf(repo.dir, repo.env), mode: "auto-accept" });
  return async ([tool, access]) => (await gate.authorize({ tool, access }, new AbortController().signal)).allowed;
}

test.each([
  ["Read(./.env)", [read(".env"), read("src/../.ENV"), read("link"), write(".env")], [read(".env.example"), read(".")]],
  [
    "Read(./.env)",
    ["cat .env", "cd src && head ../.env", "cat .e*", "wc < .env", "grep -rn KEY", "git show HEAD:.env"].map(bash),
    ["cat *", "grep -rn KEY src", "ls .", "echo .env >> ignored"].map(bash),
  ],
  ["read(*.pem)", [read("a/b/c.pem")], [read("a/pem")]],
  ["Read(/secrets/**)", [read("secrets/deep/key"), bash("cat secrets/*/*")], [read("src/secrets/key")]],
  ["Read(~/notes/)", [read("~/notes/a")], [read("notes/a")]],
  ["Edit(src/**/*.ts)", [write("src/a.ts"), bash("sed -i s/a/b/ src/a.ts"), bash(": > src/b.ts")], [read("src/a.ts")]],
  ["Bash(git push *)", ["git push", "true && timeout 5 /usr/bin/git -C . push origin"].map(bash), [bash("git pushd")]],
  ["Bash(npm run deploy:*)", [bash("A=1 sh -c 'npm run deploy'")], [bash("npm run build")]],
  ["WebFetch(domain:example.com)", [fetch("https://www.example.com/a")], [fetch("https://notexample.com")]],
  ["mcp__db", [mcp("mcp__db__drop")], [mcp("mcp__dbx__drop")]],
])("the rule %s denies what it names, and no more", async (rule, denied, allowed) => {
  const allows = gateFor({ ".claude/settings.json": settings({ allow: [rule], deny: [rule] }) });
  for (const call of denied) expect(await allows(call), JSON.stringify(call)).toBe(false);
  for (const call of allowed) expect(await allows(call), JSON.stringify(call)).toBe(true);
});

test.each([".claude/settings.local.json", "../home/.claude/settings.json"])(
  "a rule in %s that asks holds in a run's checkout, where nobody can answer",
  async (file) => {
    const allows = gateFor({ [file]: settings({ ask: ["Read(./.env)"] }) }, "../checkout");
    expect([await allows(read(".env")), await allows(read("a"))]).toEqual([false, true]);
  },
);

test("rules that cannot be read stop the session, with their line", () => {
  const broken = '{"permissions": {\n"deny": ["Read(./.env)" "Bash"]}}';
  expect(() => gateFor({ ".claude/settings.json": broken })).toThrow(/settings\.json:2: this is not valid JSON/);
});

test("a denied file reaches the model by no search and no mention, though the repository is not trusted", async () => {
  const files = {
    ".claude/settings.json": settings({ deny: ["Read(b.txt)"] }),
    "a.txt": "is open",
    "b.txt": "is shut",
  };
  const { requests, prompt } = await assistantFor(oneByOne(call("grep", { pattern: "^is " }), "Done."), { files });
  await prompt("Look at @b.txt");
  expect(requests[1].results).toEqual(["a.txt:1:is open"]);
  expect(JSON.stringify(requests[1].body)).not.toContain("shut");
});
