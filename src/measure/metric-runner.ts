import { RunLeftovers } from "../checkouts/additions.ts";
import { describeStage } from "../checkouts/executor.ts";
import type { JudgeContext } from "../checkouts/judge-context.ts";
import { SECOND } from "../core/duration.ts";
import type { Candidate } from "../core/judge.ts";
import type { Metric } from "../core/metric.ts";
import { RunStopped } from "../core/stop.ts";
import { clip, oneLine } from "../core/text.ts";
import type { Method } from "../core/verdict.ts";
import type { Env } from "../platform/paths.ts";
import { allowedCores } from "../platform/process-tree.ts";
import { printable } from "../platform/terminal-text.ts";
import { ENVIRONMENTS } from "../toolchains/all.ts";
import { instrumentFor } from "./instruments/all.ts";
import { geometricMean } from "./instruments/benchmark-report.ts";
import { bestMethod } from "./instruments/clock.ts";
import type { Failure, InstrumentOptions, Measurement, MetricGroup, Side } from "./instruments/instrument.ts";
import { CHECKOUT_CURE, failureOf } from "./instruments/instrument.ts";
import type { MetricState } from "./metric-state.ts";
import { PairedRuns } from "./paired-runs.ts";

/** All that the keep rule needs from the machine. Tests simulate it. */
export interface MetricHost {
  /** The commit that a checkout holds now. */
  holds(checkout: Side["checkout"]): string | undefined;
  run(metrics: MetricGroup, side: Side, seed: number): Promise<Measurement | Failure>;
  bestMethod(metric: Metric): Method;
  runSliced(metrics: MetricGroup, sides: Side[], seed: number, oneCore: boolean): Promise<(Measurement | Failure)[]>;
  /** Whether the command has yet to run there, and so to fill its caches. */
  isCold(metric: Metric, side: Side): boolean;
  /** Has the checkout made afresh for its next run. */
  invalidate(checkout: Side["checkout"]): void;
  /** Names the commit that a candidate is measured against, in case no baseline was run before. */
  judgesAgainst?(base: string): void;
}

export type HostContext = Pick<JudgeContext, "checkouts" | "signal" | "spend" | "requireBudget">;

export function checkoutHost(context: HostContext): MetricHost {
  const paid = new Set<string>();
  const leftovers = new RunLeftovers();
  const warm = [new Set<string>(), new Set<string>()] as const;

  async function prepare([metric]: MetricGroup, side: Side, seed: number): Promise<InstrumentOptions | Failure> {
    if (paid.has(metric.command)) context.requireBudget();
    const checkout = context.checkouts[side.checkout];
    if (checkout.commit !== side.commit) warm[side.checkout].clear();
    const unprepared = await checkout.prepare(side.commit, context.signal);
    if (unprepared) return { ...unprepared, cure: CHECKOUT_CURE };
    if (warm[side.checkout].size === 0) leftovers.start(checkout.dir);
    leftovers.beforeRun(checkout.dir, metric.command);
    warm[side.checkout].add(metric.command);
    const spend = (usd: number) => {
      paid.add(metric.command);
      context.spend(usd);
    };
    const layout = metric.measure || metric.format ? memoryLayout(seed, checkout.env) : {};
    const env = { PAWL_SEED: String(seed), ...layout };
    return { checkout, env, timeoutMs: metric.timeoutMs, signal: context.signal, spend };
  }

  function afterRun([{ command }]: MetricGroup, ...sides: Side[]): void {
    for (const { checkout, commit } of sides) leftovers.afterRun(context.checkouts[checkout].dir, command, commit);
  }

  return {
    judgesAgainst(base) {
      leftovers.baseline ??= base;
    },
    holds: (index) => context.checkouts[index].commit,
    bestMethod: (metric) => (instrumentFor(metric).runSliced ? bestMethod() : "plain"),
    isCold: ({ command }, { commit, checkout }) =>
      context.checkouts[checkout].commit !== commit || !warm[checkout].has(command),
    invalidate: (index) => context.checkouts[index].invalidate(),

    async run(metrics, side, seed) {
      const options = await prepare(metrics, side, seed);
      if ("reason" in options) return options;
      return instrumentFor(metrics[0])
        .run(metrics, options)
        .finally(() => afterRun(metrics, side));
    },

    async runSliced(metrics, sides, seed, oneCore) {
      const prepared: InstrumentOptions[] = [];
      for (const side of sides) {
        const options = await prepare(metrics, side, seed);
        if ("reason" in options) return sides.map(() => options);
        prepared.push(options);
      }
      const cores = oneCore ? allowedCores() : [];
      const results = await instrumentFor(metrics[0]).runSliced?.(metrics, prepared, cores[seed % cores.length]);
      afterRun(metrics, ...sides);
      return results ?? [];
    },
  };
}

/** Where data lands in memory can move a time by 1%. Varied from pair to pair, that is noise instead of a false gain. */
function memoryLayout(seed: number, env: Env): Env {
  const seeds = ENVIRONMENTS.map(({ seeded }) => seeded?.(seed, env));
  return Object.assign({ PAWL_PADDING: "x".repeat(seed % 4096) }, ...seeds);
}

