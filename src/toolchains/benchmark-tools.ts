// How to score a command. A benchmark tool runs for a fixed time, so its own report must be read, and not the clock.

import type { Format } from "../core/metric.ts";
import { simpleCommands } from "../shell/referenced-paths.ts";
import { packageScripts, TOOLCHAINS } from "./all.ts";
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

/** By what the command printed or, if it has not been run, by its words. */
export function scoringOf(command: string, output?: string): Scoring {
  const tool = TOOLS.find((each) => (output === undefined ? each.command?.test(command) : each.output.test(output)));
  const script = tool && withReport(command, tool);
  if (tool && script) return { name: "benchmark", script, format: tool.format };
  const rate = TOOLCHAINS.map(({ printedRate }) => printedRate).find((each) => each?.output.test(output ?? ""));
  if (!rate) return { name: "time", script: command, measure: "time" };
  const whole = simpleCommands(command, ".").length > 1 ? `(${command})` : command;
  return { name: "ops_per_second", script: `${whole} | ${rate.filter}`, direction: "maximize" };
}

function withReport(command: string, { flags, variable }: BenchmarkTool): string | undefined {
  if (!flags || command.includes("PAWL_REPORT")) return command;
  const words = simpleCommands(command, ".").at(-1)?.words ?? [];
  const isWrapped = /[|>]/.test(command) || /^(g?make|just|tox|nox|(ba)?sh|.*\.sh)$/.test(words[0] ?? "");
  if (isWrapped) return variable && `export ${variable}; ${command}`;
  return `${command}${packageScripts.separatorAfter(words)} ${flags}`;
}

/** Whether what a command printed suggests that it runs for a fixed time, so that timing it would show no gain. */
export function seemsToPaceItself(output: string): boolean {
  return (
    TOOLS.some((tool) => tool.output.test(output)) ||
    /\bops\/s(ec)?\b|\/iter\b|Mean \+- std dev|loops, best of/i.test(output)
  );
}
