// What a command writes to the user's cache folder must reach no later one, while it can still read the models and data
// there. An overlay would do that, but bubblewrap has none before 0.10. So a command gets a mirror: real folders, copies
// of small files, and links to a read-only view for the rest. What it changed is made anew before the next command.
import { randomUUID } from "node:crypto";
import { copyFileSync, lstatSync, mkdirSync, readdirSync, readlinkSync, symlinkSync, utimesSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { isInside, namesIn, privateDir, removeTree } from "../platform/paths.ts";
import { MEGABYTE } from "../platform/text-file.ts";
import { SHARED_CACHES } from "../toolchains/file-kinds.ts";
import { type Mount, ORIGINAL } from "./temporary-folders.ts";

/** For one program's cache. Deeper folders are linked whole, and so are read-only. */
const BUDGET = { entries: 1000, bytes: 4 * MEGABYTE };
const ALL_ENTRIES = 4000;
const LARGEST_COPY = MEGABYTE / 4;
/** In seconds. The mirror's folders are given this time, so that any change shows. */
const LONG_AGO = 1e9;

type Part = { path: string } & ({ kind: "folder" } | { kind: "copy"; time: number } | { kind: "link"; target: string });

export class CacheMirror {
  /** By the name at the top. It is fixed, so that what an unconfined agent adds later stays out of sight. */
  private parts = new Map<string, Part[]>();
  /** The folders at the top that are used as they are. */
  private shared: string[] = [];
  private idle: string[] = [];

  constructor(
    private readonly folder: string,
    /** Where the mirrors are kept. */
    private readonly store: string,
    /** Paths that have mounts of their own, such as Pawl's home. */
    private readonly mounted: string[],
  ) {
    this.update();
  }

  /** Takes note of what the cache holds now. */
  update(): void {
    const tops = this.entriesOf(".").sort((a, b) => b.stat.mtimeMs - a.stat.mtimeMs);
    this.shared = tops
      .filter(({ path, stat }) => stat.isDirectory() && (SHARED_CACHES.includes(path) || this.holdsMount(path)))
      .map(({ path }) => path);
    this.parts = new Map([ORIGINAL, ...this.shared].map((path) => [path, [{ path, kind: "folder" }]]));
    let left = ALL_ENTRIES;
    for (const top of tops.filter(({ path }) => !this.parts.has(path))) {
      const parts = this.plan(top, Math.min(left, BUDGET.entries));
      this.parts.set(top.path, parts);
      left -= parts.length;
    }
    for (const mirror of this.idle.splice(0)) removeTree(mirror);
  }

  /** A mirror for one command, which gives it back when it has ended. */
  lend(): { mounts: Mount[]; giveBack(): void } {
    const mirror = this.idle.pop() ?? join(this.store, `cache-${randomUUID()}`);
    for (const name of readdirSync(privateDir(mirror))) if (!this.parts.has(name)) removeTree(join(mirror, name));
    for (const [name, parts] of this.parts) {
      if (parts.every((part) => isIntact(mirror, part))) continue;
      removeTree(join(mirror, name));
      this.make(mirror, parts);
    }
    const inCache = (...names: string[]) => join(this.folder, ...names);
    const mounts = [
      ["--bind", mirror, this.folder],
      ["--ro-bind", this.folder, inCache(ORIGINAL)],
      ...this.shared.map((name) => ["--bind-try", inCache(name), inCache(name)]),
      ...this.shared.filter((name) => this.holdsMount(name)).map((name) => ["--tmpfs", inCache(ORIGINAL, name)]),
    ];
    const { parts } = this;
    return { mounts, giveBack: () => parts === this.parts && this.idle.push(mirror) };
  }

  private holdsMount(name: string): boolean {
    return this.mounted.some((path) => isInside(join(this.folder, name), path));
  }

  /** Breadth first, since programs make their locks and new entries near the top. */
  private plan(top: ReturnType<CacheMirror["entriesOf"]>[number], entries: number): Part[] {
    const queue = [top];
    let { bytes } = BUDGET;
    const parts: Part[] = [];
    for (const { path, stat } of queue) {
      const inside = stat.isDirectory() && queue.length < entries ? this.entriesOf(path, entries - queue.length) : [];
      if (stat.isSymbolicLink()) {
        parts.push({ path, kind: "link", target: readlinkSync(join(this.folder, path)) });
      } else if (inside.length > 0 || (stat.isDirectory() && namesIn(join(this.folder, path)).length === 0)) {
        parts.push({ path, kind: "folder" });
        queue.push(...inside);
      } else if (stat.isFile() && stat.size <= Math.min(bytes, LARGEST_COPY)) {
        parts.push({ path, kind: "copy", time: Math.floor(stat.mtimeMs / 1000) - 1 });
        bytes -= stat.size;
      } else {
        parts.push({ path, kind: "link", target: relative(dirname(path), join(ORIGINAL, path)) });
      }
    }
    return parts;
  }

  /** None if there are more than `most`. */
  private entriesOf(folder: string, most = ALL_ENTRIES) {
    const names = namesIn(join(this.folder, folder));
    return (names.length > most ? [] : names).flatMap((name) => {
      const path = join(folder, name);
      const stat = lstatSync(join(this.folder, path), { throwIfNoEntry: false });
      return stat ? { path, stat } : [];
    });
  }

  private make(mirror: string, parts: Part[]): void {
    for (const part of parts) {
      const path = join(mirror, part.path);
      if (part.kind === "folder") mkdirSync(path);
      if (part.kind === "link") symlinkSync(part.target, path);
      if (part.kind !== "copy") continue;
      try {
        copyFileSync(join(this.folder, part.path), path);
        utimesSync(path, part.time, part.time);
      } catch {
        // Its program has removed it since, or it is another user's.
      }
    }
    for (const { kind, path } of parts) if (kind === "folder") utimesSync(join(mirror, path), LONG_AGO, LONG_AGO);
  }
}

/** A folder comes before what is in it, and its time shows that no entry was added, removed or replaced. */
function isIntact(mirror: string, part: Part): boolean {
  if (part.kind === "link" && part.path.includes("/")) return true;
  const stat = lstatSync(join(mirror, part.path), { throwIfNoEntry: false });
  if (part.kind === "link") return stat?.isSymbolicLink() === true;
  return stat?.mtimeMs === 1000 * (part.kind === "copy" ? part.time : LONG_AGO);
}
