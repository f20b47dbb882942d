import { expect, test } from "vitest";
import { until } from "../support/project.ts";
import { call, oneByOne } from "../support/session.ts";
import { daemonFor, heldBack, windowOn } from "./rig.ts";

const write = (path) => call("write_file", { path, content: "A" });
const lastSaid = (request) => request.messages.at(-1).text;

test("a steering message reaches the model at its next step, and a plain prompt still waits for the turn's end", async () => {
  const first = heldBack(call("list_directory", {}));
  const { repo, requests } = await daemonFor(oneByOne(first.reply, "Done."), { files: { "note.txt": "use tabs" } });
  const window = await windowOn(repo);
  await window.call("chat.prompt", { text: "go" });
  await window.call("chat.prompt", { text: "afterwards" });
  await window.call("chat.prompt", { text: "no, see @note.txt", steer: true });
  first.release();
  await window.nth("turn-end", 2);
  expect(requests[1].prompt).toMatch(/no, see @note.txt\n.*\nuse tabs/);
  expect(requests[1].prompt).not.toContain("afterwards");
  const story = window.story().map(({ type }) => type);
  expect(story.join(" ")).toBe("prompt tool-call tool-result steer text turn-end prompt text turn-end");
});

test("a plan can be refused, edited or approved, and the model is told when plan mode ends", async () => {
  const plan = call("plan", { steps: [{ name: "Write a" }] });
  const script = oneByOne("Plan A.", "Plan B.", "Did C.", plan, write("a"), "Done.");
  const { repo, requests } = await daemonFor(script);
  const window = await windowOn(repo, { mode: "plan" });
  const state = () => window.call("chat.configure");
  await window.say("think");
  expect((await state()).proposedPlan).toBe("Plan A.");
  await window.call("plan.respond", { approve: false });
  await expect(window.call("plan.respond", { approve: true })).rejects.toThrow("No plan");
  await window.say("again");
  expect(lastSaid(requests[1])).toMatch(/Plan mode is on[^$]*refused your last plan/);

  await window.call("plan.respond", { approve: true, text: "Plan C." });
  await window.nth("turn-end", 3);
  expect(lastSaid(requests[2])).toMatch(/edited the plan[^$]*Plan C\.[^$]*Plan mode has ended/);
  expect(await state()).toMatchObject({ mode: "normal", proposedPlan: null });

  await window.call("chat.configure", { mode: "plan" });
  await window.say("refactor it, then test it");
  await window.call("plan.respond", { approve: true, mode: "accept-edits" });
  await window.nth("turn-end", 5);
  expect(requests[4].prompt).toMatch(/I approve the plan[^$]*Plan mode has ended[^$]*Step 1\/1: Write a/);
  expect(repo.read("a")).toBe("A");
});

test("leaving plan mode during a turn is told at the next step, once", async () => {
  const first = heldBack(call("list_directory", {}));
  const { repo, requests } = await daemonFor(oneByOne(first.reply, call("glob", { pattern: "*" }), "Done."));
  const window = await windowOn(repo, { mode: "plan" });
  await window.call("chat.prompt", { text: "go" });
  await until(() => requests.length);
  await window.call("chat.configure", { mode: "normal" });
  first.release();
  await window.nth("turn-end");
  expect(lastSaid(requests[1])).toContain("Plan mode has ended");
  expect(requests[2].prompt.match(/Plan mode has ended/g)).toHaveLength(1);
});

test("a saved permission holds in the next chat until it is removed, and an unsaved one does not", async () => {
  const { repo } = await daemonFor(({ messages, prompt }) =>
    messages.at(-1).role === "tool" ? "Done." : write(`${/(\w+)$/.exec(prompt)[1]}/file`),
  );
  const first = await windowOn(repo);
  for (const [n, folder] of ["saved", "once"].entries()) {
    const turn = first.say(folder);
    const { callId, savable } = (await first.nth("question", n + 1)).question;
    expect(savable).toBe(true);
    await first.call("permission.respond", { callId, answer: { kind: "always", save: folder === "saved" } });
    await turn;
  }
  const next = await windowOn(repo, { unattended: true });
  const grants = await next.call("permissions.list");
  expect(grants).toEqual([{ kind: "write", scope: `${repo.dir}/saved`, saved: true }]);
  await next.say("saved");
  await next.say("once");
  await first.call("permissions.remove", grants[0]);
  await next.say("saved");
  expect(next.all("tool-result").map(({ failed }) => failed)).toEqual([false, true, true]);
});

