// `pawl compare`: from two revisions to a result for each metric, in checkouts that are removed afterwards.

import { join } from "node:path";
import { Checkout, checkoutSource } from "../../checkouts/checkout.ts";
import { confine } from "../../checkouts/confinement.ts";
import { OUTSIDE_A_RUN } from "../../checkouts/judge-context.ts";
import type { Place } from "../../checkouts/temporary.ts";
import { PawlError, UsageError } from "../../core/errors.ts";
import { didYouMean } from "../../core/suggest.ts";
import { CHECKOUT_CURE, type Failure } from "../../measure/instruments/instrument.ts";
import { checkoutHost } from "../../measure/metric-host.ts";
import { CandidateFailed, CannotMeasure, describeFailure, MetricRunner } from "../../measure/metric-runner.ts";
import { withTempDir } from "../../platform/paths.ts";
import type { Repository } from "../../platform/repository.ts";
import type { Experiment } from "../experiment/doc.ts";
import {
  type Compared,
  compareCommits,
  inOvertime,
  judgeUnfinished,
  type LoggedRun,
  loggingRuns,
  OutOfTime,
} from "./compare.ts";
import { withOutputChecked } from "./output.ts";
import { failsWithoutSources, requireSourcesUsed } from "./unused-changes.ts";
import { commitWorkingTree, editedSubmodules, withScratchObjects } from "./working-tree.ts";

const FLAGS_CURE =
  "It runs at the root of a clean checkout, so provide what that lacks, such as ignored files or a new benchmark, with --copy, --link, --setup or --build.";

/** What to measure, and what its checkouts need. */
export type Subject = Pick<Experiment, "metrics" | "checkout">;

export interface CompareRequest extends Subject {
  base: string;
  /** Default: the working tree. */
  other?: string;
  maxTimeMs: number;
  /** Set if `worse` fails a CI gate, which running out of time must not get a change past. */
  isGate?: boolean;
  sandbox?: boolean;
}

interface CompareContext extends Place {
  /** Called when the time limit begins to count. Returns that time. */
  startClock(): number;
}

export function sideNames({ base, other = "the working tree" }: CompareRequest) {
  return { base, other };
}

export async function compareRevisions(request: CompareRequest, context: CompareContext): Promise<Compared[]> {
  const { repository, workspace, report } = context;
  const names = sideNames(request);
  const base = await commitOf(repository, request.base);
  const other = request.other && (await commitOf(repository, request.other));
  return withTempDir("compare", async (dir) => {
    const scratch = withScratchObjects(repository, join(dir, "git"));
    const files = await checkoutSource(scratch, request.checkout, repository.env, dir);
    const source = await confine(files, request, workspace, { required: false });
    const { copies, links, warnings } = source.providedFiles;
    for (const warning of warnings) report.warn(warning);
    const commit = other || (await commitWorkingTree(scratch, [...copies.map(({ path }) => path), ...links]));
    const [edited] = other ? [] : await editedSubmodules(repository);
    if (edited)
      throw new UsageError(
        `Uncommitted changes inside the submodule ${edited} cannot be compared. Commit or stash them there.`,
      );
    report.say(`Comparing ${names.other} with ${names.base}.`);

    const checkouts: [Checkout, Checkout] = [new Checkout(source, "a"), new Checkout(source, "b")];
    return measure(request, checkouts, { base, commit }, { ...context, repository: scratch });
  }).catch((error) => {
    if (error instanceof CandidateFailed) throw failed(names.other, error.failure);
    throw error instanceof CannotMeasure ? failed(names.base, error.failure) : error;
  });
}

export async function commitOf(repository: Repository, revision: string): Promise<string> {
  const commit = await repository.resolve(revision);
  if (commit) return commit;
  const refs = (
    await repository.git.run(["for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/tags", "refs/remotes"])
  ).split("\n");
  const remote = refs.find((ref) => ref.endsWith(`/${revision}`));
  const cure = remote ? ` Did you mean "${remote}"?` : didYouMean(revision, refs);
  throw new UsageError(
    `"${revision}" is no revision of this repository.${cure || " Give a branch, tag or commit; in a shallow clone, fetch it first."}`,
  );
}

async function measure(
  { metrics, checkout, maxTimeMs, isGate }: CompareRequest,
  checkouts: [Checkout, Checkout],
  sides: { base: string; commit: string },
  { repository, report, signal: interrupted, startClock }: CompareContext,
): Promise<Compared[]> {
  const context = { ...OUTSIDE_A_RUN, checkouts, report, signal: interrupted };
  const log: LoggedRun[] = [];
  // A commit that is compared with itself has no base to check its failures against.
  const candidate = sides.base === sides.commit ? undefined : sides;
  const runner = new MetricRunner(loggingRuns(checkoutHost(context), log), context, metrics, [], candidate);
  const results: Compared[] = [];
  let timer: NodeJS.Timeout | undefined;
  try {
    for (const [index, commit] of [sides.base, sides.commit].entries()) {
      const failure = await checkouts[index]?.prepare(commit, interrupted);
      if (!failure) continue;
      const withCure = { ...failure, cure: CHECKOUT_CURE };
      throw index === 0 ? new CannotMeasure(commit, withCure) : new CandidateFailed(withCure);
    }
    const changed = await repository.changedPaths(sides.base, sides.commit);
    const criteria = { metrics, checkout, protect: [], docPaths: [], settingNames: { protect: "" } };
    const check = { criteria, repository, checkouts, report, signal: interrupted, commit: sides.commit, changed };
    const isChecked = changed.length === 0 || (checkout.setup && (await failsWithoutSources(check, runner)));
    const deadline = startClock() + maxTimeMs;
    for (const [index, metric] of metrics.entries()) {
      const timeUp = new AbortController();
      const shareMs = Math.max(0, deadline - Date.now()) / (metrics.length - index);
      timer = setTimeout(() => timeUp.abort(new OutOfTime()), shareMs);
      context.signal = AbortSignal.any([interrupted, timeUp.signal]);
      const compared = await compareCommits(runner, metric, sides.base, sides.commit);
      let result = judgeUnfinished(compared, log, sides.base, sides.commit);
      clearTimeout(timer);
      context.signal = interrupted;
      if (isGate && result.outOfTime && result.verdict === "inconclusive") {
        report.say("The time is up. Measuring goes on until it is clear that the change is not plainly worse.");
        result = await inOvertime(runner, result, sides.base, sides.commit);
      }
      result = await withOutputChecked(context, result, runner.pairedRuns(metric, sides.base, sides.commit));
      const flakes = runner.flakes.splice(0).map(({ what }) => `A flake that did not count: ${what}.`);
      results.push({ ...result, flags: [...new Set([...result.flags, ...flakes])] });
    }
    const foundNone = results.every(
      ({ verdict, outputDiffers }) => /same|inconclusive/.test(verdict) && !outputDiffers,
    );
    if (!isChecked && foundNone && results.some(({ comparison }) => comparison))
      await requireSourcesUsed(check, runner, sides.base, results);
    return results;
  } finally {
    clearTimeout(timer);
  }
}

function failed(side: string, failure: Failure): PawlError {
  return new PawlError(describeFailure(side, { ...failure, cure: failure.cure.replace(CHECKOUT_CURE, FLAGS_CURE) }));
}
