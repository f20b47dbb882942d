// A command that runs an installed copy of the code, or the user's own by an absolute path, finds any two commits the same.
import jStat from "jstat";
import { PawlError } from "../../core/errors.ts";
import {
  CURE,
  describeCannotFail,
  destroyedCommits,
  findUnaffected,
  type SourceCheck,
} from "../../gates/source-check.ts";
import type { MetricRunner } from "../../measure/metric-runner.ts";
import { isUnaffected } from "../../measure/unaffected.ts";
import type { Compared } from "./compare.ts";

/**
 * The commits swap checkouts, and must not meet a copy of each other that set-up installed. So set-up runs for every commit,
 * unless each command fails on destroyed sources. Says whether they all did.
 */
export async function failsWithoutSources(check: SourceCheck, runner: MetricRunner): Promise<boolean> {
  const { criteria, checkouts, commit, signal } = check;
  const { source } = checkouts[1];
  const { value } = await destroyedCommits(check).next();
  if (!value) return false;
  for (const metric of criteria.metrics) {
    if (source.setupEachCommit) break;
    const run = await runner.host.run([metric], { commit: value.broken, checkout: 1 }, 1);
    if ("scores" in run && !run.failedStages?.length)
      source.setupEachCommit = `${metric.name} runs the code as it was at set-up`;
  }
  await checkouts[1].prepare(commit, signal);
  return !source.setupEachCommit;
}

/** For a comparison that found no change. Throws if none could have shown, and flags a metric that misses the changed files. */
export async function requireSourcesUsed(check: SourceCheck, runner: MetricRunner, base: string, results: Compared[]) {
  const findings = await findUnaffected(check, async (broken) => {
    const names: string[] = [];
    for (const { metric, comparison } of results) {
      if (!comparison) continue;
      const paired = runner.pairedRuns(metric, base, check.commit);
      const ms = jStat.median(paired.runs.map(([, after]) => after.ms));
      const noise = comparison.interval && paired.noise(metric);
      if (await isUnaffected(runner, metric, broken, { current: comparison.after, noise, ms }))
        names.push(`metric ${metric.name}`);
    }
    return names;
  });
  if (findings?.cannotFail.length) throw new PawlError(`No verdict. ${describeCannotFail(findings.cannotFail)}`);
  for (const { metric, flags } of results)
    if (findings?.unaffected.includes(`metric ${metric.name}`))
      flags.push(
        `${metric.name} gives the same result when the changed sources are destroyed, so it may not run them. ${CURE}`,
      );
}
