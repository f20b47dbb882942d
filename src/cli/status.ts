import type { Command } from "commander";
import { formatDuration, SECOND } from "../core/duration.ts";
import { count, oneLine } from "../core/text.ts";
import type { RunRecord } from "../runs/record/records.ts";
import type { RunStore } from "../runs/record/run-store.ts";
import { describeSpend, describeStanding } from "../tui/run-text.ts";
import { note, print, printJson } from "./print.ts";
import { NO_RUNS, withRunStore } from "./workspace-runs.ts";

export function define(command: Command): void {
  command.option("--json", "print one array, the latest run first").action(({ json }: { json?: boolean }) =>
    withRunStore((store) => {
      const rows = store.runs().map((run) => statusRow(store, run));
      if (json) printJson(rows);
      else if (rows.length === 0) note(NO_RUNS);
      else print(rows.map(describe).join("\n\n"));
    }),
  );
}

/** A row of `status --json`. Scripts rely on these fields: add to them, rename none. */
function statusRow(store: RunStore, listed: RunRecord) {
  const { run, state } = store.current(listed);
  const { name, kind, file, branch, standing, invocation } = run;
  const { ended, crash } = invocation;
  return {
    name,
    kind,
    file,
    branch,
    state,
    pid: state === "running" ? invocation.pid : null,
    activity: state === "running" ? invocation.activity : null,
    stop: ended?.stop.reason ?? null,
    message: ended?.stop.message ?? crash ?? null,
    startedAt: new Date(invocation.startedAt).toISOString(),
    endedAt: ended ? new Date(ended.at).toISOString() : null,
    agents: invocation.agents,
    ...store.tally(name),
    metrics: standing,
    spend: invocation.spend,
    limits: invocation.limits,
  } as const;
}

type StatusRow = ReturnType<typeof statusRow>;

function describe(row: StatusRow): string {
  const spend = describeSpend(row.spend, row.limits.maxCostUsd);
  return [
    `${row.name}: ${describeState(row)}`,
    `${count(row.attempts, "attempt")}, ${row.kept} kept on ${row.branch} · ${spend}`,
    ...row.metrics.map((standing) => `${standing.metric} ${describeStanding(standing)}`),
    ...(row.activity ? [`now: ${oneLine(row.activity)}`] : []),
  ].join("\n  ");
}

function describeState(row: StatusRow): string {
  const since = (time: string | null) => formatDuration(Math.max(SECOND, Date.now() - Date.parse(time ?? "")));
  switch (row.state) {
    case "running":
      return `running for ${since(row.startedAt)} (process ${row.pid})`;
    case "ended":
      return `ended ${since(row.endedAt)} ago (${row.stop}): ${oneLine(row.message ?? "")}`;
    case "crashed":
      return `ended by an error: ${oneLine(row.message ?? "", 1000)}`;
    case "killed":
      return "killed; the command that started it resumes it";
  }
}
