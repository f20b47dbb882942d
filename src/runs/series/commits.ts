// A turn's commits in git: listing them, folding in their repairs, and applying some of them to another commit.

import type { SeriesCommit } from "../../core/judge.ts";
import { oneLine } from "../../core/text.ts";
import type { Repository } from "../../platform/repository.ts";
import { isTestFile } from "../../toolchains/file-kinds.ts";

const DOCS = /\.(md|markdown|rst|adoc)$|(^|\/)docs?\//i;
const CHANGELOG = /(^|\/)(change_?log|changes|news|history|release[-_]?notes)(\.(md|rst|txt|adoc))?$/i;
const FIXUP = /^((fixup|squash|amend)! )+/;

/** The files whose lines have no price. */
export function isFree(path: string): boolean {
  return isTestFile(path) || DOCS.test(path) || isChangelog(path);
}

export function isChangelog(path: string): boolean {
  return CHANGELOG.test(path);
}

/** From what git printed under `--numstat -z`. A renamed file has an empty path, and then its two names. */
function countLines(numstat: string): Pick<SeriesCommit, "lines" | "paths"> {
  const files = [...numstat.matchAll(/(\d+|-)\t(?:\d+|-)\t(?:\0[^\0]*\0)?([^\0]+)/g)];
  const priced = files.filter(([, , path = ""]) => !isFree(path));
  return {
    lines: priced.reduce((sum, [, added]) => sum + (Number(added) || 0), 0),
    paths: priced.slice(0, 50).map(([, , path = ""]) => path),
  };
}

/** The lines that `to` adds, outside tests and docs. */
export async function addedLines({ git }: Repository, from: string, to: string, ...options: string[]): Promise<number> {
  return countLines(await git.run(["diff-tree", "-r", "-M", "--numstat", "-z", ...options, from, to])).lines;
}

/** An editor that converts a file's line endings makes a small change cost the whole file. */
export async function noteOnEndings(repository: Repository, from: string, to: string): Promise<string> {
  const converted =
    (await addedLines(repository, from, to)) - (await addedLines(repository, from, to, "--ignore-cr-at-eol"));
  return converted > 0 ? ` (${converted} of them only get another line ending)` : "";
}

/** Oldest first. A merge counts as one commit, with all that it brought. */
export async function listSeries({ git }: Repository, base: string, tip: string): Promise<SeriesCommit[]> {
  const format = "--format=%x00%x00%H %P%x00%s%x00";
  const options = ["--first-parent", "--reverse", "--no-show-signature", "--no-relative", "-M", "--numstat", "-z"];
  const log = await git.run(["log", ...options, format, `${base}..${tip}`, "--"]);
  const entries = log.split(/\0\0(?=[\da-f]{40,64} )/).slice(1);
  return entries.map((entry) => {
    const [ids = "", subject = "", ...numstat] = entry.split("\0");
    const [commit = "", parent = base] = ids.split(" ");
    return { commit, parent, subject: oneLine(subject, 160), ...countLines(numstat.join("\0")) };
  });
}

export interface Replayed<T> {
  tip: string;
  /** Those that were applied, each with the commit that it became and that commit's parent. */
  applied: Map<T, { parent: string; commit: string }>;
  conflicting: T[];
}

/** Applies commits to another, each with its own message. `trailerOf` gives a line to add to that. */
export async function replay<T extends Pick<SeriesCommit, "commit" | "parent">>(
  repository: Repository,
  commits: T[],
  onto: string,
  trailerOf?: (commit: T) => string | undefined,
): Promise<Replayed<T>> {
  const replayed: Replayed<T> = { tip: onto, applied: new Map(), conflicting: [] };
  for (const each of commits) {
    const commit = await repository.cherryPick(each.commit, each.parent, replayed.tip, trailerOf?.(each));
    if (commit) replayed.applied.set(each, { parent: replayed.tip, commit });
    else replayed.conflicting.push(each);
    replayed.tip = commit ?? replayed.tip;
  }
  return replayed;
}

/**
 * Folds each repair into the commit that it repairs, or the two could be parted and the fault land without its fix.
 * A repair has a subject such as "fixup! …", or is one for which `targetOf` names a commit. The files stay as they are.
 */
export async function foldRepairs(
  repository: Repository,
  series: SeriesCommit[],
  targetOf: (commit: SeriesCommit) => string | undefined = () => undefined,
): Promise<SeriesCommit[]> {
  const targetsOf = (each: SeriesCommit) =>
    FIXUP.test(each.subject) ? each.subject.replace(FIXUP, "") : targetOf(each);
  const subjects = series.map(targetsOf);
  let folded = series;
  // Earlier folds shorten the series, so a repair is found by its distance from the end.
  for (const [index, subject] of subjects.entries()) {
    const at = folded.length - (series.length - index);
    if (subject === undefined || at === 0) continue;
    const target = folded.slice(0, at).findLastIndex((other) => other.subject.startsWith(subject));
    folded = await fold(repository, folded, target < 0 ? at - 1 : target, at);
  }
  return folded;
}

/** If the repair does not apply before the commits between the two, they all become one. */
async function fold(repository: Repository, series: SeriesCommit[], from: number, to: number): Promise<SeriesCommit[]> {
  const [first, target, repair, last] = [series[0], series[from], series[to], series.at(-1)];
  if (!first || !target || !repair || !last) return series;
  const message = await repository.message(target.commit);
  const squashed = async (commit: string) =>
    (await repository.rebase({ base: target.parent, commit }, target.parent, message)) ?? commit;

  const later = series.slice(to + 1);
  const repaired = await replay(repository, [repair], target.commit);
  let { tip } = await replay(repository, [...series.slice(from + 1, to), ...later], await squashed(repaired.tip));
  if (!(await repository.git.agree(tip, last.commit)))
    ({ tip } = await replay(repository, later, await squashed(repair.commit)));
  return listSeries(repository, first.parent, tip);
}
