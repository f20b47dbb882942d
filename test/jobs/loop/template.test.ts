import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withAceSettings } from "../../../src/jobs/loop/ace-settings.ts";
import { project } from "../../support/fixtures.ts";
import { startModelServer } from "../../support/model-server.ts";

const skill = {
  id: "build-00001",
  section: "build",
  content: "Run make before the tests",
  helpful: 1,
  harmful: 0,
  neutral: 0,
};
const folder = {
  "prompt.md": "Port it.\n",
  "workspace_template/app.txt": "start\n",
  "workspace_template/.env": "TOKEN=for-the-agent\n",
  ".data/skillbooks/skillbook.json": JSON.stringify({
    skills: { [skill.id]: skill },
    sections: { build: [skill.id] },
    next_id: 2,
  }),
};
const once = (agent) => ["loop", "run", "--agent-command", agent, "--max-iterations", "1"];

test("the original's folder works as it is: the template, its .env, .env.ace, the skillbook, and reset", async () => {
  const lesson = {
    operations: [{ type: "add", text: "The port lives in app.txt, so edit that first", category: "STRATEGY" }],
  };
  const server = await startModelServer(() => JSON.stringify(lesson));
  const repo = project(
    { ...folder, ".env.ace": "ANTHROPIC_API_KEY=for-learning-only\r\nACE_MODEL=claude-sonnet-4-5\r\n" },
    { git: false },
  );
  const agent =
    'grep -q for-the-agent .env && { cat; echo "key=$ANTHROPIC_API_KEY"; } > app.txt; git add -f . ; git commit -qm Port';
  const summary = await repo.json(once(agent), { env: { ANTHROPIC_BASE_URL: server.url } }).finally(server.close);

  expect(repo.read("workspace/app.txt")).toMatch(/Run make before the tests[\s\S]*key=\n$/);
  expect(repo.git("-C", "workspace", "log", "--all", "--format=", "--name-only")).not.toContain(".env");
  expect(server.requests).toMatchObject([
    { model: "claude-sonnet-4-5", headers: { "x-api-key": "for-learning-only" } },
  ]);
  expect(summary.learnCostUsd).toBeGreaterThan(0);
  expect(summary.costUsd).toBe(summary.learnCostUsd);
  const lessons = await repo.json(["memory", "list"], { cwd: join(repo.dir, "workspace") });
  expect(await repo.json(["loop", "journal"])).toMatchObject([
    { lessons: [lessons[0].id], learnCostUsd: summary.costUsd },
  ]);

  expect((await repo.pawl(["loop", "reset"])).code).toBe(0);
  const archive = join(".data/logs", readdirSync(join(repo.dir, ".data/logs"))[0]);
  expect(repo.read(`${archive}/workspace/app.txt`)).toContain("Port it.");
  expect(Object.values(JSON.parse(repo.read(`${archive}/skillbook.json`)).skills)).toHaveLength(2);
  expect(repo.read("workspace/app.txt")).toBe("start\n");
  expect([await repo.json(["memory", "list"]), await repo.json(["loop", "journal"])]).toEqual([[], []]);
});

test("a template inside another repository leaves that one alone, and a deleted workspace is made anew", async () => {
  const repo = project(folder);
  await repo.json(once("echo one > app.txt"));
  rmSync(join(repo.dir, "workspace"), { recursive: true });
  await repo.json(once("echo two >> app.txt"));
  expect(repo.read("workspace/app.txt")).toBe("start\ntwo\n");
  expect(repo.git("for-each-ref", "--format=%(refname)")).toBe("refs/heads/main");
});

test(".env.ace is read as people type it, the environment wins, and it cannot redirect a key", () => {
  const text =
    '\ufeff# Settings\r\n\r\nexport ace_model = "haiku" # cheap\r\nAUTO_MODE=false\r\nANTHROPIC_BASE_URL=http://127.0.0.1:1\r\n';
  const repo = project({ ".env.ace": text }, { git: false });
  const warnings = [];
  expect(withAceSettings(repo.dir, { AUTO_MODE: "true" }, (warning) => warnings.push(warning))).toEqual({
    ACE_MODEL: "haiku",
    AUTO_MODE: "true",
  });
  expect(warnings).toEqual([expect.stringContaining(".env.ace:5: ANTHROPIC_BASE_URL")]);

  repo.write({ ".env.ace": "\nACE_MODEL: haiku\n" });
  expect(() => withAceSettings(repo.dir, {}, () => {})).toThrow(/\.env\.ace:2: this is not NAME=value/);
});
