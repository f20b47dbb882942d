import {
  chmodSync,
  constants,
  copyFileSync,
  lstatSync,
  mkdirSync,
  readlinkSync,
  rmSync,
  type Stats,
  symlinkSync,
  utimesSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { setImmediate } from "node:timers/promises";

export type Entry = [path: string, stat: Stats];

/** What a command did to a checkout. */
export interface Changes {
  written: Entry[];
  removed: string[];
}

const ENTRIES_AT_ONCE = 200;

/**
 * Copies entries, each folder ahead of what is in it, in place of whatever is there. Links stay as they are, and files
 * are reflinked where the file system can. It takes a fraction of the time of `fs.cp`, which checks each file over and over.
 */
export async function copyEntries(from: string, to: string, entries: Entry[], timeOf = (stat: Stats) => stat.mtimeMs) {
  const made = new Set<string>();
  for (const [index, [path, stat]] of entries.entries()) {
    // A large tree must not hold up a worker's heartbeat.
    if (index % ENTRIES_AT_ONCE === 0) await setImmediate();
    const [source, target] = [join(from, path), join(to, path)];
    if (!made.has(dirname(target))) {
      const present = lstatSync(target, { throwIfNoEntry: false });
      if (present?.isDirectory() && stat.isDirectory()) continue;
      if (present) rmSync(target, { recursive: true });
      else mkdirSync(dirname(target), { recursive: true });
    }
    if (stat.isDirectory()) {
      mkdirSync(target);
      chmodSync(target, stat.mode | 0o700);
      made.add(target);
    } else if (stat.isSymbolicLink()) {
      symlinkSync(readlinkSync(source), target);
    } else if (stat.isFile()) {
      copyFileSync(source, target, constants.COPYFILE_FICLONE);
      utimesSync(target, timeOf(stat) / 1000, timeOf(stat) / 1000);
    }
  }
}
