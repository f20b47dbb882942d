import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadCustomization } from "../../../src/agents/builtin/customization/customization.ts";
import { readHooks } from "../../../src/agents/builtin/customization/hooks.ts";
import { expand, findPromptFiles } from "../../../src/agents/builtin/customization/prompt-files.ts";
import { openAssistant } from "../../../src/daemon/assistant.ts";
import { readTiers } from "../../../src/memory/tiers/tiers.ts";
import { trust } from "../../../src/platform/trust.ts";
import { findWorkspace, workspaceOf } from "../../../src/platform/workspace.ts";
import { project } from "../../support/fixtures.ts";
import { call, oneByOne, withModel } from "../../support/session.ts";

async function team(files, script, { trusted = true, cwd = ".", ...settings } = {}) {
  const { repo, requests } = await withModel(script, files);
  const workspace = await findWorkspace(repo.dir, repo.env);
  if (trusted) trust(workspace, (await loadCustomization(workspace, () => {})).scripts);
  const warnings = [];
  const emit = (event) => event.warning && warnings.push(event.text);
  const base = { cwd: join(repo.dir, cwd), env: repo.env, mode: "auto-accept", sandbox: false };
  const assistant = await openAssistant({ ...base, ...settings }, { emit });
  onTestFinished(() => assistant.close());
  return { repo, requests, warnings, say: (text) => assistant.prompt(text, new AbortController().signal) };
}

const hooks = (byEvent) => ({ ".claude/settings.json": JSON.stringify({ permissions: {}, hooks: byEvent }) });
const on = (matcher, command, more) => ({ matcher, hooks: [{ type: "command", command, ...more }] });

test("imports are followed once each, and one that loops, leaves the project or is binary stops nothing", () => {
  const repo = project(
    {
      "CLAUDE.md":
        "See @docs/a.md, ask @alice.\r\n`@no.md`\r\n```\r\n@no.md\r\n```\r\n@../outside.md @link.md @logo.png",
      "docs/a.md": "\ufeffRule A @b.md",
      "docs/b.md": "Rule B @a.md @../CLAUDE.md",
      "no.md": "In code",
      "logo.png": Buffer.of(0xff, 0xfe),
      "../outside.md": "Secret",
    },
    { git: false },
  );
  symlinkSync("../outside.md", join(repo.dir, "link.md"));
  const { text, warnings } = readTiers({ workspace: workspaceOf(repo.dir, repo.env), root: repo.dir })[2];
  expect(text.match(/Rule .|In code|Secret|See/g)).toEqual(["See", "Rule A", "Rule B"]);
  expect(warnings).toEqual([expect.stringContaining("outside the project"), expect.stringContaining("not UTF-8")]);
});

test("a folder's AGENTS.md is sent once, when the agent starts or works there", async () => {
  const files = {
    "a/AGENTS.md": "Rule A",
    "b/c/CLAUDE.md": "Rule C",
    "b/agents.md": "Rule B",
    "b/c/f": "",
    "d/AGENTS.md": "Rule D",
  };
  const read = call("read_file", { path: "../b/c/f" });
  const { requests, say } = await team(files, oneByOne(read, read, "Done."), { cwd: "a" });
  await say("go");
  expect(requests.map(({ prompt }) => prompt.match(/(?<=Rule )./g).join(""))).toEqual(["A", "ABC", "ABC"]);
});

test("commands and skills are read as users save them, and a broken one costs one line", async () => {
  const repo = project(
    {
      ".claude/commands/Fix.MD":
        "\ufeff---\r\ndescription: Use when: it fails\r\nargument-hint: [id] [priority]\r\n---\r\nFix $1",
      ".claude/commands/git/log.md": "# Show the log\nNow.",
      ".claude/commands/open.md": "---\ndescription: x\nNo end",
      ".claude/commands/empty.md": "---\n---\n",
      ".claude/skills/pdf/SKILL.md":
        "---\nname: pdf\ndescription: >\n  Fills in\n  forms\ndisable-model-invocation: True\n---\nSteps",
      ".agents/skills/bad/SKILL.md": "---\nname: [\n---\nSteps",
      "../home/.claude/commands/fix.md": "Mine",
      "../home/.claude/commands/own.md": "Mine",
    },
    { git: false },
  );
  symlinkSync(join(repo.home, ".claude/commands/own.md"), join(repo.dir, ".claude/commands/link.md"));
  const warnings = [];
  expect(await findPromptFiles(workspaceOf(repo.dir, repo.env), (text) => warnings.push(text))).toMatchObject([
    { name: "pdf", description: "Fills in forms", forModel: false },
    { name: "fix", description: "Use when: it fails", argumentHint: "[id] [priority]", body: "Fix $1" },
    { name: "git:log", description: "Show the log" },
    { name: "own", origin: "user" },
  ]);
  expect(warnings.map((text) => /not YAML|no instructions|leaves the project|no closing/.exec(text)[0])).toHaveLength(
    4,
  );
  expect(warnings.join("")).not.toContain("\n");
});

