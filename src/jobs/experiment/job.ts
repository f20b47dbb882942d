import { realpathSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { readGenerators } from "../../checkouts/generators.ts";
import type { Criteria } from "../../core/criteria.ts";
import type { Metric } from "../../core/metric.ts";
import type { Stop } from "../../core/stop.ts";
import { count } from "../../core/text.ts";
import type { Standing } from "../../core/verdict.ts";
import { experimentJudge } from "../../measure/keep-rule.ts";
import { signOf } from "../../measure/metric-state.ts";
import { profileSettingsFor } from "../../measure/profile/profile.ts";
import { isInside } from "../../platform/paths.ts";
import type { Repository } from "../../platform/repository.ts";
import type { Job } from "../../runs/job.ts";
import { STRATEGIES, untilExhausted } from "../../runs/search/strategy.ts";
import { currentBody, experimentBrief } from "./brief.ts";
import type { Experiment } from "./doc.ts";
import { otherExperiments } from "./other-experiments.ts";
import { precedentIn } from "./repeats.ts";

const DEFAULT_ATTEMPTS = 100;

interface Options {
  /** For this invocation. It wins over the doc's `max_experiments`, as that does over the default. */
  maxAttempts?: number;
  /** The prompt of a `run.yaml`. */
  template?: string;
  /** Ends the run once nothing pays any more, as `pawl optimize` does. */
  untilExhausted?: boolean;
}

export function experimentJob(experiment: Experiment, repository: Repository, options: Options = {}): Job {
  const { name, file, search = "greedy" } = experiment;
  const goal = () => currentBody(file) || experiment.brief;
  const { limits, stopRule } = attemptLimit(experiment, options);
  return {
    name,
    kind: "experiment",
    file,
    criteria: criteriaOf(experiment, repository),
    createJudge: experimentJudge,
    judgesCommits: true,
    review: experiment.review,
    profile: profileOf(experiment),
    strategy: options.untilExhausted ? untilExhausted(search) : STRATEGIES[search],
    otherAttempts: (store) => otherExperiments(experiment, store, repository),
    precedent: precedentIn(repository, goal),
    goal,
    brief: experimentBrief(experiment, options.template),
    limits,
    stopRule: (progress) => targetsReached(experiment.metrics, progress.standing) ?? stopRule(progress),
  };
}

export function criteriaOf(experiment: Experiment, { root }: Repository): Criteria {
  const { file, checkout, metrics, protect, edit, tests, sameOutput, timeoutMs, timeoutIsDefault, lineCost } =
    experiment;
  const places = new Set([join(realpathSync(dirname(file)), basename(file)), realpathSync(file)]);
  const docPaths = [...places].filter((path) => isInside(root, path)).map((path) => relative(root, path));
  const settingNames = { protect: '"protect" in the doc', edit: '"edit" in the doc' };
  const generators = readGenerators(root, sameOutput);
  return {
    checkout: { ...checkout, generators },
    protect: [...protect, ...Object.keys(generators ?? {}).map((folder) => `${folder}/**`)],
    slots: experiment.slots,
    projectChecks: experiment.checks,
    ...{ metrics, edit, settingNames, docPaths, tests, sameOutput, timeoutMs, timeoutIsDefault, lineCost },
  };
}

/** `auto` profiles the first metric to improve. That of a holdout would tell the agent what it runs. */
export function profileOf({ profile, metrics, timeoutMs }: Experiment): Job["profile"] {
  if (typeof profile === "string") return { command: profile, auto: false, timeoutMs };
  const metric = profile && metrics.find(({ direction, holdout }) => direction !== "stable" && !holdout);
  return metric ? profileSettingsFor(metric) : undefined;
}

function targetsReached(metrics: Metric[], standing: Standing[]): Stop | undefined {
  const goals = metrics.flatMap(({ name, target }) => (target === undefined ? [] : { name, target }));
  const isReached = ({ name, target }: (typeof goals)[number]) =>
    standing.some((each) => each.metric === name && signOf(each) * (each.current - target) >= 0);
  if (goals.length === 0 || !goals.every(isReached)) return undefined;
  return {
    reason: "done",
    message: goals.map(({ name, target }) => `${name} has reached its target of ${target}`).join(", and "),
  };
}

function attemptLimit({ maxExperiments }: Experiment, { maxAttempts }: Options): Pick<Job, "limits" | "stopRule"> {
  const isTotal = maxAttempts === undefined && maxExperiments !== undefined;
  const limit = maxAttempts ?? maxExperiments ?? DEFAULT_ATTEMPTS;
  const message = isTotal
    ? `the doc's max_experiments of ${limit} is reached; raise it to go on`
    : `the limit of ${count(limit, "attempt")} is reached`;
  return {
    limits: [count(limit, "attempt") + (isTotal ? " in all" : "")],
    stopRule: ({ attempts, total }) =>
      (isTotal ? total : attempts) >= limit ? { reason: "max-experiments", message } : undefined,
  };
}
