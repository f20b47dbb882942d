// Runs what each guide shows before its first subheading, as it is written there. The agent and the model are scripted.
import { execFile } from "node:child_process";
import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { packageFile } from "../src/platform/paths.ts";
import { project } from "./support/fixtures.ts";
import { tokensOf } from "./support/manual.ts";
import { startModelServer } from "./support/model-server.ts";
import { PAWL } from "./support/project.ts";

const SLOW = "exports.sum = (n) => { let sum = 0; for (let i = 1; i <= n; i++) sum += i; return sum; };\n";
const FAST = "exports.sum = (n) => (n * (n + 1)) / 2;\n";
const FILES = {
  "package.json": JSON.stringify({ scripts: { test: "sh test.sh", lint: "node --check app.js" } }),
  "app.js": SLOW,
  "bench.js": 'console.log(require("./app.js").sum(2e7));\n',
  "test.sh": `echo 1..1; [ "$(node -p 'require("./app.js").sum(3)')" = 6 ] && echo ok 1 sum || echo not ok 1 sum\n`,
  ".gitignore": "node_modules\n",
};

/** A user whose `pawl` gives each run one attempt by a scripted agent, and says yes to starting it. */
async function reader() {
  const repo = project(FILES);
  const model = await startModelServer(() => "A scripted answer.");
  onTestFinished(model.close);
  const run = `--agent-command "echo '${FAST.trim()}' > app.js" --max-experiments 1 --no-learn --yes`;
  repo.write({
    "../bin/pawl": `#!/bin/sh\ncase "$1 $2" in "optimize "* | "experiment run") set -- "$@" ${run};; esac\nexec node ${PAWL} "$@"\n`,
    "../home/.gitconfig": "[user]\nname = Reader\nemail = reader@example.com\n",
  });
  chmodSync(join(repo.bin, "pawl"), 0o755);
  mkdirSync(join(repo.base, "node_modules"));
  symlinkSync(packageFile("."), join(repo.base, "node_modules", "pawl-harness"));
  symlinkSync(packageFile("node_modules", "vscode-jsonrpc"), join(repo.base, "node_modules", "vscode-jsonrpc"));
  const env = { ...repo.env, PAWL_PROVIDER: "openai-compatible", PAWL_BASE_URL: model.url, PAWL_MODEL: "scripted" };

  async function shell(script) {
    const { stdout, stderr } = await promisify(execFile)("sh", ["-ec", script], { cwd: repo.dir, env });
    return stdout + stderr;
  }
  return {
    repo,
    shell,
    /** Saves the page's doc where it says, runs its commands or its program, and returns what they printed. */
    async follow(page, edit = (program) => program) {
      const { doc, path, commands, program } = openingOf(page);
      if (doc) repo.write({ [path]: doc });
      if (program) repo.write({ "../example.mjs": edit(program) });
      return shell(program ? "node ../example.mjs" : commands);
    },
  };
}

function openingOf(page) {
  const tokens = tokensOf(`docs/${page}.md`);
  const end = tokens.findIndex(({ type, depth }) => type === "heading" && depth > 1);
  const opening = tokens.slice(0, end);
  const block = (language) => opening.find(({ type, lang }) => type === "code" && lang === language)?.text;
  const path = opening.find(({ type, text }) => type === "codespan" && /^\.pawl\/.*\.md$/.test(text))?.text;
  return { doc: block("markdown"), path, commands: block("sh"), program: block("js") };
}

// Timings are real, so a busy machine may change a verdict on one. That there is a verdict is enough.
test.each([
  ["optimize", /1 of 1 pass.*#1 (kept|discarded)/s],
  ["gates", /bench\.js/],
  ["measuring", /noise/i],
  ["chat", /(A scripted answer\..*){2}/s],
  ["learning", /(Run make test, not npm test.*){2}/s],
  ["agents", /claude-code.*openai-compatible/s],
  ["security", /sandbox/],
])("the example that opens %s.md runs", async (page, printed) => {
  expect(await (await reader()).follow(page)).toMatch(printed);
});

test("the example that opens compare.md gives a verdict", async () => {
  const { repo, follow } = await reader();
  repo.write({ "app.js": FAST });
  expect(await follow("compare")).toMatch(/^(better|same|inconclusive): /);
});

test("the example that opens experiments.md merges a gain, and those that need its doc run too", async () => {
  const { repo, follow } = await reader();
  await follow("experiments");
  expect(repo.read("app.js")).toBe(FAST);

  repo.commit({ "app.js": SLOW });
  expect(await follow("scale")).toContain("#2 kept");
  await follow("pull-request");
  expect(repo.git("show", "pawl-pr/size:app.js")).toBe(FAST.trim());
  expect(await follow("checkouts")).toContain("bytes");
  const idle = (program) => program.replace('"codex"', '{ name: "idle", async *run() {} }');
  expect(await follow("library", idle)).toBe("max-experiments 0\n");
});

test("the client that opens protocol.md prints the daemon's answer", async () => {
  const { shell, follow } = await reader();
  onTestFinished(() => shell("pawl daemon stop"));
  await shell("pawl daemon start");
  expect(await follow("protocol")).toBe("A scripted answer.");
});