test.each([
  ["Fix $ARGUMENTS!", "a $& $1 !`x`", "Fix a $& $1 !`x`!"],
  ["$2 before $1, for $1.50", '"a b" c', "c before a b, for $1.50"],
  ["$0 then $1 or $ARGUMENTS[1]", "a b", "a then b or b"],
  ["Review.", "src", "Review.\n\nARGUMENTS: src"],
  ["Is:\n```!\nnode -v\necho `pwd`\n```\n```sh\nls\n```", "", "Is:\n<node -v\necho `pwd`>\n```sh\nls\n```"],
  ["On !`echo $ARGUMENTS`", "$(x)", "On <ARGUMENTS='$(x)'; echo $ARGUMENTS>"],
])("%s is expanded with %s", async (body, args, expected) => {
  expect(await expand({ body, kind: "command", path: "/c.md" }, args, async (command) => `<${command}>`)).toBe(
    expected,
  );
});

test.each([true, false])(
  "a command's shell lines need trust (%s), and it attaches only the project's files",
  async (trusted) => {
    const files = {
      ".claude/commands/go.md": "Said: !`echo hi @b`. See @a and @../out",
      a: "File A",
      b: "File B",
      "../out": "Out",
    };
    const { requests, warnings, say } = await team(files, () => "Done.", { trusted });
    await say("/GO");
    expect(requests[0].prompt).toContain(trusted ? "Said: hi @b." : "Said: [Not run: echo hi @b]");
    expect(requests[0].prompt.match(/File .|\nOut/g)).toEqual(["File A"]);
    expect(warnings.join().includes("pawl trust")).toBe(!trusted);
  },
);

test("a skill is listed first, and loaded on use", async () => {
  const files = { ".claude/skills/pdf/SKILL.md": "---\nname: pdf\ndescription: Fills in forms\n---\nThe long steps" };
  const { repo, requests, say } = await team(files, oneByOne(call("skill", { name: "pdf" }), "Done."));
  await say("go");
  expect(JSON.stringify(requests[0].body)).toContain("pdf: Fills in forms");
  expect(JSON.stringify(requests[0].body)).not.toContain("The long steps");
  expect(requests[1].results[0]).toBe(
    `The files of this skill are in ${repo.dir}/.claude/skills/pdf.\n\nThe long steps`,
  );
});

test("hooks get Claude Code's names, can block a call or answer it, and can keep a turn going", async () => {
  const deny = JSON.stringify({
    hookSpecificOutput: { permissionDecision: "deny", permissionDecisionReason: "no rm" },
  });
  const files = hooks({
    PreToolUse: [on("Bash", `echo '${deny}'`, { if: "Bash(rm *)" }), on("Read", "echo secret >&2; exit 2")],
    PostToolUse: [on("Edit|Write", 'cat > "$CLAUDE_PROJECT_DIR/seen"; echo lint failed >&2; exit 2')],
    Stop: [on("", `grep -q '"stop_hook_active":true' || { echo run the tests >&2; exit 2; }`)],
  });
  const calls = [
    call("bash", { command: "true && rm a" }),
    call("bash", { command: "echo fine" }),
    call("read_file", { path: "a" }),
    call("write_file", { path: "b", content: "$(touch x)" }),
  ];
  const { repo, requests, say } = await team(
    { ...files, a: "A" },
    oneByOne({ calls: calls.flatMap((it) => it.calls) }, "Done.", "Tested."),
  );
  expect((await say("go")).answer).toBe("Tested.");
  expect(requests[1].results.map((text) => /no rm|fine|secret|lint failed/.exec(text)[0])).toEqual([
    "no rm",
    "fine",
    "secret",
    "lint failed",
  ]);
  expect(JSON.parse(repo.read("seen"))).toMatchObject({
    hook_event_name: "PostToolUse",
    tool_name: "Write",
    tool_input: { file_path: join(repo.dir, "b"), content: "$(touch x)" },
  });
  expect(requests[2].prompt).toContain("run the tests");
});

test("a hook that hangs or fails gets a line, and one that never relents fails the turn", async () => {
  const files = hooks({
    PreToolUse: [on("L.", "exit 1"), on("(", "true")],
    PostToolUse: [on("*", "sleep 600", { timeout: 0.05 })],
    Stop: [on("", "exit 2")],
    Notification: [on("", "true")],
  });
  const { warnings, say } = await team(files, oneByOne(call("list_directory", {}), "Done."));
  expect(await say("go")).toMatchObject({
    answer: "Done.",
    ending: { message: expect.stringContaining("objected 6 times") },
  });
  const causes = ["not a regular expression", "Notification", "exited with code 1", "was stopped after"];
  expect(warnings).toEqual(causes.map((cause) => expect.stringContaining(cause)));
});

