// The description of a finished run, for a maintainer who has never heard of Pawl. It should fit on one screen.

import { arch, cpus, release, type } from "node:os";
import { formatScore, joinParagraphs, percentChange, shellQuote } from "../core/text.ts";
import type { Comparison } from "../core/verdict.ts";
import type { PullRequest } from "../jobs/finish/finish.ts";
import { shortSubject } from "../jobs/finish/messages.ts";
import { MEGABYTE } from "../platform/text-file.ts";
import { cell, code, fenced, prose, tableRow } from "./markdown-text.ts";

export function titleOf({ title, commits, criteria }: PullRequest): string {
  const [first, second] = commits;
  const [{ command = "", measure = undefined, name = "" } = {}] = criteria.metrics;
  const general = measure === "time" ? `Speed up ${command}` : `Improve ${name} in ${command}`;
  return title ?? (first && !second ? first.subject : shortSubject(general));
}

export function describePullRequest(request: PullRequest): string {
  const { summary, verdict, authors } = request;
  const passed = (verdict.passed ?? []).filter((gate) => !/^(protection|review by|\d+ probes? )/.test(gate));
  const programs = authors.filter((name) => name !== "command");
  const sections = [
    summary && prose(summary),
    results(request),
    commitTable(request),
    passed.length > 0 && `Checked in a fresh clone:\n${passed.map((gate) => `- ${prose(gate)}`).join("\n")}`,
    `To reproduce the first row, from a clean working tree:\n\n${fenced(reproduction(request), "sh")}`,
    `An agent wrote this change${programs.length > 0 ? ` (${programs.map(code).join(", ")})` : ""}. Pawl measured it, on ${machine()}.`,
  ];
  return `${joinParagraphs(sections)}\n`;
}

function results({ verdict: { comparisons, generated = [] }, criteria: { metrics } }: PullRequest): string {
  const own = comparisons.map((comparison) => {
    const metric = metrics.find(({ name }) => name === comparison.metric);
    const name = metric?.measure === "time" ? "" : `${cell(comparison.metric)} of `;
    return { comparison, label: name + cell(metric?.command ?? "") };
  });
  const sizes = generated.map((comparison) => ({ comparison, label: `Generated inputs, size ${comparison.size}` }));
  const rows = [...own, ...sizes].map(({ comparison, label }) => {
    const { before, after, unit, peakBytes } = comparison;
    const scores = [before, after].map((score) => [formatScore(score), unit].filter(Boolean).join(" "));
    const memory = peakBytes && `${peakBytes.map((bytes) => Math.round(bytes / MEGABYTE)).join(" → ")} MB`;
    return tableRow([label, ...scores, changeOf(comparison), memory ?? ""]);
  });
  return ["| | Before | After | Change (95% interval) | Peak memory |", "|---|--:|--:|--:|--:|", ...rows].join("\n");
}

function changeOf({ before, after, interval }: Comparison): string {
  const share = (score: number) => percentChange(before, score) || "none";
  return share(after) + (interval ? ` (${interval.map(share).join(" to ")})` : "");
}

function commitTable({ commits }: PullRequest): string {
  if (commits.length < 2) return "";
  const rows = commits.map(({ subject, lines, contribution }) => {
    const change = contribution && (percentChange(1, 1 + contribution.change) || "none");
    const isUnclear = contribution && contribution.margin > Math.abs(contribution.gain);
    return tableRow([prose(subject), isUnclear ? "within noise" : (change ?? ""), String(lines)]);
  });
  const head = "| Commit | Against its parent | Lines added, without tests and docs |";
  return [head, "|---|--:|--:|", ...rows].join("\n");
}

/** The branch's commits may be rebased before anyone reads this, so it counts back from HEAD, and `-` returns there. */
function reproduction({ commits, criteria: { metrics, checkout } }: PullRequest): string {
  const [{ command = "", measure = undefined } = {}] = metrics;
  const variables = [
    ...(command.includes("PAWL_REPORT") ? ["PAWL_REPORT=/dev/stdout"] : []),
    ...(command.includes("PAWL_SEED") ? ["PAWL_SEED=1"] : []),
  ];
  const isPlain = variables.length === 0 && !/[;&|<>\n]/.test(command);
  const run = isPlain ? command : `${["env", ...variables].join(" ")} sh -c ${shellQuote(command)}`;
  const steps = ["git checkout -q $rev", checkout.build && `(${checkout.build})`, measure ? `time ${run}` : run];
  return `for rev in HEAD~${commits.length} -; do ${steps.filter(Boolean).join(" && ")}; done`;
}

function machine(): string {
  const all = cpus();
  const model = all[0]?.model.replace(/\s+/g, " ").trim();
  return `${[model, `${all.length} cores`].filter(Boolean).join(", ")}, ${type()} ${/^\d+\.\d+/.exec(release())?.[0] ?? ""} ${arch()}`;
}
