// Finds the commit for which a series was stopped.
import type { Candidate } from "../../core/judge.ts";
import { unmeasured, type Verdict } from "../../core/verdict.ts";
import type { Replayed } from "./commits.ts";
import type { Member, Series } from "./series.ts";

export interface Evaluated {
  verdict: Verdict;
  /** Repeats only the check that stopped the candidate, on another. Gives the verdict if that is stopped too. */
  recheck?(candidate: Candidate): Promise<Verdict | undefined>;
}

/** Changes the series so that it may pass: by leaving out what is at fault, or by taking back what is missing. */
export async function removeFault(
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
