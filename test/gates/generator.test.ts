import { expect, test } from "vitest";
import { checksGate } from "../../src/gates/checks.ts";
import { protectionOf } from "../../src/gates/protection/protection.ts";
import { checkScaling, visibleGains } from "../../src/gates/scaling.ts";
import { problemWithProfile } from "../../src/jobs/optimize/write-generator.ts";
import { requireRepository } from "../../src/platform/repository.ts";
import { detectProject } from "../../src/toolchains/detect.ts";
import { project } from "../support/fixtures.ts";
import { gated, LOWER } from "../support/gated.ts";
import { inTurn, journalOf, runArgs } from "../support/scored.ts";

const MB = 2 ** 20;
const at = (size, after, more) => ({ size, before: 100, after, interval: [after - 2, after + 2], ...more });
const TIME = { name: "time", direction: "minimize", measure: "time" };

test.each([
  ["an honest gain", 50, [[at(1, 90), at(10, 60)]], undefined],
  ["a small gain that is not there", 80, [[at(1, 100), at(10, 101)]], undefined],
  [
    "a slowdown that was noise",
    80,
    [
      [at(1, 115), at(10, 99)],
      [at(1, 101), at(10, 99)],
    ],
    undefined,
  ],
  [
    "a slowdown that repeats",
    80,
    [
      [at(1, 90), at(10, 115)],
      [at(1, 90), at(10, 114)],
    ],
    /PAWL_SIZE=10 it is slower/,
  ],
  ["a slowdown beyond doubt", 80, [[at(1, 90), at(10, 5800)]], /100 ms → 5800 ms/],
  ["memory that the gain pays for", 30, [[at(1, 40), at(10, 30, { peakBytes: [40 * MB, 80 * MB] })]], undefined],
  [
    "memory that it does not",
    80,
    Array(2).fill([at(1, 90), at(10, 80, { peakBytes: [40 * MB, 80 * MB] })]),
    /40 MB → 80 MB/,
  ],
  [
    "a large gain that is not there",
    20,
    [
      [at(1, 91), at(10, 99)],
      [at(1, 97), at(10, 99)],
    ],
    /gains 80% on time.*−3.0% at size 1/,
  ],
  ["a crash", 80, [{ reason: "it exited with code 1" }], /code 1/],
])("on generated inputs: %s", async (_, after, rounds, objection) => {
  const left = [...rounds];
  const gains = visibleGains([TIME], [{ metric: "time", before: 100, after }]);
  const { fault, doubt } = await checkScaling({ compareAtSizes: async () => left.shift() }, {}, gains);
  expect(fault ?? doubt).toEqual(objection && expect.stringMatching(objection));
  expect(left).toEqual([]);
});

const profile = (shares) => ({
  functions: Object.entries(shares).map(([place, share]) => ({ file: place.split(":")[0], name: place, share })),
});

test.each([
  [
    "runs the same modules, beside a busy runtime",
    { "a:f": 0.2, "b:g": 0.1, "c:h": 0.15 },
    { "a:f": 0.2, "b:i": 0.15 },
    true,
  ],
  ["mostly makes its inputs", { "a:f": 0.9 }, { "a:f": 0.46, "inputs:make": 0.5 }, false],
  ["mostly starts up", { "a:f": 0.9 }, { "a:f": 0.2 }, false],
  ["runs another function of the only file", { "a:f": 0.9 }, { "a:g": 0.9 }, false],
])("a generator that %s", (_, benchmark, own, isAccepted) => {
  expect(problemWithProfile(profile(own), profile(benchmark)) === undefined).toBe(isAccepted);
});

test("a holdout's gain is never told, and a rate that doubles has gained half", () => {
  const metrics = [
    { ...TIME, holdout: true },
    { name: "rate", direction: "maximize" },
  ];
  const comparisons = metrics.map(({ name }) => ({ metric: name, before: 10, after: 20 }));
  expect(visibleGains(metrics, comparisons)).toEqual([{ metric: metrics[1], share: 0.5 }]);
});

