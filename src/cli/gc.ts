import type { Command } from "commander";
import { type Freed, freeRun } from "../runs/record/cleanup.ts";
import { RunStore } from "../runs/record/run-store.ts";
import { workspaceHere } from "./here.ts";
import { note, print, printJson } from "./print.ts";
import { NO_RUNS } from "./workspace-runs.ts";

const SPARED: Record<NonNullable<Freed["spared"]>, string> = {
  running: "it is running",
  unfinished: "it was cut short, and resuming needs its files",
};

export function define(command: Command): void {
  command
    .option("--dry-run", "say what would be freed, and remove nothing")
    .option("--json", "print one array, with a row for each run")
    .action(gc);
}

async function gc({ dryRun = false, json }: { dryRun?: boolean; json?: boolean }): Promise<void> {
  const { storeDir } = await workspaceHere();
  const free = (store: RunStore) => store.runs().map(({ name }) => freeRun(store, name, { dryRun }));
  const rows = await RunStore.use(storeDir, free, { evenOnFullDisk: true });
  if (json) return printJson(rows);
  if (rows.length === 0) return note(NO_RUNS);
  const total = formatBytes(rows.reduce((sum, { bytes }) => sum + bytes, 0));
  print([...rows.map(describe), `${dryRun ? "Would free" : "Freed"} ${total}.`].join("\n"));
}

function describe({ name, spared, bytes, checkoutBytes, transcriptBytes }: Freed): string {
  if (spared && bytes > 0) return `${name}: ${formatBytes(bytes)} of checkouts; the rest stays, as ${SPARED[spared]}`;
  if (spared) return `${name}: left alone, as ${SPARED[spared]}`;
  if (bytes === 0) return `${name}: nothing to free`;
  return `${name}: ${formatBytes(checkoutBytes)} of checkouts, ${formatBytes(transcriptBytes)} of transcripts`;
}

function formatBytes(bytes: number): string {
  const units = ["bytes", "KB", "MB", "GB", "TB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(bytes || 1) / 10));
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}
