import { existsSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import type { CheckoutConfig } from "../core/criteria.ts";
import type { SlowSteps } from "../core/slow-steps.ts";
import type { CommandFailure } from "../core/verdict.ts";
import { untrackedPaths } from "../platform/git.ts";
import { isFile, isInside, isInsideAny, removeTree } from "../platform/paths.ts";
import { readJsonIfValid, writeAtomically } from "../platform/text-file.ts";
import { isBytecode, SETUP_INPUTS } from "../toolchains/file-kinds.ts";
import type { LocalEnvironment } from "../toolchains/toolchain.ts";
import type { Clone } from "./clone.ts";
import type { Changes } from "./copy-files.ts";
import { changesIn, listFiles, removeAdditions, restoreFile } from "./leftovers.ts";
import { copyInto, linkInto, type ProvidedFiles } from "./provided-files.ts";
import { repointCopy } from "./symlinks.ts";

/** What shows that set-up compiles the project's own sources. */
const COMPILED = /(^|\/)(dist|build|out|lib|target)$|\.(so|dylib|node|o|a)$/;

/** What was done to a checkout that a later invocation need not do again. */
const stateSchema = z.object({
  /** Each finished copy's stamp, by path. */
  copies: z.record(z.string(), z.string()),
  /** All that decided what set-up last did, and the untracked paths that it made. */
  setupFor: z.string().optional(),
  setupMade: z.array(z.string()),
});
const listingsSchema = z.record(z.string(), z.record(z.string(), z.string()));

export interface SetupSource {
  config: CheckoutConfig;
  providedFiles: ProvidedFiles;
  /** Why set-up runs for every commit, once that is known to be needed. */
  setupEachCommit?: string;
}

/** Gives one checkout what it needs beyond its commit: copies, links, environments and the result of `setup`. */
export class CheckoutSetup {
  private readonly state: z.infer<typeof stateSchema>;
  /** By provided path, its files as they were provided. */
  private listings: z.infer<typeof listingsSchema> | undefined;

  constructor(
    private readonly source: SetupSource,
    private readonly dir: string,
    private readonly stateDir: string,
  ) {
    const saved = existsSync(dir) ? readJsonIfValid(join(this.stateDir, "provided.json"), stateSchema) : undefined;
    this.state = saved ?? { copies: {}, setupMade: [] };
  }

  /** They survive a reset, and enter no commit. */
  get paths(): string[] {
    return [...new Set([...this.source.providedFiles.paths, ...this.state.setupMade])];
  }

  /**
   * Provides what is missing or out of date. With `pristine`, it also undoes whatever earlier builds and commands did to
   * the provided files, so that they are as in a fresh clone of `commit`.
   */
  async provide(
    clone: Clone,
    commit: string,
    {
      pristine,
      steps,
      runSetup,
    }: { pristine: boolean; steps?: SlowSteps; runSetup(): Promise<CommandFailure | undefined> },
  ): Promise<CommandFailure | undefined> {
    if (pristine) await this.undoChanges();
    const setupFor = await this.setupKey(clone, commit);
    const stale = setupFor !== this.state.setupFor;
    if (pristine && (setupFor ? stale : this.state.setupMade.length > 0)) this.undoSetup();
    const copy = () => this.copyAndLink();
    const copied = await (steps?.during("copying your untracked files into a checkout", copy) ?? copy());
    const setsUp = setupFor !== undefined && (stale || copied);
    if (setsUp) {
      this.update(() => delete this.state.setupFor);
      clone.hide(this.paths);
      const failure = await runSetup();
      if (failure) return failure;
      await this.recordSetup(clone, commit);
    }
    if (pristine && (copied || setsUp || !this.listings)) {
      const listed = this.paths.filter((path) => !this.source.providedFiles.links.includes(path));
      this.listings = {};
      for (const path of listed) this.listings[path] = await listFiles(this.dir, path);
      writeAtomically(join(this.stateDir, "listings.json"), JSON.stringify(this.listings));
    }
    return undefined;
  }

  /** What was done to the provided paths since a pristine `provide`. */
  async findChanges(): Promise<Changes> {
    const all: Changes[] = [];
    for (const [path, listing] of Object.entries(this.listings ?? {}))
      all.push(await changesIn(this.dir, path, listing));
    return { written: all.flatMap(({ written }) => written), removed: all.flatMap(({ removed }) => removed) };
  }

  /** Removes what was added to the provided paths, and puts back or forgets what was changed. */
  private async undoChanges(): Promise<void> {
    const { copies, setupMade } = this.state;
    this.listings ??= readJsonIfValid(join(this.stateDir, "listings.json"), listingsSchema);
    for (const path of new Set([...Object.keys(copies), ...setupMade])) {
      const listing = this.listings?.[path];
      const changed = listing ? await removeAdditions(this.dir, path, listing) : [path];
      // Tools rewrite their caches in node_modules, which must not cost a whole new copy.
      const restore = (file: string) => listing && restoreFile(this.dir, this.source.providedFiles.root, file, listing);
      if (!changed.every(restore)) this.update(() => delete copies[path] && delete this.state.setupFor);
    }
  }

  /** A package that an earlier commit's set-up installed must not make up for one that this commit fails to ask for. */
  private undoSetup(): void {
    const made = [...this.state.setupMade, ...this.source.providedFiles.environments.map(({ path }) => path)];
    for (const path of made) removeTree(join(this.dir, path));
    this.update(() => Object.assign(this.state, { setupFor: undefined, setupMade: [] }));
  }

  /** Says whether it copied anything, which may have replaced what set-up put there. */
  private async copyAndLink(): Promise<boolean> {
    const { providedFiles } = this.source;
    const { root } = providedFiles;
    const { copies } = this.state;
    const wanted: Omit<LocalEnvironment, "original">[] = [
      ...providedFiles.copies,
      ...providedFiles.environments.filter(({ create }) => create),
    ];
    for (const path of Object.keys(copies)) {
      if (wanted.some((copy) => copy.path === path)) continue;
      removeTree(join(this.dir, path));
      this.update(() => delete copies[path]);
    }
    const missing = wanted.filter(({ path, stamp }) => copies[path] !== stamp || !existsSync(join(this.dir, path)));
    for (const copy of missing) {
      // One that is cut short must not pass for whole.
      this.update(() => delete copies[copy.path] && delete this.state.setupFor);
      if (copy.create) copy.create(this.dir);
      else await copyInto(this.dir, providedFiles, copy.path).then(() => repointCopy(this.dir, root, copy.path));
      this.update(() => Object.assign(copies, { [copy.path]: copy.stamp }));
    }
    for (const path of providedFiles.links) linkInto(this.dir, providedFiles, path);
    return missing.length > 0;
  }

  private async setupKey(clone: Clone, commit: string): Promise<string | undefined> {
    const { setup, build } = this.source.config;
    if (!setup) return undefined;
    const compiled = build ? undefined : this.state.setupMade.find((path) => COMPILED.test(path));
    if (compiled) this.source.setupEachCommit ??= `it builds ${compiled}`;
    if (this.source.setupEachCommit) return JSON.stringify([setup, commit]);
    const named = setup.split(/[\s;&|<>()"'=]+/).filter((word) => /^\w|^\.\//.test(word) && this.hasFile(word));
    const inputs = [...SETUP_INPUTS, ...named.map((path) => `:(literal)${path}`)];
    return JSON.stringify([setup, await clone.git.run(["ls-files", "--stage", "--", ...inputs])]);
  }

  private hasFile(path: string): boolean {
    const place = join(this.dir, path);
    return isInside(this.dir, place) && isFile(place);
  }

  private async recordSetup(clone: Clone, commit: string): Promise<void> {
    const { copies, links } = this.source.providedFiles;
    const provided = [...copies.map(({ path }) => path), ...links, ...Object.keys(this.state.copies)];
    const made = (await untrackedPaths(clone.git))
      // Bytecode of the project's own modules goes stale with the next commit.
      .filter((path) => !isBytecode(path) && !isInsideAny(provided, path));
    this.update(() => Object.assign(this.state, { setupMade: [...new Set([...this.state.setupMade, ...made])] }));
    const setupFor = await this.setupKey(clone, commit);
    this.update(() => Object.assign(this.state, { setupFor }));
    clone.hide(this.paths);
    // It is not the agent's change if set-up rewrote a lockfile.
    await clone.reset(commit);
  }

  private update(change: () => unknown): void {
    change();
    writeAtomically(join(this.stateDir, "provided.json"), JSON.stringify(this.state));
  }
}
