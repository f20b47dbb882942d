import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { protectionOf } from "../../../src/gates/protection/protection.ts";
import { loadExperiment } from "../../../src/jobs/experiment/doc.ts";
import { criteriaOf } from "../../../src/jobs/experiment/job.ts";
import { preflight } from "../../../src/jobs/experiment/preflight.ts";
import { requireRepository } from "../../../src/platform/repository.ts";
import { workspaceOf } from "../../../src/platform/workspace.ts";
import { Project } from "../../support/project.ts";

const scripts = {
  "metric:m": "npm run inner",
  "premetric:m": "sh warm.sh",
  inner: "node bench && npm run inner",
  lint: "x",
};
const FILES = ["bench/index.js", "x.sh", "warm.sh", "pkg/mod.py", "my bench's.js", "sub/x.sh", "src/a.js", "Makefile"];
const made = new Project({
  ...Object.fromEntries(FILES.map((file) => [file, ""])),
  "package.json": JSON.stringify({ scripts }),
  ".gitignore": "dist",
});
const base = made.git("rev-parse", "HEAD");
const repository = await requireRepository(made.dir, made.env);
afterAll(() => made.remove());

function docWith(script, keys = {}) {
  made.write({
    "speed.md": `---\n${JSON.stringify({ metric: { name: "m", script, direction: "minimize" }, ...keys })}\n---\nGo`,
  });
  return loadExperiment(join(made.dir, "speed.md"), workspaceOf(repository, made.env));
}

async function judgeOf(script, keys) {
  const protection = await protectionOf(criteriaOf(docWith(script, keys).experiment, repository), repository)(base);
  return (path, commit = base) => protection.violation({ base, commit, changed: [path] });
}

test.each([
  ["node bench", ["bench/index.js"]],
  ["./x.sh > src/a.js", ["x.sh"]],
  ["A=1 python3 -m pkg.mod", ["pkg/mod.py"]],
  [`node "my bench's.js"`, ["my bench's.js"]],
  ["cd sub && sh x.sh", ["sub/x.sh"]],
  ["(cd sub; true); sh x.sh", ["x.sh"]],
  [`bash -ec 'echo "$(sh "$PWD/x.sh")"'`, ["x.sh"]],
  ["for i in 1 2; do tool --config=sub/x.sh < warm.sh; done | tail -1", ["warm.sh", "sub/x.sh"]],
  ["make -s bench", ["Makefile"]],
  ["du -s src", []],
  [undefined, ["bench/index.js", "warm.sh"]],
])("the command %s protects %j", async (script, expected) => {
  const judge = await judgeOf(script);
  const verdicts = await Promise.all(FILES.map((file) => judge(file)));
  expect(FILES.filter((_, index) => verdicts[index])).toEqual(expected);
});

test("the doc, .npmrc and a file that would shadow the metric are protected", async () => {
  const judge = await judgeOf("node bench");
  for (const path of ["speed.md", ".npmrc", "bench.js"]) expect(await judge(path)).toContain(`changed ${path}`);
});

test("edit frees a named file and protects all else, and protect wins over it", async () => {
  const judge = await judgeOf("sh x.sh", { edit: ["./x.sh", "src/"], protect: ["src/fixtures", "!**/*.md"] });
  for (const path of ["x.sh", "src/.new", "src/fixtures/a.md"]) expect(await judge(path)).toBeUndefined();
  expect(await judge("warm.sh")).toContain('add it to "edit"');
  for (const path of ["src/fixtures/.a/b", "src/fixtures/a\nb"])
    expect(await judge(path)).toContain('narrow "protect"');
});

test("package.json may change, but not the scripts that a metric is made of", async () => {
  const judge = await judgeOf(undefined);
  const withScripts = (changes) => {
    made.write({ "package.json": JSON.stringify({ scripts: { ...scripts, ...changes } }) });
    made.git("commit", "-qam", "Change");
    const commit = made.git("rev-parse", "HEAD");
    made.git("reset", "-q", "--hard", base);
    return judge("package.json", commit);
  };
  expect(await withScripts({ lint: "y" })).toBeUndefined();
  for (const name of ["metric:m", "postmetric:m", "inner", "preinner"]) {
    expect(await withScripts({ [name]: "echo 0" })).toContain(`the script ${name} in package.json`);
  }
});

test("git is asked again only after a keep that touched what the metric names", async () => {
  const list = vi.spyOn(repository.git, "list");
  const protectionAt = protectionOf(criteriaOf(docWith("tool new.js").experiment, repository), repository);
  await (await protectionAt(base)).violation({ base, commit: "kept", changed: ["src/a.js"] });
  await (await protectionAt("kept")).violation({ base: "kept", commit: "HEAD", changed: ["new.js"] });
  expect(list).toHaveBeenCalledTimes(1);
  await protectionAt("HEAD");
  expect(list).toHaveBeenCalledTimes(2);
});

test("a metric that a clean checkout could not run is refused, with the cure", async () => {
  made.write({ "new bench.js": "", "dist/b.js": "" });
  const check = (script, keys) => preflight(docWith(script, keys), repository);
  await expect(check("node 'new bench.js'")).rejects.toThrow(/speed\.md:2: .* not committed.*git add 'new bench\.js'/);
  await expect(check("./gone.sh")).rejects.toThrow("gone.sh, which does not exist");
  await expect(check("npm run metric:n")).rejects.toThrow(/no such script.*Did you mean "metric:m"/);
  await expect(check("node dist/b.js")).rejects.toThrow("git ignores");
  expect(await check("node dist/b.js", { build: "make" })).toEqual([]);
  expect(await check(`node -e "${"1+".repeat(300)}1" && ./made-just-now`)).toEqual([]);
  expect(await check("echo 1", { protect: "*.py" })).toEqual([expect.stringContaining("matches no committed file")]);
});
