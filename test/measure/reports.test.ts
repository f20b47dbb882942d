import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { experimentJudge } from "../../src/measure/keep-rule.ts";
import { packageFile } from "../../src/platform/paths.ts";
import { folderContext } from "./folders.ts";
import { metric } from "./simulation.ts";

const sample = (name) => readFileSync(packageFile("test", "fixtures", "benchmark-reports", `${name}.txt`), "utf8");
const hyperfine = (times) =>
  JSON.stringify({ results: Object.entries(times).map(([command, mean]) => ({ command, mean })) });

/** A judge to which a commit is the text of a report. */
function judgeOf(format, select, command = 'cat version > "$PAWL_REPORT"; echo Done') {
  const base = mkdtempSync(join(tmpdir(), "pawl-test-"));
  onTestFinished(() => rmSync(base, { recursive: true }));
  const settings = { command, format, select, directionFromTool: true, noise: { value: 0, relative: false } };
  return experimentJudge({ metrics: [metric("speed", "minimize", settings)] }, folderContext(base));
}

async function standing(judge, report) {
  await judge.baseline(report);
  return judge.standing()[0];
}

test.each([
  ["pytest-benchmark", "test_parse[10]", 1.11556e-6, "s"],
  ["pytest-benchmark", "*parse*", Math.sqrt(1.11556e-6 * 1.2142502e-4), "s"],
  ["hyperfine", "sleep*", 0.020942913, "s"],
  ["vitest", "*json > parse", 7.2127314e-4, "ms"],
  ["go", "BenchmarkParse/1", (4.076 + 8.042) / 2, "ns"],
  ["go", "BenchmarkRender", Math.sqrt(((39.27 + 77.93) / 2) * ((25.8 + 49.05) / 2)), "ns"],
  ["criterion", undefined, Math.sqrt(457.98 * 32877), "ns"],
  ["criterion-bencher", "render*/100", 13094, "ns"],
  ["google-benchmark", "BM_Render/8", 34.892141, "ns"],
  ["jmh", "render", 1500, "ns"],
  ["jmh", "parse", 4000, "ops/s"],
])("%s, selecting %s", async (name, select, score, unit) => {
  const format = name.replace("-bencher", "");
  const asSaved = `\uFEFF${sample(name).replaceAll("\n", "\r\n")}`;
  const amidChatter = judgeOf(format, select, "echo '> bench [1]'; cat version; echo; echo Done");
  for (const found of [await standing(judgeOf(format, select), asSaved), await standing(amidChatter, sample(name))]) {
    expect(found.current / score).toBeCloseTo(1, 5);
    expect(found).toMatchObject({ unit, direction: unit === "ops/s" ? "maximize" : "minimize" });
  }
});

test.each([
  [
    "pytest-benchmark",
    "lex*",
    sample("pytest-benchmark"),
    /matches none.*test_parse\[10\], .*test_render[\s\S]*Change select/,
  ],
  [
    "pytest-benchmark",
    "*",
    sample("pytest-benchmark").slice(0, 900),
    /not a whole pytest-benchmark report[\s\S]*--benchmark-json/,
  ],
  ["jmh", "*", sample("jmh").slice(0, -40), /not a whole jmh report/],
  ["hyperfine", "*", " \n", /wrote to \$PAWL_REPORT nothing[\s\S]*--export-json/],
  ["go", "*", "PASS\n", /without any benchmark/],
  ["jmh", "*", sample("jmh"), /both times and throughputs/],
  ["hyperfine", "*", hyperfine({ a: 1, b: 0 }), /no time for b/],
])("bad report %# gets its cause and cure", async (format, select, report, message) => {
  await expect(judgeOf(format, select).baseline(report)).rejects.toThrow(message);
});

test("a throughput that rises is a gain", async () => {
  const base = sample("jmh");
  const verdict = await judgeOf("jmh", "parse").judge({ base, commit: base.replace('"score": 2', '"score": 8') }, 0);
  expect(verdict).toMatchObject({ status: "kept", reason: "speed 4000 → 8000 ops/s (+100%)" });
});

test("a benchmark that disappears fails the attempt, a new one does not count, and one that got worse is flagged", async () => {
  const [judge, base] = [judgeOf("hyperfine"), hyperfine({ a: 1, b: 4 })];
  const verdictOn = (times) => judge.judge({ base, commit: hyperfine(times) }, 0);
  expect(await verdictOn({ a: 1 })).toMatchObject({
    status: "failed",
    reason: "metric speed no longer reports the benchmark b",
  });
  expect(await verdictOn({ a: 1, b: 4, c: 1e-9 })).toMatchObject({ status: "discarded", scores: { speed: 2 } });
  const { status, flags } = await verdictOn({ a: 1.5, b: 1 });
  expect([status, flags]).toEqual(["kept", ["The mean of speed improved, but the benchmark a got worse (+50.0%)."]]);
});
