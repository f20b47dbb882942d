// The reports of HTTP load generators. Each gives "throughput", of the requests that succeeded, the mean "latency", and
// those percentiles of it that the tool has, such as "p99".
import { z } from "zod";
import { embeddedJson } from "../../core/json.ts";
import { type Benchmark, findJson, nanoseconds } from "./benchmark.ts";

interface Load {
  perSecond: number;
  requests: number;
  errors: number;
  /** In milliseconds, by name. */
  latencies: Record<string, number | undefined>;
}

function benchmarksOf({ perSecond, requests, errors, latencies }: Load): Benchmark[] {
  const failed = requests > 0 ? Math.min(1, errors / requests) : 1;
  return [
    { name: "throughput", value: perSecond * (1 - failed), unit: "ops/s", failed },
    ...Object.entries(latencies).flatMap(([name, value]): Benchmark[] =>
      value === undefined ? [] : [{ name, value, unit: "ms", failed }],
    ),
  ];
}

/** A script may run it once for each address. */
export function wrk(text: string): Benchmark[] | undefined {
  const all = text
    .split(/^Running .* test @ /m)
    .slice(1)
    .map((report) => {
      const numbers = (pattern: RegExp) => (pattern.exec(report)?.[1]?.match(/[\d.]+/g) ?? []).map(Number);
      const [[perSecond], [requests]] = [numbers(/^Requests\/sec:(.*)/m), numbers(/^ +(\d+) requests in /m)];
      if (perSecond === undefined || requests === undefined) return undefined;
      const errors = [...numbers(/^ +Socket errors:(.*)/m), ...numbers(/^ +Non-2xx or 3xx responses:(.*)/m)];
      const latencies = [...report.matchAll(/^ +(?:Latency|([\d.]+)%) +([\d.]+)(us|ms|s|m)\b/gm)].map(
        ([, share, value = "", unit]) => [share ? `p${Number(share)}` : "latency", nanoseconds(value, unit) / 1e6],
      );
      const sum = errors.reduce((total, count) => total + count, 0);
      return benchmarksOf({ perSecond, requests, errors: sum, latencies: Object.fromEntries(latencies) });
    });
  return all.length > 0 && all.every((each) => each !== undefined) ? all.flat() : undefined;
}

export function autocannon(text: string): Benchmark[] | undefined {
  const schema = z.object({
    duration: z.number(),
    errors: z.number(),
    mismatches: z.number().default(0),
    non2xx: z.number(),
    requests: z.object({ total: z.number() }),
    latency: z.object({ mean: z.number(), p50: z.number(), p90: z.number(), p99: z.number() }),
  });
  const reports = embeddedJson(text).flatMap((value) => schema.safeParse(value).data ?? []);
  if (reports.length === 0) return undefined;
  return reports.flatMap(({ duration, errors, mismatches, non2xx, requests, latency: { mean, ...percentiles } }) =>
    benchmarksOf({
      perSecond: (requests.total + errors) / duration,
      requests: requests.total + errors,
      errors: errors + mismatches + non2xx,
      latencies: { latency: mean, ...percentiles },
    }),
  );
}

/** Its `--summary-export`. A check that fails counts as a failed request. */
export function k6(text: string): Benchmark[] | undefined {
  const schema = z.object({
    http_reqs: z.object({ count: z.number(), rate: z.number() }),
    // The metric is true of a request that failed, which k6 counts as a pass.
    http_req_failed: z.object({ passes: z.number() }),
    checks: z.object({ fails: z.number() }).optional(),
    http_req_duration: z.record(z.string(), z.number().optional().catch(undefined)),
  });
  const found = findJson(z.object({ metrics: schema }), text)?.metrics;
  if (!found) return undefined;
  const { http_reqs: requests, http_req_duration: times } = found;
  return benchmarksOf({
    perSecond: requests.rate,
    requests: requests.count,
    errors: Math.max(found.http_req_failed.passes, found.checks?.fails ?? 0),
    latencies: { latency: times.avg, p50: times.med, p90: times["p(90)"], p95: times["p(95)"], p99: times["p(99)"] },
  });
}
