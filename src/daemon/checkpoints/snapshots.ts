import { createHash, hash } from "node:crypto";
import {
  appendFileSync,
  chmodSync,
  constants,
  existsSync,
  lstatSync,
  readFileSync,
  realpathSync,
  rmSync,
  type Stats,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { unlessRefused } from "../../core/errors.ts";
import { memoize } from "../../core/memoize.ts";
import { type Git, gitAt } from "../../platform/git.ts";
import { type Env, isInside, mayAccess, pawlHome, privateDir, removeTree } from "../../platform/paths.ts";
import type { Repository } from "../../platform/repository.ts";
import { serialQueue } from "../../platform/serial-queue.ts";
import { MEGABYTE } from "../../platform/text-file.ts";
import type { Workspace } from "../../platform/workspace.ts";

/** A file's mode and blob id, as git writes them. Null if there is no file. */
export type FileVersion = string | null;

export interface ChangedFile {
  path: string;
  before: FileVersion;
  after: FileVersion;
}

export interface Snapshot {
  /** Written from the index, so the files are free to change before it is known. */
  tree: Promise<string>;
  /** Files that exist but are not in the tree. An entry that ends in a slash stands for a whole folder. */
  skipped: string[];
}

const LARGEST_FILE = 10 * MEGABYTE;

/** Files are stored and restored byte for byte, whatever the project's own attributes say. */
const ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n";
const CONFIG = "[core]\n\tcompression = 1\n\tquotePath = false\n\tsparseCheckout = false\n\tsplitIndex = false\n";
const STATUS = "status --porcelain -z --untracked-files=all --ignored=matching --no-renames --ignore-submodules=all";

interface SharedState {
  queue: ReturnType<typeof serialQueue>;
  /** The tree that the index holds, if that is known. */
  tree?: string;
}

/** The chats of one working tree share a store. Only the daemon uses it, so a queue is all the locking it needs. */
const sharedStateOf = memoize((_dir: string): SharedState => ({ queue: serialQueue() }));

/** Snapshots of a working tree, in a git directory of Pawl's own. The user's index, stash and refs are never used. */
export class SnapshotStore {
  private readonly dir: string;
  private readonly env: Env;
  private readonly git: Git;
  /** With an index for building trees, which says nothing about the files. */
  private readonly scratch: Git;
  private readonly state: SharedState;

  constructor(
    { storeDir, env }: Workspace,
    private readonly repository: Repository,
  ) {
    const { root } = repository;
    this.dir = join(storeDir, "checkpoints", hash("sha256", root).slice(0, 16));
    this.env = env;
    this.git = gitAt(root, env, { GIT_DIR: this.dir, GIT_WORK_TREE: root, GIT_OPTIONAL_LOCKS: "1" });
    this.scratch = this.git.with({ GIT_INDEX_FILE: join(this.dir, "scratch-index") });
    this.state = sharedStateOf(this.dir);
  }

  /** `include` names files that count even if git ignores them. */
  async take(include: string[] = []): Promise<Snapshot> {
    const staged = this.state.queue(() => this.stage(include));
    const tree = this.state.queue(() => staged.then(() => this.writeTree()));
    tree.catch(() => {}); // Whoever needs the tree gets the error.
    return { skipped: await staged, tree };
  }

  async changes(from: string, to: string): Promise<ChangedFile[]> {
    const fields = from === to ? [] : await this.git.list(["diff-tree", "-r", "-z", "--no-renames", from, to]);
    const version = (mode = "", blob = "") => (Number(mode) === 0 ? null : `${mode} ${blob}`);
    return fields.flatMap((path, index) => {
      if (index % 2 === 0) return [];
      const [oldMode, newMode, oldBlob, newBlob] = fields[index - 1]?.slice(1).split(" ") ?? [];
      return { path, before: version(oldMode, oldBlob), after: version(newMode, newBlob) };
    });
  }

  /** The id that a file would have in a snapshot, without the cost of starting git. Null if there is none to read. */
  blobOf(path: string): string | null {
    const stats = this.statOf(path);
    if (!stats?.isFile() || stats.size > LARGEST_FILE || !this.canRead(path)) return null;
    const bytes = readFileSync(join(this.repository.root, path));
    return createHash("sha1").update(`blob ${bytes.length}\0`).update(bytes).digest("hex");
  }

  /** A unified diff. */
  patch(files: ChangedFile[]): Promise<string> {
    return this.state.queue(async () => {
      const before = await this.treeWith(undefined, files, "before");
      const after = await this.treeWith(undefined, files, "after");
      return this.git.run(["diff-tree", "-p", "--no-ext-diff", "--no-textconv", "--no-color", before, after]);
    });
  }

  /**
   * Puts files back to their `before`, if `approve` agrees. It is given those that would change, with what they hold
   * now as `after`. Returns the same list.
   */
  restore(files: ChangedFile[], approve: (files: ChangedFile[]) => boolean): Promise<ChangedFile[]> {
    return this.state.queue(async () => {
      await this.stage(files.map(({ path }) => path));
      const now = await this.writeTree();
      const target = await this.treeWith(now, files, "before");
      const changing = await this.changes(target, now);
      if (changing.length === 0 || !approve(changing)) return changing;

      // Git knows only whether a file is executable, and would make a private file readable by all.
      const sameMode = changing.filter(
        ({ before, after }) => before?.startsWith("100") && before.slice(0, 6) === after?.slice(0, 6),
      );
      const modes = sameMode.map(({ path }) => [path, this.statOf(path)?.mode] as const);
      this.state.tree = undefined;
      await this.git.ask(["update-index", "-q", "--refresh"]);
      await this.git.run(["read-tree", "-m", "-u", now, target]);
      for (const [path, mode] of modes) if (mode) chmodSync(join(this.repository.root, path), mode);
      return changing;
    });
  }

  /** Brings the index up to date, which costs one `git status` if nothing has changed. Returns what was skipped. */
  private async stage(include: string[]): Promise<string[]> {
    const wanted = new Set([...include, ...(await this.prepare())]);
    const skipped: string[] = [];
    const home = pawlHome(this.env);
    for (const entry of await this.git.list(STATUS.split(" "))) {
      // The first letter compares the index with a HEAD that never exists.
      const [state, path] = [entry.charAt(1), entry.slice(3)];
      if (state === " " || wanted.has(path)) continue;
      const unfit = () =>
        path.endsWith("/") ||
        isInside(home, join(this.repository.root, path)) ||
        (this.statOf(path)?.size ?? 0) > LARGEST_FILE;
      if (state === "!" || (state === "?" && unfit())) skipped.push(path);
      else wanted.add(path);
    }

    const [present, gone]: [string[], string[]] = [[], []];
    for (const path of wanted) {
      const stats = this.statOf(path);
      if (!stats || stats.isDirectory()) gone.push(path);
      else (stats.isSymbolicLink() || (stats.isFile() && this.canRead(path)) ? present : skipped).push(path);
    }
    if (present.length + gone.length > 0) this.state.tree = undefined;
    if (gone.length > 0) await this.git.run(["update-index", "--force-remove", "-z", "--stdin"], gone.join("\0"));
    if (present.length > 0) {
      await this.git.run(["update-index", "--add", "--remove", "--replace", "-z", "--stdin"], present.join("\0"));
    }
    return skipped;
  }

  private async writeTree(): Promise<string> {
    this.state.tree ??= await this.git.run(["write-tree"]);
    return this.state.tree;
  }

  /** Makes the store if need be. Returns the files that the user tracks though git would ignore them, if it was new. */
  private async prepare(): Promise<string[]> {
    // A daemon that was killed may have left these.
    for (const lock of ["index.lock", "scratch-index.lock"]) rmSync(join(this.dir, lock), { force: true });
    if (existsSync(join(this.dir, "index"))) return [];
    removeTree(this.dir);
    this.state.tree = undefined;
    const info = privateDir(this.dir, "info");
    await gitAt(this.dir, this.env).run(["init", "-q", "--bare", "--template=", "--object-format=sha1"]);
    appendFileSync(join(this.dir, "config"), CONFIG);
    writeFileSync(join(info, "attributes"), ATTRIBUTES);
    symlinkSync(join(this.repository.commonDir, "info", "exclude"), join(info, "exclude"));
    await this.git.run(["read-tree", "--empty"]);
    return this.repository.git.list(["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"]);
  }

  private async treeWith(base: string | undefined, files: ChangedFile[], side: "before" | "after"): Promise<string> {
    const none = `0 ${"0".repeat(40)}`;
    await this.scratch.run(["read-tree", base ?? "--empty"]);
    const entries = files.map((file) => `${file[side] ?? none}\t${file.path}\0`);
    await this.scratch.run(["update-index", "--replace", "-z", "--index-info"], entries.join(""));
    return this.scratch.run(["write-tree"]);
  }

  /** Undefined also if a folder on the way has become a file or a link. */
  private statOf(path: string): Stats | undefined {
    const file = join(this.repository.root, path);
    return unlessRefused(() => (realpathSync.native(dirname(file)) === dirname(file) ? lstatSync(file) : undefined));
  }

  private canRead(path: string): boolean {
    return mayAccess(join(this.repository.root, path), constants.R_OK);
  }
}
