import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, lstatSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join, relative } from "node:path";
import { z } from "zod";
import type { CheckoutConfig } from "../core/criteria.ts";
import { HOUR } from "../core/duration.ts";
import type { SlowSteps } from "../core/slow-steps.ts";
import { RunStopped } from "../core/stop.ts";
import type { CommandFailure } from "../core/verdict.ts";
import { globMatcher } from "../platform/globs.ts";
import { type Env, isInsideAny, linkTarget, removeFolder, unlockFolders } from "../platform/paths.ts";
import { describeExit } from "../platform/process.ts";
import type { Repository } from "../platform/repository.ts";
import { Secrets } from "../platform/secrets.ts";
import { readJsonIfValid, writeAtomically } from "../platform/text-file.ts";
import { followLinks } from "../sandbox/places.ts";
import { ENVIRONMENTS } from "../toolchains/all.ts";
import { findChanges, forgetOutput, recordOutput, setOutputAside } from "./build-output.ts";
import { Builds } from "./builds.ts";
import { checkRepository } from "./check-repository.ts";
import { Clone } from "./clone.ts";
import { completeEnvironment, environmentIn } from "./environment.ts";
import { CommandRunner, describeStage, type Executor } from "./executor.ts";
import { findIgnoredFiles, isTrainingOutput, TOOL_CACHES } from "./leftovers.ts";
import { findProvidedFiles } from "./provided-files.ts";
import { CheckoutSetup, type SetupSource } from "./setup.ts";
import { type Snapshot, snapshot } from "./snapshot.ts";
import { committedAbsoluteLinks, relink } from "./symlinks.ts";

/** What all checkouts of a run are made from, and where they are kept. */
export interface CheckoutSource extends SetupSource {
  repository: Repository;
  env: Env;
  runDir: string;
  /** Those of the environment, of the user's tree, and of every file that checkouts are given. */
  secrets: Secrets;
  /** Committed links into the user's tree, which each checkout points at itself. */
  absoluteLinks: [link: string, target: string][];
  builds: Builds;
  /** Told of set-ups and builds. */
  steps?: SlowSteps;
  /** Default: unconfined. */
  executor?: Executor;
  /** What keeps an agent from writing through `link`. */
  agentLauncher?: string[];
}

/** What one command lends to all the checkouts that it makes, one set after another. */
export type Shared = Partial<Pick<CheckoutSource, "builds" | "steps">>;

export async function checkoutSource(
  repository: Repository,
  config: CheckoutConfig,
  userEnv: Env,
  runDir: string,
  { builds = new Builds(runDir), steps }: Shared = {},
): Promise<CheckoutSource> {
  await builds.removeOthers(runDir);
  const warnings = await checkRepository(repository);
  const env = await completeEnvironment(repository.root, userEnv);
  const providedFiles = await findProvidedFiles(repository, config, env);
  providedFiles.warnings.unshift(...warnings);
  const given = [".", ...providedFiles.copies.map(({ path }) => path), ...providedFiles.links];
  const secrets = new Secrets(
    env,
    given.map((path) => join(repository.root, path)),
  );
  return {
    repository,
    config,
    providedFiles,
    env,
    runDir,
    builds,
    steps,
    secrets,
    absoluteLinks: await committedAbsoluteLinks(repository),
  };
}

export interface MeasuringCheckout
  extends Pick<CommandRunner, "dir" | "env" | "start" | "run" | "relative" | "secrets"> {
  readonly source: CheckoutSource;
  /** The commit that it holds now, if known. */
  readonly commit: string | undefined;
  /** Makes it what a fresh clone of `commit` is once it is set up and built. Free if it holds that commit already. */
  prepare(commit: string, signal: AbortSignal): Promise<CommandFailure | undefined>;
  /** Makes the next `prepare` start afresh, whatever the commit. */
  invalidate(): void;
  /** It is the same for two commits, in any checkouts, that `prepare` would give the same files. */
  keyOf(commit: string): Promise<string>;
}