export type RuleContext = Pick<JudgeContext, "state" | "report" | "quiet" | "random" | "costs">;

export class CandidateFailed extends Error {
  constructor(readonly failure: Failure) {
    super(failure.reason);
  }
}

/** A bad run that went well when it was repeated. */
export interface Flake {
  metric: Metric;
  onCandidate: boolean;
  /** "metric tests exited with code 1" */
  what: string;
}

const TRIES = 3;
/** A script that times itself gets a run to warm up only if that is this cheap. */
const CHEAP_MS = 10 * SECOND;

/**
 * Runs metrics for one baseline or verdict. It shares runs between metrics that have one command, and tells flakes from
 * failures. A failure of the candidate fails the attempt; any other stops the run.
 */
export class MetricRunner {
  readonly flakes: Flake[] = [];
  /** By group and commit, the single runs so far, and by metric and commit how many of those it has used. */
  private readonly singles = new Map<string, Measurement[]>();
  private readonly used = new Map<string, number>();
  /** By metric, its first run. Without a baseline, later runs are held to that one. */
  private readonly firstRuns = new Map<string, Measurement>();
  private readonly paired = new Map<string, PairedRuns>();
  private readonly passedOnCandidate = new Set<string>();

  constructor(
    readonly host: MetricHost,
    readonly context: Omit<RuleContext, "state">,
    private readonly metrics: Metric[],
    private readonly states: MetricState[] = [],
    private readonly candidate?: Pick<Candidate, "base" | "commit">,
  ) {
    if (candidate) host.judgesAgainst?.(candidate.base);
  }

  seed(): number {
    return 1 + Math.floor(this.context.random() * (2 ** 31 - 1));
  }

  stateOf(metric: Metric): MetricState | undefined {
    return this.states.find(({ name }) => name === metric.name);
  }

  /** Assigns two commits to the checkouts with the fewest switches, since a switch means a build. */
  assign(first: string, second = first): [Side, Side] {
    const inPlace = (a: 0 | 1, b: 0 | 1) =>
      Number(this.host.holds(a) === first) + Number(second !== first && this.host.holds(b) === second);
    const [a, b] = inPlace(1, 0) > inPlace(0, 1) ? ([1, 0] as const) : ([0, 1] as const);
    return [
      { commit: first, checkout: a },
      { commit: second, checkout: b },
    ];
  }

  /** The pairs so far of these commits, for the metric's command. Metrics with one command share them. */
  pairedRuns(metric: Metric, before: string, after: string): PairedRuns {
    const key = `${groupKey(metric)} ${before} ${after}`;
    const runs = this.paired.get(key) ?? new PairedRuns(this, metric, before, after);
    this.paired.set(key, runs);
    return runs;
  }

  /** A run that this metric has not used yet. Another metric of its group may have made it. */
  async next(metric: Metric, side: Side): Promise<Measurement> {
    const [runsKey, usedKey] = [`${groupKey(metric)} ${side.commit}`, `${metric.name} ${side.commit}`];
    const runs = this.singles.get(runsKey) ?? [];
    const index = this.used.get(usedKey) ?? 0;
    runs[index] ??= await this.run(metric, side);
    this.singles.set(runsKey, runs);
    this.used.set(usedKey, index + 1);
    return runs[index];
  }

  /** A fresh run, repeated if it fails. */
  async run(metric: Metric, side: Side, seed = this.seed()): Promise<Measurement> {
    const run = () => this.runOnce(metric, side, seed);
    const first = await run();
    const last = await this.retry(side, first, run, (result, tries) => this.mayRetry(metric, side, result, tries));
    if ("reason" in last) throw new CandidateFailed(last);
    if ("reason" in first) this.noteFlake(first.metric ?? metric, side.commit, first.reason);
    return last;
  }

  async runOnce(metric: Metric, side: Side, seed = this.seed()): Promise<Measurement | Failure> {
    const group = this.groupOf(metric);
    let result = await this.host.run(group, side, seed);
    // Ctrl+Z or a machine that slept spoils a time, and trips a test's own timeouts.
    if ("scores" in result && result.suspended) result = await this.host.run(group, side, seed);
    if ("scores" in result) result = this.checkAgainstBaseline(group, result);
    if ("scores" in result && side.commit === this.candidate?.commit) this.passedOnCandidate.add(groupKey(metric));
    return result;
  }

  /** Failures are returned, since a sliced run alone never fails an attempt. */
  async runSliced(metric: Metric, sides: Side[], oneCore: boolean): Promise<(Measurement | Failure)[]> {
    const group = this.groupOf(metric);
    const results = await this.host.runSliced(group, sides, this.seed(), oneCore);
    return results.map((result) => ("scores" in result ? this.checkAgainstBaseline(group, result) : result));
  }

  /** A fresh checkout compiles and caches during its first run, which would count against its commit. */
  async warmUp(metric: Metric, side: Side): Promise<void> {
    const state = this.stateOf(metric);
    const timesItself = state?.noise && !metric.format && !state.costly && state.ms < CHEAP_MS;
    if (!(metric.measure || timesItself) || !this.host.isCold(metric, side)) return;
    await this.run(metric.measure === "instructions" ? { ...metric, measure: "time" } : metric, side);
  }

