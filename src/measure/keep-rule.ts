import type { JudgeContext } from "../checkouts/judge-context.ts";
import type { CheckoutConfig, Criteria } from "../core/criteria.ts";
import { type Candidate, type Contribution, IncumbentMoved, type Judge } from "../core/judge.ts";
import type { Metric } from "../core/metric.ts";
import { RunStopped } from "../core/stop.ts";
import { type Comparison, FRESH_TOTAL, type Standing, type Verdict } from "../core/verdict.ts";
import { calibrate, catchUp, requireLongEnough } from "./baseline.ts";
import { measureContribution } from "./contribution.ts";
import { outputOf } from "./curves.ts";
import { decide, withStableMetrics } from "./decision.ts";
import type { Failure } from "./instruments/instrument.ts";
import { checkoutHost, type MetricHost } from "./metric-host.ts";
import { CandidateFailed, MetricRunner, type RuleContext } from "./metric-runner.ts";
import {
  type CalibratedMetric,
  isExpensive,
  type MetricState,
  READING,
  SLOW_MS,
  type State,
  startAt,
  stateSchema,
  withScore,
  withStates,
} from "./metric-state.ts";
import { RecordedRuns } from "./recorded-runs.ts";
import { Slots } from "./slots.ts";
import { isUnaffected } from "./unaffected.ts";
import {
  describeBaseline,
  describeComparison,
  describeIdeas,
  failedVerdict,
  measuredVerdict,
  measuringMs,
  standingOf,
} from "./verdict.ts";

type Preparation = Pick<CheckoutConfig, "setup" | "build">;

/** The keep rule on real checkouts and commands. */
export function experimentJudge(
  { metrics, checkout }: Pick<Criteria, "metrics" | "checkout">,
  context: JudgeContext,
): KeepRule {
  const slots = context.slots?.map((slot) => ({
    name: Object.entries(slot.env)
      .map((entry) => entry.join("="))
      .join(" "),
    host: checkoutHost(context, slot),
  }));
  const host = checkoutHost(context, { env: context.slots?.[0]?.env ?? {}, checkouts: context.checkouts });
  return new KeepRule(metrics, host, context, checkout, slots && new Slots(slots, context.report));
}

/** The judge of an experiment, as docs/measuring.md describes it. It reaches the machine only through its `MetricHost`. */
export class KeepRule implements Judge {
  private readonly metrics: Metric[];
  private saved: State | undefined;
  /** A would-be keep may wait for its agent to mend a commit, while other candidates are judged. */
  private proposals: State["incumbent"][] = [];
  private readonly runs: RecordedRuns;

  constructor(
    metrics: Metric[],
    private readonly host: MetricHost,
    private readonly context: RuleContext,
    private readonly preparation: Preparation = {},
    private readonly slots?: Slots,
  ) {
    this.metrics = [...metrics, ...metrics.flatMap(clockGuard)];
    const state = context.state.load();
    this.saved = stateSchema.safeParse(state).data;
    this.runs = new RecordedRuns(state, () => this.save(this.saved));
  }

  baseline(incumbent: string): Promise<void> {
    return this.slots?.use((host) => this.calibrate(incumbent, host)) ?? this.calibrate(incumbent, this.host);
  }

  private async calibrate(incumbent: string, host: MetricHost): Promise<void> {
    this.kept(incumbent);
    const known = this.saved?.incumbent;
    const purpose = this.purposeOf(incumbent);
    const runner = new MetricRunner(host, this.context, this.metrics, [], undefined, {
      recorder: this.runs.for(purpose),
    });
    const tracks: MetricState[] = [];
    for (const metric of this.metrics) {
      const earlier = known?.tracks.find(({ name }) => name === metric.name);
      const valid = earlier && known?.commit === incumbent && this.fits(metric, earlier);
      if (valid && !earlier.stale && earlier.reading === READING) {
        tracks.push(earlier);
        continue;
      }
      const [settings, source] = [settingsOf(metric), this.sourceOf(metric)];
      const comparable = earlier?.command === metric.command && (earlier.source ?? source) === source;
      let state: MetricState = { ...(await calibrate(runner, metric, incumbent)), settings, source, reading: READING };
      // A run that has made its command this fast is not at fault.
      if (!comparable) requireLongEnough(metric, incumbent, state.timing ? state.current : state.ms);
      state.output = this.outputOf(runner, { metric, state }, incumbent);
      state.startCurve = comparable ? earlier.startCurve : state.output?.curve;
      if (comparable)
        state.start = known?.commit === incumbent ? startAt(metric, earlier, state.current) : earlier.start;
      // Losses must not add up across a new calibration.
      if (valid) state.suiteLosses = earlier.suiteLosses;
      if (valid)
        state = await catchUp(runner, { metric, state }, { from: incumbent, incumbent, best: earlier.best.commit });
      tracks.push(state);
    }
    this.runs.forget(purpose);
    this.save({ incumbent: { commit: incumbent, tracks } });
    this.recordFlakes(runner);
    const { costs, deadline, report } = this.context;
    const ideas = deadline ? describeIdeas(this.chain(), deadline - Date.now(), this.slots?.all.length) : [];
    for (const line of [...describeBaseline(this.chain(), costs), ...ideas]) report.say(line);
  }

