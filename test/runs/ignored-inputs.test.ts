import { expect, test } from "vitest";
import { findIgnoredInputs, pathsMentioned } from "../../src/checkouts/ignored-inputs.ts";
import { patternsInside } from "../../src/checkouts/submodules.ts";
import { requireRepository } from "../../src/platform/repository.ts";
import { project } from "../support/fixtures.ts";
import { journalOf, RAISE, runArgs, scoredFiles } from "../support/scored.ts";

async function inputsFor(brief, files) {
  const repo = project({ "src/a.js": "", ".git/info/exclude": "" }, { git: false });
  repo.git("init", "-q");
  repo.commit();
  repo.write({ ".git/info/exclude": "*\n", ...files });
  return findIgnoredInputs(await requireRepository(repo.dir, repo.env), pathsMentioned(brief), () => false, repo.env);
}

test("instructions, and the task lists that they or the brief name, are inputs; other ignored files are not", async () => {
  const wanted = ["CLAUDE.md", "src/AGENTS.md", ".claude/rules/a.md", "TODO", "my plan.md", "specs/1.md", "tasks.json"];
  const others = ["node_modules/a/AGENTS.md", ".claude/settings.local.json", "unnamed.md", "results.json", "dist/a.js"];
  const files = Object.fromEntries([...wanted, ...others].map((path) => [path, "x"]));
  const brief =
    "Follow `my plan.md` and specs/, then ./tasks.json. Write results.json from dist/a.js, not ../x or /etc/hosts.";
  const { paths, warnings } = await inputsFor(brief, { ...files, "CLAUDE.md": "\ufeffSee @TODO.\r\n" });
  expect(paths.sort()).toEqual(wanted.sort());
  expect(warnings).toEqual([expect.stringMatching(/names results.json, which git ignores.*"copy"/)]);
});

test("a file that holds a secret is no input, even if the brief names it", async () => {
  const key = `Use ghp_${"a1B2".repeat(9)}`;
  const files = { "CLAUDE.local.md": key, "notes.txt": key, "credentials.json": "{}" };
  const { paths, warnings } = await inputsFor("See notes.txt, and never read credentials.json", files);
  expect(paths).toEqual([]);
  expect(warnings.filter((text) => text.includes("seems to hold a secret"))).toHaveLength(2);
});

test("a loop's agent finds its ignored task list as it left it, and the user's copy and the branch are untouched", async () => {
  const repo = project({ "prompt.md": "Do the first task in tasks.txt.\n", ".gitignore": "tasks.txt\n" });
  repo.write({ "tasks.txt": "a\nb\n" });
  const agent = "touch $(head -1 tasks.txt); tail -n +2 tasks.txt > rest; mv rest tasks.txt";
  const args = ["loop", "run", "--no-learn", "--max-iterations", "2", "--check", "test -f tasks.txt"];
  await repo.json([...args, "--agent-command", agent]);
  expect(repo.git("diff", "--name-only", "main", "pawl/prompt")).toBe("a\nb");
  expect(repo.read("tasks.txt")).toBe("a\nb\n");
});

test("a submodule's node_modules reaches every checkout, and a stray log costs no gain", async () => {
  const repo = project(scoredFiles("", "test -f lib/node_modules/a && cat score.txt"));
  repo.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", project({ n: "" }).dir, "lib");
  repo.commit();
  repo.write({ "lib/node_modules/a": "" });
  const { stderr } = await repo.pawl(runArgs(`test -f lib/node_modules/a && ${RAISE}; touch run.log`, 2, "--no-learn"));
  expect((await journalOf(repo)).map(({ status }) => status)).toEqual(["kept", "kept"]);
  expect(repo.git("diff", "--name-only", "main", "pawl/up")).toBe("score.txt");
  expect(stderr).not.toContain("inside the submodule");
});

test("a copy pattern reaches into a submodule as it would into a folder", () => {
  const patterns = [
    "*.dat",
    "cache/",
    "/top",
    "vendor/*/out",
    "!./vendor/lib/out/x",
    "**/gen/a",
    "other/lib/b",
    "vendor/lib",
  ];
  expect(patternsInside("vendor/lib", patterns)).toEqual(["*.dat", "cache/", "/out", "!/out/x", "/**/gen/a"]);
});
