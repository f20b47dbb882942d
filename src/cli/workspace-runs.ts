import { existsSync } from "node:fs";
import { formatDuration, SECOND } from "../core/duration.ts";
import { UsageError } from "../core/errors.ts";
import type { JournalRow } from "../core/results.ts";
import { didYouMean } from "../core/suggest.ts";
import { count, formatCost, oneLine, table } from "../core/text.ts";
import { Commits } from "../platform/commits.ts";
import { gitAt } from "../platform/git.ts";
import type { Workspace } from "../platform/workspace.ts";
import { flagLines } from "../runs/announce.ts";
import { viewBranch } from "../runs/git/overrules.ts";
import { branchOf, commitLines, journalRows, type RunRecord } from "../runs/record/records.ts";
import { RunStore } from "../runs/record/run-store.ts";
import { workspaceHere } from "./here.ts";
import { print, printJson } from "./print.ts";

export const NO_RUNS = "There are no runs here yet. Start one: pawl experiment run";

/** Opens a workspace's run store for the duration of `work`. Default: the current folder's workspace. */
export async function withRunStore<T>(
  work: (store: RunStore, workspace: Workspace) => T | Promise<T>,
  given?: Workspace,
): Promise<T> {
  const workspace = given ?? (await workspaceHere());
  return RunStore.use(workspace.storeDir, (store) => work(store, workspace));
}

/** The run of that name or branch. Without a name: the one that is running, or else the latest. */
export function chooseRun(store: RunStore, name: string | undefined): RunRecord {
  const runs = store.runs();
  const [latest] = runs;
  if (!latest) throw new UsageError(NO_RUNS);
  if (name === undefined) {
    const running = runs.filter((run) => store.isRunning(run.name));
    if (running.length <= 1) return running[0] ?? latest;
    throw new UsageError(`Several runs are running. Name one: ${running.map((run) => run.name).join(", ")}`);
  }
  const named = runs.find((run) => run.name === name) ?? runs.find((run) => branchOf(run.name) === name);
  if (named) return named;
  const names = runs.map((run) => run.name);
  throw new UsageError(`There is no run "${name}" here, only ${names.join(", ")}.${didYouMean(name, names)}`);
}

/** A run's finished attempts, oldest first, and where the run stands. */
export async function printJournal(store: RunStore, name: string, { json }: { json?: boolean }): Promise<void> {
  const [run, stored] = store.transaction(() => [store.run(name), store.finished(name)] as const);
  const git = gitAt(run && existsSync(run.repository) ? run.repository : process.cwd(), process.env);
  const attempts = run ? (await viewBranch(new Commits(git), run, stored)).attempts : stored;
  const rows = journalRows(name, attempts);
  const flags = flagLines(attempts.filter(({ n }) => n >= (run?.firstAttempt ?? 1)));
  if (json) printJson(rows);
  else if (rows.length === 0) print(`${name} has no attempts yet.`);
  else
    print(
      [...flags, ...(flags.length > 0 ? [""] : []), ...attemptLines(rows), "", describeRun(store, name, rows)].join(
        "\n",
      ),
    );
}

/** The reason goes under the summary, since the two side by side fit no terminal. */
function attemptLines(rows: JournalRow[]): string[] {
  const entries = rows.flatMap(({ n, status, agent, commit, seconds, costUsd, summary, reason, dropped, commits }) => {
    const spent = [formatDuration(seconds * SECOND), formatCost(costUsd)];
    const cells = [`${n}`, dropped ? "dropped" : status, oneLine(agent, 40), commit.slice(0, 7), ...spent];
    const [first = "", ...rest] = [oneLine(summary), oneLine(reason, 500), ...commitLines(n, commits)].filter(Boolean);
    return [[...cells, first], ...rest.map((text) => [...cells.map(() => ""), text])];
  });
  return table([["n", "status", "agent", "commit", "time", "cost", "change and verdict"], ...entries]);
}

function describeRun(store: RunStore, name: string, rows: JournalRow[]): string {
  const tally = `${count(rows.length, "attempt")}, ${rows.filter((row) => row.status === "kept" && !row.dropped).length} kept`;
  const listed = store.run(name);
  if (!listed) return `${name}: ${tally}`;
  const { run, state } = store.current(listed);
  const { ended } = run.invocation;
  return `${name}: ${ended ? `stopped (${ended.stop.reason})` : state}, ${tally} on ${run.branch}`;
}
