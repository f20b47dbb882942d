// Records real pairs, and replays them through the product's own rule, to get error rates from thousands of verdicts.
import { join } from "node:path";
import { Checkout, checkoutSource } from "../../src/checkouts/checkout.ts";
import { compareCommits, OutOfTime } from "../../src/jobs/compare/compare.ts";
import { KeepRule } from "../../src/measure/keep-rule.ts";
import { checkoutHost } from "../../src/measure/metric-host.ts";
import { MetricRunner } from "../../src/measure/metric-runner.ts";
import { PairedRuns } from "../../src/measure/paired-runs.ts";
import { requireRepository } from "../../src/platform/repository.ts";
import { metric, percent, ruleContext } from "../../test/measure/simulation.ts";
import { seeded } from "../../test/support/random.ts";

export const VERDICT_MS = 40_000;

/** Pairs of `main` and `branch` by the method that Pawl chooses, with a plain pair after every `plainEvery`. */
export async function recordPairs(repo, { run, build }, branch, count, plainEvery = Number.POSITIVE_INFINITY) {
  const repository = await requireRepository(repo.dir, repo.env);
  const source = await checkoutSource(repository, { build, link: [] }, repo.env, join(repo.base, `record-${branch}`));
  const checkouts = [new Checkout(source, "a"), new Checkout(source, "b")];
  const host = checkoutHost({ checkouts, signal: new AbortController().signal, spend() {}, requireBudget() {} });
  const time = metric("time", "minimize", { command: run, measure: "time" });
  const runner = new MetricRunner(host, ruleContext(Math.random), [time]);
  const commits = ["main", branch].map((name) => repo.git("rev-parse", name));
  const paired = new PairedRuns(runner, time, ...commits);
  const plain = [];
  for (let n = 1; paired.runs.length < count; n++) {
    await paired.measure();
    if (n % plainEvery === 0) {
      const [before, after] = runner.assign(...commits);
      plain.push([await runner.run(time, before), await runner.run(time, after)]);
    }
    if (n === count / 2) paired.swap();
  }
  const brief = (pairs) => pairs.map((pair) => pair.map(({ scores, ms, usage }) => ({ scores, ms, usage })));
  return { method: paired.method, pairs: brief(paired.runs), plain: brief(plain) };
}

/**
 * Draws recorded pairs at random, either way round, so that the chance mean of a few dozen pairs is no true change.
 * A commit is a name and the share of the work that it has left, as in `other:0.95`.
 */
class ReplayHost {
  elapsedMs = 0;
  limitMs = Number.POSITIVE_INFINITY;

  constructor(recording, random) {
    Object.assign(this, { recording, random });
  }

  holds() {}
  invalidate() {}
  isCold = () => false;
  bestMethod = () => "sliced-one-core";

  async run(_, { commit }, seed) {
    const { plain } = this.recording;
    return this.scaled(plain[seed % plain.length][commit.startsWith("base") ? 0 : 1], commit);
  }

  async runSliced(_, sides) {
    const { pairs } = this.recording;
    const pair = pairs[Math.floor(this.random() * pairs.length)];
    const first = Number(this.random() < 0.5);
    return sides.map(({ commit }, i) => this.scaled(pair[(first + i) % 2], commit));
  }

  scaled({ scores, ms, usage }, commit) {
    const share = Number(commit.split(":")[1]);
    this.elapsedMs += ms * share;
    if (this.elapsedMs > this.limitMs) throw new OutOfTime();
    const scaledUsage = { ...usage, netMs: usage.netMs * share };
    return { scores: { time: scores.time * share }, ms: ms * share, costUsd: 0, usage: scaledUsage };
  }
}

/** Verdicts on a change of `gain` percent with `min_gain` at `size`, by `compare` and by an experiment. */
export async function replay(recording, size, gain, verdicts) {
  const random = seeded(1);
  const time = metric("time", "minimize", { measure: "time", minGain: percent(size) });
  const [base, commit] = ["base:1", `other:${1 - gain / 100}`];
  const outcome = (better, comparison) => {
    const [low, high] = comparison?.interval?.map((bound) => bound / comparison.before - 1) ?? [-1, 1];
    return { better, pairs: comparison?.pairs ?? 0, holds: low <= -gain / 100 && -gain / 100 <= high };
  };
  const results = { compare: [], experiment: [] };
  let rule;
  const host = new ReplayHost(recording, random);
  for (let n = 0; n < verdicts; n++) {
    const limited = Object.assign(new ReplayHost(recording, random), { limitMs: VERDICT_MS });
    const runner = new MetricRunner(limited, ruleContext(random), [time], [], { base, commit });
    const { verdict, comparison } = await compareCommits(runner, time, base, commit);
    results.compare.push(outcome(verdict === "better", comparison));

    if (n % 10 === 0) {
      rule = new KeepRule([time], host, ruleContext(random));
      await rule.baseline(base);
    }
    host.elapsedMs = 0;
    const { status, comparisons } = await rule.judge({ base, commit, changed: [] }, 0);
    // An experiment has no time limit, so a gain that took longer counts as missed, and a false keep still counts.
    results.experiment.push(outcome(status === "kept" && (gain === 0 || host.elapsedMs <= VERDICT_MS), comparisons[0]));
  }
  return results;
}
