import { formatScore } from "../../core/text.ts";
import type { Scores } from "../../core/verdict.ts";
import { type Cut, exitFailure, type Failure, failureOf, type Instrument, measurementOf } from "./instrument.ts";
import { ScoreReader } from "./score-reader.ts";

/** The instrument for a command that prints its own scores. It ends a run that has diverged or is hopeless. */
export const printedScore: Instrument = {
  async run(metrics, options) {
    const [first] = metrics;
    const readers = metrics.map((metric) => {
      const reader = new ScoreReader(metric.name);
      return { metric, reader, isBehind: watchCut(reader, options.cuts?.[metric.name]) };
    });
    const cost = () => readers[0]?.reader.costUsd ?? 0;
    const child = options.checkout.start(first.command, options);
    let ended: Failure | undefined;
    const read = (line: string) => {
      for (const { metric, reader, isBehind } of readers) {
        reader.read(line);
        const result = reader.diverged ? reader.result() : isBehind();
        if (ended || !result || !("problem" in result)) continue;
        ended = { ...failureOf(metric, result.problem, "Make it converge."), kind: reader.diverged ? "nan" : "behind" };
        child.stop();
      }
    };
    const finished = await child.result(read).finally(() => {
      if (cost() > 0) options.spend(cost());
    });
    options.signal?.throwIfAborted();
    const curves = Object.fromEntries(readers.map(({ metric, reader }) => [metric.name, reader.curve]));
    const failure = ended ? { ...ended, output: finished.output } : exitFailure(first, finished);
    if (failure) return { ...failure, curves };

    const scores: Scores = {};
    for (const { metric, reader } of readers) {
      const result = reader.result();
      const cure = `Print a bare number as the last line of stdout, or a line "METRIC ${metric.name}=<number>" or "${metric.name}: <number>".`;
      if ("problem" in result) return { ...failureOf(metric, result.problem, cure, finished.output), curves };
      scores[metric.name] = result.score;
    }
    return { ...measurementOf(finished, scores), costUsd: cost(), curves };
  },
};

/** Asked after each line, it decides once. Both steps and time must have passed, since a change may print more often. */
function watchCut(reader: ScoreReader, cut: Cut | undefined): () => { problem: string } | undefined {
  const started = performance.now();
  let isOpen = true;
  return () => {
    const { latest, steps } = reader;
    if (!cut || !isOpen || latest === undefined || steps < cut.step || performance.now() - started < cut.ms) return;
    isOpen = false;
    if (reader.curve.some(([, value]) => cut.sign * (value - cut.bound) >= 0)) return;
    const scores = `${formatScore(latest)} as its value ${steps}, where the best commit had ${formatScore(cut.incumbent)}`;
    return { problem: `was stopped early, at ${scores}` };
  };
}
