import { execFileSync } from "node:child_process";
import { chmodSync, lstatSync, statSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { matchesOf, replaceMatches } from "../../../../src/agents/builtin/tools/edit-file.ts";
import { workbench } from "./workbench.ts";

const refusal = (cause) => ({ failed: true, output: expect.stringContaining(cause) });
const edit = (old_string, new_string, more) => ({ path: "a", old_string, new_string, ...more });

test("read_file shows a range, the same with a BOM and CRLF as without", async () => {
  const { call } = workbench({ a: "\uFEFFone\r\ntwo\r\nthree\r\n", empty: "" });
  const read = async (input) => (await call("read_file", { path: "a", ...input })).output;
  expect(await read()).toBe("1\tone\n2\ttwo\n3\tthree");
  expect(await read({ offset: 2, limit: 1 })).toBe("2\ttwo\n[More follows: read on with offset 3]");
  expect(await read({ offset: 9 })).toBe("[a ends before line 9]");
  expect(await read({ path: "empty" })).toBe("[empty is empty]");
});

test("~ is the user's home, as it is for whoever approves the call", async () => {
  const { call, repo } = workbench();
  await call("write_file", { path: "~/note", content: "text" });
  expect(statSync(join(repo.home, "note")).size).toBe(4);
  expect((await call("grep", { pattern: "text", path: "~" })).output).toBe(`${repo.home}/note:1:text`);
});

test("a long file comes in pages that join up", async () => {
  const { call } = workbench({ a: "a line of text\n".repeat(2500) });
  const first = (await call("read_file", { path: "a" })).output.split("\n");
  const offset = Number(/offset (\d+)/.exec(first.pop())[1]);
  const second = (await call("read_file", { path: "a", offset })).output.split("\n");
  expect([...first, ...second].map((row) => Number.parseInt(row, 10))).toEqual(
    Array.from({ length: 2500 }, (_, i) => i + 1),
  );
});

test("a gigabyte on one line is answered with its start, and is not edited", async () => {
  const { call, repo } = workbench({ a: "x".repeat(10_000) });
  truncateSync(join(repo.dir, "a"), 2 ** 30);
  expect((await call("read_file", { path: "a" })).output).toMatch(
    /^1\tx{5000} \[… line cut.*\n\[a has 1073741824 bytes/,
  );
  expect(await call("edit_file", edit("x", "y"))).toMatchObject(refusal("too large"));
});

test("what is no text file is refused by its kind", async () => {
  const { call, repo } = workbench({ binary: Buffer.from([1, 0, 2]), "dir/a": "" });
  execFileSync("mkfifo", [join(repo.dir, "fifo")]);
  for (const [path, cause] of Object.entries({
    binary: "is binary",
    fifo: "is a pipe",
    dir: "is a folder",
    no: "does not exist",
  }))
    expect(await call("read_file", { path })).toMatchObject(refusal(cause));
  expect(await call("write_file", { path: "fifo", content: "x" })).toMatchObject(refusal("is a pipe"));
  expect(await call("grep", { path: "fifo", pattern: "x" })).toMatchObject(refusal("is a pipe"));
});

test("write_file makes folders, and keeps a link and a mode", async () => {
  const { call, repo } = workbench({ script: "old\n" });
  chmodSync(join(repo.dir, "script"), 0o775);
  symlinkSync("script", join(repo.dir, "link"));
  await call("write_file", { path: "x/y/z", content: "deep" });
  const { diff } = await call("write_file", { path: "link", content: "new\n" });
  expect([repo.read("x/y/z"), repo.read("script")]).toEqual(["deep", "new\n"]);
  expect(lstatSync(join(repo.dir, "link")).isSymbolicLink()).toBe(true);
  expect(statSync(join(repo.dir, "script")).mode & 0o777).toBe(0o775);
  expect(diff).toBe("--- link\n+++ link\n@@ -1,1 +1,1 @@\n-old\n+new\n");
});

test.each([
  ["a BOM and CRLF", "\uFEFFa\r\nb\r\n", edit("a\nb", "a\nx\nb"), "\uFEFFa\r\nx\r\nb\r\n"],
  ["CRLF on a last line that grows", "a\r\nb", edit("b", "b\nc"), "a\r\nb\r\nc"],
  ["LF, though the model sent CRLF", "a\nb\n", edit("a\r\nb", "x\r\ny"), "x\ny\n"],
  ["mixed line ends", "a\r\nb\nc\r\nd\n", edit("a\nb\nc\n", "new\na\nb\nc\n"), "new\r\na\r\nb\nc\r\nd\n"],
  ["$& as text", "a", edit("a", "$& $1 $$\n$`"), "$& $1 $$\n$`"],
  ["each place's line end", "a\r\na\n", edit("a", "x\ny", { replace_all: true }), "x\r\ny\r\nx\ny\n"],
])("edit_file keeps %s", async (_, before, input, after) => {
  const { call, repo } = workbench({ a: before });
  expect(await call("edit_file", input)).toMatchObject({ failed: false });
  expect(repo.read("a")).toBe(after);
});

test("whatever the line ends, an edit gives the text it would with LF, and a like-for-like one changes no byte", () => {
  const text = fc.array(fc.constantFrom("a", "b", "\n", "\r\n"), { minLength: 1 }).map((parts) => parts.join(""));
  const lf = (value) => value.replaceAll("\r\n", "\n");
  const holds = ([before, old, after], replacement) => {
    const file = before + old + after;
    const matches = matchesOf(file, lf(old));
    expect(lf(replaceMatches(file, matches, replacement))).toBe(lf(file).split(lf(old)).join(lf(replacement)));
    expect(replaceMatches(file, matches, lf(old))).toBe(file);
  };
  fc.assert(fc.property(fc.tuple(text, text, text), text, holds), { seed: 1, numRuns: 300 });
});

test("an edit that is unclear or would do damage is refused", async () => {
  const { call, repo } = workbench({ a: "x x", run: "}\r\n}\r\n}\r\n", latin: Buffer.from("x\xe9", "latin1") });
  expect(await call("edit_file", edit("x", "y"))).toMatchObject(refusal("occurs 2 times"));
  expect(await call("edit_file", edit("}\n}", "y", { path: "run" }))).toMatchObject(refusal("occurs 2 times"));
  expect(await call("edit_file", edit("z", "y"))).toMatchObject(refusal("is not in a"));
  expect(await call("edit_file", edit("x", "y", { path: "latin" }))).toMatchObject(refusal("not UTF-8"));
  expect(repo.read("a")).toBe("x x");
});

test("a file that someone changed since it was read must be read again, but not after the agent's own edit", async () => {
  const { call, repo } = workbench({ a: "one 1" });
  await call("read_file", { path: "a" });
  repo.write({ a: "one 2" });
  expect(await call("edit_file", edit("one", "two"))).toMatchObject(refusal("changed since"));
  expect(await call("write_file", { path: "./a", content: "" })).toMatchObject(refusal("changed since"));
  await call("read_file", { path: "a" });
  await call("edit_file", edit("one", "two"));
  await call("edit_file", edit("two", "three"));
  expect(repo.read("a")).toBe("three 2");
});

test("a preview shows the diff and changes nothing", async () => {
  const { toolbox, repo } = workbench({ a: "one\n" });
  const tool = toolbox.tools.find(({ name }) => name === "edit_file");
  expect(await tool.preview(edit("one", "two"), { cwd: repo.dir, env: repo.env, seen: new Map() })).toContain(
    "-one\n+two",
  );
  expect(repo.read("a")).toBe("one\n");
});