  /** A second try must not meet another agent's server, nor pass on what the first one left. */
  async retry<T>(side: Side, first: T, run: () => Promise<T>, again: (last: T, tries: number) => unknown): Promise<T> {
    let last = first;
    for (let tries = 1; await again(last, tries); tries++) {
      await this.context.quiet();
      this.host.invalidate(side.checkout);
      last = await run();
    }
    return last;
  }

  /** Whether the metric has been seen to flake on a commit that was accepted. */
  isFlaky(metric: Metric): boolean {
    const onAccepted = (flake: Flake) => !flake.onCandidate && groupKey(flake.metric) === groupKey(metric);
    return Boolean(this.stateOf(metric)?.flaky) || this.flakes.some(onAccepted);
  }

  noteFlake(metric: Metric, commit: string, what: string): void {
    this.flakes.push({ metric, onCandidate: commit === this.candidate?.commit, what });
  }

  private groupOf(metric: Metric): MetricGroup {
    const others = this.metrics.filter((other) => other.name !== metric.name && groupKey(other) === groupKey(metric));
    return [metric, ...others];
  }

  private async mayRetry(metric: Metric, side: Side, failure: Measurement | Failure, tries: number): Promise<boolean> {
    if ("scores" in failure) return false;
    if (side.commit !== this.candidate?.commit) return this.stopUnlessWorthRetrying(metric, side, failure, tries);
    const suspect = () => this.isFlaky(metric) || this.passedOnCandidate.has(groupKey(metric));
    // A hang is slow to repeat, and a change that hangs is common.
    if (failure.kind === "timeout") return tries === 1 && suspect();
    if (tries === 2 && failure.metric) {
      // If the incumbent now fails too, the machine is at fault, and this stops the run.
      await this.run(metric, this.assign(this.candidate.base, this.candidate.commit)[0]);
    }
    return tries === 1 || (tries < TRIES && suspect());
  }

  private stopUnlessWorthRetrying(metric: Metric, { commit }: Side, failure: Failure, tries: number): true {
    const place = `commit ${commit.slice(0, 7)}`;
    // A metric that has never worked is more likely broken than unlucky, unless it ran and reported a failure.
    const hasWorked = this.stateOf(metric) ?? this.firstRuns.has(metric.name);
    if (tries < TRIES && (hasWorked || failure.kind === "exit")) {
      const whose = this.candidate ? ", the base" : "";
      this.context.report.warn(`On ${place}${whose}, ${failure.reason}. Trying again.`);
      return true;
    }
    throw new CannotMeasure(commit, failure);
  }

  /** Fails a run that lost part of what the baseline had. Benchmarks that are new since then do not count. */
  private checkAgainstBaseline(group: MetricGroup, run: Measurement): Measurement | Failure {
    const checked = { ...run, scores: { ...run.scores } };
    for (const metric of group) {
      const first = this.firstRuns.get(metric.name) ?? run;
      this.firstRuns.set(metric.name, first);
      const state = this.stateOf(metric);
      const tolerated = state?.failedStages ?? first.failedStages?.map(({ command }) => command) ?? [];
      const stage = run.failedStages?.find(({ command }) => !tolerated.includes(command));
      if (stage) {
        const problem = `failed: ${describeStage(stage)}, and passed on the baseline`;
        return failureOf(metric, problem, "Make that command exit 0.", run.output);
      }

      const [report, expected] = [run.reports?.[metric.name], state?.report ?? first.reports?.[metric.name]];
      if (!report || !expected) continue;
      const names = Object.keys(expected.benchmarks);
      const missing = names.filter((name) => report.unit !== expected.unit || !Object.hasOwn(report.benchmarks, name));
      if (missing.length > 0) {
        const added = Object.keys(report.benchmarks).filter((name) => !names.includes(name));
        const instead = added.length > 0 ? `, but ${oneLine(added.join(", "), 300)}` : "";
        const problem = `no longer reports the benchmark ${oneLine(missing.join(", "), 300)}${instead}`;
        return failureOf(metric, problem, "Restore it, or leave it out with select.");
      }
      checked.scores[metric.name] = geometricMean(names.map((name) => report.benchmarks[name] ?? 0));
    }
    return checked;
  }
}

/** A commit that is no candidate cannot be measured. The run stops, and can be resumed. */
export class CannotMeasure extends RunStopped {
  constructor(
    readonly commit: string,
    readonly failure: Failure,
  ) {
    super("metric-failed", describeFailure(`commit ${commit.slice(0, 7)}`, failure));
  }
}

export function describeFailure(place: string, { reason, metric, output, cure }: Failure): string {
  const lines = [
    `Cannot measure ${place}: ${reason}.`,
    metric && `$ ${metric.command}`,
    clip(output, 4000, 0.2),
    `${cure} Then run the same command again.`,
  ];
  return printable(lines.filter(Boolean).join("\n"));
}

/** Metrics with the same key share their runs. */
export function groupKey({ command, measure, format }: Metric): string {
  return JSON.stringify([command, measure, format]);
}
