// How to score a command. A benchmark tool runs for a fixed time, so its own report must be read, and not the clock.

import type { Format } from "../core/metric.ts";
import { simpleCommands } from "../shell/referenced-paths.ts";
import { TOOLCHAINS } from "./all.ts";
import type { BenchmarkTool } from "./toolchain.ts";

/** A metric of a doc. */
export interface Scoring {
  name: string;
  script: string;
  measure?: "time";
  format?: Format;
  direction?: "maximize" | "minimize";
}

const TOOLS: BenchmarkTool[] = [
  ...TOOLCHAINS.flatMap(({ benchmarkTools }) => benchmarkTools ?? []),
  {
    format: "hyperfine",
    command: /\bhyperfine /,
    output: /^ +Time \((mean|abs) /m,
    flags: '--export-json "$PAWL_REPORT"',
  },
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

function withReport(command: string, { flags, variable }: BenchmarkTool): string | undefined {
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
