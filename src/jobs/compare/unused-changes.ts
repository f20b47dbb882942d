// A command that runs an installed copy of the code, or the user's own by an absolute path, finds any two commits the same.

import type { Metric } from "../../core/metric.ts";
import { withoutSources } from "../../gates/source-check.ts";
import { scoreOf } from "../../measure/instruments/instrument.ts";
import { checkoutHost, type HostContext } from "../../measure/metric-runner.ts";
import type { Env } from "../../platform/paths.ts";
import type { Repository } from "../../platform/repository.ts";
import type { Compared } from "./compare.ts";

/** `commit` with garbage in the source files that differ from `base`. Undefined if there are none. */
export async function withChangesDestroyed(repository: Repository, env: Env, base: string, commit: string) {
  const changed = new Set(await repository.git.list(["diff-tree", "-r", "-z", "--name-only", base, commit]));
  return withoutSources(repository, env, commit, (path) => changed.has(path));
}

/** Undefined if the command fails on that commit, as it should. */
export async function scoreWhenBroken(context: HostContext, metric: Metric, broken: string) {
  const run = await checkoutHost(context).run([metric], { commit: broken, checkout: 1 }, 1);
  return "scores" in run && !run.failedStages?.length ? scoreOf(metric, run) : undefined;
}

/** Flags a result that would have been the same with any change to those files. */
export async function flagUnusedChanges(context: HostContext, { metric, comparison, flags }: Compared, broken: string) {
  if (!comparison) return;
  const score = await scoreWhenBroken(context, metric, broken);
  if (score === undefined || (!comparison.interval && score !== comparison.after)) return;
  flags.push(
    `${metric.name} gives the same result when the changed files are destroyed, so its command may not run them. ` +
      "Look for an absolute path, an installed copy of the project, or a missing --build.",
  );
}
