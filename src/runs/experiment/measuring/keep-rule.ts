import type { Verdict } from "../../../core/verdict.ts";
import type { Candidate, Judge, Standing } from "../../job.ts";
import type { Metric } from "../experiment.ts";
import { calibrate, catchUp } from "./calibration.ts";
import { decide } from "./chain.ts";
import { conclusion } from "./conclusion.ts";
import type { Finding } from "./finding.ts";
import type { Meter } from "./meter.ts";
import { onPlainScale } from "./noise.ts";
import { outlook } from "./outlook.ts";
import { failedVerdict, measuredVerdict } from "./reasons.ts";
import { CandidateFailed, Rig, type RuleContext } from "./rig.ts";
import { RECENT_RUNS, type State, settingsOf, stateSchema, type Track, type Tracked } from "./track.ts";

/** The judge of an experiment, as docs/keep-rule.md describes it. It reaches the machine only through its meter. */
export class KeepRule implements Judge {
  private state: State | undefined;

  constructor(
    private readonly metrics: Metric[],
    private readonly meter: Meter,
    private readonly context: RuleContext,
  ) {
    this.state = stateSchema.safeParse(context.state.load()).data;
  }

  async baseline(incumbent: string): Promise<void> {
    this.kept(incumbent);
    const known = this.state?.incumbent;
    const rig = new Rig(this.meter, this.context);
    const tracks: Track[] = [];
    for (const metric of this.metrics) {
      const earlier = known?.tracks.find(({ name, command }) => name === metric.name && command === metric.command);
      const valid = known?.commit === incumbent && earlier?.settings === settingsOf(metric);
      const track = valid ? earlier : await calibrate(rig, metric, incumbent);
      tracks.push({ ...track, start: earlier?.start ?? track.start });
    }
    this.save({ incumbent: { commit: incumbent, tracks } });
    for (const line of outlook(this.chain())) this.context.report.say(line);
  }

  /**
   * The baseline of a judge that is one of several. Others may have kept commits since it last measured: it takes
   * their word for each metric's best commit, keeps the noise that it knows, and measures the scores itself.
   */
  async follow(incumbent: string, bests: Record<string, string>): Promise<void> {
    this.kept(incumbent);
    const isKnown = (metric: Metric, { name, command, settings }: Track) =>
      name === metric.name && command === metric.command && settings === settingsOf(metric);
    if (!this.metrics.every((metric) => this.state?.incumbent.tracks.some((track) => isKnown(metric, track)))) {
      await this.baseline(incumbent);
    }
    const rig = new Rig(this.meter, this.context);
    const from = this.state?.incumbent.commit;
    const tracks: Track[] = [];
    for (const tracked of this.chain()) {
      tracks.push(await catchUp(rig, tracked, { from, incumbent, best: bests[tracked.metric.name] ?? incumbent }));
    }
    this.save({ incumbent: { commit: incumbent, tracks } });
  }

  async judge(candidate: Candidate, agentMs: number): Promise<Verdict> {
    if (this.state?.incumbent.commit !== candidate.base) await this.baseline(candidate.base);
    const chain = this.chain();
    let proposed: State["proposed"];
    try {
      const decision = await decide(new Rig(this.meter, this.context, candidate.commit), chain, candidate, agentMs);
      const { commit } = candidate;
      if (decision.keep) proposed = { commit, tracks: decision.findings.map((finding) => advanced(finding, commit)) };
      return measuredVerdict(decision);
    } catch (error) {
      if (error instanceof CandidateFailed) return failedVerdict(error.failure);
      throw error;
    } finally {
      this.save({ incumbent: { commit: candidate.base, tracks: chain.map(({ track }) => track) }, proposed });
    }
  }

  kept(commit: string): void {
    if (this.state?.proposed?.commit === commit) this.save({ incumbent: this.state.proposed });
  }

  standing(): Standing[] {
    return this.chain().map(({ metric: { name, direction, holdout }, track: { start, current } }) => {
      return { metric: name, direction, holdout, start, current };
    });
  }

  conclude(start: string, incumbent: string): Promise<string[]> {
    return conclusion(new Rig(this.meter, this.context), this.chain(), start, incumbent);
  }

  private chain(): Tracked[] {
    return this.metrics.flatMap((metric) => {
      const track = this.state?.incumbent.tracks.find(({ name }) => name === metric.name);
      return track ? { metric, track } : [];
    });
  }

  private save(state: State): void {
    this.state = state;
    this.context.state.save(state);
  }
}

/** A metric's track once the candidate is the incumbent. */
function advanced({ track, comparison: { after }, newBest, scores, ms }: Finding, commit: string): Track {
  return {
    ...track,
    current: after,
    recent: scores.slice(-RECENT_RUNS),
    best: newBest ? { commit, score: after } : track.best,
    ms,
    noise: track.noise && after <= 0 ? onPlainScale(track.noise, track.current) : track.noise,
  };
}
