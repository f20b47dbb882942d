import type { Candidate } from "../../job.ts";
import { confirmExact, tryExact } from "./exact.ts";
import type { Finding } from "./finding.ts";
import { NoisyTrial } from "./noisy.ts";
import { describeTurn } from "./outlook.ts";
import type { Rig } from "./rig.ts";
import type { Tracked } from "./track.ts";

export interface Decision {
  keep: boolean;
  /** Of the metrics that were run before the answer was known. */
  findings: Finding[];
}

/** Runs a chain of metrics on a candidate: none may get worse, and one must get better unless all are stable. */
export async function decide(rig: Rig, chain: Tracked[], candidate: Candidate, agentMs: number): Promise<Decision> {
  const findings = new Map<string, Finding>();
  const decision = (keep: boolean) => ({
    keep,
    findings: chain.flatMap(({ metric }) => findings.get(metric.name) ?? []),
  });
  const vetoes = (finding: Finding) => {
    findings.set(finding.metric.name, finding);
    return finding.outcome === "worse";
  };

  // Holdouts go last, since each verdict that turns on one tells the agent a little about it.
  const ordered = chain.toSorted((a, b) => Number(a.metric.holdout) - Number(b.metric.holdout));
  for (const exact of ordered.filter(({ track }) => !track.noise)) {
    if (vetoes(await tryExact(rig, exact, candidate))) return decision(false);
  }
  const unconfirmed = [...findings.values()];

  const pairMs = chain.reduce((sum, { track }) => sum + (track.noise ? 2 * track.ms : 0), 0);
  const trials = ordered.flatMap((tracked) => {
    const { noise } = tracked.track;
    return noise ? new NoisyTrial(rig, tracked, noise, candidate, agentMs / Math.max(1, pairMs)) : [];
  });
  if (trials.length > 0) await rig.context.quiet();
  try {
    for (const trial of trials) {
      const finding = await trial.seekGain();
      if (finding) findings.set(finding.metric.name, finding);
    }
    const gained = [...findings.values()].some(({ outcome }) => outcome === "better");
    if (!gained && chain.some(({ metric }) => metric.direction !== "stable")) return decision(false);
    for (const trial of trials) {
      if (vetoes(await trial.guard())) return decision(false);
    }
  } finally {
    for (const trial of trials) trial.learn();
  }

  for (const finding of unconfirmed) {
    if (await confirmExact(rig, finding, candidate)) continue;
    rig.context.report.say(describeTurn(finding));
    return decide(rig, chain, candidate, agentMs);
  }
  return decision(true);
}