/** A clone with what the job needs in it, reused from attempt to attempt. */
export class Checkout extends CommandRunner implements MeasuringCheckout {
  commit: string | undefined;
  private readonly stateDir: string;
  private setup: CheckoutSetup;
  private readonly sent = new Set<string>();
  /** The folders of build tools that an agent has made, which spare the next one a full build. */
  private caches: string[] = [];
  private isClean = false;
  /** The key of the build, if the last one failed. */
  private failedBuild: string | undefined;
  private opening: Promise<Clone> | undefined;

  constructor(
    readonly source: CheckoutSource,
    name: string,
    /** Set if programs run in it that are not confined as its own commands are, such as a reviewer. */
    private readonly hasGuests = false,
  ) {
    super(join(source.runDir, "checkouts", name), source.env, source.executor, source.secrets);
    this.stateDir = `${this.dir}.state`;
    this.setup = new CheckoutSetup(source, this.dir, this.stateDir);
  }

  override get env(): Env {
    const { env, repository, providedFiles } = this.source;
    return environmentIn(this.dir, env, repository.root, providedFiles.environments);
  }

  /** What an agent's turn in it may and may not change of the user's files. */
  get agentAccess(): { writable: string[]; launcher?: string[] } {
    const { root, writableLinks } = this.source.providedFiles;
    return { writable: writableLinks.map((path) => followLinks(path, root)), launcher: this.source.agentLauncher };
  }

  async prepare(commit: string, signal: AbortSignal): Promise<CommandFailure | undefined> {
    if (this.commit === commit) return undefined;
    const failure = (await this.reset(commit, true, signal)) ?? (await this.build(commit, signal));
    if (!failure) this.commit = commit;
    return failure;
  }

  invalidate(): void {
    // It may have been bad luck, and whoever met a failure is the one to try again.
    if (this.failedBuild) this.source.builds.failures.delete(this.failedBuild);
    this.commit = undefined;
  }

  async keyOf(commit: string): Promise<string> {
    const { config, providedFiles, setupEachCommit } = this.source;
    const { copies, environments, links, inputs } = providedFiles;
    // A commit lands under another name than it was judged by.
    const tree = await this.source.repository.treeOf(commit);
    const given = [...copies, ...environments].flatMap(({ path, stamp }) =>
      inputs.includes(path) || config.generators?.[path] ? [] : [path, stamp],
    );
    return JSON.stringify([tree, config.setup, config.build, given, links, Boolean(setupEachCommit)]);
  }

  /** Readies it for an agent's turn on top of `base`, in which git can resolve `refs`. */
  async prepareForAgent(base: string, refs: [name: string, commit: string][], signal: AbortSignal): Promise<void> {
    // What an earlier agent did to the installed packages may be what fails.
    const isUsed = existsSync(this.dir);
    let failure = await this.reset(base, false, signal);
    if (failure && isUsed) failure = await this.discard().then(() => this.reset(base, false, signal));
    if (failure) {
      const message = `${failure.reason} in the agent's checkout. Fix it and run again.\n${failure.output}`;
      throw new RunStopped("metric-failed", message);
    }
    const clone = await this.clone();
    clone.showRefs(refs);
    this.source.executor?.agentStarts?.();
    if (this.source.config.build) await this.buildForAgent(clone, base, signal);
  }

  /** A build that fails is for the agent to mend. One of its own starts from an earlier agent's caches, so is not shared. */
  private async buildForAgent(clone: Clone, base: string, signal: AbortSignal): Promise<void> {
    const key = await this.keyOf(base);
    if (!this.source.builds.failures.has(key) && !(await this.source.builds.copyInto(this.dir, key, false))) {
      this.source.builds.latest = key;
      await this.execute("build", base, signal);
    }
    await recordOutput(clone, this.stateDir, this.privatePaths());
  }

  snapshot(base: string, message: string): Promise<Snapshot> {
    makeUsable(this.dir);
    return this.takeSnapshot(base, message).catch(() => {
      unlockFolders(this.dir);
      return this.takeSnapshot(base, message);
    });
  }

