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
function judgeOf(format, select, command = 'cat version > "$PAWL_REPORT"; echo Done', more = {}) {
  const base = mkdtempSync(join(tmpdir(), "pawl-test-"));
  onTestFinished(() => rmSync(base, { recursive: true }));
  const settings = { command, format, select, directionFromTool: true, noise: { value: 0, relative: false } };
  return experimentJudge({ metrics: [metric("speed", "minimize", { ...settings, ...more })] }, folderContext(base));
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
  ["vitest-5", "json > parse", 1.9937426e-4, "ms"],
  ["benchmark-js", "parse", 2_663_141, "ops/s"],
  ["go", "BenchmarkParse/1", (4.076 + 8.042) / 2, "ns"],
  ["go", "BenchmarkRender", Math.sqrt(((39.27 + 77.93) / 2) * ((25.8 + 49.05) / 2)), "ns"],
  ["criterion", undefined, Math.sqrt(457.98 * 32877), "ns"],
  ["criterion-bencher", "render*/100", 13094, "ns"],
  ["google-benchmark", "BM_Render/8", 34.892141, "ns"],
  ["jmh", "render", 1500, "ns"],
  ["jmh", "parse", 4000, "ops/s"],
  ["wrk", undefined, 4728.89, "ops/s"],
  ["wrk", "latency", 1.97, "ms"],
  ["wrk", "p50", 0.121, "ms"],
  ["autocannon", undefined, 2415 / 1.09, "ops/s"],
  ["autocannon", "p99", 47, "ms"],
  ["k6", undefined, 1652.5637, "ops/s"],
  ["k6", "p95", 3.287904, "ms"],
])("%s, selecting %s", async (name, select, score, unit) => {
  const format = name.replace(/-(bencher|5)$/, "");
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

test("a benchmark that disappears fails the attempt, a new one does not count, and one that got worse is a veto", async () => {
  const [judge, base] = [judgeOf("hyperfine"), hyperfine({ a: 1, b: 4 })];
  const verdictOn = (times) => judge.judge({ base, commit: hyperfine(times) }, 0);
  expect(await verdictOn({ a: 1 })).toMatchObject({
    status: "failed",
    reason: "metric speed no longer reports the benchmark b",
  });
  expect(await verdictOn({ a: 1, b: 4, c: 1e-9 })).toMatchObject({ status: "discarded", scores: { speed: 2 } });
  expect(await verdictOn({ a: 1.5, b: 1 })).toMatchObject({
    status: "discarded",
    reason: expect.stringContaining("worse: the benchmark a (+50.0%) got worse"),
  });
  expect(await verdictOn({ a: 1.1, b: 1 })).toMatchObject({ status: "kept" });
});

const google = (...rows) =>
  `{"benchmarks": [${rows.map((row, i) => `{"name": "BM", "family_index": ${i}, ${row}}`).join(",\n")}]}`;
const rates = (...all) =>
  all.map((rate, i) => `case${i}${rate ? ` x ${rate} ops/sec ±0.5% (9 runs sampled)` : ": "}`).join("\n");
const exited = (mean, code) => JSON.stringify({ results: [{ command: "app", mean, exit_codes: [code, code] }] });
const criterion = (...times) => times.map((time) => `parse   time:   [${time} ns ${time} ns ${time} ns]`).join("\n");
const goRuns = (...runs) =>
  runs.map((times) => `pkg: a\n${times.map((time) => `BenchmarkX-2 9 ${time} ns/op\n`).join("")}`).join("");

test.each([
  ["hyperfine", exited(9, 0), exited(1, 1), "failed", "no longer reports the benchmark app, but app (exit code 1)"],
  ["hyperfine", exited(9, 1), exited(1, 1), "kept", "9 → 1"],
  ["benchmark-js", rates("9,000", 10), rates("9,000", 0), "failed", "no longer reports the benchmark case1"],
  ["benchmark-js", rates("9,000", 10), rates("9,000", 20), "kept", "ops/s"],
  ["benchmark-js", rates("9,000", 10), rates("90,000", 8), "discarded", "case1 (−20.0%)"],
  ["criterion", criterion(10, 900), criterion(50, 90), "discarded", "parse #1 (+400"],
  ["criterion", criterion(900, 10), criterion(10), "failed", "parse #1, parse #2"],
  ["criterion", criterion(900), criterion(1, 900), "failed", "but parse #1"],
  ["go", goRuns([10, 10], [900, 900]), goRuns([50, 50], [9, 9]), "discarded", "BenchmarkX-2 #1"],
  ["go", goRuns([10, 10]), `${goRuns([1])}--- FAIL: BenchmarkX-2\n`, "failed", "no time for"],
  [
    "google-benchmark",
    google('"real_time": 9, "rate": NaN'),
    google('"real_time": 1, "rate": -Infinity'),
    "kept",
    "9 → 1",
  ],
  ["google-benchmark", google('"real_time": 9'), google('"real_time": 1, "error_occurred": true'), "failed", "no time"],
  [
    "google-benchmark",
    google('"real_time": 1', '"real_time": 90'),
    google('"real_time": 2', '"real_time": 9'),
    "discarded",
    "BM #1",
  ],
])(
  "a benchmark that fails or shares a name is not averaged away: %s, case %#",
  async (format, base, commit, status, why) => {
    expect(await judgeOf(format).judge({ base, commit }, 0)).toMatchObject({
      status,
      reason: expect.stringContaining(why),
    });
  },
);

test("delta allows one benchmark to get worse", async () => {
  const judge = judgeOf("hyperfine", "*", undefined, { delta: { value: 0.6, relative: true } });
  const verdict = await judge.judge({ base: hyperfine({ a: 1, b: 4 }), commit: hyperfine({ a: 1.5, b: 1 }) }, 0);
  expect(verdict.status).toBe("kept");
});

test("small losses of one benchmark do not add up", async () => {
  const judge = judgeOf("hyperfine");
  const [first, second, third] = [
    hyperfine({ a: 1, b: 4 }),
    hyperfine({ a: 1.07, b: 2 }),
    hyperfine({ a: 1.14, b: 1 }),
  ];
  expect(await judge.judge({ base: first, commit: second }, 0)).toMatchObject({ status: "kept" });
  judge.kept(second);
  expect((await judge.judge({ base: second, commit: third }, 0)).reason).toContain("a (+6.5%) got worse again");
});

test.each([
  ["wrk", "Requests/sec:   4728.89", "  Non-2xx or 3xx responses: 4915\nRequests/sec: 99999.00"],
  ["wrk", "Requests/sec:   4728.89", "  Socket errors: connect 0, read 3, write 0, timeout 0\nRequests/sec: 99999.00"],
  ["autocannon", '"non2xx":0', '"non2xx":2000'],
  ["autocannon", '"errors":0', '"errors":1'],
  ["k6", '"passes":0', '"passes":800'],
  ["k6", /(?<="checks":\{[^{}]*"fails":)0/, "5"],
])("requests that fail are never a gain: %s, case %#", async (format, good, bad) => {
  const verdict = await judgeOf(format).judge({ base: sample(format), commit: sample(format).replace(good, bad) }, 0);
  expect(verdict).toMatchObject({ status: "failed", reason: expect.stringContaining("non-2xx") });
});

test.each([{ name: "latency" }, { directionFromTool: undefined }])("%j means a load's latency", async (settings) => {
  const found = await standing(judgeOf("wrk", undefined, undefined, settings), sample("wrk"));
  expect(found).toMatchObject({ current: 1.97, direction: "minimize" });
});
