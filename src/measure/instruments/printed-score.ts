import { stripVTControlCharacters } from "node:util";
import { oneLine } from "../../core/text.ts";
import type { Scores } from "../../core/verdict.ts";
import { exitFailure, failureOf, type Instrument, measurementOf } from "./instrument.ts";

const COST = "cost_usd";
const DECIMAL = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const LABELLED = /^METRIC\s([^=]+)=(.*)$/;
const NAMED = /^\s*[:=]\s*(\S+)$/;
const ESCAPE = "\u001b";
const COLOUR = new RegExp(`${ESCAPE}\\[[\\d;:]*m`, "g");

/** The instrument for a command that prints its own scores. */
export const printedScore: Instrument = {
  async run(metrics, options) {
    const [first] = metrics;
    const readers = metrics.map((metric) => ({ metric, reader: new ScoreReader(metric.name) }));
    const cost = () => readers[0]?.reader.costUsd ?? 0;
    const read = (line: string) => {
      for (const { reader } of readers) reader.read(line);
    };
    const finished = await options.checkout.run(first.command, options, read).finally(() => {
      if (cost() > 0) options.spend(cost());
    });
    const failure = exitFailure(first, finished);
    if (failure) return failure;

    const scores: Scores = {};
    for (const { metric, reader } of readers) {
      const result = reader.result();
      const cure = `Print a bare number as the last line of stdout, or a line "METRIC ${metric.name}=<number>" or "${metric.name}: <number>".`;
      if ("problem" in result) return failureOf(metric, result.problem, cure, finished.output);
      scores[metric.name] = result.score;
    }
    return { ...measurementOf(finished, scores), costUsd: cost() };
  },
};

/** Finds a metric's score and cost in its stdout, a line at a time, so that any amount of output is fine. */
export class ScoreReader {
  private lastLine: string | undefined;
  private labelled: string | undefined;
  private named: number | undefined;
  private cost: string | undefined;

  constructor(private readonly metric: string) {}

  read(line: string): void {
    // A progress bar redraws its line, and what it drew must not run together: "1\r2" is not 12.
    for (const drawn of line.split("\r")) {
      const text = stripVTControlCharacters(drawn.replace(COLOUR, "").replaceAll(ESCAPE, ` ${ESCAPE}`)).trim();
      const [, name, value] = LABELLED.exec(text)?.map((part) => part.trim()) ?? [];
      if (name === this.metric) this.labelled = value;
      if (text.slice(0, this.metric.length).toLowerCase() === this.metric.toLowerCase()) {
        this.named = decimal(NAMED.exec(text.slice(this.metric.length))?.[1] ?? "") ?? this.named;
      }
      if (name === COST) this.cost = value;
      else if (text) this.lastLine = text;
    }
  }

  /** Zero if the metric reported none. */
  get costUsd(): number {
    return Math.max(0, decimal(this.cost ?? "") ?? 0);
  }

  result(): { score: number } | { problem: string } {
    if (this.cost !== undefined && decimal(this.cost) !== this.costUsd) {
      return { problem: `printed "${oneLine(this.cost, 80)}" as its ${COST}, which is not an amount of dollars` };
    }
    const text = this.labelled ?? this.lastLine;
    if (text === undefined) return { problem: "printed no score" };
    const score = decimal(text) ?? (this.labelled === undefined ? this.named : undefined);
    return score === undefined ? { problem: `printed "${oneLine(text, 80)}", which is not a number` } : { score };
  }
}

/** `Number` alone would take "" for 0, and accept hex and Infinity. */
function decimal(text: string): number | undefined {
  const value = Number(text);
  return DECIMAL.test(text) && Number.isFinite(value) ? value || 0 : undefined;
}