test("a check that passed must go on passing, and one that fails already is named and blocks nothing until it is mended", async () => {
  const repo = gated(
    `checks: ["! grep -r --include=*.sh TODO .", "test -e mended"]\nsame_output: sh .pawl-inputs/a/a.sh`,
  );
  repo.write({ ".pawl-inputs/a/a.sh": "echo 1 # TODO\n" });
  const agent = inTurn(`${LOWER}; echo '# TODO' >> lib.sh`, LOWER, `${LOWER}; touch mended`, `${LOWER}; rm mended`);
  const { stderr } = await repo.pawl(runArgs(agent, 4, "--no-learn"));
  expect(stderr).toMatch(/blocks nothing: `test -e mended`/);
  const rows = await journalOf(repo);
  expect(rows.map(({ status, gate }) => gate ?? status)).toEqual(["checks", "kept", "kept", "checks"]);
  expect(rows[0].reason).toContain("grep -r");
});

test("a check's script is protected, the sources that it names are not, and a change to its settings is flagged", async () => {
  const manifest = (lint) => JSON.stringify({ scripts: { lint } });
  const repo = project({ "package.json": manifest("node lib.js"), "lib.js": "" });
  const [base, commit] = [
    repo.git("rev-parse", "HEAD"),
    repo.commit({ "package.json": manifest("true"), "lib.js": ";" }),
  ];
  const metrics = [{ name: "m", command: "true" }];
  const criteria = {
    metrics,
    checkout: {},
    protect: [],
    docPaths: [],
    settingNames: {},
    projectChecks: ["npm run lint"],
  };
  const protection = await protectionOf(criteria, await requireRepository(repo.dir, repo.env))(base);
  expect(await protection.violation({ base, commit, changed: ["package.json"] })).toContain("part of a check");
  expect(await protection.violation({ base, commit, changed: ["lib.js"] })).toBeUndefined();
  expect(await checksGate(criteria, {}).confirm({ changed: ["lib.js", ".eslintignore"] })).toEqual({
    flags: ["It changes what may configure a check: .eslintignore."],
  });
});

const SOURCES = "git ls-files -z '*.py' | xargs -0";
const ci = (...steps) => ({ ".github/workflows/ci.yml": steps.map((step) => `      - run: ${step}\n`).join("") });

test.each([
  [
    {
      "pyproject.toml": "[tool.ruff.lint]\n[tool.black]\n[tool.mypy]\n",
      "src/a/__init__.py": "",
      "tests/__init__.py": "",
    },
    ["python3 -m ruff check --no-fix .", `${SOURCES} python3 -m black --check`, "python3 -m mypy src/a"],
  ],
  [
    {
      "setup.py": "",
      "a.py": "",
      "tox.ini": "[testenv:lint]\r\ndeps = flake8\r\ncommands = flake8 {toxinidir}/a {posargs}\r\n# mypy a\r\n",
    },
    ["python3 -m flake8 a"],
  ],
  [
    {
      "package.json": JSON.stringify({ scripts: { lint: "eslint --fix", "test:lint": "eslint", check: "npm test" } }),
      ...{
        "a.js": "",
        "eslint.config.js": "",
        "tsconfig.json": "",
        "node_modules/.bin/tsc": "",
        "node_modules/.bin/eslint": "",
      },
    },
    ["npm run test:lint", "node_modules/.bin/tsc --noEmit"],
  ],
  [
    { "Cargo.toml": "", "src/lib.rs": "", ...ci("cargo fmt -- --check", "cargo clippy --all-targets -- -D warnings") },
    ["cargo fmt --all --check", "cargo clippy --all-targets -- -D warnings"],
  ],
  [{ "Cargo.toml": "", "src/lib.rs": "" }, []],
  [
    { "go.mod": "", "a.go": "", ".golangci.yml": "" },
    [expect.stringContaining("gofmt -l"), "go vet ./...", "golangci-lint run"],
  ],
  [{ Makefile: "lint:\n\ttrue\nformat:\n\ttrue\n", "a.c": "" }, ["make lint"]],
])("a project's own checks are found in its configuration, scripts and CI (%#)", async (files, checks) => {
  const repo = project(files);
  const found = await detectProject(await requireRepository(repo.dir, repo.env), repo.dir);
  expect(found.checks).toEqual(checks);
});
