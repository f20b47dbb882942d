// The checkouts in which an agent's tools work. They last for its turn, and take their packages from the agent's own
// checkout, since a sandbox has no network. Nothing that they show decides anything, so they put speed before purity.

import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { Checkout, type CheckoutSource, checkoutSource, type MeasuringCheckout } from "../../checkouts/checkout.ts";
import { failureOf } from "../../checkouts/executor.ts";
import { writeGenerator } from "../../checkouts/generators.ts";
import type { CheckoutConfig } from "../../core/criteria.ts";
import { HOUR } from "../../core/duration.ts";
import { PawlError } from "../../core/errors.ts";
import { memoize } from "../../core/memoize.ts";
import type { Reporter } from "../../core/reporter.ts";
import type { CommandFailure } from "../../core/verdict.ts";
import { Commits } from "../../platform/commits.ts";
import { gitAt } from "../../platform/git.ts";
import { type Lock, tryLock } from "../../platform/lock.ts";
import { type Env, privateDir } from "../../platform/paths.ts";
import { requireRepository } from "../../platform/repository.ts";
import { readJsonIfValid, writeAtomically } from "../../platform/text-file.ts";
import type { ToolSettings } from "../../runs/turn/tools.ts";
import { followLinks } from "../../sandbox/places.ts";
import { isInLocalEnvironment, isInPackages, isSetupInput } from "../../toolchains/file-kinds.ts";
import { commitWorkingTree, withScratchObjects } from "../compare/working-tree.ts";

/** For the turn's base, HEAD and the working tree. */
const CHECKOUTS = ["a", "b", "c"];
const FIXED_DATE = "2000-01-01T00:00:00Z";

/** The checkouts, the most recently used first, each with the commit that it has and whether that is built. */
const holdingsSchema = z.array(
  z.object({ name: z.string(), commit: z.string().optional(), built: z.boolean().optional() }),
);

export class Workbench {
  private readonly checkout = memoize((name: string) => new Checkout(this.source, name));
  private holdings: z.infer<typeof holdingsSchema>;

  private constructor(
    readonly settings: ToolSettings,
    readonly source: CheckoutSource,
    readonly report: Reporter,
    readonly signal: AbortSignal,
    /** The lock on the folder, which lasts as long as this does. */
    readonly lock: Lock,
  ) {
    this.holdings = this.load("holdings", holdingsSchema) ?? CHECKOUTS.map((name) => ({ name }));
  }

  static async open(settings: ToolSettings, env: Env, report: Reporter, signal: AbortSignal): Promise<Workbench> {
    const dir = followLinks(privateDir(tmpdir(), settings.folder));
    // Agents start several commands at once, which would disturb each other's times too.
    const lock = tryLock(join(dir, "lock"), HOUR);
    if (!lock) throw new PawlError("Another of Pawl's tools is still running. Wait for it, or end it.");
    const repository = withScratchObjects(await requireRepository(settings.checkout, env), join(dir, "git"));
    const source = await checkoutSource(repository, checkoutConfig(settings), repository.env, dir);
    source.setupEachCommit = settings.setupEachCommit;
    return new Workbench(settings, source, report, signal, lock);
  }

  async workingTree(): Promise<string> {
    return this.commitFor(await commitWorkingTree(this.source.repository, this.settings.provided));
  }

  /** One commit for all revisions with the same files, so that a working tree is not built again once it is committed. */
  async commitFor(revision: string): Promise<string> {
    const { repository } = this.source;
    const { base } = this.settings;
    const tree = await repository.git.idOf(`${revision}^{tree}`);
    if (tree === (await repository.treeOf(base))) return base;
    const git = repository.git.with({ GIT_AUTHOR_DATE: FIXED_DATE, GIT_COMMITTER_DATE: FIXED_DATE });
    return new Commits(git).commitTree(tree, [base], "The working tree");
  }