  /**
   * The baseline of a judge that is one of several. Others may have kept commits since it last measured: it takes
   * each metric's best commit from them, keeps its own noise estimate, and measures the scores itself.
   */
  async follow(incumbent: string, bests: Record<string, string>): Promise<void> {
    this.kept(incumbent);
    const usable = this.chain().filter(({ metric, state }) => this.fits(metric, state) && state.reading === READING);
    if (usable.length < this.metrics.length) await this.baseline(incumbent);
    const runner = this.runner();
    const from = this.saved?.incumbent.commit;
    const tracks: MetricState[] = [];
    for (const calibrated of this.chain()) {
      const best = bests[calibrated.metric.name] ?? incumbent;
      tracks.push(await catchUp(runner, calibrated, { from, incumbent, best }));
    }
    this.save({ incumbent: { commit: incumbent, tracks } });
  }

  async judge(candidate: Candidate, agentMs: number): Promise<Verdict> {
    const { slots, context } = this;
    if (this.saved?.incumbent.commit !== candidate.base || this.chain().some(({ state }) => state.stale))
      await this.baseline(candidate.base);
    if (!slots) return this.judgeOn(this.host, candidate, agentMs);
    const inSlot = () => slots.use((host) => this.judgeOn(host, candidate, agentMs));
    const verdict = await (context.aside?.(inSlot) ?? inSlot());
    if (verdict.status === "kept" && this.saved?.incumbent.commit !== candidate.base) throw new IncumbentMoved();
    return verdict;
  }

  /** A discard stands if the incumbent moves during its last run. No further run starts against the old one. */
  private async judgeOn(host: MetricHost, candidate: Candidate, agentMs: number): Promise<Verdict> {
    const { base, commit } = candidate;
    const hasMoved = () => this.saved?.incumbent.commit !== base;
    const chain = this.chain();
    const runner = new MetricRunner(host, this.context, this.metrics, this.saved?.incumbent.tracks, candidate, {
      recorder: this.runs.for(this.purposeOf(base, commit)),
      judgesAttempt: true,
      hasOtherSlot: () => (this.slots?.usable.length ?? 0) > 1,
      beforeRun() {
        if (hasMoved()) throw new IncumbentMoved();
      },
    });
    const withOutputs = (verdict: Verdict, failure?: Failure): Verdict => {
      const outputs = chain.flatMap((each) => this.outputOf(runner, each, commit, failure) ?? []);
      return outputs.length > 0 ? { ...verdict, outputs } : verdict;
    };
    let proposed: State["proposed"];
    try {
      let decision = await decide(runner, chain, candidate, agentMs);
      if (candidate.sideStep && !decision.keep) decision = await withStableMetrics(decision, runner, chain, candidate);
      const tracks = decision.results.map(
        ({ metric, state, comparison: { before, after }, sinceBest, newBest, scores, ms, timing, suiteLosses }) => {
          const flaky = runner.flakes.findLast((flake) => flake.metric.name === metric.name)?.what ?? state.flaky;
          // A change that called for another method of timing is calibrated afresh once it is the incumbent.
          const stale = state.stale || timing !== undefined;
          const next = {
            ...state,
            start: sinceBest ? state.start : startAt(metric, state, before),
            ms,
            flaky,
            suiteLosses,
            stale,
            output: this.outputOf(runner, { metric, state }, commit),
          };
          return withScore(next, after, scores, newBest ? { commit, score: after } : state.best);
        },
      );
      if (decision.keep) proposed = { commit, tracks };
      if (proposed) this.proposals = [proposed, ...this.proposals].slice(0, 50);
      return withOutputs(measuredVerdict(decision, runner.flakes));
    } catch (error) {
      if (error instanceof CandidateFailed) return withOutputs(failedVerdict(error.failure), error.failure);
      throw error;
    } finally {
      if (!hasMoved()) this.save({ incumbent: { commit: base, tracks: chain.map(({ state }) => state) }, proposed });
      this.recordFlakes(runner);
    }
  }

  async unaffectedBy(broken: string): Promise<string[]> {
    const runner = this.runner();
    const names: string[] = [];
    for (const { metric, state } of this.chain()) {
      if (state.costly || metric.vetoOnly) continue;
      if (await isUnaffected(runner, metric, broken, state)) names.push(`metric ${metric.name}`);
    }
    return names;
  }

  contribution(before: string, after: string, isClear: (found: Contribution) => boolean) {
    const runner = this.runner({ base: after, commit: before, changed: [] });
    return measureContribution(runner, this.chain(), [before, after], isClear);
  }

