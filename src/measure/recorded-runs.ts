// Each expensive run goes on record as it ends, so that the invocation after a kill need not repeat it.

import { z } from "zod";
import { type Measurement, reportSchema } from "./instruments/instrument.ts";
import { curveSchema, LOG_LIMIT } from "./metric-state.ts";

const MOST_RUNS = 40;

const recordedSchema = z.object({
  /** The baseline or verdict that it was made for. */
  purpose: z.string(),
  key: z.string(),
  run: z.object({
    scores: z.record(z.string(), z.number()),
    ms: z.number(),
    costUsd: z.number(),
    unit: z.string().optional(),
    output: z.string().optional(),
    failedStages: z.array(z.object({ command: z.string(), code: z.number(), filtered: z.boolean() })).optional(),
    reports: z.record(z.string(), reportSchema).optional(),
    curves: z.record(z.string(), curveSchema).optional(),
  }),
});

type Recorded = z.infer<typeof recordedSchema>;

export interface RunRecorder {
  /** A run that an earlier invocation made for the same purpose. Each is given out once. */
  take(key: string): Measurement | undefined;
  add(key: string, run: Measurement): void;
}

export class RecordedRuns {
  all: Recorded[];
  private readonly unused: Set<Recorded>;

  /** `state` is the judge's JSON, and `save` stores `all` in it. */
  constructor(
    state: unknown,
    private readonly save: () => void,
  ) {
    this.all = z.object({ runs: z.array(recordedSchema) }).safeParse(state).data?.runs ?? [];
    this.unused = new Set(this.all);
  }

  for(purpose: string): RunRecorder {
    return {
      take: (key) => {
        const found = [...this.unused].find((each) => each.purpose === purpose && each.key === key);
        if (found) this.unused.delete(found);
        return found?.run;
      },
      add: (key, run) => {
        const recorded = { purpose, key, run: { ...run, output: run.output?.slice(-LOG_LIMIT) } };
        this.all = [...this.all, recorded].slice(-MOST_RUNS);
        this.save();
      },
    };
  }

  forget(purpose: string): void {
    for (const each of this.all) if (each.purpose === purpose) this.unused.delete(each);
    this.all = this.all.filter((each) => each.purpose !== purpose);
  }
}
