import type { Command } from "commander";
import { findLoop } from "../../runs/loop/place.ts";
import { runNameOf } from "../../runs/run-name.ts";
import { RunStore } from "../../runs/run-store.ts";
import { printJournal } from "../journal-view.ts";

export function define(command: Command): void {
  command
    .argument("[prompt]", "the loop's task (default: prompt.md)")
    .option("--json", "print the rows as one array")
    .action(async (given: string | undefined, flags: { json?: boolean }) => {
      const { workspace, prompt } = await findLoop(given, process.cwd(), process.env, () => {});
      const store = new RunStore(workspace.storeDir);
      try {
        printJournal(store, runNameOf(prompt), flags);
      } finally {
        store.close();
      }
    });
}
