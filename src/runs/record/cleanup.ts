import { randomUUID } from "node:crypto";
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../core/errors.ts";
import { bytesIn, namesIn, removeTree, unlockFolders } from "../../platform/paths.ts";
import { findRepository, type Repository } from "../../platform/repository.ts";
import type { LineListener } from "./records.ts";
import type { RunStore } from "./run-store.ts";

/** A row of `gc --json`. Scripts rely on these fields: add to them, rename none. */
export interface Freed {
  name: string;
  /** Why it was left alone. An unfinished run still loses the checkouts that hold no work. */
  spared: "running" | "unfinished" | null;
  bytes: number;
  checkoutBytes: number;
  transcriptBytes: number;
}

const PARTS = ["checkouts", "transcripts"] as const;

/** What gc has renamed and not yet removed. Release 0.1.0 used the folder `trash/<batch>/`. */
const DISCARDED = /^discarded-(checkouts|transcripts)-/;

/**
 * Removes a finished run's checkouts and transcripts. Its commits are in the repository and its record in the store.
 * Nothing is created on the way, so it works on a full disk.
 */
export function freeRun(store: RunStore, name: string, { dryRun }: { dryRun: boolean }): Freed {
  const dir = store.dirOf(name);
  const freed: Freed = { name, spared: null, bytes: 0, checkoutBytes: 0, transcriptBytes: 0 };
  if (store.isRunning(name)) return { ...freed, spared: "running" };
  freed.spared = dryRun ? reasonToSkip(store, name) : discardIfFinished(store, name);
  // A full disk ends a run with its work unfinished, so that run must give up what it can.
  const spare = freed.spared ? pathsIn(dir, "checkouts").filter((path) => !path.startsWith("checkouts/agent-")) : [];
  if (!dryRun && !store.isRunning(name)) for (const path of spare) discard(dir, path);

  const planned = dryRun ? (freed.spared ? spare : PARTS) : [];
  const discarded = pathsIn(dir, ".").filter((path) => DISCARDED.test(path));
  const trash = pathsIn(dir, "trash").flatMap((batch) => pathsIn(dir, batch));
  for (const path of [...planned, ...discarded, ...trash]) {
    if (!dryRun) unlockFolders(join(dir, path));
    const bytes = bytesIn(join(dir, path));
    freed[path.includes("transcripts") ? "transcriptBytes" : "checkoutBytes"] += bytes;
    freed.bytes += bytes;
  }
  if (!dryRun) for (const path of [...discarded, "trash"]) removeTree(join(dir, path));
  return freed;
}

function pathsIn(dir: string, folder: string): string[] {
  return namesIn(join(dir, folder)).map((name) => join(folder, name));
}

/** By renaming, so that a kill never leaves half a checkout to pass for whole. */
function discard(dir: string, path: string): void {
  const to = `discarded-${path.split("/")[0]}-${randomUUID()}`;
  if (existsSync(join(dir, path))) renameSync(join(dir, path), join(dir, to));
}

/** A run that did not end may yet have processes in its checkouts, and an unfinished attempt has its work there. */
function reasonToSkip(store: RunStore, name: string): Freed["spared"] {
  return store.run(name)?.invocation.ended && store.unfinished(name).length === 0 ? null : "unfinished";
}

function discardIfFinished(store: RunStore, name: string): Freed["spared"] {
  // `pawl stop` would signal the recorded process of a locked run that has not ended.
  if (reasonToSkip(store, name)) return "unfinished";
  const lock = store.lock(name);
  try {
    if (reasonToSkip(store, name)) return "unfinished";
    for (const part of PARTS) discard(store.dirOf(name), part);
    return null;
  } finally {
    lock.release();
  }
}

/** Local time as `20261225_213000`. */
export function timeStamp(date = new Date()): string {
  const local = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return local.toISOString().slice(0, 19).replace(/[-:]/g, "").replace("T", "_");
}

/** Frees a run's name by moving its record, transcripts and checkouts to another. The caller holds its lock. */
export function archiveRun(store: RunStore, name: string, to: string): void {
  store.renameRun(name, to);
  renameSync(store.dirOf(name), store.dirOf(to));
}

/** A repository that was made anew in the same place has none of the commits that the old record speaks of. */
export async function archiveIfOrphaned(
  store: RunStore,
  job: { name: string; file: string },
  repository: Repository,
  onLine: LineListener,
): Promise<void> {
  const earlier = store.run(job.name);
  if (!earlier) return;
  const latest = store.finished(job.name, { last: 1 })[0]?.commit ?? earlier.start;
  if (
    (await repository.resolve(latest)) ||
    ((await repository.resolve(earlier.branch)) && (await repository.resolve(earlier.incumbent)))
  )
    return;
  const other = existsSync(earlier.repository) ? await findRepository(earlier.repository, repository.env) : undefined;
  if (other && (await other.resolve(latest))) {
    throw new UsageError(`The ${earlier.kind} in ${earlier.file} is already called ${job.name}. Rename ${job.file}.`);
  }
  const to = `${job.name}-${timeStamp()}`;
  await store.whileLocked(job.name, async () => archiveRun(store, job.name, to));
  onLine(
    "warning",
    `The earlier attempts of ${job.name} are not in this repository. Their record is now called ${to}.`,
  );
}
