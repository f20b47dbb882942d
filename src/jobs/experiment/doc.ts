import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { pathsMentioned } from "../../checkouts/ignored-inputs.ts";
import type { Criteria } from "../../core/criteria.ts";
import { MINUTE } from "../../core/duration.ts";
import { UsageError } from "../../core/errors.ts";
import { improvesPrintedScore, type Metric } from "../../core/metric.ts";
import { pawlHome, userHome } from "../../platform/paths.ts";
import { checkSettings, parseSettings, type Settings } from "../../platform/settings.ts";
import { readText } from "../../platform/text-file.ts";
import type { Workspace } from "../../platform/workspace.ts";
import { runNameOf } from "../../runs/record/records.ts";
import { packageScripts } from "../../toolchains/all.ts";
import { type Frontmatter, frontmatterSchema, NOT_APPLIED, splitDoc } from "./frontmatter.ts";

/** An experiment doc, parsed and with its defaults filled in. */
export interface Experiment
  extends Pick<
    Criteria,
    "checkout" | "metrics" | "protect" | "edit" | "tests" | "lineCost" | "timeoutIsDefault" | "slots"
  > {
  /** The doc's file name without `.md`. */
  name: string;
  file: string;
  brief: string;
  /** Empty if the doc names none. */
  agents: string[];
  sameOutput: string[];
  checks: string[];
  /** For one run of `tests`, or of one of `sameOutput` or `checks`. */
  timeoutMs: number;
  /** An agent, or true for one of the run's own. */
  review?: boolean | string;
  /** A command that prints one, or true for the language's own profiler. */
  profile?: boolean | string;
  search?: Frontmatter["search"];
  /** A cap over all invocations. */
  maxExperiments?: number;
}

const METRIC_TIMEOUT_MS = 10 * MINUTE;
const READY_TIMEOUT_MS = MINUTE;

export interface ExperimentDoc {
  experiment: Experiment;
  warnings: string[];
  /** The `status` key as written. Nothing depends on it. */
  status: unknown;
  /** `file:line` of a key, in the doc or in the base that supplies it. */
  at(key: keyof Frontmatter, ...path: PropertyKey[]): string;
}

interface Layer {
  keys: Frontmatter;
  body: string;
  at: Settings["at"];
}

export function loadExperiment(file: string, workspace: Workspace): ExperimentDoc {
  const own = readLayer(file);
  const base = own.keys.extends ? readLayer(findBase(file, own, workspace)) : own;
  const layerOf = (key: keyof Frontmatter) => (own.keys[key] === undefined ? base : own);
  const get = <Key extends keyof Frontmatter>(key: Key) => layerOf(key).keys[key];
  const at: ExperimentDoc["at"] = (key, ...path) => layerOf(key).at(key, ...path);

  for (const [index, metric] of (get("metric") ?? []).entries()) {
    refuseUnclearInstrument(metric, (key) => at("metric", index, key));
  }
  const serve = get("serve");
  const written = get("metric") ?? [];
  // Metrics with one script share its runs, and so its cost.
  const isExpensive = ({ script, expensive }: WrittenMetric) =>
    expensive ??
    written.find((other) => script && other.script === script && other.expensive !== undefined)?.expensive ??
    (get("slots") && true);
  const metrics = written.map(
    (metric): Metric => ({
      name: metric.name,
      command: metric.script ?? packageScripts.commandFor(`metric:${metric.name}`),
      direction: metric.direction ?? (isOnlyLimit(metric) ? "stable" : "minimize"),
      directionFromTool: metric.format && !metric.direction && !isOnlyLimit(metric) ? true : undefined,
      onlyLimit: isOnlyLimit(metric) || undefined,
      max: metric.max,
      min: metric.min,
      target: metric.target,
      measure: metric.measure,
      format: metric.format,
      select: metric.select,
      serve: serve && { run: serve.run, ready: serve.ready, timeoutMs: serve.timeout ?? READY_TIMEOUT_MS },
      timeoutMs: metric.timeout ?? get("metric_timeout") ?? METRIC_TIMEOUT_MS,
      timeoutIsDefault: (isExpensive(metric) && !(metric.timeout ?? get("metric_timeout"))) || undefined,
      expensive: isExpensive(metric),
      earlyStop: metric.early_stop,
      minGain: metric.min_gain,
      noise: metric.noise,
      delta: metric.delta,
      holdout: metric.holdout ?? false,
    }),
  );
  const experiment: Experiment = {
    name: runNameOf(file),
    file,
    brief: own.body || base.body,
    agents: (get("agent") ?? []).flatMap((list) => list.split(",").flatMap((spec) => spec.trim() || [])),
    metrics,
    protect: get("protect") ?? [],
    edit: get("edit"),
    tests: get("tests"),
    sameOutput: get("same_output") ?? [],
    checks: get("checks") ?? [],
    timeoutMs: get("metric_timeout") ?? METRIC_TIMEOUT_MS,
    timeoutIsDefault: get("metric_timeout") === undefined,
    lineCost: get("line_cost"),
    review: get("review"),
    profile: get("profile"),
    checkout: {
      copy: get("copy"),
      link: get("link") ?? [],
      linkWritable: get("link_writable"),
      artifacts: get("artifacts"),
      setup: get("setup"),
      build: get("build"),
      edit: get("edit"),
      protect: get("protect"),
      trains: improvesPrintedScore(metrics) || undefined,
      mentions: pathsMentioned(own.body || base.body),
    },
    slots: get("slots"),
    search: get("search"),
    maxExperiments: get("max_experiments"),
  };
  refuseContradictions(experiment, at);

  const warnings = NOT_APPLIED.filter(([key]) => get(key) !== undefined).map(
    ([key, instead]) => `${at(key)}: Pawl does not apply ${key}. ${instead}`,
  );
  if (!experiment.brief)
    warnings.push(`${file}: the brief is empty. Tell the agent what to try, below the second ---.`);
  return { experiment, warnings, status: own.keys.status, at };
}