  private async takeSnapshot(base: string, message: string): Promise<Snapshot> {
    const { config, repository, env, absoluteLinks } = this.source;
    const clone = await this.clone();
    for (const [link, target] of absoluteLinks) this.repoint(link, this.counterpartOf(target), target);
    const outputs = ENVIRONMENTS.flatMap(({ privateOutput }) => privateOutput?.(repository.root, env) ?? []);
    const own = [...this.privatePaths(), ...outputs];
    const built = await setOutputAside(clone, this.stateDir, base);
    const hidden = [...own, ...built, ...(config.artifacts ?? []).map((path) => join(path, "."))];
    clone.hide(hidden);
    const [isEditable, isProtected] = [globMatcher(config.edit ?? ["**"]), globMatcher(config.protect ?? [])];
    const isClosed = (path: string) => isProtected(path) || !isEditable(path);
    const isPrivate = (path: string) =>
      isInsideAny(hidden, path) || Boolean(config.trains && isTrainingOutput(path, isClosed(path)));
    const taken = await snapshot(clone, base, message, { isPrivate, isProtected: isClosed });
    // Most turns leave nothing outside their commit, which spares two more passes over the tree.
    this.isClean = built.length === 0 && !(await clone.hasUntracked(TOOL_CACHES));
    if (this.isClean) return taken;
    const { caches, sources } = await findIgnoredFiles(clone, (path) => isInsideAny(own, path));
    this.caches = [...caches, ...outputs];
    return { ...taken, ignored: sources.filter((path) => !isPrivate(path) && !isPrivate(`${path}/`)) };
  }

  /** Adds files that a run has sent to this worker, by path. Like copies, they enter no commit. */
  async addInputs(files: Record<string, string>): Promise<void> {
    const clone = await this.clone();
    for (const [path, text] of Object.entries(files)) {
      if (this.sent.has(path) && existsSync(join(this.dir, path))) continue;
      this.sent.add(path);
      clone.writeFile(path, text);
    }
    clone.hide(this.privatePaths());
  }

  /** Makes it a set-up copy of `commit`. Unless it is to be `pristine`, tools' caches and changes to copies stay. */
  private async reset(commit: string, pristine: boolean, signal: AbortSignal): Promise<CommandFailure | undefined> {
    const isUsed = existsSync(this.stateDir);
    makeUsable(this.dir);
    try {
      return await this.resetInPlace(commit, pristine, signal);
    } catch (error) {
      if (signal.aborted || !isUsed) throw error;
      await this.discard();
      return this.resetInPlace(commit, pristine, signal);
    }
  }

  /** Starts from nothing, whatever state commands have left it in. */
  private async discard(): Promise<void> {
    // What cannot be removed, such as files that a container made as root, can still be moved out of the way.
    const aside = `${this.dir}-discarded-${randomUUID()}`;
    renameSync(this.dir, aside);
    await removeFolder(this.stateDir);
    await removeFolder(aside).catch(() => {});
    [this.opening, this.caches, this.isClean] = [undefined, [], false];
    this.setup = new CheckoutSetup(this.source, this.dir, this.stateDir);
  }

  private async resetInPlace(commit: string, pristine: boolean, signal: AbortSignal) {
    const isClean = this.isClean && !pristine;
    [this.commit, this.failedBuild, this.isClean, this.aliases] = [undefined, undefined, false, []];
    this.checkedOut = pristine ? commit : undefined;
    forgetOutput(this.stateDir);
    const clone = await this.clone();
    clone.hide([...this.privatePaths(), ...this.caches]);
    await clone.reset(commit, { removeIgnored: true, spare: pristine ? [] : TOOL_CACHES, isClean });
    const repointLinks = () => {
      for (const [link, target] of this.source.absoluteLinks) this.repoint(link, target, this.counterpartOf(target));
    };
    repointLinks();
    const failure = await this.setup.provide(clone, commit, {
      pristine,
      steps: this.source.steps,
      runSetup: async () => (await this.execute("setup", commit, signal)).failure,
    });
    repointLinks();
    clone.hide(this.privatePaths());
    return failure;
  }

  private repoint(link: string, from: string, to: string): void {
    if (linkTarget(join(this.dir, link)) === from) relink(join(this.dir, link), to);
  }

