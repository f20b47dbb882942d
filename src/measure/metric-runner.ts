import { describeObstacle, describeStage } from "../checkouts/executor.ts";
import type { JudgeContext } from "../checkouts/judge-context.ts";
import { formatDuration, LONGEST, MINUTE, SECOND } from "../core/duration.ts";
import type { Candidate } from "../core/judge.ts";
import type { Metric } from "../core/metric.ts";
import { RunStopped } from "../core/stop.ts";
import { oneLine } from "../core/text.ts";
import { cutsFor } from "./curves.ts";
import { geometricMean, requestsFailed } from "./instruments/benchmark-report.ts";
import { type Failure, failureOf, type Measurement, type MetricGroup, type Side } from "./instruments/instrument.ts";
import type { MetricHost } from "./metric-host.ts";
import { isExpensive, type MetricState } from "./metric-state.ts";
import { PairedRuns } from "./paired-runs.ts";
import type { RunRecorder } from "./recorded-runs.ts";

export type RuleContext = Pick<
  JudgeContext,
  "state" | "report" | "quiet" | "random" | "costs" | "deadline" | "pause" | "aside"
>;

/** What only the keep rule asks of a runner. */
interface RunnerOptions {
  recorder?: RunRecorder;
  /** Set if the candidate's base is the incumbent, whose failure is then taken for an outage. */
  judgesAttempt?: boolean;
  /** Whether another slot may do better, so that an outage is not waited for. */
  hasOtherSlot?(): boolean;
  /** Called before each run, and may throw. */
  beforeRun?(): void;
}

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
/** In an outage, the waits double from the first to the longest. */
const OUTAGE = { firstMs: 5 * SECOND, longestMs: 5 * MINUTE, totalMs: 30 * MINUTE };
/** How many times the incumbent's time an expensive run may take, if the doc sets no limit. */
const PATIENCE = 3;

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
  private outageMs = 0;

  constructor(
    readonly host: MetricHost,
    readonly context: Omit<RuleContext, "state">,
    private readonly metrics: Metric[],
    private readonly states: MetricState[] = [],
    private readonly candidate?: Pick<Candidate, "base" | "commit" | "sideStep">,
    private readonly options: RunnerOptions = {},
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

  /** The single runs so far of a commit, by any metric with this one's command. */
  runsOf(metric: Metric, commit: string): Measurement[] {
    return this.singles.get(`${groupKey(metric)} ${commit}`) ?? [];
  }

  /** A fresh run, repeated if it fails. */
  async run(metric: Metric, side: Side, seed = this.seed()): Promise<Measurement> {
    const run = () => this.runOnce(metric, side, seed);
    const outageMs = this.outageMs;
    const first = await run();
    const last = await this.retry(side, first, run, (result, tries) => this.mayRetry(metric, side, result, tries));
    const metOutage = this.outageMs > outageMs;
    if ("reason" in last && metOutage) return this.run(metric, side, seed);
    if ("reason" in last) throw new CandidateFailed(last);
    if ("reason" in first && !metOutage) this.noteFlake(first.metric ?? metric, side.commit, first.reason);
    return last;
  }

  async runOnce(metric: Metric, side: Side, seed = this.seed()): Promise<Measurement | Failure> {
    const group = this.groupOf(metric);
    const key = `${groupKey(metric)} ${side.commit}`;
    let result = this.options.recorder?.take(key) ?? (await this.runAndRecord(group, side, seed, key));
    if ("scores" in result) result = this.checkAgainstBaseline(group, result, side.commit);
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

  private async runAndRecord(group: MetricGroup, side: Side, seed: number, key: string) {
    const [metric] = group;
    this.options.beforeRun?.();
    const { commit, sideStep } = this.candidate ?? {};
    // A step of a side line may be worse, and a run that confirms a gain must reach its end.
    const isFirst = side.commit === commit && !sideStep && !this.passedOnCandidate.has(groupKey(metric));
    const cuts = isFirst && this.options.judgesAttempt ? cutsFor(group, this.states) : undefined;
    let result = await this.host.run(group, side, seed, cuts);
    // Ctrl+Z or a machine that slept spoils a time, and trips a test's own timeouts.
    if ("scores" in result && result.suspended) result = await this.host.run(group, side, seed, cuts);
    if ("scores" in result && isExpensive(metric, { ms: result.ms, costly: result.costUsd > 0 }))
      this.options.recorder?.add(key, result);
    return result;
  }

  private groupOf(metric: Metric): MetricGroup {
    const others = this.metrics.filter((other) => other.name !== metric.name && groupKey(other) === groupKey(metric));
    const state = this.stateOf(metric);
    if (!isExpensive(metric, state)) return [metric, ...others];
    const longest = metric.timeoutIsDefault ? Math.min(LONGEST, PATIENCE * (state?.ms ?? LONGEST)) : 0;
    return [{ ...metric, expensive: true, timeoutMs: Math.max(metric.timeoutMs, longest) }, ...others];
  }

  private async mayRetry(metric: Metric, side: Side, failure: Measurement | Failure, tries: number): Promise<boolean> {
    if ("scores" in failure) return false;
    if (side.commit !== this.candidate?.commit) return this.stopUnlessWorthRetrying(metric, side, failure, tries);
    const suspect = () => this.isFlaky(metric) || this.passedOnCandidate.has(groupKey(metric));
    if (failure.kind === "nan" || failure.kind === "behind") return false;
    const [incumbent] = this.assign(this.candidate.base, this.candidate.commit);
    const state = this.stateOf(metric);
    if (state && failure.metric && isExpensive(metric, state)) {
      // A quick failure is cheap to repeat, and the incumbent need only outlast it. A hang may be a queue that is stuck.
      const isQuick = failure.ms !== undefined && failure.ms < state.ms / 4;
      if (tries === 1 && (isQuick || suspect())) return true;
      const timeoutMs = 2 * (failure.ms ?? 0) + 10 * SECOND;
      const trial = isQuick ? { ...metric, timeoutMs, timeoutIsDefault: false } : metric;
      const result = await this.runOnce(trial, incumbent);
      if ("scores" in result || (isQuick && result.kind === "timeout")) return false;
      // Whether it was an outage or a flake, the candidate is not to blame.
      await this.run(metric, incumbent);
      return tries < TRIES;
    }
    // A hang is slow to repeat, and a change that hangs is common.
    if (failure.kind === "timeout") return tries === 1 && suspect();
    // If the incumbent now fails too, the machine is at fault.
    if (tries === 2 && failure.metric) await this.run(metric, incumbent);
    return tries === 1 || (tries < TRIES && suspect());
  }

  private async stopUnlessWorthRetrying(metric: Metric, { commit }: Side, failure: Failure, tries: number) {
    const place = `commit ${commit.slice(0, 7)}`;
    // A metric that has never worked is more likely broken than unlucky, unless it ran and reported a failure.
    const hasWorked = this.stateOf(metric) ?? this.firstRuns.has(metric.name);
    if (tries < TRIES && (hasWorked || failure.kind === "exit")) {
      const whose = this.candidate ? ", the base" : "";
      this.context.report.warn(`On ${place}${whose}, ${failure.reason}. Trying again.`);
      return true;
    }
    const { pause, deadline = Number.POSITIVE_INFINITY, report } = this.context;
    const left = Math.min(OUTAGE.totalMs - this.outageMs, deadline - Date.now());
    const ms = Math.min(OUTAGE.firstMs * 2 ** (tries - TRIES), OUTAGE.longestMs, left);
    if (!pause || !this.options.judgesAttempt || this.options.hasOtherSlot?.() || ms < SECOND)
      throw new CannotMeasure(commit, failure);
    const lastWords = !metric.holdout && oneLine(failure.output.split("\n").at(-1) ?? "");
    const cause = `On ${place}, which passed earlier, ${failure.reason}${lastWords ? ` (${lastWords})` : ""}`;
    report.warn(`${cause}. That may be an outage. Trying again in ${formatDuration(ms)}.`);
    await pause(ms);
    this.outageMs += ms;
    return true;
  }

  /** Fails a run that lost part of what the baseline had. Benchmarks that are new since then do not count. */
  private checkAgainstBaseline(group: MetricGroup, run: Measurement, commit?: string): Measurement | Failure {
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
      if (report.failed && !expected.failed && commit === this.candidate?.commit)
        return requestsFailed(metric, report.failed, run.output);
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
  return describeObstacle(`Cannot measure ${place}: ${reason}`, metric?.command, output, cure);
}

/** Metrics with the same key share their runs. */
export function groupKey({ command, measure, format }: Metric): string {
  return JSON.stringify([command, measure, format]);
}
