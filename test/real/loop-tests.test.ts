import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { thirdParty } from "../support/fixtures.ts";
import { inTurn } from "../support/scored.ts";

const REMOVE_BODIES = `import ast, glob
for path in glob.glob("src/**/*.py", recursive=True):
    tree = ast.parse(open(path).read())
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef):
            node.body = ast.parse("raise NotImplementedError").body
    open(path, "w").write(ast.unparse(tree))`;

const from = (commit, ...paths) => `git checkout ${commit} -- ${paths.map((path) => `src/mistune/${path}`).join(" ")}`;

// The agent is scripted: it puts the original code back, a part at a time.
test("a loop with --tests rebuilds all of mistune against its own tests, and ends by itself", async () => {
  const repo = thirdParty("mistune", { "prompt.md": "Implement the functions that raise NotImplementedError." });
  // Some of its tests compare times, and would fail now and then on a busy machine.
  const timer = "tests/perf_utils.py";
  repo.commit({ [timer]: repo.read(timer).replace("noise_seconds: float = 0.02", "noise_seconds: float = 60") });
  repo.git("tag", "original");
  execFileSync("python3", ["-c", REMOVE_BODIES], { cwd: repo.dir, env: repo.env });
  repo.commit();
  const agent = inTurn(
    `${from("original", ".")}; ${from("main", "plugins/def_list.py", "plugins/abbr.py", "directives")}`,
    from("original", "plugins/def_list.py"),
    `${from("original", "directives")}; ${from("main", "plugins/def_list.py")}`,
    from("original", "directives"),
    from("original", "."),
  );
  const tests = ".venv/bin/pytest -q";
  const summary = await repo.json(["loop", "run", "--no-learn", "--tests", tests, "--agent-command", agent]);

  expect(summary).toMatchObject({ stop: "done", message: "all tests pass", attempts: 5 });
  const rows = await repo.json(["loop", "journal"]);
  expect(rows.map(({ status }) => status)).toEqual(["kept", "kept", "failed", "kept", "kept"]);
  const counts = rows.flatMap(({ scores }) => scores["passing tests"] ?? []);
  expect(counts).toEqual([...new Set(counts)].sort((a, b) => a - b));
  expect(repo.git("diff", "original", "pawl/prompt")).toBe("");
}, 600_000);
