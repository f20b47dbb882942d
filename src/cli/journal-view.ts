import { formatDuration, SECOND } from "../core/duration.ts";
import type { JournalRow } from "../core/results.ts";
import { count, formatCost, oneLine } from "../core/text.ts";
import { journalRow } from "../runs/records.ts";
import type { RunStore } from "../runs/run-store.ts";
import { print, printJson } from "./print.ts";

/** A run's finished attempts, oldest first, and where the run stands. */
export function printJournal(store: RunStore, name: string, { json }: { json?: boolean }): void {
  const rows = store.finished(name).map((attempt) => journalRow(name, attempt));
  if (json) printJson(rows);
  else if (rows.length === 0) print(`${name} has no attempts yet.`);
  else print([...table(rows), "", standing(store, name, rows)].join("\n"));
}

/** The reason goes under the summary, since the two side by side fit no terminal. */
function table(rows: JournalRow[]): string[] {
  const header = { cells: ["n", "status", "agent", "commit", "time", "cost"], texts: ["change and verdict"] };
  const entries = rows.map(({ n, status, agent, commit, seconds, costUsd, summary, reason }) => ({
    cells: [
      `${n}`,
      status,
      oneLine(agent, 40),
      commit.slice(0, 7),
      formatDuration(seconds * SECOND),
      formatCost(costUsd),
    ],
    texts: [oneLine(summary), oneLine(reason, 500)].filter(Boolean),
  }));
  const widths = header.cells.map((title, column) =>
    entries.reduce((width, { cells }) => Math.max(width, cells[column]?.length ?? 0), title.length),
  );
  return [header, ...entries].flatMap(({ cells, texts: [first = "", ...rest] }) => {
    const left = cells.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
    return [`${left}  ${first}`, ...rest.map((text) => `${" ".repeat(left.length)}  ${text}`)];
  });
}

function standing(store: RunStore, name: string, rows: JournalRow[]): string {
  const tally = `${count(rows.length, "attempt")}, ${rows.filter((row) => row.status === "kept").length} kept`;
  const listed = store.run(name);
  if (!listed) return `${name}: ${tally}`;
  const { run, state } = store.look(listed);
  const { ended } = run.invocation;
  return `${name}: ${ended ? `stopped (${ended.stop.reason})` : state}, ${tally} on ${run.branch}`;
}
