import type { JudgeContext } from "../../checkouts/judge-context.ts";
import type { Criteria, ReviewSettings } from "../../core/criteria.ts";
import type { AuditRequest, Candidate } from "../../core/judge.ts";
import { memoize } from "../../core/memoize.ts";
import { RunStopped } from "../../core/stop.ts";
import { oneLine } from "../../core/text.ts";
import { addCost } from "../../core/trace.ts";
import { type KeptVerdict, type Probe, type Review, rejectedBy, type Verdict } from "../../core/verdict.ts";
import type { CreateGate, Gate, GateResult } from "../gate.ts";
import type { Finding, ReviewAnswer } from "./answer.ts";
import { auditPrompt, readAudit } from "./audit.ts";
import { probeGuard, stoppedByProbe, tryProbe } from "./probes.ts";
import type { ReviewRequest } from "./prompt.ts";
import { type Opinion, REVIEW_CURE, Reviewers } from "./reviewers.ts";
import { neutralCopy, type Patch, patchesOf } from "./series.ts";

/** Has a fresh agent look at each would-be keep. It can veto, and never promote. */
export const reviewGate: CreateGate = (criteria, context) =>
  criteria.review && new ReviewGate(criteria.review, criteria, context);

interface Proof {
  probe: Probe;
  difference: string;
}

interface Judgement extends Finding {
  proof?: Proof;
  /** The id of the patch that `mendedBy` meant. */
  needs?: string;
}

/** What reviews have found of changes to one incumbent, so that a part of a series costs no second turn. */
class Findings {
  readonly byPatch = new Map<string, Judgement>();
  /** By `flagKey`. Empty where a command accepted without a word on the flag. */
  readonly answers = new Map<string, string>();
  reviewer = "";

  constructor(readonly subject: string) {}
}

/** A flag's figures change with each measurement. */
const flagKey = (flag: string) => flag.replace(/\b\d[\d.]*(?=%| (times|MB))/g, "");

class ReviewGate implements Gate {
  private readonly reviewers: Reviewers;
  private readonly guard;
  private known = new Findings("");
  private missedLast = false;

  constructor(
    private readonly settings: ReviewSettings,
    private readonly criteria: Criteria,
    private readonly context: JudgeContext,
  ) {
    this.reviewers = new Reviewers(settings, context);
    this.guard = probeGuard(criteria, context);
  }

  async baseline() {
    await this.reviewers.check();
    return [];
  }

  async confirm(candidate: Candidate, verdict: KeptVerdict): Promise<GateResult> {
    const { base, goal, item } = candidate;
    const { flags = [] } = verdict;
    if (candidate.accepted) return {};
    if (this.settings.onlyInDoubt && flags.length === 0 && (!item || item.check)) return {};
    if (this.known.subject !== `${base} ${goal}`) this.known = new Findings(`${base} ${goal}`);
    const { byPatch, answers } = this.known;
    const patches = await patchesOf(this.context.repository, candidate);

    const hasNewCommit = patches.some(({ id }) => !byPatch.has(id));
    const hasNewFlag = flags.some((flag) => !answers.has(flagKey(flag)));
    const needsTurn = hasNewCommit || (hasNewFlag && this.objections(patches).length === 0);
    const opinion = needsTurn ? await this.review(candidate, verdict, patches) : undefined;
    if (opinion) this.known.reviewer = opinion.reviewer;
    const { reviewer } = this.known;
    const who = { reviewer, costUsd: opinion?.costUsd ?? null };
    if (opinion && !opinion.answer) return { review: { ...who, words: "" }, stop: this.unreviewed(opinion) };

    const objections = this.objections(patches);
    const said = objections.length > 0 ? objections : patches.flatMap(({ id }) => byPatch.get(id) ?? []);
    const review: Review = { ...who, words: oneLine([...new Set(said.map(({ reason }) => reason))].join(" "), 1200) };
    const stop = vetoOf(objections, patches.length > 1) ?? (await this.stillProven(candidate));
    if (stop) return { review, stop };
    const answered = flags.flatMap((flag) => {
      const answer = answers.get(flagKey(flag));
      return answer ? { flag, answer } : [];
    });
    return { review: answered.length > 0 ? { ...review, answered } : review, passed: `review by ${reviewer}` };
  }

  async audit(request: AuditRequest): Promise<string[]> {
    const question = { role: "audit", prompt: () => auditPrompt(request), read: readAudit } as const;
    const { answer, problem } = await this.reviewers.ask(request.commit, request.author, question);
    if (answer) return answer;
    throw new RunStopped("agent-failed", `The result could not be audited, as ${problem}. ${REVIEW_CURE}`);
  }

