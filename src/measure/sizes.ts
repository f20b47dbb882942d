// Time and memory of a generator of inputs on two commits, at each size.
import type { JudgeContext } from "../checkouts/judge-context.ts";
import { LARGE, type SizesRequest, SMALL } from "../core/generator.ts";
import type { Metric } from "../core/metric.ts";
import type { CommandFailure, SizeComparison } from "../core/verdict.ts";
import { checkoutHost, type HostContext } from "./metric-host.ts";
import { CandidateFailed, MetricRunner } from "./metric-runner.ts";

/** Each pair has a fresh seed. A failure is one of `commit`; one of `base` throws `RunStopped`. */
export async function compareAtSizes(
  context: HostContext & Pick<JudgeContext, "report" | "quiet" | "random">,
  { command, base, commit, timeoutMs, pairs }: SizesRequest,
): Promise<SizeComparison[] | CommandFailure> {
  const host = checkoutHost(context);
  const comparisons: SizeComparison[] = [];
  await context.quiet();
  try {
    for (const size of [SMALL, LARGE]) {
      const metric = timeAtSize(command, size, timeoutMs);
      const runner = new MetricRunner(host, context, [metric], [], { base, commit });
      // The first run may compile the generator, and the compiler's memory would pass for the code's.
      if (size === SMALL) for (const side of runner.assign(base, commit)) await runner.warmUp(metric, side);
      const paired = runner.pairedRuns(metric, base, commit);
      await paired.measureUpTo(pairs);
      comparisons.push({ ...paired.comparison(metric), command, size });
    }
    return comparisons;
  } catch (error) {
    if (error instanceof CandidateFailed) return error.failure;
    throw error;
  } finally {
    // Nothing that it wrote may reach a measurement of the metrics.
    for (const checkout of context.checkouts) checkout.invalidate();
  }
}

export function timeAtSize(generator: string, size: number, timeoutMs: number): Metric {
  const [name, command] = [`generated inputs of size ${size}`, `export PAWL_SIZE=${size}; ${generator}`];
  return { name, command, measure: "time", direction: "minimize", holdout: false, timeoutMs };
}
