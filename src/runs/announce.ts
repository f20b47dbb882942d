import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { artifactsFolder } from "../checkouts/artifacts.ts";
import type { CheckoutSource } from "../checkouts/checkout.ts";
import { formatDuration } from "../core/duration.ts";
import type { Stop } from "../core/stop.ts";
import { count, formatCost, formatScore, oneLine, shellQuote } from "../core/text.ts";
import type { Standing } from "../core/verdict.ts";
import { isInsideAny } from "../platform/paths.ts";
import type { Job } from "./job.ts";
import type { Journal } from "./record/journal.ts";
import { type FinishedAttempt, isOnBranch, type RunRecord } from "./record/records.ts";
import type { Run } from "./run.ts";

type RunStart = Pick<Run, "job" | "journal" | "log" | "agents" | "parallel" | "learning" | "protectionAt">;

/** A run's first lines: where it starts, who pays, what stops it, and what it leaves out. */
export async function announce(run: RunStart, source: CheckoutSource, head: string): Promise<void> {
  const { job, log } = run;
  const { branch, incumbent, kind, invocation } = run.journal.record;
  const { limits } = invocation;
  const from = incumbent === head ? "starts from HEAD" : "continues";
  log.say(`The ${kind} ${job.name} ${from} at ${incumbent.slice(0, 7)}. Results arrive on ${branch}.`);
  for (const { agent, billing } of run.agents.members) {
    log.say(`Agent ${agent.name}, billing: ${billing.description}`);
    if (billing.warning) log.warn(billing.warning);
  }
  if (run.parallel > 1) log.say(`${run.parallel} agents work at once.`);
  if (!job.criteria.review) log.say("Review: off, so no second agent reads a change before it is kept.");
  log.say(`Learning: ${run.learning?.learner.description ?? "off"}`);
  const caps = [
    ...job.limits,
    formatDuration(limits.maxTimeMs),
    `${formatCost(limits.maxCostUsd)} of per-token spend`,
    `${formatDuration(limits.agentTimeoutMs)} per agent turn`,
  ];
  log.say(`Limits: ${caps.join(", ")}.`);
  const { summary } = await run.protectionAt(incumbent);
  if (summary.length > 0) log.say(`Protected:\n${summary.map((line) => `  ${line}`).join("\n")}`);

  const behind = Number(await source.repository.git.run(["rev-list", "--count", `${incumbent}..${head}`]));
  if (behind > 0)
    log.warn(`${branch} lacks ${count(behind, "commit")} of HEAD. Merge it, or delete it, to start from HEAD.`);
  const leftOut = await uncommitted(source, job);
  if (leftOut.length > 0)
    log.warn(`The run leaves out ${count(leftOut.length, "uncommitted file")}: ${oneLine(leftOut.join(", "))}`);
  for (const warning of source.providedFiles.warnings) log.warn(warning);
}

async function uncommitted({ repository, providedFiles }: CheckoutSource, job: Job): Promise<string[]> {
  const read = [relative(repository.root, job.file), job.criteria.planPath ?? []].flat();
  const used = [...read, ...providedFiles.paths];
  const status = await repository.git.list(["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all"]);
  return status.map((entry) => entry.slice(3)).filter((path) => !isInsideAny(used, path));
}

/** What is odd about the keeps on the branch. It comes before all else wherever they are summed up. */
export function flagLines(attempts: FinishedAttempt[]): string[] {
  const flags = attempts
    .filter(isOnBranch)
    .flatMap(({ n, verdict }) => (verdict.flags ?? []).map((flag) => `  #${n} ${oneLine(flag, 500)}`));
  if (flags.length === 0) return [];
  const rest = flags.length > 10 ? [`  And ${flags.length - 10} more, which pawl report shows.`] : [];
  return ["Look at these before you merge:", ...flags.slice(0, 10), ...rest];
}

export function artifactLines({ criteria }: Job, { dir, record }: Journal): string[] {
  const paths = criteria.checkout.artifacts?.map((path) => join(artifactsFolder(dir, record.incumbent), path)) ?? [];
  const [found, missing] = [
    paths.filter(existsSync),
    criteria.checkout.artifacts?.filter((_, index) => !existsSync(paths[index] ?? "")),
  ];
  return [
    ...(found.length > 0 ? [`The best commit's files: ${found.join(", ")}`] : []),
    ...(missing?.length ? [`No run of the best commit on this machine has left ${oneLine(missing.join(", "))}.`] : []),
  ];
}

/** A run's last lines. `gains` were measured afresh; without them, the last recorded scores are shown. */
export function closingLines(
  job: Job,
  record: RunRecord,
  stop: Stop,
  counts: { attempts: number; composed: FinishedAttempt[]; kept: number },
  gains?: string[],
): string[] {
  const { branch, start, incumbent, standing, invocation } = record;
  const { billed, notional, learning } = invocation.spend;
  const costs = [
    billed !== null && `${formatCost(billed)} of per-token spend`,
    notional !== null && `${formatCost(notional)} notional, on a subscription`,
    learning !== null && `${formatCost(learning)} of that for learning`,
  ].filter(Boolean);
  const results = job.resultsFolder
    ? `The results are in ${job.resultsFolder.dir}`
    : `To take the results: git merge ${shellQuote(branch)}`;
  const elapsed = formatDuration(Date.now() - invocation.startedAt);
  const [first] = counts.composed;
  const composed = first ? ` and ${count(counts.composed.length, first.agent)}` : "";
  return [
    `Stopped (${stop.reason}): ${stop.message}`,
    `${count(counts.attempts, "attempt")}${composed}, ${counts.kept} kept, in ${elapsed}. Cost: ${costs.join("; ") || "unknown"}.`,
    ...(start === incumbent ? [] : [...(gains ?? standing.map(asRecorded)), results]),
  ];
}

function asRecorded({ metric, start, current }: Standing): string {
  return `${metric} ${formatScore(start)} → ${formatScore(current)} (as last recorded, not measured afresh)`;
}
