import { existsSync } from "node:fs";
import type { Command } from "commander";
import { UsageError } from "../../core/errors.ts";
import { oneLine } from "../../core/text.ts";
import { discoverDocs } from "../../jobs/experiment/discovery.ts";
import { loadExperiment } from "../../jobs/experiment/doc.ts";
import { poeJournalOf } from "../../jobs/experiment/poe-journal.ts";
import type { Workspace } from "../../platform/workspace.ts";
import { runNameOf } from "../../runs/record/records.ts";
import type { RunStore } from "../../runs/record/run-store.ts";
import { note, print, warn } from "../print.ts";
import { printJournal, withRunStore } from "../workspace-runs.ts";
import { addDocArgument, type DocFlags, fromHere, pickDoc } from "./pick-doc.ts";

interface Flags extends DocFlags {
  json?: boolean;
}

export function define(command: Command): void {
  addDocArgument(command)
    .option("--json", "print the rows as one array")
    .action((given: string | undefined, flags: Flags) =>
      withRunStore(async (store, workspace) => {
        const file = await docOf(given, flags, workspace, store);
        await printJournal(store, runNameOf(file), flags);
        if (!flags.json && existsSync(file)) printDocNotes(file, workspace);
      }),
    );
}

/** A journal outlives its doc, and a doc that was run by its path may lie where discovery does not look. */
export async function docOf(
  given: string | undefined,
  flags: Flags,
  workspace: Workspace,
  store: RunStore,
): Promise<string> {
  const runs = store.runs().filter((run) => run.kind === "experiment");
  const named = runs.find((run) => given !== undefined && run.name === runNameOf(given));
  const undiscovered = given === undefined && discoverDocs(workspace).docs.length === 0;
  return (undiscovered ? runs[0] : named)?.file ?? pickDoc(given, flags, workspace);
}

function printDocNotes(file: string, workspace: Workspace): void {
  const earlier = poeJournalOf(file);
  if (existsSync(earlier)) note(`Agents are also shown the latest entries of poe-code's ${fromHere(earlier)}.`);
  try {
    const { status } = loadExperiment(file, workspace);
    if (status === undefined) return;
    const fields = typeof status === "object" && status !== null ? Object.entries(status) : undefined;
    const text = fields?.map(([key, value]) => `${key} ${value}`).join(", ") ?? String(status);
    print(`The doc's status, which Pawl does not update: ${oneLine(text)}`);
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    warn(error.message);
  }
}
