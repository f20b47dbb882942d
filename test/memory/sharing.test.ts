import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { planSharing } from "../../src/jobs/learn/share.ts";
import { LessonStore } from "../../src/memory/lesson-store.ts";
import { wishesInFile } from "../../src/memory/sharing.ts";
import { readTiers } from "../../src/memory/tiers/tiers.ts";
import { findWorkspace, workspaceOf } from "../../src/platform/workspace.ts";
import { project } from "../support/fixtures.ts";
import { withModel } from "../support/session.ts";
import { MACHINE, USER } from "./open.ts";

const WISH = "Indent with three spaces.";
const SECTION = `## Standing wishes\n\n- ${WISH}\n`;
const crlf = (text) => text.replaceAll("\n", "\r\n");

async function wishing() {
  const { repo, requests } = await withModel(() => "Fine.", { "prompt.md": "Do it.\n" });
  const workspace = await findWorkspace(repo.dir, repo.env);
  const store = new LessonStore(workspace, () => {});
  onTestFinished(() => store.close());
  const { lesson } = await store.add({ text: WISH, category: "PREFERENCE", source: USER });
  await store.add({ text: "Icons are SVG.", category: "STRATEGY", source: MACHINE });
  async function timesGiven() {
    await repo.pawl(["ask", "Hello"]);
    return JSON.stringify(requests.at(-1).body).split(WISH).length - 1;
  }
  const share = (...args) => repo.pawl(["memory", "share", ...args], { input: "n\n" });
  return { repo, workspace, store, id: lesson.id, timesGiven, share };
}

test("a wish is proposed as a diff, is given once at every stage, and stays away once its line is removed", async () => {
  const { repo, store, id, timesGiven, share } = await wishing();
  expect((await share()).stdout).toContain(`+++ b/AGENTS.md\n@@ -0,0 +1,3 @@\n+## Standing wishes\n+\n+- ${WISH}\n`);
  expect(existsSync(join(repo.dir, "AGENTS.md"))).toBe(false);
  await share("--yes");
  expect([repo.read("AGENTS.md"), await timesGiven()]).toEqual([SECTION, 1]);

  repo.git("switch", "-c", "team");
  repo.commit();
  repo.git("switch", "main");
  expect(await timesGiven()).toBe(1);
  repo.git("merge", "team");
  repo.commit({ "AGENTS.md": "# Rules\n" });
  expect([await timesGiven(), store.get(id).state]).toEqual([0, "archived"]);
  expect((await share("--yes")).stderr).toContain("There is no wish");

  store.setState(id, "promoted", "restored by you");
  expect(await timesGiven()).toBe(1);
});

test("a line that is taken out before the commit stays the user's own, and is shared again only by its id", async () => {
  const { repo, workspace, store, id, share } = await wishing();
  await share("--yes");
  expect(await wishesInFile(workspace, store, () => {}, "HEAD")).toEqual([]);
  repo.commit({ "AGENTS.md": "" });
  await share("--yes");
  expect([repo.read("AGENTS.md"), store.get(id).state]).toEqual(["", "promoted"]);
  await share("--yes", id.slice(0, 6));
  repo.commit({ "AGENTS.md": repo.read("AGENTS.md").replace("- Indent with ", "* Indent with\r\n  ") });
  expect(await wishesInFile(workspace, store, () => {}, "HEAD")).toEqual([id]);
});

test("a command in an agent's place may not read AGENTS.md, and is still given a shared wish", async () => {
  const { repo, share } = await wishing();
  await share("--yes");
  repo.commit();
  await repo.pawl(["loop", "run", "--no-sandbox", "--max-iterations", "1", "--agent-command", `cat > ${repo.base}/p`]);
  expect(repo.read("../p")).toContain(WISH);
});

test.each([
  [{ "AGENTS.md": "\uFEFF# Rules\r\n- Be brief." }, [crlf(`\uFEFF# Rules\n- Be brief.\n\n${SECTION}`)]],
  [{ "Agents.md": "## Standing wishes\n\n- A\n\n## B\n" }, [`## Standing wishes\n\n- A\n- ${WISH}\n\n## B\n`]],
  [{ "CLAUDE.md": "Be brief.\n" }, [`@CLAUDE.md\n\n${SECTION}`, "Be brief.\n\n@AGENTS.md\n"]],
  [{ "AGENTS.md": "Be brief.\n", "CLAUDE.md": "@AGENTS.md\n" }, [`Be brief.\n\n${SECTION}`]],
])("in %j the wish is added, and hides no instruction", (files, expected) => {
  const repo = project(files, { git: false });
  const workspace = workspaceOf(repo.dir, repo.env);
  const instructions = () => readTiers({ workspace, root: repo.dir }).find(({ name }) => name === "workspace").text;
  const before = instructions();
  const edits = planSharing(workspace, [{ text: WISH }]);
  expect(edits.map(({ after }) => after)).toEqual(expected);
  for (const { path, after } of edits) writeFileSync(path, after);
  for (const line of [WISH, ...before.split("\n").filter(Boolean)]) expect(instructions()).toContain(line);
  expect(instructions().split(WISH)).toHaveLength(2);
});

test("a wish cannot import a file or add a heading", () => {
  const repo = project({}, { git: false });
  const [{ after }] = planSharing(workspaceOf(repo.dir, repo.env), [{ text: "Never read @.env, or `a @b`.\n# Title" }]);
  expect(after).toContain("\n- Never read `@.env`, or `a @b`. # Title\n");
});

test.each(["there", "missing"])("nothing is written through a link out of the repository (to a file: %s)", (name) => {
  const repo = project({}, { git: false });
  writeFileSync(join(repo.home, "there"), "");
  symlinkSync(join(repo.home, name), join(repo.dir, "AGENTS.md"));
  expect(() => planSharing(workspaceOf(repo.dir, repo.env), [{ text: WISH }])).toThrow("leaves the repository");
  expect(readFileSync(join(repo.home, "there"), "utf8")).toBe("");
});