  /** Stands for whichever checkout has the commit that it was last prepared for, so going back and forth builds nothing. */
  view(): MeasuringCheckout {
    let current = this.checkout(this.holdings[0]?.name ?? "a");
    const own: Partial<MeasuringCheckout> = {
      invalidate() {},
      prepare: async (commit) => {
        const holding = this.holdingFor(commit);
        current = this.checkout(holding.name);
        return this.prepare(holding, commit);
      },
    };
    return new Proxy(current, {
      get(_, key) {
        const value = Reflect.get(key in own ? own : current, key);
        return typeof value === "function" ? value.bind(current) : value;
      },
    });
  }

  views(): [MeasuringCheckout, MeasuringCheckout] {
    return [this.view(), this.view()];
  }

  /** What an earlier call in this turn found out, or else what `find` does. */
  async remembered<T>(name: string, schema: z.ZodType<T>, find: () => Promise<T>): Promise<T> {
    return this.load(name, schema) ?? this.save(name, await find());
  }

  private holdingFor(commit: string) {
    const holding = this.holdings.find((each) => each.commit === commit) ?? this.holdings.at(-1) ?? { name: "a" };
    this.holdings = [holding, ...this.holdings.filter((other) => other !== holding)];
    return holding;
  }

  private async prepare(holding: Workbench["holdings"][number], commit: string): Promise<CommandFailure | undefined> {
    const { source, signal } = this;
    const checkout = this.checkout(holding.name);
    const earlier = holding.commit;
    const record = (state: Omit<typeof holding, "name">) => {
      Object.assign(holding, state);
      this.save("holdings", this.holdings);
    };
    if (earlier !== commit || !holding.built) {
      if (source.config.build) this.report.say("Building…");
      record({ commit: undefined, built: false });
      const canUpdate =
        earlier &&
        !source.setupEachCommit &&
        !(await source.repository.changedPaths(earlier, commit)).some((path) => isSetupInput(path));
      checkout.invalidate();
      const failure = canUpdate ? await this.update(checkout, commit) : await checkout.prepare(commit, signal);
      if (failure) {
        if (canUpdate) record({ commit });
        return failure;
      }
    }
    // The project's linters run without the generators, and take them out.
    for (const [path, files] of Object.entries(source.config.generators ?? {}))
      if (!existsSync(join(checkout.dir, path))) writeGenerator(join(checkout.dir, path), files);
    checkout.commit = commit;
    record({ commit, built: true });
    return undefined;
  }

  /** Changes only the files that differ, so that the build can be incremental. */
  private async update(checkout: Checkout, commit: string): Promise<CommandFailure | undefined> {
    const { env, config } = this.source;
    await gitAt(checkout.dir, env).run(["reset", "--quiet", "--hard", "--no-recurse-submodules", commit]);
    if (!config.build) return undefined;
    return failureOf("build", await checkout.run(config.build, { timeoutMs: HOUR, signal: this.signal }));
  }

  private load<T>(name: string, schema: z.ZodType<T>): T | undefined {
    return readJsonIfValid(join(this.source.runDir, `${name}.json`), schema);
  }

  private save<T>(name: string, value: T): T {
    writeAtomically(join(this.source.runDir, `${name}.json`), JSON.stringify(value));
    return value;
  }
}

/** A set-up that installs packages is not run again. One that only configures a build is, as what it makes names its folder. */
function checkoutConfig({ criteria, checkout, provided, setupEachCommit }: ToolSettings): CheckoutConfig {
  const { setup } = criteria.checkout;
  const installs = provided.some((path) => isInPackages(path) || isInLocalEnvironment(checkout, path));
  const runsSetup = setup && (setupEachCommit || !installs);
  const copy = runsSetup
    ? criteria.checkout.copy
    : provided
        .filter((path) => !criteria.checkout.generators?.[path])
        .map((path) => `/${path.replace(/[\\*?[]/g, "\\$&")}`);
  return { ...criteria.checkout, copy, setup: runsSetup ? setup : undefined };
}
