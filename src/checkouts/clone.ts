import { createHash, hash } from "node:crypto";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { type Git, gitAt } from "../platform/git.ts";
import {
  type Env,
  isFolder,
  isInside,
  namesIn,
  realPathOf,
  removeFolder,
  removeTree,
  unlockFolders,
} from "../platform/paths.ts";
import type { Repository } from "../platform/repository.ts";
import { textOrEmpty, writeAtomically, writeWithFolders } from "../platform/text-file.ts";
import { AdditionWatch } from "./additions.ts";
import { formatConfig, type GitSettings, readGitSettings } from "./git-settings.ts";
import { fetchLfsObjects } from "./lfs.ts";
import { listSubmodules, submoduleRepository } from "./submodules.ts";

/** The branch that a checkout is on. */
const BRANCH = "attempt";

interface ResetOptions {
  /** Removes ignored files too, all but the hidden ones. */
  removeIgnored?: boolean;
  /** Gitignore-style patterns of untracked files that stay all the same. */
  spare?: string[];
  /** Set if `hasUntracked` has found nothing to remove, and nothing has run since. */
  isClean?: boolean;
}

/**
 * A private clone without a remote, which borrows the repository's objects and has a copy of its branches and tags.
 *
 * Pawl drives it through a git directory outside the working tree. The `.git` inside is a throwaway copy of that,
 * made anew at each reset. So nothing that an agent does to git (config, hooks, filters, index flags, a half-done
 * rebase) reaches Pawl's own git calls or the next attempt.
 */
export class Clone {
  readonly git: Git;
  /** The submodules that are checked out, by path. */
  readonly submodules = new Map<string, { clone: Clone; commit: string }>();
  private readonly gitDir: string;
  private readonly indexFile: string;
  private hidden: string[] = [];
  private excludes = "";
  private commit: string | undefined;
  private readonly additions: AdditionWatch;
  /** What the last reset left alone, as long as it removed all else and nothing has been seen to be added since. */
  private cleanBut: string[] | undefined;
  /** The repository's refs as they were when the clone was opened, in the form of `packed-refs`. */
  private refs = "";

  private constructor(
    readonly repository: Repository,
    readonly settings: GitSettings,
    readonly dir: string,
    private readonly stateDir: string,
    private readonly env: Env,
  ) {
    this.gitDir = join(stateDir, "git");
    this.indexFile = join(this.gitDir, "index");
    this.git = this.gitWith({});
    this.additions = new AdditionWatch(dir, (path) => path === ".git" || this.hidden.includes(path));
  }

  static async open(repository: Repository, dir: string, stateDir: string, env: Env): Promise<Clone> {
    const clone = new Clone(repository, await readGitSettings(repository), dir, stateDir, env);
    await clone.initialise();
    return clone;
  }

  /** Objects are written straight to the repository, so a snapshot needs no fetch. */
  gitWith(overrides: Env): Git {
    return gitAt(this.dir, this.env, {
      GIT_DIR: this.gitDir,
      GIT_WORK_TREE: this.dir,
      GIT_OBJECT_DIRECTORY: join(this.repository.commonDir, "objects"),
      GIT_LFS_SKIP_SMUDGE: undefined,
      ...overrides,
    });
  }

  /** Hides these paths from git, on top of what the user's own `info/exclude` hides. Resets leave them alone. */
  hide(paths: string[]): void {
    this.hidden = paths;
    const lines = [textOrEmpty(join(this.repository.commonDir, "info", "exclude")), ...paths.map(patternFor)];
    const excludes = `${lines.join("\n")}\n`;
    if (excludes !== this.excludes) writeFileSync(join(this.gitDir, "info", "exclude"), excludes);
    this.excludes = excludes;
    for (const [path, { clone }] of this.submodules) clone.hide(this.hiddenIn(path));
  }

  /** Has git commands run inside the working tree pass over the hidden paths, and over changes to these files. */
  async hideFromGuests(committed: string[]): Promise<void> {
    const theirs = join(this.dir, ".git");
    writeFileSync(join(theirs, "info", "exclude"), this.excludes);
    if (committed.length === 0) return;
    const mark = ["update-index", "--assume-unchanged", "-z", "--stdin"];
    await this.gitWith({ GIT_INDEX_FILE: join(theirs, "index") }).run(mark, committed.join("\0"));
  }

