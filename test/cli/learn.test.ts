// The lines here are cut down from what the programs write. test/real/learn.test.ts has the programs write them.
import { randomUUID } from "node:crypto";
import { appendFileSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { readWishes, sectionOf } from "../learning/wish-model.ts";
import { withModel } from "../support/session.ts";

let seconds = 0;
const stamped = (entry) => ({ timestamp: new Date(++seconds * 1000).toISOString(), uuid: randomUUID(), ...entry });
const typed = (content, more) => stamped({ type: "user", isSidechain: false, message: { content }, ...more });
const event = (payload) => stamped({ type: "event_msg", payload });
const toCodex = (text) =>
  event({ type: "item_completed", item: { type: "UserMessage", id: randomUUID(), content: [{ type: "text", text }] } });

async function history(script = readWishes) {
  const { repo, requests } = await withModel(script);
  function write(path, entries) {
    mkdirSync(dirname(join(repo.home, path)), { recursive: true });
    appendFileSync(join(repo.home, path), entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
  }
  const claude = (entries, cwd = repo.dir, name = randomUUID()) =>
    write(`.claude/projects/${cwd.replace(/[^a-z\d]/gi, "-")}/${name}.jsonl`, [
      { type: "mode" },
      ...entries.map((entry) => ({ ...entry, cwd })),
    ]);
  const codex = (entries, cwd = repo.dir, source = "cli") =>
    write(`.codex/sessions/2027/01/02/rollout-${randomUUID()}.jsonl`, [
      { type: "session_meta", payload: { cwd, source } },
      ...entries,
    ]);
  const learn = (input, ...flags) => repo.pawl(["learn", ...flags], { input });
  const sent = () => requests.splice(0).flatMap((request) => sectionOf(request, "new").map(({ text }) => text));
  return { repo, claude, codex, learn, sent, stored: () => repo.json(["memory", "list"]) };
}

test("only what the user typed in this repository is sent, masked, each once, and only after a yes", async () => {
  const { repo, claude, codex, learn, sent } = await history();
  repo.env.DEPLOY_TOKEN = "hunter2-hunter2";
  repo.git("worktree", "add", "../tree");
  repo.git("init", "nested");
  const first = typed("1 hunter2-hunter2");
  const result = (content) => [{ type: "tool_result", content }];
  claude([
    first,
    stamped({ type: "attachment", attachment: { type: "queued_command", commandMode: "prompt", prompt: "2" } }),
    typed(result("the user said:\n3"), { userFeedback: "3" }),
    typed(result("To tell you how to proceed, the user said:\nno")),
    ...["isMeta", "isSidechain", "isCompactSummary"].map((mark) => typed("no", { [mark]: true })),
    typed("<bash-stdout>no</bash-stdout>"),
    typed("no", { origin: { kind: "task-notification" } }),
  ]);
  claude([first, typed([{ type: "text", text: "4" }, { type: "image" }])], join(repo.dir, "src"));
  codex([toCodex("5"), stamped({ type: "response_item", payload: { role: "user", content: [{ text: "no" }] } })]);
  codex([event({ type: "user_message", message: "6" })], join(repo.base, "tree"));
  codex([toCodex("no")], repo.dir, { subagent: "review" });
  codex([toCodex("The conversation so far:\n\nassistant: no")]);
  for (const cwd of [`${repo.dir}-other`, join(repo.dir, "nested", "src"), repo.base]) {
    claude([typed("no")], cwd);
    codex([toCodex("no")], cwd);
  }

  const { stderr } = await learn("");
  expect(stderr).toMatch(
    /\.claude\/projects.*6 messages.*about \d+ tokens.*scripted at 127.*Cost: .*Nothing was sent/s,
  );
  expect(sent()).toEqual([]);
  await learn("y\n");
  expect(sent()).toEqual(["1 [secret]", "2", "3", "4", "5", "6"]);
});

test("a second run reads only what is new, and a wish is proposed once it was said twice, in any run or program", async () => {
  const { repo, claude, codex, learn, sent, stored } = await history();
  claude([typed("No, we use tabs"), typed("we sign commits")], repo.dir, "one");
  codex([toCodex("we use tabs!")]);
  expect((await learn("y\n", "--from", "claude-code")).stderr).toContain("Nothing new was said more than once");
  expect((await learn("y\n")).stderr).toMatch(/You said this 2 times.*\n {2}Always use tabs\./);
  expect([sent().length, await stored()]).toEqual([3, []]);

  claude([typed("Again: we sign commits")], repo.dir, "one");
  expect((await learn("y\nnever\ny\n")).stdout).toMatch(/^Remembered: "Always sign commits\." To undo/);
  expect(sent()).toEqual(["Again: we sign commits"]);
  expect(await repo.json(["learn", "--yes"])).toEqual({ messages: 0, costUsd: null, proposals: [] });
  expect([sent(), await stored()]).toMatchObject([[], [{ text: "Always sign commits.", source: { kind: "user" } }]]);
});

test("a failure in the middle of a long history loses nothing, and the next run goes on from there", async () => {
  let requests = 0;
  const { repo, codex, learn, sent } = await history((request) =>
    ++requests === 2 ? { status: 401 } : readWishes(request),
  );
  codex(["we use tabs.", "a", "b", "we use tabs."].map((text) => toCodex(`${text} ${"word ".repeat(1000)}`)));
  expect(await learn("", "--yes")).toMatchObject({ code: 1, stderr: expect.stringContaining("Run pawl learn again") });
  sent();
  const proposals = [{ text: "Always use tabs.", times: 2, remembered: true }];
  expect(await repo.json(["learn", "--yes"])).toMatchObject({ messages: 2, proposals });
});
