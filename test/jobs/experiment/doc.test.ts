import { execFileSync } from "node:child_process";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { experimentBrief } from "../../../src/jobs/experiment/brief.ts";
import { discoverDocs } from "../../../src/jobs/experiment/discovery.ts";
import { loadExperiment } from "../../../src/jobs/experiment/doc.ts";
import { loadRunTemplate } from "../../../src/jobs/experiment/run-template.ts";
import { workspaceOf } from "../../../src/platform/workspace.ts";
import { runNameOf } from "../../../src/runs/record/records.ts";
import { project } from "../../support/fixtures.ts";

const METRIC = "metric:\n  name: tests\n  direction: maximize";
const doc = (head = METRIC, body = "Be quick.") => `---\n${head}\n---\n${body}\n`;

function load(text, files = {}) {
  const made = project({ "speed.md": text, ...files }, { git: false });
  const workspace = workspaceOf(made.dir, made.env);
  return { made, workspace, ...loadExperiment(join(made.dir, "speed.md"), workspace) };
}

test("a poe-code doc loads without a warning, and runs its npm script", () => {
  const { experiment, warnings, status } = load(
    doc(`agent: claude-code\n${METRIC}\nbaseline: null\nstatus:\n  state: open\nmaxExperiments: 0\nmetricTimeout: 30`),
  );
  expect(warnings).toEqual([]);
  expect(status).toEqual({ state: "open" });
  expect(experiment).toMatchObject({ name: "speed", agents: ["claude-code"], brief: "Be quick.", maxExperiments: 0 });
  expect(experiment.metrics).toEqual([
    {
      name: "tests",
      command: "npm run --silent metric:tests",
      direction: "maximize",
      timeoutMs: 30_000,
      holdout: false,
    },
  ]);
});

test("amounts are percentages or the metric's own units", () => {
  const { experiment } = load(
    doc(`${METRIC}\n  min_gain: 3 %\n  noise: 0\n  delta: 1e-7\n  timeout: 2m\n  holdout: yes`),
  );
  expect(experiment.metrics[0]).toMatchObject({
    minGain: { value: 0.03, relative: true },
    noise: { value: 0, relative: false },
    delta: { value: 1e-7, relative: false },
    timeoutMs: 120_000,
    holdout: true,
  });
});

test("a BOM, CRLF, leading blank lines, letter case and --- in the body change nothing", () => {
  const body = "One\n\n---\nmetric: two\n---";
  const messy = `\uFEFF\n \n${doc("Metric:\n  NAME: tests\n  Direction: Maximize\nprotect:", body)}`.replaceAll(
    "\n",
    "\r\n",
  );
  const { experiment } = load(messy);
  expect(experiment.brief).toBe(body);
  expect(experiment.metrics).toEqual(load(doc()).experiment.metrics);
});

test.each([
  [
    `\n\n${doc("metric:\n  name: a\n  direction: minimise")}`,
    ':6: direction "minimise" is not one of maximize, minimize, stable. Did you mean "minimize"?',
  ],
  [doc(`${METRIC}\nprotcet: a`), ':5: protcet is not a known key. Did you mean "protect"?'],
  [doc(`${METRIC}\n  min_gian: 1`), ':5: min_gian is not a known key. Did you mean "min_gain"?'],
  [doc("metric:\n  - name: a\n    direction: stable\n  - name: b"), ":5: direction is missing"],
  [doc("metric:\n  - {name: a, direction: stable}\n  - {name: a, direction: stable}"), ':4: two metrics are named "a"'],
  [doc(`${METRIC}\n  measure: speed`), ':5: measure "speed" is not one of time, cpu, instructions, memory'],
  [doc(`${METRIC}\n  measure: time\n  format: go`), ":6: with measure, Pawl measures the command and reads no report"],
  [doc(`${METRIC}\n  select: parse`), ":5: select picks from a benchmark tool's report"],
  [doc(`${METRIC}\n  delta: -1`), ':5: delta "-1" is not a number'],
  [doc(`${METRIC}\n  delta: 1,5`), ':5: delta "1,5" is not a number'],
  [doc(`${METRIC}\nmax_experiments: 1.5`), ':5: max_experiments "1.5" is not a whole number'],
  [doc(`${METRIC}\nmax_experiments: 1\nmaxExperiments: 2`), ":6: maxExperiments is given twice"],
  [doc(`${METRIC}\nprotect: [*.js]`), ":5: this is not valid YAML"],
  [doc(`${METRIC}\nkind: plan`), ':5: kind "plan" is not'],
  [doc(`${METRIC}\nversion: 2`), ':5: version "2" is not 1'],
  [doc(`${METRIC}\nlink: ../data`), ':5: link "../data" leaves the repository'],
  [doc(`${METRIC}\nextends: true`), ":5: there is no base to extend"],
  [doc("agent: codex"), ":2: metric is missing"],
  ["# Only a brief", ":1: the doc must start with its settings"],
])("fault %# is refused with its line", (text, message) => {
  expect(() => load(text)).toThrow(`speed.md${message}`);
});

