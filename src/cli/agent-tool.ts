// The program behind pawl-profile, pawl-compare and pawl-check, which runs/turn/tools.ts puts on an agent's PATH.
import { readFileSync } from "node:fs";
import { shellQuote } from "../core/text.ts";
import { checkWorkingTree } from "../jobs/agent-tools/check.ts";
import { compareWorkingTree } from "../jobs/agent-tools/compare.ts";
import { profileWorkingTree } from "../jobs/agent-tools/profile.ts";
import { Workbench } from "../jobs/agent-tools/workbench.ts";
import type { ToolSettings } from "../runs/turn/tools.ts";
import { untilInterrupted } from "./interrupt.ts";
import { note, print, printFailure, warn } from "./print.ts";

const USAGE = `pawl-profile [COMMAND]  profiles the benchmark, or COMMAND, on the working tree
pawl-compare [REV]      measures the working tree against HEAD, or REV
pawl-check              runs the checks that the working tree will face, except the review`;

async function main(): Promise<void> {
  const [file = "", tool, ...words] = process.argv.slice(2);
  const [first] = words;
  if (first?.startsWith("-")) return print(USAGE);
  const settings: ToolSettings = JSON.parse(readFileSync(file, "utf8"));
  const answer = await untilInterrupted(async (signal) => {
    const report = { say: note, warn, activity() {} };
    const bench = await Workbench.open(settings, process.env, report, signal);
    if (tool === "compare") return compareWorkingTree(bench, first);
    if (tool === "check") return checkWorkingTree(bench);
    return profileWorkingTree(bench, words.length > 1 ? words.map(shellQuote).join(" ") : first);
  });
  if (answer) print(answer.text);
  if (answer?.passed === false) process.exitCode = 1;
}

// `pawl-profile | head` closes the pipe early.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

main().catch((error) => {
  process.exitCode = printFailure(error);
});
