// Each commit is built once, from clean. What the build changed in its checkout is stored, and other checkouts get a copy.

import { randomUUID } from "node:crypto";
import { createReadStream, existsSync, readlinkSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { memoize } from "../core/memoize.ts";
import type { CommandFailure } from "../core/verdict.ts";
import { isInside, namesIn, privateDir, removeFolder, removeTree } from "../platform/paths.ts";
import { followLinks } from "../sandbox/places.ts";
import type { TestRun } from "../toolchains/formats/results.ts";
import { type Changes, copyEntries, type Entry } from "./copy-files.ts";

const MOST_BUILDS = 40;
/** The incumbent, the best commit and a candidate stay, however large they are. */
const FEWEST_BUILDS = 3;
const SHARE_OF_FREE_SPACE = 0.2;
const FOLDER = "builds-";

export interface Build extends Changes {
  key: string;
  /** The paths at which it saw its checkout, and which its output may therefore hold. */
  places: string[];
  /** The commands that failed inside its pipelines. */
  failedStages: string[];
  /** Whether it may have changed something that no copy brings along, as an installation or a container's image. */
  reachesOutside: boolean;
}

interface StoredBuild extends Build {
  dir: string;
  bytes: number;
  /** Whether the output holds a path. */
  holds(place: string): Promise<boolean>;
}

/** The builds of one invocation. The next one may have another compiler, so none outlives it. */
export class Builds {
  /** Where confined builds see their checkout, whichever it is. The first agent works there, and so can take any copy. */
  readonly place: string;
  readonly dir: string;
  /** How long the latest set-up and build took, of those that succeeded. */
  readonly ms = { setup: 0, build: 0 };
  /** The key of the build that ran last. */
  latest: string | undefined;
  /** The other checkouts that need a commit which cannot be built are told so at once. */
  readonly failures = new Map<string, CommandFailure>();
  /** The first runs of the tests on a build, which several steps of one command ask for. */
  readonly testRuns = new Map<string, TestRun>();
  /** The most recently used first. */
  private stored: StoredBuild[] = [];

  constructor(runDir: string) {
    const checkouts = followLinks(join(runDir, "checkouts"));
    this.place = join(checkouts, "agent-0");
    this.dir = join(checkouts, FOLDER + randomUUID());
  }

  /** Removes what invocations that were killed have left. */
  async removeOthers(runDir: string): Promise<void> {
    const checkouts = followLinks(join(runDir, "checkouts"));
    for (const name of namesIn(checkouts)) {
      if (name.startsWith(FOLDER) && join(checkouts, name) !== this.dir) await removeFolder(join(checkouts, name));
    }
  }

  async add(build: Build, checkout: string): Promise<void> {
    const { bavail, bsize } = statfsSync(privateDir(this.dir));
    const bytes = build.written.reduce((sum, [, { size }]) => sum + size, 0);
    if (bytes > (bavail * bsize) / 2) return;
    const dir = privateDir(this.dir, randomUUID());
    await copyEntries(checkout, dir, build.written);
    this.stored.unshift({ ...build, dir, bytes, holds: memoize((place) => holds(dir, build.written, place)) });
    const total = () => this.stored.reduce((sum, each) => sum + each.bytes, 0);
    const isFull = () => this.stored.length > MOST_BUILDS || total() > SHARE_OF_FREE_SPACE * bavail * bsize;
    while (this.stored.length > FEWEST_BUILDS && isFull()) {
      for (const oldest of this.stored.splice(-1)) removeTree(oldest.dir);
    }
  }

  /**
   * Copies a build into a checkout, and returns it. Unless the checkout is also `mounted` at the build's places, an
   * output that holds one of those would lead to another checkout's files, and is of no use.
   */
  async copyInto(checkout: string, key: string, mounted: boolean): Promise<Build | undefined> {
    for (const build of this.stored.filter((each) => each.key === key && existsSync(each.dir))) {
      if (build.reachesOutside && this.latest !== key) continue;
      const foreign = mounted ? [] : build.places.filter((place) => place !== followLinks(checkout));
      if ((await Promise.all(foreign.map((place) => build.holds(place)))).includes(true)) continue;
      this.stored = [build, ...this.stored.filter((other) => other !== build)];
      for (const path of build.removed) removeTree(join(checkout, path));
      // Build tools must find the output newer than the sources, and its files in the order in which they were made.
      const times = [...new Set(build.written.map(([, { mtimeMs }]) => mtimeMs))].sort((a, b) => a - b);
      const now = Date.now() + 1;
      const shifted = new Map(times.map((time, rank) => [time, now + rank / 500]));
      await copyEntries(build.dir, checkout, build.written, ({ mtimeMs }) => shifted.get(mtimeMs) ?? now);
      return build;
    }
    return undefined;
  }

  async close(): Promise<void> {
    this.stored = [];
    await removeFolder(this.dir);
  }
}

async function holds(dir: string, written: Entry[], place: string): Promise<boolean> {
  // In a URL or in JSON, the parts of a path that have unusual characters are spelled otherwise.
  const wanted = Buffer.from(/[\w./-]*$/.exec(place)?.[0] || place);
  for (const [path, stat] of written) {
    if (stat.isSymbolicLink() && isInside(place, readlinkSync(join(dir, path)))) return true;
    if (!stat.isFile()) continue;
    let overlap = Buffer.alloc(0);
    for await (const chunk of createReadStream(join(dir, path), { highWaterMark: 1 << 20 })) {
      const bytes = Buffer.concat([overlap, chunk]);
      if (bytes.includes(wanted)) return true;
      overlap = bytes.subarray(-wanted.length);
    }
  }
  return false;
}
