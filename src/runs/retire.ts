import { existsSync, renameSync } from "node:fs";
import { UsageError } from "../core/errors.ts";
import { findRepository, resolveCommit } from "../platform/repository.ts";
import type { RunOptions } from "./run.ts";
import type { RunStore } from "./run-store.ts";

/** Local time as `20261225_213000`. */
export function timeStamp(date = new Date()): string {
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "_");
}

/** Frees a run's name by moving its record, transcripts and checkouts to another. The caller holds its lock. */
export function retireRun(store: RunStore, name: string, to: string): void {
  store.renameRun(name, to);
  renameSync(store.dirOf(name), store.dirOf(to));
}

/** A repository that was made anew in the same place has none of the commits that the old record speaks of. */
export async function retireIfOrphaned({ store, job, repository, env, onLine }: RunOptions): Promise<void> {
  const earlier = store.run(job.name);
  if (!earlier) return;
  const latest = store.finished(job.name, { last: 1 })[0]?.commit ?? earlier.start;
  if (
    (await resolveCommit(repository, latest)) ||
    ((await resolveCommit(repository, earlier.branch)) && (await resolveCommit(repository, earlier.incumbent)))
  )
    return;
  const other = existsSync(earlier.repository) ? await findRepository(earlier.repository, env) : undefined;
  if (other && (await resolveCommit(other, latest))) {
    throw new UsageError(`The ${earlier.kind} in ${earlier.file} is already called ${job.name}. Rename ${job.file}.`);
  }
  const lock = store.lock(job.name);
  try {
    const to = `${job.name}-${timeStamp()}`;
    retireRun(store, job.name, to);
    onLine(
      "warning",
      `The earlier attempts of ${job.name} are not in this repository. Their record is now called ${to}.`,
    );
  } finally {
    lock.release();
  }
}