  /** One turn, and one more if a probe proves nothing. What it finds is remembered. */
  private async review(candidate: Candidate, verdict: KeptVerdict, patches: Patch[]): Promise<Opinion> {
    const request = this.requestFor(candidate, verdict, patches);
    const tip = await neutralCopy(this.context.repository, candidate.base, patches);
    const first = await this.reviewers.review(request, tip, candidate.author);
    if (!first.answer) return first;
    this.missedLast = false;
    const faults = await this.remember(first.answer, request, candidate, patches);
    if (faults.length === 0) return first;

    this.context.report.say("The reviewer's probe proves nothing, so it may mend or withdraw its objection.");
    const again = { ...this.requestFor(candidate, verdict, patches), faults };
    const second = await this.reviewers.review(again, tip, candidate.author);
    if (second.answer) await this.remember(second.answer, request, candidate, patches);
    return { ...(second.answer ? second : first), costUsd: addCost(first.costUsd, second.costUsd) };
  }

  private requestFor({ goal = "" }: Candidate, verdict: KeptVerdict, patches: Patch[]): ReviewRequest {
    const { metrics, sameOutput } = this.criteria;
    const scoring = metrics.flatMap(({ name, command, holdout }) =>
      holdout ? [] : `${name} is scored by: ${command}`,
    );
    return {
      goal,
      measurement: metrics.length === 0 ? [] : [...scoring, verdict.feedback.reason],
      passed: verdict.passed ?? [],
      sameOutput,
      flags: verdict.flags ?? [],
      commits: patches.map(({ id, diff }) => ({ diff, earlier: this.known.byPatch.get(id) })),
    };
  }

  /** Tries the answer's probes, and says what is wrong with those of its rejections that prove nothing. */
  private async remember(answer: ReviewAnswer, { flags }: ReviewRequest, candidate: Candidate, patches: Patch[]) {
    const faults = new Set<string>();
    const tried = memoize((command: string) => tryProbe(command, candidate, this.guard, this.context.repository));
    for (const [index, { id }] of patches.entries()) {
      const finding = answer.findings[index];
      if (!finding) continue;
      const { probe: command, accepted } = finding;
      const reason = finding.reason || (accepted ? "" : "no reason given");
      const judgement: Judgement = { ...finding, reason, needs: patches[finding.mendedBy ?? -1]?.id };
      this.known.byPatch.set(id, judgement);
      if (!command) continue;
      const result = await tried(command);
      if ("difference" in result) {
        judgement.accepted = false;
        judgement.proof = { probe: { command, reason, origin: candidate.commit }, difference: result.difference };
      } else if (!accepted) faults.add(`The probe ${JSON.stringify(command)} ${result.fault}.`);
    }
    // The flags of a series with a rejected commit may have been put down to that commit.
    const isAccepted = this.objections(patches).length === 0;
    for (const [index, flag] of flags.entries()) {
      const words = answer.flags[index] ?? "";
      if (words || isAccepted) this.known.answers.set(flagKey(flag), words);
    }
    return [...faults];
  }

  private objections(patches: Patch[]): (Judgement & { commit: string })[] {
    const { byPatch } = this.known;
    return patches.flatMap(({ id, commit }) => {
      const found = byPatch.get(id);
      if (!found) return [];
      if (!found.accepted) return { ...found, commit };
      const isAlone = found.needs && !patches.some((other) => other.id === found.needs);
      return isAlone ? { ...found, commit, reason: "it is sound only with a later commit, which is left out" } : [];
    });
  }

  /** A reviewer can prove a fault and blame the wrong commit. The rest of the series then still shows it. */
  private async stillProven({ base, commit, probes = [] }: Candidate): Promise<Verdict | undefined> {
    for (const { proof } of this.known.byPatch.values()) {
      if (!proof || probes.some(({ command }) => command === proof.probe.command)) continue;
      const found = await this.guard.difference(proof.probe.command, base, commit);
      if (found) return stoppedByProbe(proof.probe, found.difference, "it repeats what a review rejected");
    }
    return undefined;
  }

  /** The second time in a row the run stops, and the attempt waits on record for the next invocation. */
  private unreviewed({ problem }: Opinion): Verdict {
    if (this.missedLast) {
      const message = `Two changes in a row could not be reviewed: ${problem}.\n${REVIEW_CURE} The last one is judged when you run again.`;
      throw new RunStopped("agent-failed", message);
    }
    this.missedLast = true;
    const feedback = { reason: "no reviewer could be had, which says nothing against the change" };
    const cure = this.criteria.metrics.length > 0 ? '. "pawl experiment take" keeps it all the same' : "";
    const reason = `it could not be reviewed, as ${problem}${cure}`;
    return { status: "rejected", reason, feedback, gate: "review", unreviewed: true };
  }
}

function vetoOf(objections: (Judgement & { commit: string })[], isSeries: boolean): Verdict | undefined {
  const verdicts = objections.map(({ commit, reason, proof }) => ({
    commit,
    verdict: proof
      ? stoppedByProbe(proof.probe, proof.difference, "the reviewer proved a change of behaviour")
      : rejectedBy("review", `the reviewer vetoed it: ${reason}`),
  }));
  const first = verdicts.find(({ verdict }) => verdict.probe) ?? verdicts[0];
  if (!first || !isSeries) return first?.verdict;
  return { ...first.verdict, blamed: verdicts.map(({ commit, verdict }) => ({ commit, reason: verdict.reason })) };
}
