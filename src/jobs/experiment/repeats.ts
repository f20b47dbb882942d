// A diff that was judged before, on the same parent and settings, gets the same verdict without being measured again.

import { hash } from "node:crypto";
import { type Verdict, withOpening } from "../../core/verdict.ts";
import type { Repository } from "../../platform/repository.ts";
import type { Job } from "../../runs/job.ts";
import type { Journal } from "../../runs/record/journal.ts";

/** Repeats the verdict on an equal change. */
export function precedentIn({ treeOf }: Repository, goal: () => string): Job["precedent"] {
  return async (criteria, journal, { base, commit, tree, twice, series = [] }) => {
    // The files before and after, and all else that decides a verdict. Which doc it is does not.
    const trees = `${await treeOf(base)}\n${tree ?? (await treeOf(commit))}`;
    const settings = { ...criteria, docPaths: [], checkout: { ...criteria.checkout, mentions: [] } };
    const fingerprint = hash("sha256", JSON.stringify([trees, settings, criteria.review && goal()])).slice(0, 32);
    return { fingerprint, verdict: twice || series.length > 1 ? undefined : earlierVerdict(journal, fingerprint) };
  };
}

/** The latest verdict on the same fingerprint, in any experiment of the repository, if it can stand for a new one. */
function earlierVerdict({ store, name }: Journal, fingerprint: string): Verdict | undefined {
  const earlier = store.judged(fingerprint);
  if (!earlier) return undefined;
  const verdict = earlier.attempt.verdict;
  // A keep rests on fresh runs. Protection depends on the doc and secrets on the commits, and both are quick to check.
  const isQuick = verdict.gate === "protection" || verdict.gate === "secrets";
  if (verdict.status === "kept" || verdict.feedback.inconclusive || verdict.unreviewed || isQuick) return undefined;
  // Another split of the same change into commits may fare otherwise.
  if ((verdict.commits?.length ?? 0) > 1) return undefined;
  const which = `#${earlier.attempt.n}${earlier.run === name ? "" : ` of ${earlier.run}`}`;
  const opening = `the same change as ${which}, so not judged again: `;
  return {
    ...withOpening(opening, verdict),
    reused: true,
    commits: undefined,
    review: verdict.review && { ...verdict.review, costUsd: null },
  };
}