test("a key that Pawl does not apply is a warning", () => {
  expect(load(doc(`${METRIC}\nmaxKept: 2`)).warnings).toEqual([
    expect.stringContaining(":5: Pawl does not apply maxKept"),
  ]);
});

test("extends fills in what the doc leaves out, from the project's base before the user's", () => {
  const { experiment } = load(doc("extends: true\nagent: codex", ""), {
    ".poe-code/experiments/bases/speed.md": doc(`agent: claude-code\n${METRIC}`, "Project"),
    "../home/.poe-code/experiments/bases/speed.md": doc(METRIC, "Home"),
  });
  expect(experiment).toMatchObject({ agents: ["codex"], brief: "Project", metrics: [{ name: "tests" }] });
});

test("any file name gives a name that git accepts for a branch", () => {
  expect(runNameOf("/a/l'été rapide.MD")).toBe("l'été-rapide");
  for (const file of ["a..b.md", ".md", "-x.lock.md", "a@{1}~^:?*[\\.md", "x..md", "x.lock..md"]) {
    execFileSync("git", ["check-ref-format", `refs/pawl/${runNameOf(file)}/1`]);
  }
});

test("docs are found in the three usual folders, or in the one that is set", () => {
  const { made, workspace } = load(doc(), {
    ".pawl/experiments/a.md": "",
    ".pawl/experiments/README.md": "",
    ".poe-code/experiments/b.md": "",
    "docs/plans/c.md": doc("kind: experiment"),
    "docs/plans/d.md": doc("kind: plan"),
  });
  const found = () => discoverDocs(workspace).docs.map((file) => relative(made.dir, file));
  expect(found()).toEqual([".pawl/experiments/a.md", ".poe-code/experiments/b.md", "docs/plans/c.md"]);
  made.write({ ".pawl/config.json": '{ "experiment": { "plan_directory": "." } }' });
  expect(found()).toEqual(["speed.md"]);
});

test("the brief follows edits to the doc, and survives a half-written one", () => {
  const { made, experiment } = load(doc());
  const brief = experimentBrief(experiment);
  expect(brief({ n: 1, scores: { tests: 84 } })).toMatch(/^Be quick\..*tests: higher is better; now 84/s);
  made.write({ "speed.md": doc(METRIC, "Try caching.") });
  expect(brief({ n: 2, scores: {} })).toMatch(/^Try caching\./);
  made.write({ "speed.md": "---\nmet" });
  expect(brief({ n: 3, scores: {} })).toMatch(/^Try caching\./);
});

test("poe-code's journal reaches the brief bounded, and without holdout scores", () => {
  const early = {
    commit: "early",
    status: "keep",
    score: null,
    output: "a: score=11, passed=true\n11\nb: score=777, passed=true\n777",
  };
  const late = {
    commit: "late",
    status: "discard",
    scores: { a: 12, b: 777 },
    output: "}{ 777",
    agentOutput: "b is 777",
  };
  const { experiment } = load(
    doc("metric:\n- {name: a, direction: maximize}\n- {name: b, direction: maximize, holdout: true}"),
    {
      "speed.journal.jsonl": `${`${JSON.stringify(early)}\n`.repeat(500)}{"commit":"cut\n${JSON.stringify(early)}${JSON.stringify(late)}`,
    },
  );
  const brief = experimentBrief(experiment)({ n: 1, scores: {} });
  expect(brief).toMatch(/- keep early: a 11\n- discard late: a 12$/);
  expect(brief).not.toContain("777");
  expect(Buffer.byteLength(brief.slice(brief.indexOf("## Earlier")))).toBeLessThanOrEqual(3000);
});

test("run.yaml's prompt is used, unless it has the agent judge itself", () => {
  const { made, workspace, experiment } = load(doc(), {
    ".poe-code/experiments/run.yaml": "extends: true",
    "../home/.poe-code/experiments/run.yaml": 'prompt: "Round {{experiment_index}}: {{ body }}"',
  });
  expect(experimentBrief(experiment, loadRunTemplate(workspace).template)({ n: 4, scores: {} })).toMatch(
    /^Round 4: Be quick\./,
  );
  made.write({ ".poe-code/experiments/run.yaml": 'prompt: "{{body}} then {{commit_command}}"' });
  expect(loadRunTemplate(workspace)).toEqual({
    warnings: [expect.stringContaining("run.yaml:1: Pawl uses its own prompt")],
  });
});
