// The trailers by which Pawl knows its own commits.
import type { Repository } from "../../platform/repository.ts";

export function commitMessage(
  name: string,
  { n, agent, summary }: { n: number; agent: string; summary: string },
): string {
  return `${summary || `Attempt ${n}`}\n\nPawl-Attempt: ${name} #${n}\nPawl-Agent: ${agent}\n`;
}

/** Marks the commit of a benchmark that an agent wrote for `pawl optimize --goal`, and holds its command. */
export const BENCHMARK_TRAILER = "Pawl-Benchmark";

export function benchmarkCommandOf(repository: Repository, commit: string): Promise<string> {
  return repository.describe(commit, `%(trailers:key=${BENCHMARK_TRAILER},valueonly)`);
}
