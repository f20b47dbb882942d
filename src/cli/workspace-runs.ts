import { UsageError } from "../core/errors.ts";
import { didYouMean } from "../core/suggest.ts";
import { findWorkspace, type Workspace } from "../platform/workspace.ts";
import { branchOf, type RunRecord } from "../runs/records.ts";
import { RunStore } from "../runs/run-store.ts";

export const NO_RUNS = "There are no runs here yet. Start one: pawl experiment run";

/** Lends `work` the record of the runs in a workspace: by default, the current folder's. */
export async function withRunStore<T>(work: (store: RunStore) => T | Promise<T>, workspace?: Workspace): Promise<T> {
  const store = new RunStore((workspace ?? (await findWorkspace(process.cwd(), process.env))).storeDir);
  try {
    return await work(store);
  } finally {
    store.close();
  }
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

/** Of a run that has neither ended nor is running. */
export function describeCutOff({ name, invocation: { crash } }: RunRecord): string {
  const cause = crash ? `was ended by an error: ${crash}\n` : "was killed before it could end. ";
  return `${name} ${cause}The command that started it resumes it.`;
}
