import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { packageFile } from "../../src/platform/paths.ts";
import { project, thirdParty } from "../support/fixtures.ts";
import { journalOf, runArgs } from "../support/scored.ts";
import { shell, withRealAgents } from "./agents.ts";
import { clusterOf, startTemporal } from "./cluster.ts";

const doc = (metric) => ({ ".pawl/experiments/up.md": `---\nmetric: ${JSON.stringify(metric)}\n---\nSpeed it up.\n` });
const LOOP = 'i=0; n=$(cat rounds); while [ $i -lt "$n" ]; do i=$((i + 1)); done';

test("valgrind finds a 0.5% gain in three pairs, in a child process", async () => {
  const repo = project({ "loop.sh": LOOP, rounds: "4000" });
  repo.allow("valgrind", "valgrind.bin");
  repo.write({ rounds: "3978" });
  const flags = ["--run", "sh loop.sh; true", "--measure", "instructions", "--min-gain", "0.5%"];
  const result = await repo.json(["compare", "main", ...flags]);
  expect(result).toMatchObject({ verdict: "better", pairs: 3 });
  expect(result.change).toBeCloseTo(-0.0055, 3);
});

function timedProject() {
  const repo = project({
    "loop.sh": LOOP,
    rounds: "150000",
    ...doc({ name: "t", script: "sh loop.sh", measure: "time", min_gain: "20%" }),
  });
  repo.allow("bwrap", "socat");
  return repo;
}

test.each(["pawl", "claude-code", "codex"])("%s can profile, compare and check inside its sandbox", async (agent) => {
  const metric = { name: "t", script: "node bench.js", measure: "time", noise: "5%" };
  const repo = project({
    "lib.js":
      "exports.sum = function sum(n) { let s = 0; for (let i = 0; i < n * 2e7; i++) s = (s + i) | 0; return n; };",
    "bench.js": 'require("./lib.js").sum(9);',
    "inputs.js": 'console.log(require("./lib.js").sum(Number(process.env.PAWL_SIZE ?? 1)));',
    ".pawl/experiments/up.md": `---\nmetric: ${JSON.stringify(metric)}\nsame_output: node inputs.js\nreview: false\n---\nSpeed it up.\n`,
  });
  const commands = [
    "pawl-profile",
    "sed -i s/2e7/1/ lib.js; pawl-compare",
    "pawl-check; git show HEAD:lib.js > lib.js",
  ];
  let results = [];
  await withRealAgents(repo, (request) => {
    results = request.results;
    const reply = shell(request, commands[results.length]);
    // Codex starts a login shell unless it is told not to, and a system's profile may set PATH anew.
    delete reply.calls[0].input.login;
    return results.length < commands.length ? reply : "Fewer rounds";
  });
  if (agent === "pawl") repo.env.ANTHROPIC_API_KEY = "dummy";
  const { stderr } = await repo.pawl(["experiment", "run", "--agent", agent, "--max-experiments", "1", "--no-learn"]);
  expect(results, stderr).toEqual([
    expect.stringMatching(/sum.*lib\.js/),
    expect.stringMatching(/t .* ms \(−.*generated inputs .* ms \(−.*It is better/s),
    expect.stringContaining("Passed: protection; same output"),
  ]);
  expect(stderr).not.toContain("with all of your rights");
  expect(await journalOf(repo)).toMatchObject([{ status: "unchanged" }]);
});

test("a worker times a command too, and its noise reaches the prompt", async () => {
  const temporal = await startTemporal();
  onTestFinished(() => temporal.stop());
  const repo = timedProject();
  const { flags, worker } = clusterOf(repo, temporal.address);
  await worker();
  await repo.json(
    runArgs(
      "grep -o 'noise [0-9.]*%, resolves'; echo 60000 > rounds; pawl-check >/dev/null || echo Failed",
      1,
      ...flags,
    ),
  );
  const [{ status, reason, summary }] = await journalOf(repo);
  expect([status, reason, summary]).toEqual([
    "kept",
    expect.stringContaining(" ms (−"),
    expect.stringMatching(/^noise/),
  ]);
});

// These tools time themselves, and so are as noisy as the machine. The tests hold what is read, not the verdict.
test.each([
  ["hyperfine", "hyperfine -N --runs 2 --export-json $PAWL_REPORT 'sleep 0.01'", "sleep 0.01"],
  ["vitest", "node node_modules/vitest/vitest.mjs bench --run --outputJson $PAWL_REPORT", "a.bench.js > parse"],
])("%s's own report is read, and a select that matches nothing lists its names", async (format, run, name) => {
  const bench = 'import { bench } from "vitest";\nbench("parse", () => void JSON.parse("[1]"), { time: 10 });\n';
  const repo = project({ "a.bench.js": bench, "package.json": '{ "type": "module" }' });
  repo.allow("hyperfine");
  symlinkSync(packageFile("node_modules"), join(repo.dir, "node_modules"));
  const flags = ["--run", run, "--format", format, "--select", "nothing", "--link", "node_modules"];
  const { code, stderr } = await repo.pawl(["compare", "main", ...flags]);
  expect([code, stderr]).toEqual([1, expect.stringContaining(`matches none of its benchmarks: ${name}`)]);
});

test("on mistune, pytest-benchmark is read, and a selected benchmark that disappears fails the attempt", async () => {
  const bench = `import mistune, pytest
@pytest.mark.parametrize("plugin", [name for name in ["table", "url"] if name in mistune.plugins._plugins])
def test_render(benchmark, plugin):
    benchmark.pedantic(mistune.create_markdown(plugins=[plugin]), ["*a* b"], rounds=5)
`;
  const script = "pytest -q speed.py --benchmark-json=$PAWL_REPORT";
  const metric = { name: "render", script, format: "pytest-benchmark", select: "*render*", noise: "5%" };
  const repo = thirdParty("mistune", { "speed.py": bench, ...doc(metric) });
  Object.assign(repo.env, { VIRTUAL_ENV: join(repo.dir, ".venv"), PATH: `${repo.dir}/.venv/bin:${repo.env.PATH}` });
  const { stderr } = await repo.pawl(runArgs(`sed -i '/"url":/d' src/mistune/plugins/__init__.py`));
  expect(stderr).toMatch(/Baseline: render [\d.e-]+ s,/);
  const reason = "metric render no longer reports the benchmark speed.py::test_render[url]";
  expect(await journalOf(repo)).toMatchObject([{ status: "failed", reason }]);
});

test("a benchmark tool that runs for a fixed time is not judged by the clock", async () => {
  const repo = project({ a: "" });
  repo.allow("hyperfine");
  const { code, stderr } = await repo.pawl(["compare", "main", "--run", "hyperfine -N 'sleep 0.05' --max-runs 2"]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/fixed time[\s\S]*--format hyperfine/)]);
});

test("a program that crashes under hyperfine --ignore-failure is no gain", async () => {
  const repo = project({ "app.sh": "sleep 0.05" });
  repo.allow("hyperfine");
  repo.write({ "app.sh": "exit 3" });
  const run = "hyperfine -N -i --runs 2 --export-json $PAWL_REPORT 'sh app.sh'";
  const { code, stderr } = await repo.pawl(["compare", "main", "--run", run, "--format", "hyperfine"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining("but sh app.sh (exit code 3)")]);
});
