import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { focusOf } from "../../../../src/agents/builtin/context/request-message.ts";
import { fitSections, systemPrompt } from "../../../../src/agents/builtin/context/system-prompt.ts";
import { round, scene, user } from "./scene.ts";

const systemOf = async ({ context, model }) => (await context.request([user("Go")], model)).system;
const workspaceOf = async ({ context, model }) =>
  (await context.inspect([], model)).sections.find(({ name }) => name === "workspace");

test("without instruction files the system prompt is under 900 bytes", async () => {
  expect(Buffer.byteLength(await systemOf(await scene()))).toBeLessThan(900);
});

test("instruction files are read once a session, however they were saved", async () => {
  const s = await scene({ files: { "AGENTS.md": "\uFEFFUse tabs.\r\nBe kind.\r\n", "CLAUDE.md": "Use spaces." } });
  const system = await systemOf(s);
  expect(system).toMatch(/AGENTS\.md\nUse tabs\.\nBe kind\.$/);
  s.project.write({ "PAWL.md": "Changed." });
  expect(await systemOf(s)).toBe(system);
  expect(await systemOf({ ...s, context: s.open() })).toContain("Changed.\n\n## From AGENTS.md\nUse tabs.");
});

test("an oversized file keeps 70% head and 20% tail of its budget, and inspect says so", async () => {
  const s = await scene({ files: { "PAWL.md": "<".repeat(1e6) + ">".repeat(1e6) } });
  const system = await systemOf(s);
  expect(/# Instructions[^<]*<+/.exec(system)[0]).toHaveLength(14_000);
  expect(/>+$/.exec(system)[0]).toHaveLength(4000);
  expect(await workspaceOf(s)).toMatchObject({ cut: true, priority: 80 });
});

test("a file that is not UTF-8, or links out of the repository, is left out with the reason", async () => {
  const s = await scene({ files: { "AGENTS.md": Buffer.from([0xff, 0xfe, 0x41, 0]) } });
  expect(await workspaceOf(s)).toMatchObject({ characters: 0, reason: expect.stringContaining("not UTF-8") });
  writeFileSync(join(s.project.home, "private"), "A diary.");
  symlinkSync(join(s.project.home, "private"), join(s.project.dir, "PAWL.md"));
  const linked = await workspaceOf({ ...s, context: s.open() });
  expect(linked).toMatchObject({ characters: 0, reason: expect.stringContaining("leaves the repository") });
});

test("the lowest priorities are cut first, to 150,000 characters or a fifth of the window", () => {
  const sections = Array.from({ length: 10 }, (_, priority) => ({ priority, text: "x".repeat(19_000) }));
  const fitted = fitSections(sections, 1e6);
  expect(fitted.filter(({ cut }) => cut).map(({ priority }) => priority)).toEqual([2, 1, 0]);
  expect(systemPrompt(fitted).length).toBeLessThanOrEqual(150_000);
  expect(systemPrompt(fitSections(sections, 4096)).length).toBeLessThan((4096 * 4) / 5);
});

test("focus picks out paths and symbols, and leaves prose alone", () => {
  const request =
    "Fix parseConfig in src/a_b.ts:12, e.g. `load` and/or db.open() (see README.md, https://a.io/b.html).";
  expect(focusOf(request)).toEqual({ paths: ["src/a_b.ts", "README.md"], symbols: ["parseConfig", "load", "db.open"] });
});

test("the active paths are those mentioned, without their @, and those read or written", async () => {
  const { context, model, project } = await scene();
  const history = [
    await context.requestMessage("Fix @src/cart.js with @types/node"),
    ...round(1, "text", { path: join(project.dir, "src/cart.js") }, "read_file"),
    ...round(2, "text", { path: "./a.js" }, "read_file"),
    ...round(3, "Written.", { path: "b.js" }, "write_file"),
  ];
  expect((await context.inspect(history, model)).activePaths).toEqual(["src/cart.js", "b.js", "a.js"]);
});

test("an opening starts with the user's words, and shows a lesson only once", async () => {
  const known = ["a"];
  const recall = async () => ({ text: `## Lessons\n${known.map((id) => `- lesson ${id}`).join("\n")}`, ids: known });
  const { context, model } = await scene({ recall });
  const open = async (...args) => (await context.requestMessage(...args)).content[0].text;
  expect(await open(" Fix a.ts\n", ["A note."])).toMatch(/^ Fix a\.ts\n.*in focus: a\.ts.*lesson a.*A note\./s);
  expect(await open("Again")).toBe("Again");
  known.push("b");
  expect(await open("More")).toContain("## Lessons\n- lesson b");
  expect((await context.inspect([], model)).lessonIds).toEqual(["a", "b"]);
});
