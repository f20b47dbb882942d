import type { Command } from "commander";
import { findLoop } from "../../jobs/loop/open.ts";
import { runNameOf } from "../../runs/record/records.ts";
import { printJournal, withRunStore } from "../workspace-runs.ts";

export function define(command: Command): void {
  command
    .argument("[prompt]", "the loop's task (default: prompt.md)")
    .option("--json", "print the rows as one array")
    .action(async (given: string | undefined, flags: { json?: boolean }) => {
      const { workspace, prompt } = await findLoop(given, process.cwd(), process.env, () => {});
      await withRunStore((store) => printJournal(store, runNameOf(prompt), flags), workspace);
    });
}
