// The reports of benchmark tools. Where a tool offers several units, its values are converted to one, so that a change
// of unit cannot pass for a gain.
import { z } from "zod";
import { parseJson } from "../../core/json.ts";
import type { Format } from "../../core/metric.ts";
import { type Benchmark, findJson, nanoseconds } from "./benchmark.ts";
import { autocannon, k6, wrk } from "./load-reports.ts";

interface ReportFormat {
  example: string;
  /** Undefined if the text is not such a report, or is cut short. */
  read(text: string): Benchmark[] | undefined;
}

export const FORMATS: Record<Format, ReportFormat> = {
  "pytest-benchmark": { example: "pytest --benchmark-json=$PAWL_REPORT", read: pytestBenchmark },
  hyperfine: { example: "hyperfine --export-json $PAWL_REPORT './program'", read: hyperfine },
  vitest: {
    example:
      "npx vitest bench --run --reporter=json --outputFile=$PAWL_REPORT (before vitest 5: --outputJson $PAWL_REPORT)",
    read: vitest,
  },
  "benchmark-js": { example: "node bench.js", read: benchmarkJs },
  go: { example: "go test -run '^$' -bench .", read: go },
  criterion: { example: "cargo bench", read: criterion },
  "google-benchmark": { example: "./benchmark --benchmark_out=$PAWL_REPORT", read: googleBenchmark },
  jmh: { example: "java -jar benchmarks.jar -rf json -rff $PAWL_REPORT", read: jmh },
  wrk: { example: "wrk -d5s --latency http://localhost:$PAWL_PORT/", read: wrk },
  autocannon: { example: "npx autocannon --json -d 5 http://localhost:$PAWL_PORT/", read: autocannon },
  k6: { example: "k6 run --summary-export $PAWL_REPORT load.js", read: k6 },
};

function pytestBenchmark(text: string): Benchmark[] | undefined {
  const benchmark = z.object({
    name: z.string(),
    fullname: z.string().optional(),
    stats: z.object({ mean: z.number().optional(), median: z.number().optional() }),
  });
  return findJson(z.object({ benchmarks: z.array(benchmark) }), text)?.benchmarks.map(({ name, fullname, stats }) => {
    return { name: fullname ?? name, aliases: [name], value: stats.median ?? stats.mean ?? 0, unit: "s" };
  });
}

/** With `--ignore-failure` it times a crash too. How a program ends is part of its name, and so must not change. */
function hyperfine(text: string): Benchmark[] | undefined {
  const result = z.object({
    command: z.string(),
    mean: z.number(),
    median: z.number().optional(),
    exit_codes: z.array(z.number().nullable()).default([]),
  });
  return findJson(z.object({ results: z.array(result) }), text)?.results.map(
    ({ command, mean, median, exit_codes }) => {
      const codes = [...new Set(exit_codes.map((code) => code ?? "none"))].sort();
      const name = codes.some((code) => code !== 0) ? `${command} (exit code ${codes.join(" or ")})` : command;
      return { name, aliases: [command], value: median ?? mean, unit: "s" };
    },
  );
}

/** Lines such as `parse x 1,234 ops/sec ±0.52% (90 runs sampled)`. A case that throws has no rate, and so disappears. */
function benchmarkJs(text: string): Benchmark[] {
  return text.split("\n").flatMap((line): Benchmark[] => {
    const [, name, rate = ""] = /^(.+) x ([\d,.]+) ops\/sec ±/.exec(line) ?? [];
    return name ? [{ name: name.trim(), value: Number(rate.replaceAll(",", "")), unit: "ops/s" }] : [];
  });
}

/** The mean, since the median of a very fast function is the clock's resolution. */
function vitest(text: string): Benchmark[] | undefined {
  const benchmark = z.object({ name: z.string(), mean: z.number().default(0) });
  const group = z.object({ fullName: z.string().default(""), benchmarks: z.array(benchmark) });
  const task = z.object({ name: z.string(), latency: z.object({ mean: z.number() }) });
  const test = z.object({ fullName: z.string(), benchmarks: z.array(z.object({ tasks: z.array(task) })).default([]) });
  const upToVersion4 = z
    .object({ files: z.array(z.object({ groups: z.array(group) })) })
    .transform(({ files }) => files.flatMap(({ groups }) => groups));
  const fromVersion5 = z
    .object({ testResults: z.array(z.object({ assertionResults: z.array(test) })) })
    .transform(({ testResults }) =>
      testResults
        .flatMap(({ assertionResults }) => assertionResults)
        .map(({ fullName, benchmarks }) => ({
          fullName,
          benchmarks: benchmarks.flatMap(({ tasks }) => tasks).map(({ name, latency }) => ({ name, ...latency })),
        })),
    );
  return findJson(z.union([upToVersion4, fromVersion5]), text)?.flatMap(({ fullName, benchmarks }) =>
    benchmarks.map(({ name, mean }): Benchmark => {
      return { name: fullName ? `${fullName} > ${name}` : name, aliases: [name], value: mean, unit: "ms" };
    }),
  );
}