/** Where a project keeps its docs, bases and `run.yaml`, and then where its user does. */
export function experimentFolders({ root, env }: Workspace): string[] {
  const owners = [join(root, ".pawl"), join(root, ".poe-code"), pawlHome(env), join(userHome(env), ".poe-code")];
  return owners.map((owner) => join(owner, "experiments"));
}

function readLayer(file: string): Layer {
  const parts = splitDoc(readText(file));
  if (!parts) {
    throw new UsageError(
      `${file}:1: the doc must start with its settings between two lines of ---. ` +
        '"pawl experiment init" writes an example.',
    );
  }
  const settings = parseSettings(file, parts.head, "YAML");
  return { keys: checkSettings(frontmatterSchema, settings), body: parts.body, at: settings.at };
}

function findBase(file: string, own: Layer, workspace: Workspace): string {
  const places = experimentFolders(workspace).map((folder) => join(folder, "bases", basename(file)));
  const base = places.find((place) => place !== file && existsSync(place));
  if (base) return base;
  throw new UsageError(`${own.at("extends")}: there is no base to extend. Write ${places[0]}, or remove "extends".`);
}

type WrittenMetric = NonNullable<Frontmatter["metric"]>[number];

function isOnlyLimit({ direction, max, min }: WrittenMetric): boolean {
  return !direction && (max ?? min) !== undefined;
}

function refuseUnclearInstrument(metric: WrittenMetric, at: (key: string) => string): void {
  const { direction, measure, format, select } = metric;
  if (measure && format) {
    throw new UsageError(
      `${at("format")}: with measure, Pawl measures the command and reads no report. Remove measure or format.`,
    );
  }
  if (select !== undefined && !format) {
    throw new UsageError(`${at("select")}: select picks from a benchmark tool's report. Name the tool with format.`);
  }
  if (metric.early_stop && (measure || format || !direction || direction === "stable" || metric.holdout)) {
    throw new UsageError(
      `${at("early_stop")}: early_stop needs the curve of a printed score that is minimized or maximized, and is no holdout. Remove it.`,
    );
  }
  if ((metric.min ?? Number.NEGATIVE_INFINITY) > (metric.max ?? Number.POSITIVE_INFINITY)) {
    throw new UsageError(`${at("min")}: min is above max, so no score could pass. Change one.`);
  }
  if (metric.target !== undefined && (direction === "stable" || isOnlyLimit(metric))) {
    throw new UsageError(
      `${at("target")}: a target needs a metric to improve. Give the direction maximize or minimize.`,
    );
  }
  if (!direction && !measure && !format && !isOnlyLimit(metric)) {
    throw new UsageError(
      `${at("direction")}: direction is missing. Give one of maximize, minimize, stable, or let Pawl measure the command with "measure: time".`,
    );
  }
}

function refuseContradictions({ metrics, edit, checkout, slots }: Experiment, at: ExperimentDoc["at"]): void {
  if (metrics.length === 0) {
    throw new UsageError(
      `${at("metric")}: metric is missing. Add one, as in "metric: { name: tests, direction: maximize }".`,
    );
  }
  for (const [index, { name }] of metrics.entries()) {
    if (metrics.findIndex((other) => other.name === name) === index) continue;
    throw new UsageError(`${at("metric", index, "name")}: two metrics are named "${name}". Rename one.`);
  }
  const timed = slots && metrics.find(({ measure, expensive }) => measure || !expensive);
  if (timed) {
    throw new UsageError(
      `${at("slots")}: slots are for expensive scores that a command reports, and ${timed.name} is ${timed.measure ? "measured by Pawl" : "not expensive"}. Remove slots, or that metric.`,
    );
  }
  if (edit?.length === 0) {
    throw new UsageError(`${at("edit")}: edit is empty, so nothing could change. List some files, or remove the key.`);
  }
  for (const key of ["link", "link_writable", "artifacts"] as const) {
    const paths = checkout[key === "link_writable" ? "linkWritable" : key] ?? [];
    const index = paths.findIndex((path) => path.startsWith("/") || path.split("/").includes(".."));
    if (index < 0) continue;
    throw new UsageError(
      `${at(key, index)}: ${key} "${paths[index]}" leaves the repository. Give a path from its root.`,
    );
  }
}
