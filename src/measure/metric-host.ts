import { RunLeftovers } from "../checkouts/additions.ts";
import type { JudgeContext } from "../checkouts/judge-context.ts";
import { withServer } from "../checkouts/service.ts";
import type { Metric } from "../core/metric.ts";
import { clip } from "../core/text.ts";
import type { Method } from "../core/verdict.ts";
import type { Env } from "../platform/paths.ts";
import { allowedCores } from "../platform/process-tree.ts";
import { ENVIRONMENTS } from "../toolchains/all.ts";
import { instrumentFor } from "./instruments/all.ts";
import { bestMethod } from "./instruments/clock.ts";
import {
  CHECKOUT_CURE,
  type Failure,
  failureOf,
  type InstrumentOptions,
  type Measurement,
  type MetricGroup,
  type Side,
} from "./instruments/instrument.ts";

/** All that the keep rule needs from the machine. Tests simulate it. */
export interface MetricHost {
  /** The commit that a checkout holds now. */
  holds(checkout: Side["checkout"]): string | undefined;
  run(metrics: MetricGroup, side: Side, seed: number, cuts?: InstrumentOptions["cuts"]): Promise<Measurement | Failure>;
  bestMethod(metric: Metric): Method;
  runSliced(metrics: MetricGroup, sides: Side[], seed: number, oneCore: boolean): Promise<(Measurement | Failure)[]>;
  /** Whether the command has yet to run there, and so to fill its caches. */
  isCold(metric: Metric, side: Side): boolean;
  /** Has the checkout made afresh for its next run. */
  invalidate(checkout: Side["checkout"]): void;
  /** Names the commit that a candidate is measured against, in case no baseline was run before. */
  judgesAgainst?(base: string): void;
}

export type HostContext = Pick<JudgeContext, "checkouts" | "signal" | "spend" | "requireBudget" | "artifacts">;

/** With a `slot`, commands run in its checkouts, and get its variables. */
export function checkoutHost(context: HostContext, slot?: NonNullable<JudgeContext["slots"]>[number]): MetricHost {
  const { checkouts } = slot ?? context;
  const paid = new Set<string>();
  const leftovers = new RunLeftovers();
  const warm = [new Set<string>(), new Set<string>()] as const;

  async function prepare([metric]: MetricGroup, side: Side, seed: number): Promise<InstrumentOptions | Failure> {
    if (paid.has(metric.command)) context.requireBudget();
    const checkout = checkouts[side.checkout];
    // A training would go on from the checkpoint of its last run.
    if (metric.expensive && warm[side.checkout].has(metric.command)) checkout.invalidate();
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
    const prompt = metric.expensive || metric.earlyStop ? ENVIRONMENTS.map(({ unbuffered }) => unbuffered) : [];
    const env: Env = Object.assign({ PAWL_SEED: String(seed) }, layout, ...prompt, slot?.env);
    return { checkout, env, timeoutMs: metric.timeoutMs, signal: context.signal, spend };
  }

  function afterRun([{ command }]: MetricGroup, ...sides: Side[]): void {
    for (const { checkout, commit } of sides) leftovers.afterRun(checkouts[checkout].dir, command, commit);
  }

  return {
    judgesAgainst(base) {
      leftovers.baseline ??= base;
    },
    holds: (index) => checkouts[index].commit,
    bestMethod: (metric) => (instrumentFor(metric).runSliced && !metric.serve ? bestMethod() : "plain"),
    isCold: ({ command }, { commit, checkout }) =>
      checkouts[checkout].commit !== commit || !warm[checkout].has(command),
    invalidate: (index) => checkouts[index].invalidate(),

    async run(metrics, side, seed, cuts) {
      const options = await prepare(metrics, side, seed);
      if ("reason" in options) return options;
      const result = await runWithServer(metrics, { ...options, cuts }).finally(() => afterRun(metrics, side));
      if ("scores" in result) await context.artifacts?.hold(options.checkout.dir, side.commit);
      return result;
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

/** Each run has a server of its own, so that nothing which one has cached serves the next. */
async function runWithServer(metrics: MetricGroup, options: InstrumentOptions): Promise<Measurement | Failure> {
  const [metric] = metrics;
  const run = (env: Env) => instrumentFor(metric).run(metrics, { ...options, env: { ...options.env, ...env } });
  if (!metric.serve) return run({});
  const served = await withServer(options.checkout, metric.serve, options, run);
  if ("reason" in served) {
    const cure = `"serve" must stay in the foreground, and listen on $PAWL_PORT. ${CHECKOUT_CURE}`;
    return { ...failureOf(metric, `failed, as ${served.reason}`, cure, served.output), kind: "exit" };
  }
  const { result, log } = served;
  if ("scores" in result || !log) return result;
  return { ...result, output: `${clip(result.output, 1500)}\nThe server printed:\n${clip(log, 2000)}` };
}

/** Where data lands in memory can move a time by 1%. Varied from pair to pair, that is noise instead of a false gain. */
function memoryLayout(seed: number, env: Env): Env {
  const seeds = ENVIRONMENTS.map(({ seeded }) => seeded?.(seed, env));
  return Object.assign({ PAWL_PADDING: "x".repeat(seed % 4096) }, ...seeds);
}