function go(text: string): Benchmark[] {
  const benchmarks: Benchmark[] = [];
  let [prefix, name] = ["", ""];
  let headers = 0;
  for (const line of text.split("\n")) {
    const folder = /^pkg: (\S+)/.exec(line)?.[1];
    if (folder) prefix = `${folder}.`;
    if (/^(pkg|goos): /.test(line)) headers++;
    const failed = /--- FAIL: (Benchmark\S*)/.exec(line)?.[1];
    // What a benchmark prints comes between its name and its result.
    name = failed ?? /^Benchmark\S*/.exec(line)?.[0] ?? name;
    const value = failed ? "0" : /^(?:Benchmark\S*)?\s+\d+\s(?:.*\s)?([\d.e+]+) ns\/op/.exec(line)?.[1];
    if (!name || !value) continue;
    const bare = name.replace(/-\d+$/, "");
    const aliases = [name, bare, prefix + bare, bare.replace(/^Benchmark/, "")];
    benchmarks.push({ name: prefix + name, aliases, series: String(headers), value: Number(value), unit: "ns" });
  }
  return benchmarks;
}

/** Criterion's own text, its `--output-format bencher`, and cargo-criterion's `--message-format=json`. */
function criterion(text: string): Benchmark[] {
  const message = z.object({ id: z.string(), typical: z.object({ estimate: z.number(), unit: z.string() }) });
  const lines = text.split(/\r?\n/);
  return lines.flatMap((line, index): Benchmark[] => {
    const [, label, value, unit] =
      /^(.*?)time:\s+\[[\d.]+ \S+ ([\d.]+) (\S+) [\d.]+ \S+\]/.exec(line) ??
      /^test (.+) \.\.\. bench:\s+([\d,.]+) (ns)\/iter/.exec(line) ??
      [];
    // A long name has a line to itself.
    const name = label?.trim() || lines[index - 1]?.trim();
    if (value && name) return [{ name, value: nanoseconds(value, unit), unit: "ns" }];
    const json = line.startsWith("{") ? parseJson(message, line) : undefined;
    return json ? [{ name: json.id, value: nanoseconds(json.typical.estimate, json.typical.unit), unit: "ns" }] : [];
  });
}

function googleBenchmark(text: string): Benchmark[] | undefined {
  const row = z.object({
    name: z.string(),
    run_name: z.string().optional(),
    aggregate_name: z.string().optional(),
    family_index: z.number().optional(),
    per_family_instance_index: z.number().optional(),
    error_occurred: z.boolean().optional(),
    skipped: z.boolean().optional(),
    real_time: z.number().default(0),
    time_unit: z.string().default("ns"),
  });
  // Of the aggregates only the median is a typical time. The row for `cv` even holds a fraction under a unit of time.
  return findJson(z.object({ benchmarks: z.array(row) }), text)
    ?.benchmarks.filter(({ aggregate_name = "median" }) => aggregate_name === "median")
    .map((row) => ({
      name: row.run_name ?? row.name,
      series: `${row.family_index} ${row.per_family_instance_index}`,
      value: row.error_occurred || row.skipped ? 0 : nanoseconds(row.real_time, row.time_unit),
      unit: "ns",
    }));
}

function jmh(text: string): Benchmark[] | undefined {
  const result = z.object({
    benchmark: z.string(),
    mode: z.string(),
    params: z.record(z.string(), z.unknown()).default({}),
    primaryMetric: z.object({ score: z.coerce.number().catch(0), scoreUnit: z.string() }),
  });
  return findJson(z.array(result).min(1), text)?.map(
    ({ benchmark, mode, params, primaryMetric: { score, scoreUnit } }) => {
      const settings = Object.entries(params).map(([key, value]) => `:${key}=${value}`);
      const names = {
        name: `${benchmark}${settings.join("")}:${mode}`,
        aliases: [benchmark + settings.join(""), benchmark, benchmark.slice(benchmark.lastIndexOf(".") + 1)],
      };
      const [above, below] = scoreUnit.split("/");
      return above === "ops"
        ? { ...names, value: score * (1e9 / nanoseconds(1, below)), unit: "ops/s" }
        : { ...names, value: nanoseconds(score, above), unit: "ns" };
    },
  );
}
