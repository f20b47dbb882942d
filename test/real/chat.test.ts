// The built `pawl` in real terminals, with its real daemon. Only the models are scripted.
import { expect, onTestFinished, test } from "vitest";
import { project } from "../support/fixtures.ts";
import { inOrder, startModelServer } from "../support/model-server.ts";
import { until } from "../support/project.ts";
import { call, oneByOne, withModel } from "../support/session.ts";
import { tmuxFor } from "../tui/chat/tmux.ts";

const READY = "normal mode";

function terminals(repo) {
  const tmux = tmuxFor(repo);
  onTestFinished(async () => {
    tmux.close();
    await repo.pawl(["daemon", "stop"]);
  });
  return tmux;
}

/** A reply that is held back until the test lets it go. */
function held(reply) {
  const gate = { asked: false, release: undefined, reply: undefined };
  const released = new Promise((resolve) => (gate.release = resolve));
  gate.reply = async () => {
    gate.asked = true;
    await released;
    return reply;
  };
  return gate;
}

const daemon = (repo) => repo.json(["daemon", "status"]);

test("a turn outlives its window and the next one shows the answer, while another window works elsewhere", async () => {
  const slow = held("It greets the **whole world** now.");
  const edit = call("write_file", { path: "greet.js", content: 'console.log("hello, world");\n' });
  const script = oneByOne(call("read_file", { path: "greet.js" }), edit, "I changed the greeting.", slow.reply);
  const { repo, requests } = await withModel(script, { "greet.js": 'console.log("hello");\n' }, "anthropic");
  const other = project({ "notes.txt": "the second repository\n" });
  const otherModel = await startModelServer(inOrder(call("read_file", { path: "notes.txt" }), "Those are the notes."));
  onTestFinished(otherModel.close);
  const tmux = terminals(repo);

  const first = tmux.open();
  await first.sees("anthropic/claude-sonnet-4-5");
  first.say("Greet the world");
  expect(await first.sees("❯ 1. Yes, once")).toContain('+ console.log("hello, world");');
  expect(repo.read("greet.js")).not.toContain("world");
  first.press("y");
  await first.sees("I changed the greeting.");
  expect(repo.read("greet.js")).toContain("hello, world");

  first.say("/context");
  const context = await first.sees("Lessons");
  expect(context).toMatch(/% of the window[^$]*Section +Characters +Tokens +Reason[^$]*Active paths/);

  first.say("What does it do now?");
  await until(() => slow.asked);
  first.kill();
  await until(async () => (await daemon(repo)).chats[0].clients === 0);

  const env = { PAWL_PROVIDER: "openai", PAWL_MODEL: "gpt-5", PAWL_BASE_URL: `${otherModel.url}/v1` };
  const second = tmux.open({ args: ["openai"], cwd: other.dir, env, columns: 200, rows: 50 });
  await second.sees("openai/gpt-5");
  second.say("Read the notes");
  expect(await second.sees("Those are the notes.")).toContain("the second repository");
  expect((await daemon(repo)).chats.map(({ provider, status }) => [provider, status])).toContainEqual([
    "anthropic",
    "working",
  ]);

  slow.release();
  await until(async () => (await daemon(repo)).chats.every(({ status }) => status === "idle"));
  const reopened = tmux.open();
  await reopened.sees("Attach: Greet the world");
  reopened.press("Enter");
  expect(await reopened.sees("It greets the whole world now.")).toContain("What does it do now?");
  expect(second.text()).not.toContain("world");
  expect(JSON.stringify(requests)).not.toContain("second repository");

  reopened.press("Up");
  await until(() => /─\n What does it do now\?/.test(reopened.text()));
  reopened.press("C-c");
  reopened.say("/exit");
  expect(await reopened.sees("terminal restored")).toContain("exit 0");
});