  /** Makes the working tree what a fresh clone of `revision` has. Hidden files stay, and by default so do ignored ones. */
  async reset(revision: string, options: ResetOptions = {}): Promise<void> {
    mkdirSync(this.dir, { recursive: true });
    const commit = revision === "HEAD" ? await this.git.idOf("HEAD") : revision;
    const fresh = !existsSync(this.indexFile);
    const isClean = options.isClean || this.isStillClean(options.spare ?? []);
    [this.commit, this.cleanBut] = [undefined, undefined];
    const rewriteAll = () => {
      rmSync(this.indexFile, { force: true });
      return this.checkOut(commit, { ...options, isClean: false });
    };
    // Pawl's git never looks into the guests' `.git`, so that can go meanwhile.
    const theirs = join(this.dir, ".git");
    const steps = await Promise.allSettled([this.checkOut(commit, { ...options, isClean }), removeFolder(theirs)]);
    if (steps.some(({ status }) => status === "rejected")) {
      unlockFolders(this.dir);
      await removeFolder(theirs);
      await rewriteAll();
    }

    // Git rewrites only the files whose blobs differ, though new attributes or settings change the bytes of others.
    const { fetched, conversion } = await this.readConversion(commit);
    const record = join(this.stateDir, "conversion");
    const changed = textOrEmpty(record) !== conversion;
    if ((await this.removeOldSubmodules()) || fetched || (changed && !fresh)) await rewriteAll();
    if (changed) writeFileSync(record, conversion);

    for (const { clone, commit } of this.submodules.values()) await clone.reset(commit, { ...options, isClean: false });
    // Git compares the index's own time with the files' to spot edits made within the same second.
    cpSync(this.gitDir, theirs, { recursive: true, preserveTimestamps: true });
    this.showRefs([]);
    this.commit = commit;
    this.additions.look();
    if (options.removeIgnored) this.cleanBut = this.excluding(options.spare ?? []);
  }

  /** Most commands add no file, and knowing that spares git a pass over the tree. */
  private isStillClean(spare: string[]): boolean {
    if (this.cleanBut && this.additions.look().length > 0) this.cleanBut = undefined;
    const excluded = this.excluding(spare);
    return this.cleanBut?.every((pattern) => excluded.includes(pattern)) ?? false;
  }

  /** Lets git commands run inside the working tree resolve these refs, beside the repository's branches and tags. */
  showRefs(refs: [name: string, commit: string][]): void {
    const lines = refs.map(([name, commit]) => `${commit} ${name}\n`).join("");
    writeFileSync(join(this.dir, ".git", "packed-refs"), this.refs + lines);
  }

  /** Whether there is any untracked file or folder, ignored or not, besides the hidden ones and those of `spare`. */
  async hasUntracked(spare: string[]): Promise<boolean> {
    if (this.isStillClean(spare)) return false;
    return (await this.git.run(["ls-files", "--others", "--directory", ...this.excluding(spare)])) !== "";
  }

  /** Whether its last reset was to `commit`, and in this process. */
  isAt(commit: string): boolean {
    return this.commit === commit && existsSync(this.indexFile);
  }

  /** Makes the index that of `commit` and leaves the files alone, for work that an earlier invocation left here. */
  async resumeFrom(commit: string): Promise<void> {
    await this.git.run(["reset", "--quiet", "--no-refresh", commit]);
    // Without the marks of a sparse checkout, all that is outside it would count as deleted.
    if (this.settings.sparse) await this.git.run(["sparse-checkout", "reapply"]);
    await this.openSubmodules();
  }

  /** Writes nothing through a link. */
  writeFile(path: string, text: string): void {
    if (!existsSync(join(this.dir, dirname(path)))) mkdirSync(join(this.dir, dirname(path)), { recursive: true });
    if (this.hasFolder(dirname(path))) writeAtomically(join(this.dir, path), text);
  }

  /** Whether there is a folder at this path, and no link on the way to it. */
  hasFolder(path: string): boolean {
    const dir = join(realpathSync(this.dir), path);
    return realPathOf(dir) === dir && isFolder(dir);
  }

  /** Whether any file could have a filter. Searching the index for the name spares most repositories a git call. */
  get hasAttributes(): boolean {
    const { files, filters } = this.settings;
    if (files["info/attributes"] || filters.some((name) => name !== "lfs")) return true;
    return readFileSync(this.indexFile).includes(".gitattributes");
  }

  /** Makes `submodules` those of the index. One that the user has not checked out stays empty. */
  private async openSubmodules(): Promise<void> {
    const listed = await listSubmodules(this.git, this.dir);
    for (const path of this.submodules.keys()) if (!listed.has(path)) this.submodules.delete(path);
    for (const [path, commit] of listed) {
      const known = this.submodules.get(path);
      if (known?.commit === commit || !this.hasFolder(path)) continue;
      const repository = await submoduleRepository(this.repository, path, commit);
      if (!repository) {
        // Git cleans nothing in the folder of a submodule.
        const dir = join(this.dir, path);
        for (const name of readdirSync(dir)) removeTree(join(dir, name));
        continue;
      }
      const clone = known?.clone ?? (await Clone.open(repository, join(this.dir, path), this.stateOf(path), this.env));
      clone.hide(this.hiddenIn(path));
      this.submodules.set(path, { clone, commit });
    }
  }

