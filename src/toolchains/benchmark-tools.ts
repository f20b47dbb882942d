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
    fixedWork: / (--runs[= ]|-r ?)\d/,
  },
  { format: "wrk", command: /\bwrk /, output: /^ +\d+ threads and \d+ connections/m },
  {
    format: "autocannon",
    command: /\bautocannon /,
    output: /^Req\/Bytes counts sampled|"non2xx":\d/m,
    flags: (output) => (output.includes('"non2xx"') ? "" : "--json"),
    fixedWork: / (--amount[= ]|-a ?)\d/,
  },
  {
    format: "k6",
    command: /\bk6 run /,
    output: /^ +http_req_duration\.+:/m,
    flags: '--summary-export "$PAWL_REPORT"',
    variable: 'K6_SUMMARY_EXPORT="$PAWL_REPORT"',
    fixedWork: / (--iterations[= ]|-i ?)\d/,
  },
];

/** By what the command printed or, if it has not been run, by its words and what is installed at `root`. */
export function scoringOf(command: string, { output, root }: { output?: string; root?: string } = {}): Scoring {
  const tool = TOOLS.find((each) => (output === undefined ? each.command?.test(command) : each.output.test(output)));
  const flags = typeof tool?.flags === "function" ? tool.flags(output ?? "", root) : tool?.flags;
  const script = tool && withReport(command, flags, tool.variable);
  if (tool && script) return { name: "benchmark", script, format: tool.format };
  return { name: "time", script: command, measure: "time" };
}

function withReport(command: string, flags?: string, variable?: string): string | undefined {
  if (!flags || command.includes("PAWL_REPORT")) return command;
  const words = simpleCommands(command).at(-1)?.words ?? [];
  const isWrapped = /[|>]/.test(command) || /^(g?make|just|tox|nox|(ba)?sh|.*\.sh)$/.test(words[0] ?? "");
  if (isWrapped) return variable && `export ${variable}; ${command}`;
  return `${command}${packageScripts.separatorAfter(words)} ${flags}`;
}

/** The format of the tool that printed this, unless the command gives that tool a fixed amount of work. */
export function fixedTimeTool(command: string, output: string): Format | undefined {
  return TOOLS.find((tool) => tool.output.test(output) && !tool.fixedWork?.test(command))?.format;
}

/** Whether a command may run for a fixed time, by what it printed, though no tool that Pawl reads is in it. */
export function seemsToPaceItself(output: string): boolean {
  return /\b(ops|req(uest)?s?)\/s(ec)?\b|Requests per second|\/iter\b|Mean \+- std dev|loops, best of/i.test(output);
}