test("a question waits for the next window, whose reason for denying it reaches the model", async () => {
  const { repo, requests } = await withModel(
    inOrder(call("write_file", { path: "a.txt", content: "a" }), "Left alone."),
  );
  const tmux = terminals(repo);
  const first = tmux.open();
  await first.sees(READY);
  first.say("Make a file");
  await first.sees("Allow write_file?");
  first.kill();
  await until(async () => (await daemon(repo)).chats[0].clients === 0);

  const next = tmux.open();
  await next.sees("waiting for your answer");
  next.press("y");
  await next.sees("❯ 1. Yes, once");
  next.press("n");
  next.say("not that name");
  await next.sees("Left alone.");
  expect(requests.at(-1).results[0]).toContain("not that name");
  expect(repo.git("status", "--short")).toBe("");
});

test("after the daemon is killed mid-turn, the window reconnects and goes on with the turn", async () => {
  const never = held("");
  const { repo } = await withModel(oneByOne(never.reply, "Picked up again."));
  const window = terminals(repo).open();
  await window.sees(READY);
  window.say("Take your time");
  await until(() => never.asked);
  process.kill((await daemon(repo)).pid, "SIGKILL");
  await window.sees("reconnect");
  window.press("Enter");
  await window.sees("Go on with it?");
  window.press("y");
  expect(await window.sees("Picked up again.")).toContain("Take your time");
});

test("Esc gives back what was queued, every command answers, and a resize or a signal does no harm", async () => {
  const never = held("");
  const { repo } = await withModel(oneByOne(never.reply, "漢字と😀 ".repeat(40)));
  const window = terminals(repo).open();
  await window.sees(READY);
  window.say("Take your time");
  await until(() => never.asked);
  window.say("日本語で");
  await window.sees("queued: 日本語で");
  window.press("Escape");
  await window.sees("Interrupted.");
  await until(() => /─\n 日本語で/.test(window.text()));
  window.press("Enter");
  await window.sees("漢字と😀");
  for (const [columns, rows] of [
    [3, 2],
    [200, 50],
    [80, 24],
  ]) {
    window.resize(columns, rows);
    await until(() => window.capture().split("\n").includes("─".repeat(columns)) || columns < 16);
  }

  for (const [command, answer] of Object.entries({
    "/help": "Next permission mode",
    "/tools": "edit_file",
    "/memory": "no lessons yet",
    "/status": "1 open chat",
    "/plan": "no plan yet",
    "/model other": "openai-compatible/other · ",
    "/mode plan": "plan mode · ",
    "/compcat": 'Did you mean "/compact"?',
  })) {
    window.say(command);
    await window.sees(answer);
  }
  window.say("/clear");
  await until(() => !window.text().includes("Take your time"));
  window.say("/resume");
  await window.sees("Which conversation?");
  window.press("Enter");
  await window.sees("漢字と😀");

  process.kill(window.pid(), "SIGTERM");
  expect(await window.sees("terminal restored")).toContain("exit 143");
  expect(window.show("#{cursor_flag}")).toBe("1");
});

test("an exception leaves the terminal as it was found", async () => {
  const { repo } = await withModel(() => "", {
    "fault.cjs": 'process.on("SIGUSR2", () => { throw Error("planted"); });',
  });
  const window = terminals(repo).open({ env: { NODE_OPTIONS: "--require ./fault.cjs" } });
  await window.sees(READY);
  process.kill(window.pid(), "SIGUSR2");
  expect(await window.sees("terminal restored")).toMatch(/planted[^$]*exit 1/);
  expect(window.show("#{cursor_flag}")).toBe("1");
});

test("with no provider, the window says how to set one up and exits 1", async () => {
  const shown = await terminals(project()).open().sees("terminal restored");
  expect(shown).toMatch(/ANTHROPIC_API_KEY[^$]*pawl ollama[^$]*pawl models auth login[^$]*exit 1/);
  expect(shown).not.toMatch(/^\s+at /m);
});
