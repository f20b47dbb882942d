import { chmodSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadExperiment } from "../../src/jobs/experiment/doc.ts";
import { docText } from "../../src/jobs/experiment/write-doc.ts";
import { requireRepository } from "../../src/platform/repository.ts";
import { workspaceOf } from "../../src/platform/workspace.ts";
import { scoringOf } from "../../src/toolchains/benchmark-tools.ts";
import { detectProject } from "../../src/toolchains/detect.ts";
import { project } from "../support/fixtures.ts";

async function detect(repo, command?, { cwd = ".", env = {} } = {}) {
  return detectProject(await requireRepository(repo.dir, { ...repo.env, ...env }), join(repo.dir, cwd), command);
}

const PYTHON = {
  "pyproject.toml": "",
  "src/p/__init__.py": "",
  "tests/test_p.py": "",
  ".gitignore": ".venv\n_version.py\n",
};

test("a Python project's commands name its virtualenv, active or not, and its generated version is copied", async () => {
  const repo = project({ ...PYTHON, Makefile: "test:\n", "bench/run.py": "", "bench/_data.py": "", "uv.lock": "" });
  repo.write({ ".venv/pyvenv.cfg": "", "src/p/_version.py": "" });
  expect(await detect(repo, "uv run python bench/run.py -n 5")).toMatchObject({
    kind: "Python with uv",
    command: ".venv/bin/python bench/run.py -n 5",
    tests: [".venv/bin/python -m pytest -q"],
    benchmarks: [".venv/bin/python bench/run.py"],
    copy: ["/src/p/_version.py"],
    setup: undefined,
  });
  expect((await detect(repo, "cd bench && N=1 python run.py")).command).toBe(
    "cd bench && N=1 ../.venv/bin/python run.py",
  );
  repo.write({ "../elsewhere/pyvenv.cfg": "" });
  const env = { VIRTUAL_ENV: join(repo.base, "elsewhere") };
  expect((await detect(repo, "python x.py", { env })).command).toBe("python x.py");
});

test.each([
  ["uv", "exit 0", { setup: "uv sync --frozen", command: ".venv/bin/python b.py" }],
  ["poetry", 'dirname "$0"', { setup: undefined, command: '"$VIRTUAL_ENV"/bin/python b.py' }],
  ["poetry", "exit 1", { setup: expect.stringContaining("poetry install"), command: ".venv/bin/python b.py" }],
])("with no virtualenv in the tree, %s provides one (%s)", async (tool, script, expected) => {
  const repo = project({ ...PYTHON, [`${tool}.lock`]: "" });
  repo.write({ [`../bin/${tool}`]: `#!/bin/sh\n${script}\n` });
  if (tool === "poetry") repo.write({ "../bin/pyvenv.cfg": "" });
  chmodSync(join(repo.bin, tool), 0o755);
  expect(await detect(repo, "python b.py")).toMatchObject(expected);
});

test("a Node workspace is installed and built at its top, and tested in the package where the user stands", async () => {
  const manifest = {
    main: "dist/a.js",
    scripts: { build: "tsc", test: "eslint . && mocha test" },
    dependencies: { x: "1" },
  };
  const repo = project({
    "package.json": "{}",
    "pnpm-workspace.yaml": "",
    "pnpm-lock.yaml": "",
    "packages/a/package.json": `\uFEFF${JSON.stringify(manifest, null, 1).replaceAll("\n", "\r\n")}`,
    "packages/a/src/a.ts": "",
    "packages/a/src/a.bench.ts": 'import { bench } from "vitest";',
  });
  expect(await detect(repo, undefined, { cwd: "packages/a/src" })).toMatchObject({
    kind: "Node with pnpm workspaces, in packages/a",
    setup: "cd packages/a && cd ../.. && pnpm install --frozen-lockfile",
    build: "cd packages/a && cd ../.. && pnpm -r run build",
    tests: ["cd packages/a && pnpm run test"],
    benchmarks: ["cd packages/a && npx vitest bench --run src/a.bench.ts"],
  });
  repo.write({ "node_modules/.bin/mocha": "" });
  expect(await detect(repo, undefined, { cwd: "packages/a" })).toMatchObject({
    setup: undefined,
    tests: ["cd packages/a && pnpm run test", "cd packages/a && ../../node_modules/.bin/mocha test"],
  });
});

test("the whole test script comes first, then each of its steps whatever the others do, and then a part", async () => {
  const scripts = { test: "npm run specs && npm run test:unit", specs: "a", "test:unit": "b" };
  expect((await detect(project({ "package.json": JSON.stringify({ scripts }), "a.js": "" }))).tests).toEqual([
    "npm run test",
    "failed=0; npm run specs || failed=1; npm run test:unit || failed=1; exit $failed",
    "npm run test:unit",
  ]);
});

