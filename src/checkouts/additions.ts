import { lstatSync, readdirSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import picomatch from "picomatch";
import { SECOND } from "../core/duration.ts";
import { isInsideAny, realPathOf, removeTree } from "../platform/paths.ts";
import { CACHES, isBytecode, isMarkedCache } from "../toolchains/file-kinds.ts";

/** Some file systems keep times so coarsely, and a folder that changed within it may change again unseen. */
const TICK_MS = 2 * SECOND;

interface Folder {
  /** Undefined if it is too recent to go by. */
  changedAt: number | undefined;
  names: Set<string>;
  folders: string[];
}

/** Finds what was added to a tree. It reads only the folders whose time has changed, and starts no process. */
export class AdditionWatch {
  private known = new Map<string, Folder>();

  constructor(
    private readonly dir: string,
    private readonly skips: (path: string) => boolean,
  ) {}

  /** The paths that are new since the last look. A new folder stands for all in it, and so does one that cannot be read. */
  look(): string[] {
    const [before, now, added] = [this.known, new Map<string, Folder>(), [] as string[]];
    const visit = (path: string) => {
      const earlier = before.get(path);
      const folder = this.read(path, earlier);
      if (!folder || (!earlier && before.get(dirname(path))?.folders.includes(path) === false)) added.push(path);
      if (!folder) return;
      now.set(path, folder);
      if (earlier && folder !== earlier)
        for (const name of folder.names) if (!earlier.names.has(name)) added.push(join(path, name));
      for (const inside of folder.folders) if (!this.skips(inside)) visit(inside);
    };
    visit(".");
    this.known = now;
    return [...new Set(added)].filter((path) => !this.skips(path));
  }

  private read(path: string, earlier: Folder | undefined): Folder | undefined {
    try {
      const { ctimeMs } = lstatSync(`${this.dir}/${path}`);
      if (earlier?.changedAt === ctimeMs) return earlier;
      const entries = readdirSync(join(this.dir, path), { withFileTypes: true });
      return {
        changedAt: Date.now() - ctimeMs > TICK_MS ? ctimeMs : undefined,
        names: new Set(entries.map(({ name }) => name)),
        folders: entries.filter((entry) => entry.isDirectory()).map(({ name }) => join(path, name)),
      };
    } catch {
      return undefined; // It is locked, or its name is not UTF-8.
    }
  }
}

const isCompiled = picomatch(
  CACHES.filter((glob) => glob.startsWith("*.")),
  { basename: true },
);

/**
 * Takes away what a command's earlier run added to a measuring checkout, or a result that it stored there would pass for
 * a gain. What compilers keep stays, and so does what the baseline's own runs add, such as a program or its data.
 */
export class RunLeftovers {
  /** The first commit that is measured, unless it is set before. */
  baseline: string | undefined;
  private readonly usual = new Set<string>();
  private readonly checkouts = new Map<string, { watch: AdditionWatch; left: Map<string, string[]> }>();

  /** Call it when the checkout has been prepared anew. */
  start(dir: string): void {
    const isCompilers = (path: string) => !path.includes("/") && isMarkedCache(join(dir, path));
    const skips = (path: string) => path === ".git" || isBytecode(path) || isCompilers(path);
    const watch = this.checkouts.get(dir)?.watch ?? new AdditionWatch(dir, skips);
    watch.look();
    this.checkouts.set(dir, { watch, left: new Map() });
  }

  /** What another metric's command left stays, as this one may be there to judge it. */
  beforeRun(dir: string, command: string): void {
    const { watch, left } = this.checkouts.get(dir) ?? {};
    const isUsual = (path: string) => isCompiled(path) || isInsideAny([...this.usual], path);
    const paths = left?.get(command)?.filter((path) => path !== "." && !isUsual(path)) ?? [];
    for (const path of paths) {
      const parent = join(realpathSync(dir), dirname(path));
      if (realPathOf(parent) === parent) removeTree(join(dir, path));
    }
    left?.delete(command);
    if (paths.length > 0) watch?.look();
  }

  afterRun(dir: string, command: string, commit: string): void {
    const { watch, left } = this.checkouts.get(dir) ?? {};
    const added = watch?.look() ?? [];
    this.baseline ??= commit;
    if (commit === this.baseline) for (const path of added) this.usual.add(path);
    else left?.set(command, added);
  }
}