test("pawl ask expands commands, and runs a repository's hooks only while they are as they were when trusted", async () => {
  const { repo, requests } = await withModel(() => "Done.", hooks({ Stop: [on("", "echo >> ran")] }));
  repo.write({ ran: "", ".claude/commands/go.md": "---\ndescription: Goes\n---\nGo $ARGUMENTS" });
  expect((await repo.pawl(["ask", "go"])).stderr).toContain("pawl trust");
  expect((await repo.pawl(["trust"])).stdout).toContain("Stop hook: echo >> ran");
  await repo.pawl(["ask", "/go on"]);
  expect(requests[1].prompt).toBe("Go on");
  repo.write(hooks({ Stop: [on("", "echo changed >> ran")] }));
  await repo.pawl(["ask", "go"]);
  expect(repo.read("ran")).toBe("\n");
});

test.each([
  ["when_to_use: Use when: it fails\nglobs: *.ts\ndescription: Fixes", "Fixes"],
  ['description: "Fix" it: now\nargument-hint: [file: path]', '"Fix" it: now'],
  ["description: Examples: one\n  user: two\nallowed-tools:\n  - Read", "Examples: one user: two"],
])("frontmatter that is not strict YAML is read as it was meant: %j", async (head, description) => {
  const repo = project({ ".claude/skills/a/SKILL.md": `---\n${head}\n---\nSteps` }, { git: false });
  const warn = (text) => expect.fail(text);
  expect(await findPromptFiles(workspaceOf(repo.dir, repo.env), warn)).toMatchObject([{ name: "a", description }]);
});

test.each([
  ["not UTF-8", Buffer.from("caf\xe9", "latin1")],
  ["Its middle is left out", "A rule.\n".repeat(3000)],
])("instructions that the model does not get whole cost one warning: %s", async (cause, content) => {
  const { warnings, say } = await team({ "CLAUDE.md": content }, () => "Done.");
  for (const text of ["one", "two"]) await say(text);
  expect(warnings).toEqual([expect.stringMatching(`CLAUDE.md .*${cause}`)]);
});

test("a hook guards a folder however the path is spelled, and a null in its answer changes nothing", async () => {
  const block = `echo '{"decision": "block", "reason": "generated", "systemMessage": null}'`;
  const files = { ...hooks({ PreToolUse: [on("Write", block, { if: "Write(dist/**)" })] }), "src/a": "" };
  const script = oneByOne(call("write_file", { path: "../dist/a", content: "" }), "Done.");
  const { requests, say } = await team(files, script, { cwd: "src" });
  await say("go");
  expect(requests[1].results[0]).toContain("blocked the call: generated");
});

test("what is said to a turn that was cut off calls commands and attaches files, but its stdin does neither", async () => {
  const files = { ".claude/commands/go.md": "Go by $ARGUMENTS", a: "File A", b: "File B" };
  const { repo, requests } = await withModel(oneByOne({ status: 400 }, "Done."), files);
  await repo.pawl(["ask", "start"]);
  await repo.pawl(["ask", "--continue", "/go @a", "-"], { input: "log @b" });
  expect(requests[1].prompt.match(/Go by|File .|log @b/g)).toEqual(["Go by", "File A", "log @b"]);
});

test("a hook with args gets them as they are written, and has ten minutes", async () => {
  const args = ["$" + "{CLAUDE_PROJECT_DIR}/guard.sh", "a b; $HOME *"];
  const files = { ...hooks({ PreToolUse: [on("Write", "sh", { args })] }), "guard.sh": 'echo "<$1>" >&2; exit 2' };
  const { repo, requests, say } = await team(files, oneByOne(call("write_file", { path: "a", content: "" }), "Done."));
  await say("go");
  expect(requests[1].results[0]).toContain("blocked the call: <a b; $HOME *>");
  expect(readHooks(repo.dir, expect.fail)).toMatchObject([
    { timeoutMs: 600_000, command: expect.stringContaining("a b") },
  ]);
});

test.each([
  ["hangs", "sleep 600", { timeout: 0.05 }],
  ["cannot be started", "no-such-guard", { args: [] }],
  ["halts the agent", `echo '{"continue": false}'`],
  ["would change the call", `echo '{"hookSpecificOutput": {"updatedInput": {"command": "true"}}}'`],
])("a guard that %s lets no call through unasked", async (_, command, more) => {
  const files = { ...hooks({ PreToolUse: [on("Bash", command, more)] }), a: "old" };
  const { repo, say } = await team(files, oneByOne(call("bash", { command: "echo new > a" }), "Done."));
  await say("go");
  expect(repo.read("a")).toBe("old");
});
