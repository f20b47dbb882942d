// Code that is broken often ends sooner. If the command prints its result, that shows.

import { createHash, randomInt } from "node:crypto";
import type { Metric } from "../../core/metric.ts";
import { differenceInText } from "../../gates/behaviour.ts";
import type { Side } from "../../measure/instruments/instrument.ts";
import type { HostContext } from "../../measure/metric-host.ts";
import type { PairedRuns } from "../../measure/paired-runs.ts";
import type { Compared } from "./compare.ts";

/** Past these, lines are compared as one digest. */
const KEPT_LINES = 100_000;
/** A rounded time can repeat by chance, and differs with every real gain. */
const TIME = /(?<![\d.,])[\d.,]+ ?([nµμum]?s|(milli|micro|nano)?sec(ond)?s?|ops|\w*\/s(ec)?)\b/gi;
const SPEAKS_OF_TIME = /\b(time|elapsed|took|duration|seconds)(_\w+)?[^\w\n]{1,8}\d[\d.,:]*/gi;

/** `collect` keeps 64 KB, so a shorter output is whole. */
const WHOLE = 60_000;

/** The result for a command that Pawl measures, which is no gain if the command's output repeats and now differs. */
export async function withOutputChecked(context: HostContext, result: Compared, paired: PairedRuns): Promise<Compared> {
  const { metric, verdict, outOfTime } = result;
  if (!metric.measure || (outOfTime && verdict !== "better")) return result;
  const outputDiffers = await outputDifference(context, metric, paired);
  return outputDiffers
    ? { ...result, outputDiffers, verdict: verdict === "better" ? "inconclusive" : verdict }
    : result;
}

function withoutTimes(text: string): string {
  return text.replace(TIME, "N").replace(SPEAKS_OF_TIME, "$1 N");
}

/** The first line of stdout that differs between the sides, unless the base does not repeat its own. */
export async function outputDifference(
  context: Pick<HostContext, "checkouts" | "signal">,
  { command, timeoutMs }: Pick<Metric, "command" | "timeoutMs">,
  { plainPair, places: [base, other] }: PairedRuns,
): Promise<string | undefined> {
  const [before, after = ""] = plainPair?.map(({ output = "" }) => output) ?? [];
  if (before !== undefined && before.length < WHOLE && withoutTimes(before) === withoutTimes(after)) return undefined;
  const env = { PAWL_SEED: String(randomInt(1, 2 ** 31)) };
  async function outputOf({ commit, checkout: index }: Side): Promise<string> {
    const checkout = context.checkouts[index];
    await checkout.prepare(commit, context.signal);
    const lines: string[] = [];
    const rest = createHash("sha256");
    const { code } = await checkout.run(command, { env, timeoutMs, signal: context.signal }, (line) => {
      const text = withoutTimes(line.replaceAll(checkout.dir, "."));
      if (lines.length < KEPT_LINES) lines.push(text);
      else rest.update(`${text}\n`);
    });
    if (lines.length === KEPT_LINES) lines.push(`(more, with the digest ${rest.digest("hex")})`);
    return [...lines, code === 0 ? "" : `(exit code ${code})`].join("\n");
  }

  const expected = await outputOf(base);
  const difference = differenceInText(expected, await outputOf(other));
  for (let again = 0; difference && again < 2; again++)
    if (differenceInText(expected, await outputOf(base))) return undefined;
  return difference;
}