  private counterpartOf(path: string): string {
    return join(this.dir, relative(this.source.repository.root, path));
  }

  private clone(): Promise<Clone> {
    this.opening ??= Clone.open(this.source.repository, this.dir, this.stateDir, this.source.env);
    return this.opening;
  }

  /** What it was given beyond its commit. */
  privatePaths(): string[] {
    return [...this.setup.paths, ...this.sent];
  }

  /** Gives the set-up checkout a copy of its commit's build, or else runs that and stores it. */
  private async build(commit: string, signal: AbortSignal): Promise<CommandFailure | undefined> {
    const { config, executor, runDir, providedFiles, builds } = this.source;
    if (!config.build) return undefined;
    const key = await this.keyOf(commit);
    const mounts = Boolean(executor?.mountsAliases) && !this.hasGuests;
    const copied = await builds.copyInto(this.dir, key, mounts);
    if (copied) {
      this.aliases = mounts ? copied.places : [];
      toleratedStages(runDir, config.build, copied.failedStages);
      return undefined;
    }

    let failure = builds.failures.get(key);
    if (!failure) {
      // With one place for all, outputs do not differ by their paths, and compilers' caches serve every checkout.
      this.aliases = mounts ? [builds.place] : [];
      builds.latest = key;
      const ran = await this.execute("build", commit, signal);
      failure = ran.failure;
      const changes = !failure && (await this.findChanges());
      if (changes) {
        const words = config.build.split(/[\s;&|<>()"'=/]+/);
        const reachesOutside =
          changes.written.length === 0 ||
          words.some((word) => INSTALLS.test(word) || providedFiles.writableLinks.includes(word));
        const places = [...this.aliases, followLinks(this.dir)];
        await builds.add({ ...changes, key, places, reachesOutside, failedStages: ran.failedStages }, this.dir);
      }
    }
    if (failure) {
      builds.failures.set(key, failure);
      this.failedBuild = key;
    }
    return failure;
  }

  private async findChanges() {
    const own = await findChanges(await this.clone(), this.privatePaths());
    const provided = await this.setup.findChanges();
    return own && { written: [...own.written, ...provided.written], removed: [...own.removed, ...provided.removed] };
  }

  private async execute(step: "setup" | "build", commit: string, signal: AbortSignal) {
    const { config, runDir, steps } = this.source;
    const command = config[step] ?? "";
    const run = () => this.run(command, { timeoutMs: HOUR, signal, startIn: this.aliases[0] });
    const result = await (steps?.during(`running the ${step} at ${commit.slice(0, 7)}`, run) ?? run());
    const { output } = result;
    const failedStages = result.failedStages.map((stage) => stage.command);
    if (result.code !== 0 || result.timedOut)
      return { failedStages, failure: { reason: `${step} ${describeExit(result)}`, output } };
    this.source.builds.ms[step] = result.ms;
    const tolerated = toleratedStages(runDir, command, failedStages);
    const stage = result.failedStages.find((failed) => !tolerated.includes(failed.command));
    return { failedStages, failure: stage && { reason: `${step} failed: ${describeStage(stage)}`, output } };
  }
}

const INSTALLS = /^(install|docker|podman)$/;

/** A command may have locked the checkout's own folder, or put a link in its place, which a reset would follow. */
function makeUsable(dir: string): void {
  const stat = lstatSync(dir, { throwIfNoEntry: false });
  if (stat && !stat.isDirectory()) rmSync(dir);
  if (!stat?.isDirectory()) mkdirSync(dir, { recursive: true });
  else if ((stat.mode & 0o700) !== 0o700) chmodSync(dir, stat.mode | 0o700);
}

/** The commands that may fail inside the pipelines of a set-up or build: those that did when it first ran, on a baseline. */
function toleratedStages(runDir: string, command: string, failing: string[]): string[] {
  const file = join(runDir, "tolerated-stages.json");
  const known = new Map(readJsonIfValid(file, z.array(z.tuple([z.string(), z.array(z.string())]))));
  if (!known.has(command)) writeAtomically(file, JSON.stringify([...known.set(command, failing)]));
  return known.get(command) ?? [];
}
