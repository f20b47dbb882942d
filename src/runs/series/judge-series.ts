import type { Candidate } from "../../core/judge.ts";
import { count } from "../../core/text.ts";
import { addCost } from "../../core/trace.ts";
import { isStopped, unmeasured, unscoredDiscard, type Verdict, withOpening } from "../../core/verdict.ts";
import type { Replayed } from "./commits.ts";
import { leaveOutUnpaid, type Pricing } from "./pricing.ts";
import type { Member, Series } from "./series.ts";

export interface SeriesJudge extends Pricing {
  /** Without `whole`, it ends once the candidate is measured, and leaves out the checks that only a keep needs. */
  evaluate(candidate: Candidate, whole: boolean): Promise<Evaluated>;
}

/**
 * Judges the commits of a turn, so that a bad one costs only itself. The tip is measured, the commits that do not pay
 * are left out, and the rest are judged afresh, as a whole: no run that chose them counts toward their verdict.
 */
export async function judgeSeries(series: Series, judge: SeriesJudge): Promise<Verdict> {
  for (const member of (await series.apply()).conflicting)
    member.out = { reason: "it conflicts with what was kept while it was being made" };
  let chosen = false;
  let last: Verdict | undefined;
  let reviewed: Verdict | undefined;
  while (series.included.length > 0) {
    chosen ||= series.included.length === 1;
    const replayed = await series.applyWithGains();
    const candidate = await series.candidate(replayed);
    if (candidate.changed.length === 0) break;
    const evaluated = await judge.evaluate(candidate, chosen);
    const verdict = withReviewCost(evaluated.verdict, reviewed);
    if (verdict.review) reviewed = verdict;
    if (verdict.unreviewed) return withCommits(series, verdict, series.outcomes(verdict));
    if (isStopped(verdict) || (chosen && evaluated.recheck && series.included.length > 1)) {
      await removeFault(series, replayed, { ...evaluated, verdict });
    } else if (chosen || showsNoChange(verdict)) {
      return withCommits(series, { ...verdict, tip: replayed.tip }, series.outcomes(verdict, replayed.applied));
    } else {
      await leaveOutUnpaid(series, judge);
      [chosen, last] = [true, verdict];
    }
  }
  const stop = series.members.find(({ out }) => out?.stop)?.out?.stop;
  const nothing = unscoredDiscard(last ? "no commit pays for its lines" : "its commits change nothing here", {
    promising: false,
  });
  const verdict = stop ?? { ...nothing, comparisons: last?.comparisons ?? [] };
  return withCommits(series, verdict, series.outcomes(verdict));
}

/** An attempt's verdict counts all the reviews that led to it. */
export function withReviewCost(verdict: Verdict, earlier: Verdict | undefined): Verdict {
  if (!earlier?.review) return verdict;
  const { review = { ...earlier.review, costUsd: null } } = verdict;
  return { ...verdict, review: { ...review, costUsd: addCost(review.costUsd, earlier.review.costUsd) } };
}

/** Where a noisy metric has not moved, measuring each commit would only give luck more chances. */
function showsNoChange(verdict: Verdict): boolean {
  if (verdict.status !== "discarded" || verdict.vetoedBy) return false;
  const noisy = verdict.comparisons.flatMap(({ before, interval }) => (interval ? { before, interval } : []));
  return noisy.length > 0 && noisy.every(({ before, interval: [low, high] }) => low <= before && before <= high);
}

function withCommits(series: Series, verdict: Verdict, commits: NonNullable<Verdict["commits"]>): Verdict {
  const { members, included } = series;
  const isPart = included.length > 0 && included.length < members.length;
  const opening = isPart ? `with ${included.length} of its ${count(members.length, "commit")}, ` : "";
  return {
    ...withOpening(opening, verdict),
    // Its ref holds more than what came close.
    ...(isPart && verdict.status === "discarded" && { promising: false }),
    commits,
    blamed: undefined,
    // A probe guards later attempts, whatever became of the other commits.
    probe: verdict.probe ?? members.find(({ out }) => out?.stop?.probe)?.out?.stop?.probe,
  };
}

export interface Evaluated {
  verdict: Verdict;
  /** Repeats only the check that stopped the candidate, on another. Gives the verdict if that is stopped too. */
  recheck?(candidate: Candidate): Promise<Verdict | undefined>;
}

/** Finds the commit for which a series was stopped, and leaves it out. Or else takes back what is missing. */
async function removeFault(
  series: Series,
  { applied }: Replayed<Member>,
  { verdict, recheck }: Evaluated,
): Promise<void> {
  const blamed = [...applied].flatMap(([member, { commit }]) => {
    const blame = verdict.blamed?.find((each) => each.commit === commit);
    return blame ? { member, reason: blame.reason } : [];
  });
  for (const { member, reason } of blamed.toReversed()) {
    const stop = { ...verdict, reason, feedback: unmeasured("rejected", reason, verdict.feedback.output).feedback };
    await series.leaveOut([member], { reason, stop });
  }
  if (blamed.length > 0) return;
  if (!recheck) return series.leaveOut(series.included, { reason: verdict.feedback.reason, stop: verdict });

  const stopOf = async (members: Member[]) => recheck(await series.candidate(await series.apply(members)));
  if (await takeBackNeeded(series, stopOf)) return;
  const members = series.included;
  let [passing, failing, stop] = [0, members.length, verdict];
  while (failing - passing > 1) {
    const middle = Math.floor((passing + failing) / 2);
    const found = await stopOf(members.slice(0, middle));
    if (found) [failing, stop] = [middle, found];
    else passing = middle;
  }
  await series.leaveOut(members.slice(passing, failing), { reason: stop.feedback.reason, stop });
}

/** A commit that gains nothing may be what makes another correct. Says whether any was. */
async function takeBackNeeded(series: Series, stopOf: (members: Member[]) => Promise<Verdict | undefined>) {
  const unpaid = series.members.filter(({ out }) => out?.byMeasurement);
  const passesWith = async (some: Member[]) =>
    !(await stopOf(series.members.filter((member) => !member.out || some.includes(member))));
  if (unpaid.length === 0 || !(await passesWith(unpaid))) return false;
  let needed = unpaid;
  for (const member of unpaid.toReversed()) {
    const others = needed.filter((other) => other !== member);
    if (others.length > 0 && (await passesWith(others))) needed = others;
  }
  const { conflicting } = await series.apply(series.members.filter((it) => !it.out || needed.includes(it)));
  needed = needed.filter((member) => !conflicting.includes(member));
  for (const member of needed)
    Object.assign(member, { out: undefined, needed: true, note: "the others fail a check without it" });
  return needed.length > 0;
}