  private async checkOut(commit: string, { removeIgnored, spare = [], isClean }: ResetOptions): Promise<void> {
    if (this.settings.partial) {
      // Only the user's own git directory knows how to fetch what is missing.
      const userGitDir = await this.repository.git.run(["rev-parse", "--absolute-git-dir"]);
      const settings = [...this.settings.config].flatMap(([key, value]) => ["-c", `${key}=${value}`]);
      const git = this.gitWith({ GIT_DIR: userGitDir, GIT_INDEX_FILE: this.indexFile });
      await git.run([...settings, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit]);
    }
    await this.git.run(["reset", "--quiet", "--hard", "--no-recurse-submodules", commit]);
    if (!isClean) await this.git.run(["clean", removeIgnored ? "-ffdqx" : "-ffdq", ...this.excluding(spare)]);
  }

  private excluding(patterns: string[]): string[] {
    return [...this.hidden.map(patternFor), ...patterns].map((pattern) => `--exclude=${pattern}`);
  }

  /** A digest of all that decides a file's bytes besides its blob. LFS objects are fetched on the way. */
  private async readConversion(commit: string): Promise<{ fetched: boolean; conversion: string }> {
    const { repository, settings, git, hasAttributes } = this;
    const attributes = hasAttributes && (await git.run(["ls-files", "--stage", "--", "*.gitattributes"]));
    const lfs = hasAttributes ? await fetchLfsObjects(repository, settings, git, commit) : undefined;
    const parts = JSON.stringify([[...settings.config], settings.files, attributes, lfs?.pointers]);
    return { fetched: lfs?.fetched ?? false, conversion: hash("sha256", parts) };
  }

  /** Git leaves the folder of a submodule that a commit no longer has. Returns whether there was one. */
  private async removeOldSubmodules(): Promise<boolean> {
    await this.openSubmodules();
    const old = namesIn(join(this.stateDir, "modules"))
      .map(decodeURIComponent)
      .filter((path) => !this.submodules.has(path));
    for (const path of old) {
      if (this.hasFolder(path)) rmSync(join(this.dir, path), { recursive: true });
      rmSync(this.stateOf(path), { recursive: true });
    }
    return old.length > 0;
  }

  private stateOf(submodule: string): string {
    return join(this.stateDir, "modules", encodeURIComponent(submodule));
  }

  private hiddenIn(submodule: string): string[] {
    return this.hidden.filter((path) => path.startsWith(`${submodule}/`)).map((path) => relative(submodule, path));
  }

  /** Only a whole index is kept from an earlier invocation, as it spares rereading every file. Stale locks go. */
  private async initialise(): Promise<void> {
    const { commonDir, git } = this.repository;
    const [format, refs] = await Promise.all([git.run(["rev-parse", "--show-object-format"]), readRefs(git)]);
    for (const dir of [this.dir, this.gitDir]) mkdirSync(dir, { recursive: true });
    for (const name of readdirSync(this.gitDir)) {
      if (name !== "index" || !isWhole(this.indexFile, format)) rmSync(join(this.gitDir, name), { recursive: true });
    }
    const init = ["init", "--quiet", "--template=", `--initial-branch=${BRANCH}`, `--object-format=${format}`];
    await this.gitWith({ GIT_OBJECT_DIRECTORY: undefined, GIT_DEFAULT_REF_FORMAT: "files" }).run(init);
    const files = {
      ...this.settings.files,
      ...refs.symbolic,
      config: readFileSync(join(this.gitDir, "config"), "utf8") + formatConfig(this.settings.config),
      "objects/info/alternates": `${join(commonDir, "objects")}\n`,
      "info/exclude": "",
    };
    for (const [path, text] of Object.entries(files)) writeWithFolders(join(this.gitDir, path), text);
    this.refs = refs.packed;
    this.hide([]);
  }
}

/** The ignore pattern that matches this path alone. A pattern cannot hold a line break. */
function patternFor(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, "\\$&").replace(/[\r\n]/g, "?")}`;
}

/** An index ends with the hash of all before it. */
function isWhole(indexFile: string, algorithm: string): boolean {
  const bytes = readFileSync(indexFile);
  const length = algorithm === "sha1" ? 20 : 32;
  return createHash(algorithm).update(bytes.subarray(0, -length)).digest().equals(bytes.subarray(-length));
}

/** The branches and tags. A branch that only `origin` has is given its plain name too, as a worker's clone has few. */
async function readRefs(git: Git): Promise<{ packed: string; symbolic: Record<string, string> }> {
  const format = "--format=%(refname) %(objectname) %(symref)";
  const listing = await git.run(["for-each-ref", format, "refs/heads", "refs/remotes", "refs/tags"]);
  const refs = new Map<string, string>();
  const symbolic: Record<string, string> = {};
  for (const [name = "", id, target] of listing.split("\n").map((line) => line.split(" "))) {
    if (!id || isInside(`refs/heads/${BRANCH}`, name)) continue;
    if (target) symbolic[name] = `ref: ${target}\n`;
    else refs.set(name, id);
    const plain = name.replace("refs/remotes/origin/", "refs/heads/");
    if (!target && !refs.has(plain) && !isInside(`refs/heads/${BRANCH}`, plain)) refs.set(plain, id);
  }
  return { packed: [...refs].map(([name, id]) => `${id} ${name}\n`).join(""), symbolic };
}
