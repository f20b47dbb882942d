// How to score a command. A benchmark tool runs for a fixed time, so its own report must be read, and not the clock.

import type { Format } from "../core/metric.ts";
import { simpleCommands } from "../shell/referenced-paths.ts";

/** A metric of a doc. */
export interface Scoring {
  name: string;
  script: string;
  measure?: "time";
  format?: Format;
  direction?: "maximize" | "minimize";
}

interface Tool {
  format: Format;
  /** What shows the tool in a command, and in what that prints. */
  command?: RegExp;
  output: RegExp;
  /** What makes it write its report: arguments or, behind a wrapper, a variable. */
  flags?: string;
  variable?: string;
}

const TOOLS: Tool[] = [
  {
    format: "pytest-benchmark",
    command: /--benchmark-(only|json)/,
    output: /^-+ benchmark.*: \d+ tests -+$/m,
    flags: '--benchmark-json="$PAWL_REPORT"',
    variable: 'PYTEST_ADDOPTS="--benchmark-json=$PAWL_REPORT"',
  },
  {
    format: "vitest",
    command: /\bvitest bench\b/,
    output: /\bhz +min +max +mean\b/,
    flags: '--outputJson "$PAWL_REPORT"',
  },
  {
    format: "hyperfine",
    command: /\bhyperfine /,
    output: /^ +Time \((mean|abs) /m,
    flags: '--export-json "$PAWL_REPORT"',
  },
  { format: "go", command: /\bgo test .*-bench\b/, output: /^Benchmark\S*\s+\d+\s+[\d.]+ ns\/op/m },
  { format: "criterion", command: /\bcargo (\+\S+ )?bench\b/, output: /\btime: +\[[\d.]+ |\bbench: +[\d,.]+ ns\/iter/ },
  {
    format: "google-benchmark",
    output: /^Benchmark +Time +CPU +Iterations/m,
    flags: '--benchmark_out="$PAWL_REPORT"',
    variable: 'BENCHMARK_OUT="$PAWL_REPORT"',
  },
  { format: "jmh", output: /^# JMH version/m, flags: '-rf json -rff "$PAWL_REPORT"' },
];

/** Benchmark.js writes no report, only lines such as `parse x 1,234 ops/sec ±0.5%`. */
const BENCHMARK_JS = / x [\d,.]+ ops\/sec ±/;
const MEAN_RATE = `awk '{ for (i = 2; i <= NF; i++) if ($i == "ops/sec") { gsub(",", "", $(i-1)); sum += log($(i-1)); n++ } } END { if (n) print exp(sum / n) }'`;

/** By what the command printed or, if it has not been run, by its words. */
export function scoringOf(command: string, output?: string): Scoring {
  const tool = TOOLS.find((each) => (output === undefined ? each.command?.test(command) : each.output.test(output)));
  const script = tool && withReport(command, tool);
  if (tool && script) return { name: "benchmark", script, format: tool.format };
  if (!BENCHMARK_JS.test(output ?? "")) return { name: "time", script: command, measure: "time" };
  const whole = simpleCommands(command, ".").length > 1 ? `(${command})` : command;
  return { name: "ops_per_second", script: `${whole} | ${MEAN_RATE}`, direction: "maximize" };
}

function withReport(command: string, { flags, variable }: Tool): string | undefined {
  if (!flags || command.includes("PAWL_REPORT")) return command;
  const words = simpleCommands(command, ".").at(-1)?.words ?? [];
  const isWrapped = /[|>]/.test(command) || /^(g?make|just|tox|nox|(ba)?sh|.*\.sh)$/.test(words[0] ?? "");
  if (isWrapped) return variable && `export ${variable}; ${command}`;
  return `${command}${words[0] === "npm" && !words.includes("--") ? " --" : ""} ${flags}`;
}

/** Whether what a command printed suggests that it runs for a fixed time, so that timing it would show no gain. */
export function seemsToPaceItself(output: string): boolean {
  return (
    TOOLS.some((tool) => tool.output.test(output)) ||
    /\bops\/s(ec)?\b|\/iter\b|Mean \+- std dev|loops, best of/i.test(output)
  );
}
