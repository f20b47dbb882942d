import type { Measure, Metric } from "../../core/metric.ts";
import { benchmarkReport } from "./benchmark-report.ts";
import { cpuTime, elapsedTime } from "./clock.ts";
import { instructionCount } from "./instructions.ts";
import type { Instrument } from "./instrument.ts";
import { peakMemory } from "./memory.ts";
import { printedScore } from "./printed-score.ts";

const BY_MEASURE: Record<Measure, Instrument> = {
  time: elapsedTime,
  cpu: cpuTime,
  instructions: instructionCount,
  memory: peakMemory,
};

export function instrumentFor({ measure, format }: Metric): Instrument {
  if (measure) return BY_MEASURE[measure];
  return format ? benchmarkReport(format) : printedScore;
}
