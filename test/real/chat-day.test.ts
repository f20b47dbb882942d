// A working session in the built `pawl`, in a real terminal, on qs 6.13.0. Only the model is scripted.
// The bug is real: that version crashes on a list with numeric entities, and 6.13.1 fixes it in the same way.
import { writeFileSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { thirdParty } from "../support/fixtures.ts";
import { startModelServer } from "../support/model-server.ts";
import { until } from "../support/project.ts";
import { call, oneByOne, withModel } from "../support/session.ts";
import { tmuxFor } from "../tui/chat/tmux.ts";

const FILES = {
  "crashes.js": 'try { require("./repro"); console.log("crashes: 0"); } catch { console.log("crashes: 1"); }',
  ".claude/commands/fix.md":
    "---\ndescription: Reproduce a bug and fix it\n---\nReproduce and fix this: $ARGUMENTS\nSee @repro.js",
  "repro.js": `var options = { comma: true, charset: "iso-8859-1", interpretNumericEntities: true };
console.log(JSON.stringify(require("./").parse("a[]=1,%26%239786%3B", options)));\n`,
};
const MEASURING_MS = 200_000;
vi.setConfig({ testTimeout: 3 * MEASURING_MS });
const CALL = "interpretNumericEntities(val)";

function terminals(repo) {
  const tmux = tmuxFor(repo);
  onTestFinished(async () => {
    tmux.close();
    await repo.pawl(["daemon", "stop"]);
  });
  return tmux;
}

/** An answer is on the screen a moment before its turn has ended. */
const idle = (repo) => until(async () => (await repo.json(["daemon", "status"])).chats[0].status === "idle");

test.each([
  [80, 24],
  [200, 50],
])("at %i×%i a real bug is fixed with a custom command, a correction, an undo and /compare", async (columns, rows) => {
  const repo = thirdParty("qs", FILES);
  const go = `${repo.base}/go`;
  const server = await startModelServer(
    oneByOne(
      {
        ...call("bash", { command: `node repro.js 2>&1 | grep Error; until [ -e ${go} ]; do sleep 0.1; done` }),
        thinking: { text: "Reproduce it first.", signature: "s" },
      },
      call("grep", { pattern: "interpretNumericEntities\\(", path: "lib" }),
      call("bash", { command: `sed -i 's/${CALL}/val/' lib/parse.js; echo scratch > notes.tmp` }),
      "I removed the call that crashes.",
      call("edit_file", {
        path: "lib/parse.js",
        old_string: CALL,
        new_string: "interpretNumericEntities(String(val))",
      }),
      call("bash", { command: "node test/parse.js" }),
      "The value is now made a string first.",
    ),
  );
  onTestFinished(server.close);
  Object.assign(repo.env, {
    PAWL_MODEL: "claude-sonnet-4-5",
    PAWL_BASE_URL: `${server.url}/v1`,
    ANTHROPIC_API_KEY: "dummy",
  });
  const window = terminals(repo).open({ args: ["--permission-mode", "auto-accept", "--no-sandbox"], columns, rows });
  await window.sees("auto-accept mode");

  window.say("/fix lists crash with numeric entities");
  expect(await window.sees("│ TypeError: str.replace is not a function")).toContain("∴ Reproduce it first.");
  expect(server.requests[0].prompt).toMatch(/^Reproduce and fix this: lists crash[^$]*iso-8859-1/);
  window.say("Change only lib, not dist");
  await window.sees("queued: Change only lib");
  writeFileSync(go, "");
  expect(await window.sees("I removed the call")).toContain("grep interpretNumericEntities\\( in lib");
  expect(server.requests[1].messages.at(-1).text).toBe("Change only lib, not dist");

  window.say("/diff");
  expect(await window.sees("notes.tmp (new)")).toMatch(/\+ +val = val;/);
  await idle(repo);
  window.say("/undo files");
  await window.sees("2 files changed by a command");
  window.press("y");
  await window.sees("Restored lib/parse.js, notes.tmp.");
  expect(repo.git("status", "--porcelain")).toBe("");

  window.say("Keep the entities working");
  expect(await window.sees("made a string first")).toContain("# ok");
  await idle(repo);
  window.say("!node repro.js");
  await window.sees('{"a":["1,☺"]}');
  await idle(repo);
  window.say("/compare --run 'node crashes.js' --score crashes --direction minimize --link node_modules");
  await window.sees("better: the working tree is better than HEAD", MEASURING_MS);
  expect(repo.git("status", "--porcelain")).toBe("M lib/parse.js");
});

test("/loop hands the discussion to a detached run, whose verdicts appear and whose branch merges", async () => {
  const script = ({ prompt, results }) => {
    if (!prompt.includes("# The task")) return "I would write greeting.txt.";
    return results.length > 0
      ? "Wrote the greeting."
      : call("write_file", { path: "greeting.txt", content: "hello\n" });
  };
  const { repo, requests } = await withModel(script, { README: "" });
  repo.git("config", "user.name", "Test");
  repo.git("config", "user.email", "test@example.com");
  const window = terminals(repo).open({ args: ["--no-sandbox"] });
  await window.sees("normal mode");
  window.say("How would you greet people?");
  await window.sees("I would write");
  window.say("/loop --stall x");
  expect(await window.sees("did not start")).toContain("--stall <n>");
  window.say("/loop do that --until 'test -f greeting.txt' --no-learn");
  expect(await window.sees("has ended", MEASURING_MS)).toContain("◆ Iteration 1 kept Wrote the greeting.");
  expect(requests[1].prompt).toMatch(/do that[^$]*How would you greet people/);
  window.say("/loop show");
  await window.sees("1 + hello");
  expect(repo.git("status", "--porcelain")).toBe("");
  window.say("/loop merge");
  await until(() => repo.git("ls-tree", "HEAD").includes("greeting.txt"));
});

test("/optimize starts an experiment on its command, whatever was discussed, whose keep can be looked at and dropped", async () => {
  const script = ({ prompt, results }) => {
    if (prompt.startsWith("Why is lib.js slow?")) return "It counts too far.";
    return results.length > 0
      ? "Stopped counting."
      : call("write_file", { path: "lib.js", content: "exports.answer = 42;\n" });
  };
  const slow = "let sum = 0;\nfor (let n = 0; n < 2e8; n++) sum += n;\nexports.answer = sum > 0 ? 42 : 0;\n";
  const { repo } = await withModel(script, { "lib.js": slow, "bench.js": 'console.log(require("./lib").answer);' });
  const window = terminals(repo).open({ args: ["--no-sandbox"], columns: 200 });
  await window.sees("normal mode");
  window.say("Why is lib.js slow?");
  await window.sees("It counts too far");
  window.say(
    `/optimize "node bench.js" --tests 'node bench.js && echo 1..1 && echo ok 1' --max-experiments 1 --no-review --no-learn`,
  );
  await until(() => /has ended|did not start/.test(window.text()), MEASURING_MS);
  expect(window.text()).toContain("◆ Attempt 1 kept Stopped counting.");
  const { name } = (await repo.json(["status"]))[0];
  expect(repo.read(`.pawl/experiments/${name}.md`)).not.toContain("Why is lib.js slow?");
  window.say("/optimize show");
  await window.sees("+ exports.answer = 42;");
  window.say("/optimize drop 1");
  await window.sees("exited with code 0", MEASURING_MS);
  expect(repo.git("show", `pawl/${name}:lib.js`)).toBe(slow.trim());
});
