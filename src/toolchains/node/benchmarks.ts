import { join } from "node:path";
import { readTextIfPresent } from "../../platform/text-file.ts";
import type { BenchmarkTool } from "../toolchain.ts";

export const benchmarkTools: BenchmarkTool[] = [
  { format: "vitest", command: /\bvitest bench\b/, output: /\bhz +min +max +mean\b/, flags: vitestFlags },
  { format: "benchmark-js", output: / x [\d,.]+ ops\/sec ±/ },
];

/** Version 5 has no `--outputJson`, and earlier ones have no JSON reporter for benchmarks. */
function vitestFlags(output: string, root?: string): string {
  const manifest = root && readTextIfPresent(join(root, "node_modules", "vitest", "package.json"));
  const [, major] = /\bRUN +v(\d+)\./.exec(output) ?? /"version": *"(\d+)\./.exec(manifest ?? "") ?? [];
  return Number(major) >= 5 ? '--reporter=json --outputFile="$PAWL_REPORT"' : '--outputJson "$PAWL_REPORT"';
}