test("the user's command shows its output as it runs, can be cancelled, and is shared with the next message", async () => {
  const { repo, requests } = await daemonFor(() => "Seen.");
  const window = await windowOn(repo);
  await window.call("chat.shell", { command: "echo started; sleep 600" });
  expect((await window.nth("tool-progress")).tail).toBe("started\n");
  await window.call("chat.cancel");
  await until(() => window.all("state").at(-1).state.status === "idle");
  await window.call("chat.shell", { command: 'echo "key=$OPENAI_API_KEY"; exit 3' });
  await window.say("why?");
  expect(requests).toHaveLength(1);
  expect(requests[0].prompt).toMatch(/the user ran: echo.*\nkey=\n\[The command exited with code 3\]/);
  expect(await window.call("chat.export")).toBe("## User\n\nwhy?\n\n## Agent\n\nSeen.\n");
});

test("an exported conversation holds no secret, though the agent read the file as it is", async () => {
  const { repo, requests } = await daemonFor(
    oneByOne(call("read_file", { path: "api/.env" }), "It is made-up-4-value."),
  );
  repo.write({ "api/.env": "DB_PASSWORD=made-up-4-value" });
  const window = await windowOn(repo);
  await window.say("Which password?");
  expect(requests[1].results[0]).toContain("made-up-4-value");
  expect(await window.call("chat.export")).toMatch(/DB_PASSWORD=\[secret\][\s\S]*It is \[secret\]/);
});

test("a background command outlives its turn, gives its log, and ends when stopped or with the chat", async () => {
  const start = call("bash", { command: "echo pid $$; exec sleep 600", background: true });
  const both = { calls: [...start.calls, ...start.calls] };
  const read = call("use_tool", { name: "background", input: { id: 1, stop: true } });
  const { repo, requests } = await daemonFor(
    oneByOne(both, "Up.", call("use_tool", { name: "background" }), read, "Done."),
  );
  const window = await windowOn(repo, { mode: "auto-accept" });
  await window.say("serve");
  const all = await until(async () => {
    const listed = await window.call("background.list");
    return listed.every(({ log }) => log) && listed;
  });
  const isAlive = ({ log }) => {
    try {
      return process.kill(Number(/\d+/.exec(log)[0]), 0);
    } catch {
      return false;
    }
  };
  expect(all.map(isAlive)).toEqual([true, true]);
  await window.say("stop the first");
  expect(requests[0].tools).not.toContain("background");
  expect(requests.at(-1).results.slice(-2).join("\n")).toMatch(/"stop":[^$]*pid \d+\n\[Background command 1 was ended/);
  expect(all.map(isAlive)).toEqual([false, true]);
  await window.call("chat.detach");
  await until(() => !isAlive(all[1]));
});

test("thinking is sent as it comes and kept for replay, and a sub-agent's calls name their parent", async () => {
  const task = { ...call("task", { prompt: "look" }), thinking: { text: "Delegate it.", signature: "s" } };
  const { repo } = await daemonFor(oneByOne(task, call("glob", { pattern: "*" }), "Nothing."));
  const window = await windowOn(repo, {
    provider: "anthropic",
    model: "claude-sonnet-4-5",
    env: { ...repo.env, PAWL_PROVIDER: "anthropic" },
  });
  await window.say("go");
  expect(window.all("thinking-delta")).toMatchObject([{ text: "Delegate it." }]);
  const next = await windowOn(repo, { resume: window.id });
  expect([...next.all("thinking"), ...next.all("thinking-delta")]).toEqual([
    { type: "thinking", text: "Delegate it." },
  ]);
  const [outer, inner] = next.all("tool-call");
  expect([outer.parent, inner.parent]).toEqual([undefined, outer.id]);
});
