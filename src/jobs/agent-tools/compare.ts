// `pawl-compare`: a quick estimate of what the working tree gains, and whether that pays for its lines.

import { z } from "zod";
import { OUTSIDE_A_RUN } from "../../checkouts/judge-context.ts";
import { SECOND } from "../../core/duration.ts";
import { PawlError } from "../../core/errors.ts";
import { LARGE, SMALL } from "../../core/generator.ts";
import type { Contribution } from "../../core/judge.ts";
import type { Metric } from "../../core/metric.ts";
import { count, oneLine } from "../../core/text.ts";
import type { Comparison } from "../../core/verdict.ts";
import { firstDifference, observe } from "../../gates/behaviour.ts";
import { contributionOf } from "../../measure/contribution.ts";
import { checkoutHost } from "../../measure/metric-host.ts";
import { CandidateFailed, CannotMeasure, describeFailure, MetricRunner } from "../../measure/metric-runner.ts";
import { withDirection } from "../../measure/metric-state.ts";
import type { PairedRuns } from "../../measure/paired-runs.ts";
import { slowerBenchmarks } from "../../measure/regressions.ts";
import { timeAtSize } from "../../measure/sizes.ts";
import { finestGain } from "../../measure/statistics.ts";
import { describeComparison } from "../../measure/verdict.ts";
import { addedLines } from "../../runs/series/commits.ts";
import { describePrice, priceOf } from "../../runs/series/pricing.ts";
import { outputDifference } from "../compare/output.ts";
import { commitOf } from "../compare/revisions.ts";
import type { Workbench } from "./workbench.ts";

/** No pair starts later than this, once there are two. Agents' shells give a command about two minutes. */
const METRIC_MS = 25 * SECOND;
const GENERATOR_MS = 10 * SECOND;
const MOST_PAIRS = 10;
/** Two pairs say little of the noise, so they settle only a change of this size. */
const OBVIOUS = 0.15;

interface Answer {
  text: string;
  passed: boolean;
}

export async function compareWorkingTree(bench: Workbench, revision?: string): Promise<Answer> {
  const { repository } = bench.source;
  const { lineCost } = bench.settings.criteria;
  const metrics = bench.settings.criteria.metrics.filter(({ onlyLimit }) => !onlyLimit);
  const commit = await bench.workingTree();
  let name = revision ?? "HEAD";
  let base = await bench.commitFor(await commitOf(repository, name));
  if (base === commit && !revision && base !== bench.settings.base) {
    name = "HEAD~, since nothing has changed since HEAD";
    base = await bench.commitFor("HEAD~");
  }
  if (base === commit) return { text: `The working tree has the same files as ${name}.`, passed: true };

  const lines = await addedLines(repository, base, commit);
  const price = priceOf(lines, lineCost);
  const generators: Metric[] = (await findGenerators(bench)).map((command) => ({
    ...timeAtSize(command, LARGE, bench.settings.criteria.timeoutMs ?? 600 * SECOND),
    name: "generated inputs",
  }));
  const context = { ...OUTSIDE_A_RUN, checkouts: bench.views(), report: bench.report, signal: bench.signal };
  const runner = new MetricRunner(checkoutHost(context), context, [...metrics, ...generators], [], { base, commit });

  const said = [`The working tree against ${name}:`];
  const [goals, comparisons]: [Metric[], Comparison[]] = [[], []];
  let passed = true;
  try {
    for (const given of [...metrics, ...generators]) {
      const isGenerator = generators.includes(given);
      const paired = runner.pairedRuns(given, base, commit);
      const result = await estimate(given, paired, isGenerator ? 0 : price, isGenerator ? GENERATOR_MS : METRIC_MS);
      if (!isGenerator) goals.push(result.metric);
      comparisons.push(result.comparison);
      said.push(`  ${describeComparison(result.comparison)}`);
      const slower = await slowerBenchmarks(result.metric, paired, !result.comparison.interval);
      const difference = given.measure && (await outputDifference(context, given, paired));
      if (slower) said.push(`  Pawl would discard it: ${slower}.`);
      if (difference) said.push(`  THE OUTPUT DIFFERS for \`${oneLine(given.command, 120)}\`: ${difference}.`);
      passed &&= !slower && !difference;
    }
  } catch (error) {
    if (!(error instanceof CandidateFailed || error instanceof CannotMeasure)) throw error;
    const side = error instanceof CandidateFailed ? "the working tree" : name;
    throw new PawlError(describeFailure(side, { ...error.failure, cure: "Mend that." }));
  }
  return { text: [...said, conclusion(contributionOf(goals, comparisons), lines, lineCost)].join("\n"), passed };
}

/** Measures until the gain is clearly above the price, or cannot reach both that and the smallest gain that counts. */
async function estimate(given: Metric, paired: PairedRuns, price: number, limitMs: number) {
  const deadline = Date.now() + limitMs;
  for (let pairs = 2; ; pairs++) {
    await paired.measureUpTo(pairs);
    const metric = withDirection(given, paired.runs[0]?.[0].reports?.[given.name]);
    const comparison = paired.comparison(metric);
    const [first, ...others] = paired.pairs(metric);
    if (!metric.measure && others.every(({ before, after }) => before === first?.before && after === first.after))
      return { metric, comparison: { ...comparison, ...first, interval: undefined } };
    const { gain = 0, margin = 0 } = contributionOf([metric], [comparison]) ?? {};
    const isClear = gain - margin > price || gain + margin < Math.max(price, finestGain(metric).value);
    const isSettled = isClear && (pairs > 2 || Math.abs(gain - price) > OBVIOUS);
    if (isSettled || pairs >= MOST_PAIRS || Date.now() > deadline) return { metric, comparison };
  }
}

function conclusion(found: Contribution | undefined, lines: number, lineCost?: number): string {
  const size = lineCost && lines > 0 ? describePrice(lines, lineCost) : count(lines, "added line");
  if (!found) return `${size}.`;
  const { gain, margin } = found;
  const price = priceOf(lines, lineCost);
  // A smaller loss is as likely the luck of where code lies in memory.
  if (gain + margin < (margin > 0 ? -0.01 : 0)) return `${size}. It is worse.`;
  if (margin > 0 && gain + margin < 0.01) return `${size}. It gains less than 1%, which Pawl cannot tell from nothing.`;
  if (gain - margin > price) return `${size}. ${price > 0 ? "It pays" : "It is better"}.`;
  if (gain + margin <= price) return `${size}. ${price > 0 ? "It does not pay" : "It gains nothing"}.`;
  if (Math.abs(gain - price) < margin / 2)
    return `${size}. Whether it ${price > 0 ? "pays" : "gains"} is within the noise.`;
  const leaning = gain > price ? "probably does" : "probably does not";
  return `${size}. Whether it ${price > 0 ? "pays" : "gains"} is within the noise: it ${leaning}.`;
}

/** The `same_output` commands whose output changes with the size. */
function findGenerators(bench: Workbench): Promise<string[]> {
  const { settings, report, signal } = bench;
  const { sameOutput = [], timeoutMs } = settings.criteria;
  return bench.remembered("generators", z.array(z.string()), async () => {
    const context = { gateCheckout: bench.view(), report, signal };
    const found: string[] = [];
    for (const command of sameOutput) {
      const at = (size: number) => observe(context, command, settings.base, { seed: 1, size }, { timeoutMs });
      if (firstDifference(await at(SMALL), await at(LARGE))) found.push(command);
    }
    return found;
  });
}
