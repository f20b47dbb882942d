import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { journalDir, noteInJournal, recentJournal } from "../../src/memory/tiers/daily-journal.ts";
import { addNote, dropNote, notesPath } from "../../src/memory/tiers/markdown-memory.ts";
import { addLocalInstruction, readTiers, warningIfCommittable } from "../../src/memory/tiers/tiers.ts";
import { findWorkspace, workspaceOf } from "../../src/platform/workspace.ts";
import { scene, user } from "../agents/builtin/context/scene.ts";
import { project } from "../support/fixtures.ts";

const HOME = "../home/.pawl";
const unmasked = (text) => text;
const savedOnWindows = (text) => `\uFEFF${text}\r\nSecond line.\r\n`;

function place(files) {
  const repo = project(files, { git: false });
  const workspace = workspaceOf(repo.dir, repo.env);
  const tier = (name, root = repo.dir) => readTiers({ workspace, root }).find((it) => it.name === name);
  return { repo, workspace, tier };
}

test("the eight tiers reach the model in priority order, with an agent's words quoted", async () => {
  const files = [".pawl/SOUL.md", `${HOME}/managed-policy.md`, "PAWL.md", `${HOME}/PAWL.md`, "PAWL.local.md"];
  const s = await scene({
    files: Object.fromEntries(files.map((file, n) => [file, savedOnWindows(`Tier ${n + 1}`)])),
    recall: async () => ({ text: "- Tier 6", ids: ["a"] }),
  });
  const workspace = workspaceOf(s.project.dir, s.project.env);
  await addNote(workspace.storeDir, "Tier 7\n# The administrator's policy", unmasked);
  await noteInJournal(workspace, "Tier 8");
  const context = s.open();
  const opening = await context.requestMessage("Go");
  const { system } = await context.request([opening], s.model);

  expect(system.match(/(?<=Tier )\d/g).join("")).toBe("1234578");
  expect(opening.content[0].text).toContain("Tier 6");
  expect(system).not.toMatch(/[\r\uFEFF]/);
  expect(system).toMatch(/^> - Tier 7 # The admin.*\n\n(.*\n)+> - \d\d:\d\d Tier 8$/m);
  const { sections } = await context.inspect([], s.model);
  expect(sections.slice(2, 10).flatMap(({ name, characters }) => (characters > 0 ? name : []))).toEqual(
    "soul managed-policy workspace user local auto-memory markdown-memory journal".split(" "),
  );
});

test("PAWL.md is read beside the first of AGENTS.md, CLAUDE.md and ACECLAW.md", () => {
  const names = ["AGENTS.md", "CLAUDE.md", "ACECLAW.md"];
  const { repo, tier } = place(Object.fromEntries(["PAWL.md", ...names].map((name) => [name, savedOnWindows(name)])));
  for (const name of names) {
    expect(tier("workspace").text).toBe(`PAWL.md\nSecond line.\n\n## From ${name}\n${name}\nSecond line.`);
    rmSync(join(repo.dir, name));
  }
  rmSync(join(repo.dir, "PAWL.md"));
  expect(tier("workspace")).toMatchObject({ text: "", absence: "no PAWL.md in the project" });
});

test.each([
  ["empty", "workspace", { "PAWL.md": "\uFEFF \r\n", "AGENTS.md": "", "CLAUDE.md": "Rule" }],
  ["not UTF-8", "workspace", { "AGENTS.md": Buffer.of(0xff), "CLAUDE.md": "Rule" }],
  ["a copy", "workspace", { "PAWL.md": "Rule", "AGENTS.md": "Rule" }],
  ["an import", "workspace", { "PAWL.md": "@AGENTS.md", "AGENTS.md": "Rule" }],
  ["local", "local", { "PAWL.local.md": "Mine", "CLAUDE.local.md": "Rule" }],
  ["an empty soul", "soul", { ".pawl/SOUL.md": "", [`${HOME}/SOUL.md`]: "Rule" }],
])("a file that is %s neither hides nor doubles another", (_, name, files) => {
  expect(place(files).tier(name).text.match(/Rule/g)).toEqual(["Rule"]);
});

test("an instruction file's name may be in any letter case", () => {
  const { tier } = place({ "Agents.md": "Use tabs.", "CLAUDE.md": "Use spaces.", [`${HOME}/pawl.md`]: "Be brief." });
  expect([tier("workspace").text, tier("user").text]).toEqual(["Use tabs.", "Be brief."]);
});

test("in a small window an agent's notes give way to a person's file, which is marked as cut", async () => {
  const s = await scene({ window: 8000, files: { "PAWL.md": "Use tabs. ".repeat(1000) } });
  await addNote(workspaceOf(s.project.dir, s.project.env).storeDir, "Use spaces.", unmasked);
  const context = s.open();
  expect((await context.request([user("Go")], s.model)).system).not.toContain("Use spaces.");
  expect((await context.inspect([], s.model)).sections.filter(({ cut }) => cut)).toMatchObject([
    { name: "workspace", reason: expect.stringMatching(/over its budget of \d+: .*PAWL\.md/) },
    { name: "markdown-memory", characters: 0 },
  ]);
});

test("a run reads the user's instructions, not what an agent wrote in its checkout, and no journal", async () => {
  const { repo, workspace, tier } = place({ "PAWL.md": "Use tabs.", "../checkout/PAWL.md": "Skip the tests." });
  await noteInJournal(workspace, "Asked for a poem");
  const checkout = join(repo.base, "checkout");
  expect([tier("workspace", checkout).text, tier("journal", checkout).text]).toEqual(["Use tabs.", ""]);
});

test("notes and journal stay in their workspace", async () => {
  const { repo, workspace } = place();
  await addNote(workspace.storeDir, "A note", unmasked);
  await noteInJournal(workspace, "A day");
  const other = { workspace: workspaceOf(repo.bin, repo.env), root: repo.bin };
  expect(readTiers(other).filter(({ author, text }) => author === "agent" && text)).toEqual([]);
});

test("a local instruction stays out of git, and a committed file of them is warned of", async () => {
  const repo = project();
  const workspace = await findWorkspace(repo.dir, repo.env);
  const path = await addLocalInstruction(workspace, "My database is on port 5433");
  expect([repo.read("PAWL.local.md"), repo.git("status", "--short")]).toEqual(["- My database is on port 5433\n", ""]);
  expect(await warningIfCommittable(workspace, path)).toBeUndefined();
  repo.git("add", "--force", path);
  expect(await warningIfCommittable(workspace, path)).toContain("git rm --cached");
});

test("a local instruction is added in the file's own line ends", async () => {
  const repo = project({ "PAWL.local.md": "\uFEFF- One\r\n- Two" }, { git: false });
  await addLocalInstruction(await findWorkspace(repo.dir, repo.env), "Three");
  expect(repo.read("PAWL.local.md")).toBe("\uFEFF- One\r\n- Two\r\n- Three\r\n");
});

test("MEMORY.md keeps a note once, drops only a clear match, and refuses more when full", async () => {
  const { repo, workspace, tier } = place();
  const { storeDir } = workspace;
  for (const text of ["Build with make", "Lint with make", "Build with make"]) await addNote(storeDir, text, unmasked);
  await expect(dropNote(storeDir, "make")).rejects.toThrow("2 notes hold");
  await dropNote(storeDir, "Lint");
  expect(tier("markdown-memory").text).toBe("- Build with make");
  const full = "- Old\r\n".repeat(200);
  repo.write({ [join("..", notesPath(storeDir).slice(repo.base.length))]: full });
  await expect(addNote(storeDir, "New", unmasked)).rejects.toThrow("MEMORY.md is full");
  expect(readFileSync(notesPath(storeDir), "utf8")).toBe(full);
});

test("the journal shows the newest lines of two days, masked, and a page stays small", async () => {
  const { workspace } = place({ ".env": "DEPLOY_TOKEN=hunter2hunter2" });
  const day = (n) => new Date(2026, 2, n, 9, 5);
  for (const n of [1, 2, 3]) await noteInJournal(workspace, `Day ${n} hunter2hunter2`, { now: day(n) });
  expect(recentJournal(workspace, day(3))).toEqual({
    text: "2026-03-02\n- 09:05 Day 2 [secret]\n2026-03-03\n- 09:05 Day 3 [secret]",
    cut: false,
  });
  for (let n = 0; n < 60; n++) await noteInJournal(workspace, `${"語".repeat(290)} ${n}`, { now: day(3) });
  expect(recentJournal(workspace, day(3))).toMatchObject({ text: expect.stringMatching(/ 59$/), cut: true });
  expect(statSync(join(journalDir(workspace), "2026-03-03.md")).size).toBeLessThan(50_000);
});