test("a package that exports its own sources is not built, and npm's stand-in for tests is none", async () => {
  const scripts = { build: "browserify", test: 'echo "Error: no test specified" && exit 1', bench: "node b.js" };
  const repo = project({
    "package.json": JSON.stringify({ main: "index.js", scripts }),
    "index.js": "",
    "yarn.lock": "",
  });
  expect(await detect(repo)).toMatchObject({ build: undefined, tests: [], benchmarks: ["yarn run bench"] });
});

const RUST = { "Cargo.toml": "", "src/lib.rs": "#[test]" };
const GO = { "go.mod": "", "cmd/other/main.go": "package main", "cmd/app/main.go": "package main" };
const C = { "CMakeLists.txt": 'option(X_BUILD_TESTS "" OFF)', Makefile: "all:\ncheck: all\n", "speed.c": "" };

test.each([
  [RUST, "RUSTFLAGS='-C a' cargo run --release --bin x -- 5", "RUSTFLAGS='-C a' cargo build --release --bin x"],
  [RUST, "cargo bench --bench b -- --noplot", "cargo bench --bench b --no-run"],
  [RUST, "./target/release/examples/e", "cargo build --release --example e"],
  [GO, "hyperfine 'bin/app 1'", "go build -o bin/app ./cmd/app"],
  [{ ...GO, Makefile: "test:\n", "other/peer.c": "" }, "./app", "go build -o app ./cmd/app"],
  [C, "./speed", expect.stringMatching(/^make -j .* speed$/)],
  [C, "out/speed", expect.stringMatching(/^cmake -S . -B out -DCMAKE_BUILD_TYPE=Release -DX_BUILD_TESTS=ON && /)],
])("the build makes what the command runs: %#", async (files, command, build) => {
  expect((await detect(project(files), command)).build).toEqual(build);
});

test("ignored data that the benchmark reads is copied or, if large, linked; programs and secrets are not", async () => {
  const bench = 'open("data/a"); open("big.bin"); open("tool"); open("id.key"); open("dist/x")';
  const repo = project({ "bench.py": bench, ".gitignore": "data\nbig.bin\ntool\n*.key\ndist\nunused\n.env\n" });
  repo.write({ "data/a": "", "big.bin": "", tool: "", "id.key": "", "dist/x": "", unused: "", ".env": "" });
  truncateSync(join(repo.dir, "big.bin"), 60e6);
  chmodSync(join(repo.dir, "tool"), 0o755);
  expect(await detect(repo, "python3 bench.py")).toMatchObject({ copy: [".env", "/data"], link: ["big.bin"] });
});

test.each([
  [
    "npm run bench",
    " name  hz  min  max  mean",
    { format: "vitest", script: 'npm run bench -- --outputJson "$PAWL_REPORT"' },
  ],
  [
    "make bench",
    "--- benchmark: 2 tests ---",
    { format: "pytest-benchmark", script: expect.stringMatching(/^export PYTEST_ADDOPTS.*; make bench$/) },
  ],
  ["./b", "Benchmark   Time   CPU   Iterations", { format: "google-benchmark" }],
  ["make b", "BenchmarkX-2 \t 100\t 12.5 ns/op", { format: "go", script: "make b" }],
  ["node b.js", "a x 1,234 ops/sec ±1.2%", { format: "benchmark-js", script: "node b.js" }],
  [
    "vitest bench",
    " RUN  v5.1.2 /a\n name  hz  min  max  mean",
    { script: 'vitest bench --reporter=json --outputFile="$PAWL_REPORT"' },
  ],
  ["node b.js", "done", { measure: "time", script: "node b.js" }],
])("a benchmark tool is known by what it prints: %s, %s", (command, output, expected) => {
  expect(scoringOf(command, { output })).toMatchObject(expected);
});

test.each(["true", "[ -f a ] && b: c # d", "a 'b' \"c\"\nedit: x\n---\n", "* & {é}", "1e3"])(
  "a command reaches the run as it was typed: %j",
  async (command) => {
    const repo = project({});
    const known = { ...(await detect(repo)), build: command };
    const plan = { project: known, notes: [command], agents: [], review: true, protect: [command], brief: "Go." };
    repo.write({ "a.md": docText({ ...plan, metric: scoringOf(command), tests: command, sameOutput: command }) });
    const workspace = workspaceOf(await requireRepository(repo.dir, repo.env), repo.env);
    const { experiment } = loadExperiment(join(repo.dir, "a.md"), workspace);
    const typed = command.trim();
    expect(experiment).toMatchObject({
      metrics: [{ command: typed }],
      tests: typed,
      sameOutput: [typed],
      edit: undefined,
    });
  },
);