  costMs(): number {
    return measuringMs(this.chain(), "usual");
  }

  kept(commit: string): void {
    const proposed = [this.saved?.proposed, ...this.proposals].find((each) => each?.commit === commit);
    if (!proposed) return;
    this.save({ incumbent: proposed });
    this.proposals = [];
  }

  standing(): Standing[] {
    return standingOf(this.chain());
  }

  /** Measured afresh: the gains on record would overstate the total, since each was kept partly for its luck. */
  async conclude(start: string, incumbent: string): Promise<string[]> {
    const runner = this.runner(undefined, this.slots?.usable[0]?.host);
    const lines: string[] = [];
    for (const calibrated of this.chain()) {
      if (start === incumbent || calibrated.metric.vetoOnly || calibrated.metric.onlyLimit) continue;
      try {
        const total = await measureTotal(runner, calibrated, start, incumbent);
        lines.push(FRESH_TOTAL + describeComparison(total));
      } catch (error) {
        // The results are safe on the branch, and a metric that was added later may not run at the start.
        if (!(error instanceof RunStopped && error.reason === "metric-failed")) throw error;
        lines.push(`No total for ${calibrated.metric.name}. ${error.message.split("\n")[0]}`);
      }
    }
    return lines;
  }

  private chain(): CalibratedMetric[] {
    return withStates(this.metrics, this.saved?.incumbent.tracks);
  }

  private runner(candidate?: Candidate, host = this.host): MetricRunner {
    return new MetricRunner(host, this.context, this.metrics, this.saved?.incumbent.tracks, candidate);
  }

  /** Runs on record serve only for the same commits and settings. */
  private purposeOf(...commits: string[]): string {
    return JSON.stringify([commits, this.metrics.map((metric) => [metric.name, this.sourceOf(metric)])]);
  }

  /** What a commit's failed run, or else its first, printed. Only for a metric that is expensive, or is stopped early. */
  private outputOf(runner: MetricRunner, { metric, state }: CalibratedMetric, commit: string, failure?: Failure) {
    const run = failure?.metric?.command === metric.command ? failure : runner.runsOf(metric, commit)[0];
    const isWanted = isExpensive(metric, state) || metric.earlyStop;
    return run && isWanted ? outputOf(metric, this.metrics, run) : undefined;
  }

  /** Whether the state was calibrated with the settings that the metric has now. */
  private fits(metric: Metric, { command, settings, source = "" }: MetricState): boolean {
    return command === metric.command && settings === settingsOf(metric) && source === this.sourceOf(metric);
  }

  private sourceOf({ measure, format, select, serve }: Metric): string {
    const parts = [
      measure,
      format,
      select,
      this.preparation.setup,
      this.preparation.build,
      ...(serve ? [serve.run] : []),
    ];
    return parts.some(Boolean) ? JSON.stringify(parts) : "";
  }

  /** A flake on an accepted commit is a fact about the machine, which later verdicts allow for. */
  private recordFlakes({ flakes }: MetricRunner): void {
    for (const { metric, state } of this.chain()) {
      const flake = flakes.findLast((each) => each.metric.name === metric.name && !each.onCandidate);
      if (!flake || !this.saved) continue;
      if (!state.flaky) this.context.report.warn(`${metric.name} is flaky: ${flake.what}. Pawl repeats its bad runs.`);
      state.flaky = flake.what;
      this.save(this.saved);
    }
  }

  private save(saved: State | undefined): void {
    this.saved = saved;
    this.context.state.save({ ...saved, ...(this.runs.all.length > 0 && { runs: this.runs.all }) });
  }
}

function settingsOf(metric: Metric): string {
  return JSON.stringify([metric.direction, metric.noise?.value, metric.noise?.relative]);
}

/** Instruction counts miss caches and waiting, so a keep by them must not be slower by the clock. */
function clockGuard({ name, command, direction, timeoutMs, holdout, measure, serve }: Metric): Metric[] {
  if (measure !== "instructions" || direction !== "minimize") return [];
  return [
    { name: `${name} by the clock`, command, direction, timeoutMs, holdout, serve, measure: "time", vetoOnly: true },
  ];
}

async function measureTotal(
  runner: MetricRunner,
  { metric, state }: CalibratedMetric,
  from: string,
  to: string,
): Promise<Comparison> {
  const paired = runner.pairedRuns(metric, from, to);
  const isSlow = state.costly || state.ms > SLOW_MS || metric.measure === "instructions";
  const pairs = !state.noise || isExpensive(metric, state) ? 1 : isSlow ? 2 : 8;
  while (paired.runs.length < pairs) {
    if (paired.runs.length === pairs / 2) paired.swap();
    await paired.measure();
  }
  const [pair] = paired.pairs(metric);
  return state.noise || !pair ? paired.comparison(metric) : { metric: metric.name, ...pair, pairs, unit: state.unit };
}
