import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { workbench } from "./workbench.ts";

function tree() {
  const { call, repo } = workbench({
    ".gitignore": "ignored.ts\n",
    ".git/x.ts": "needle",
    "ignored.ts": "needle",
    "a.ts": "needle\r\n",
    "-": "--files",
    "src/b.ts": "hay\nNeedle\n",
    "src/c.md": "needle",
    "../outside/d.ts": "needle",
  });
  symlinkSync("../outside", join(repo.dir, "link"));
  return { repo, output: async (name, input) => (await call(name, input)).output };
}

test("list_directory marks folders and links", async () => {
  expect(await tree().output("list_directory", {})).toBe("-\n.git/\n.gitignore\na.ts\nignored.ts\nlink@\nsrc/");
});

test("glob leaves out what git ignores and what lies behind a link", async () => {
  const { output } = tree();
  for (const pattern of ["**/*.ts", "*.ts"]) expect(await output("glob", { pattern })).toBe("a.ts\nsrc/b.ts");
  expect(await output("glob", { pattern: "./src/*.md" })).toBe("src/c.md");
  expect(await output("glob", { pattern: "*.{md,ts}", path: "src" })).toBe("src/b.ts\nsrc/c.md");
  expect(await output("glob", { pattern: "link/*" })).toContain("No matches");
  expect(await output("glob", { pattern: "../outside/*" })).toContain("must be relative");
});

test("grep stays below its path, whatever ripgrep's own config says", async () => {
  const { output, repo } = tree();
  repo.write({ "../rgrc": "--follow\n" });
  repo.env.RIPGREP_CONFIG_PATH = join(repo.base, "rgrc");
  expect(await output("grep", { pattern: "needle$" })).toBe("a.ts:1:needle\nsrc/c.md:1:needle");
  expect(await output("grep", { pattern: "(?i)needle", path: "src", glob: "*.ts" })).toBe("src/b.ts:2:Needle");
});

test("a pattern or path that starts with a dash is no flag, and a bad pattern is explained", async () => {
  const { output } = tree();
  expect(await output("grep", { pattern: "--files", path: "-" })).toBe("-:1:--files");
  expect(await output("grep", { pattern: "(" })).toContain("unclosed group");
});

test("a search that matches everything is stopped", async () => {
  const { call } = workbench({ a: "x\n".repeat(50_000) });
  expect((await call("grep", { pattern: "x" })).output).toMatch(/a:2000:x\n\[Stopped after 2000 lines/);
});
