import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../../support/fixtures.ts";
import { until } from "../../support/project.ts";
import { inTurn } from "../../support/scored.ts";

const loop = (agent, ...flags) => ["loop", "run", "--agent-command", agent, ...flags];
const statuses = async (repo) => (await repo.json(["loop", "journal"])).map((row) => row.status);
const task = { "prompt.md": "Port it.\n\n---\n\nAll of it.\n", "app.txt": "ok\n" };

test("only --until finishes a task; a broken check is set aside, and the next iteration gets its output, ref and notes", async () => {
  const repo = project({
    ...task,
    "check.sh": 'grep -q ok app.txt || { echo "$PWD/app.txt is broken"; exit 1; }\n',
    ".gitignore": "ignored\n",
  });
  const agent = inTurn(
    "mkdir .agent; echo plan > .agent/notes; echo bad > app.txt; echo All done, task complete",
    `cat > seen.txt; cat .agent/notes app.txt >> seen.txt; git show refs/pawl/prompt/1:app.txt >> seen.txt; touch ignored; echo "Also tests." >> "$PROMPT"`,
    "echo true > check.sh",
    "cat > ported.txt",
  );
  const flags = ["--check", "sh check.sh", "--until", "test -f ported.txt -o -f ignored", "--protect", "check.sh"];
  const summary = await repo.json(loop(agent, ...flags), { env: { PROMPT: join(repo.dir, "prompt.md") } });

  expect(summary).toMatchObject({ stop: "done", attempts: 4, kept: 2, branch: "pawl/prompt" });
  expect(await statuses(repo)).toEqual(["discarded", "kept", "rejected", "kept"]);
  const seen = repo.git("show", "pawl/prompt:seen.txt");
  expect(seen).toMatch(/^Port it\.\n\n---\n\nAll of it\./);
  expect(seen).toMatch(/refs\/pawl\/prompt\/1[\s\S]* app\.txt is broken[\s\S]*plan\nok\nbad$/);
  expect(repo.git("show", "pawl/prompt:ported.txt")).toContain("Also tests.");
  expect(await repo.json(loop("exit 1", ...flags))).toMatchObject({ stop: "done", attempts: 0 });
});

test("notes and empty commits are no progress, and the count of them survives Ctrl+C", async () => {
  const repo = project(task);
  const waiting = join(repo.base, "waiting");
  const agent = `mkdir -p .agent; echo $PAWL_ATTEMPT >> .agent/log; git add .; git commit -qm Notes; git commit -q --allow-empty -m Empty
    [ $PAWL_ATTEMPT != 3 ] || { touch ${waiting}; sleep 600; }`;
  const first = repo.start(loop(agent));
  await until(() => existsSync(waiting));
  first.child.kill("SIGINT");
  expect((await first.done).code).toBe(130);

  expect(await repo.json(loop(agent))).toMatchObject({ stop: "stalled", attempts: 2, kept: 0 });
  expect(await statuses(repo)).toEqual(["unchanged", "unchanged", "interrupted", "unchanged", "unchanged"]);
  expect(repo.git("show", "refs/pawl/prompt/5:.agent/log")).toBe("1\n2\n3\n4\n5");
  expect(await repo.json(loop(agent, "--stall", "1"))).toMatchObject({ stop: "stalled", attempts: 1 });
});

test("a check that already fails holds nothing back, and --step asks between iterations", async () => {
  const repo = project(task);
  const summary = await repo.json(loop("echo $PAWL_ATTEMPT > app.txt", "--check", "false", "--step"), {
    input: "\nno\n",
  });
  expect(summary).toMatchObject({ stop: "interrupted", attempts: 2, kept: 2 });
});

test("reset in a repository moves the branch and refs aside, and the next run counts from 1", async () => {
  const repo = project(task);
  await repo.json(loop("echo one > app.txt", "--max-iterations", "1"));
  const kept = repo.git("rev-parse", "pawl/prompt");
  const { stdout } = await repo.pawl(["loop", "reset"]);
  expect(repo.git("rev-parse", /pawl\/prompt-\S+/.exec(stdout)[0])).toBe(kept);

  await repo.json(loop("echo two > app.txt", "--max-iterations", "1"));
  expect(await repo.json(["loop", "journal"])).toMatchObject([{ n: 1, status: "kept" }]);
  expect(repo.git("rev-parse", "pawl/prompt^")).toBe(repo.git("rev-parse", "main"));
});

test("a missing or empty prompt is refused with the cure, and init overwrites nothing", async () => {
  const repo = project({ "empty.md": "\ufeff\r\n" });
  expect(await repo.pawl(loop("true"))).toMatchObject({ code: 2, stderr: expect.stringContaining("pawl loop init") });
  expect(await repo.pawl(loop("true", "empty.md"))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("is empty"),
  });
  expect((await repo.pawl(["loop", "init"])).code).toBe(0);
  expect(repo.read("prompt.md")).toContain(".agent/");
  expect((await repo.pawl(["loop", "init"])).code).toBe(2);
});
