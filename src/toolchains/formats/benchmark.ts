// What the readers of benchmark tools and load generators share.
import type { z } from "zod";
import { embeddedJson, parseJson } from "../../core/json.ts";

export interface Benchmark {
  name: string;
  /** Other names that `select` may use. */
  aliases?: string[];
  /** Rows with one name and one `series` are repetitions. Other rows with one name are different benchmarks. */
  series?: string;
  /** Zero if it failed. */
  value: number;
  unit: "s" | "ms" | "ns" | "ops/s";
  /** Of a load generator: the share of its requests that failed. */
  failed?: number;
}

const NANOSECONDS: Record<string, number> = {
  ps: 1e-3,
  ns: 1,
  us: 1e3,
  µs: 1e3,
  μs: 1e3,
  ms: 1e6,
  s: 1e9,
  m: 6e10,
  min: 6e10,
};

export function nanoseconds(value: number | string, unit = ""): number {
  return Number(String(value).replaceAll(",", "")) * (NANOSECONDS[unit] ?? Number.NaN);
}

/** On stdout, a report may have other lines before and after it. */
export function findJson<T>(schema: z.ZodType<T>, report: string): T | undefined {
  // Several tools write these, though JSON has no such values.
  const text = report.replace(/(?<=":\s?)-?(NaN|Infinity|inf)(?=\s*[,}])/gi, "0");
  return (
    parseJson(schema, text) ??
    embeddedJson(text)
      .map((value) => schema.safeParse(value).data)
      .findLast(Boolean)
  );
}
