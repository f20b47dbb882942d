import type { Candidate, Contribution, SeriesCommit } from "../../core/judge.ts";
import { percentChange } from "../../core/text.ts";
import { isStopped, type JudgedCommit, type Verdict } from "../../core/verdict.ts";
import type { Repository } from "../../platform/repository.ts";
import { noteOnEndings, type Replayed, replay } from "./commits.ts";

/** A commit of a series, and what has been found of it. */
export interface Member extends SeriesCommit {
  contribution?: Contribution;
  /** Why it is left out, if it is. */
  out?: { reason: string; stop?: Verdict; byMeasurement?: true; isDependent?: true };
  /** Why it stays, where its own gain does not say. */
  note?: string;
  needed?: boolean;
}

/** The commits of one turn, of which some get left out. The rest are applied to the incumbent, in their order. */
export class Series {
  readonly members: Member[];

  constructor(
    private readonly repository: Repository,
    private readonly whole: Candidate,
    commits: SeriesCommit[],
  ) {
    this.members = commits.map((commit) => ({ ...commit }));
  }

  get included(): Member[] {
    return this.members.filter(({ out }) => !out);
  }

  apply(members = this.included): Promise<Replayed<Member>> {
    return replay(this.repository, members, this.whole.base);
  }

  /** As `apply`, with each commit's gain in its message. */
  applyWithGains(): Promise<Replayed<Member>> {
    return replay(this.repository, this.included, this.whole.base, ({ contribution }) =>
      contribution?.change ? `Pawl-Gain: ${describeContribution(contribution)}` : undefined,
    );
  }

  async candidate({ tip, applied }: Replayed<Member>): Promise<Candidate> {
    const { base } = this.whole;
    const commits = applied.size > 1 ? [...applied.values()].map(({ commit }) => commit) : undefined;
    return { ...this.whole, commit: tip, commits, changed: await this.repository.changedPaths(base, tip) };
  }

  noteOnEndings(before: string, after: string): Promise<string> {
    return noteOnEndings(this.repository, before, after);
  }

  /** Leaves these out, and with them the commits that no longer apply. */
  async leaveOut(members: Member[], out: NonNullable<Member["out"]>): Promise<void> {
    for (const member of members) member.out = out;
    const numbers = members.map((member) => this.members.indexOf(member) + 1).join(" or ");
    for (const member of (await this.apply()).conflicting)
      member.out = { ...out, reason: `it builds on commit ${numbers}, which is left out`, isDependent: true };
  }

  /** What became of each commit, given the verdict on those that are still in. */
  outcomes(verdict: Verdict, applied?: Replayed<Member>["applied"]): JudgedCommit[] {
    return this.members.map((member) => {
      const { commit, subject, lines, contribution, out, note, needed } = member;
      const kept = !out && verdict.status === "kept";
      const own = [contribution && describeContribution(contribution), note].filter(Boolean).join("; ");
      const stop = out?.stop && { gate: out.stop.gate, output: out.isDependent ? undefined : out.stop.feedback.output };
      return {
        ...{ commit, subject, lines, kept, change: contribution?.change ?? null },
        reason: out?.reason ?? ((kept && own) || verdict.feedback.reason),
        ...(kept && { landed: applied?.get(member)?.commit, needed }),
        ...(stop && { stop }),
      };
    });
  }
}

/** For commits that share one verdict. */
export function judgedAsOne(series: SeriesCommit[], verdict: Verdict): JudgedCommit[] {
  const { status, gate, feedback } = verdict;
  return series.map(({ commit, subject, lines }) => ({
    ...{ commit, subject, lines, change: null },
    ...{ kept: status === "kept", reason: feedback.reason },
    ...(isStopped(verdict) && { stop: { gate } }),
  }));
}

/** `time −12.3%` */
export function describeContribution({ metric, change }: Contribution): string {
  return `${metric} ${percentChange(1, 1 + change) || "did not move"}`;
}
