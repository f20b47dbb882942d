import type { DroppedChange } from "../core/judge.ts";
import { describeOutput } from "../core/run-output.ts";
import { clip, fitting, indent, joinLines, joinParagraphs, oneLine } from "../core/text.ts";
import type { Protection } from "../gates/protection/rules.ts";
import type { Profile } from "../measure/profile/profile.ts";
import { droppedChanges } from "./git/overrules.ts";
import { commitLines, commitRows, type FinishedAttempt, isOnBranch, isPromising, refOf } from "./record/records.ts";
import type { Run } from "./run.ts";
import { LEAST_STEPS } from "./search/side-lines.ts";
import type { NextAttempt } from "./search/strategy.ts";

/** Bytes for each part that Pawl adds, so that attempt 500 gets no longer a prompt than attempt 20. */
const BUDGET = {
  protected: 1200,
  kept: 1800,
  dropped: 1500,
  recent: 4500,
  promising: 900,
  older: 1800,
  inFlight: 1200,
};
const IN_DETAIL = 3;

/** How many attempts of each list could possibly fit. */
export const PROMPT_ATTEMPTS = 40;

export interface PromptParts {
  name: string;
  brief: string;
  /** Already within their own budget. */
  lessons: string;
  profile?: Profile;
  protected: string[];
  /** The latest kept attempts and the latest of all, oldest first. */
  kept: FinishedAttempt[];
  latest: FinishedAttempt[];
  /** The keeps that the user has taken out again, oldest first. */
  dropped?: DroppedChange[];
  journalFile: string;
  othersFile?: string;
  /** Set under `search: adaptive`. */
  next?: NextAttempt;
  /** When several agents work at once: a line on each that has said something, and where to read the latest. */
  inFlight?: string[];
  team?: { size: number; slot: number; file: string };
}

interface NextTurn {
  n: number;
  slot: number;
  timeoutMs: number;
  next: NextAttempt;
  protection: Protection;
  profile?: Profile;
  wishesInFile?: string[];
}

/** An attempt's prompt, with the item of the plan that it sets and the lessons that it gives and withholds. */
export function promptFor({ job, journal, history, learning, parallel }: Run, turn: NextTurn) {
  const { n, slot, next, timeoutMs, protection, profile } = turn;
  const { name, standing, checks } = journal.record;
  const scores = Object.fromEntries(standing.filter((s) => !s.holdout).map((s) => [s.metric, s.current]));
  const item = job.plan?.next();
  const brief = job.brief({ n, criteria: job.criteria, timeoutMs, scores, standing, checks, item });
  const latest = journal.finished({ last: PROMPT_ATTEMPTS });
  // What went wrong last says as much about which lessons matter now as the task does.
  const { reason = "", output = "" } = latest.at(-1)?.verdict.feedback ?? {};
  const recall = learning?.learner.recall([brief, reason, output].join("\n"), turn.wishesInFile);
  const prompt = buildPrompt({
    name,
    brief,
    lessons: recall?.text ?? "",
    profile,
    protected: protection.summary,
    kept: journal.finished({ status: "kept", last: PROMPT_ATTEMPTS }),
    latest,
    dropped: droppedChanges(journal),
    journalFile: history.file,
    othersFile: history.othersFile,
    next: job.strategy?.stack ? next : undefined,
    inFlight: history.inFlight(),
    team: parallel > 1 ? { size: parallel, slot, file: history.inFlightFile } : undefined,
  });
  return { prompt, item, lessons: recall?.ids ?? [], trials: recall?.trials, knownLessons: recall?.known };
}

export function buildPrompt(parts: PromptParts): string {
  const { name, kept, latest } = parts;
  const recent = latest.slice(-IN_DETAIL).reverse();
  const stacked = new Set(kept.flatMap(({ stack }) => stack?.members ?? []));
  const older = latest
    .slice(0, -IN_DETAIL)
    .reverse()
    .filter(({ n, verdict }) => verdict.status !== "kept" && !stacked.has(n));
  const withRef = (attempt: FinishedAttempt) => `${inBrief(attempt)} (${refOf(name, attempt.n)})`;
  return joinParagraphs([
    parts.brief.trim(),
    parts.profile && `## Where the time goes now\n${parts.profile.heading}\n\n${indent(parts.profile.text)}`,
    parts.next && assignment(name, parts.next),
    parts.lessons.trim(),
    section(
      "Protected\nAn attempt that changes any of this is rejected unmeasured.",
      parts.protected.map((line) => `- ${oneLine(line, 400)}`),
      BUDGET.protected,
    ),
    section(
      "Kept so far, newest first\nUnless someone has undone them, these changes are in your checkout.",
      kept.filter(isOnBranch).map(inBrief).reverse(),
      BUDGET.kept,
    ),
    section(
      "Dropped by the user\nThese were kept, and the user took them out again. Do not bring them back.",
      (parts.dropped ?? [])
        .map(
          ({ number, summary, reason }) =>
            `- #${number} ${oneLine(summary, 100) || "(no summary)"}. Why: ${oneLine(reason, 600)}`,
        )
        .reverse(),
      BUDGET.dropped,
    ),
    section(
      "The last attempts, newest first",
      recent.map((attempt, i) => inDetail(name, attempt, i === 0 ? 2000 : 500)),
      BUDGET.recent,
    ),
    section(
      "Worth building on\nNot kept as they were. Combining or reworking them may be.",
      older.filter(isPromising).map(withRef),
      BUDGET.promising,
    ),
    section(
      "Earlier attempts that were not kept",
      older.filter((attempt) => !isPromising(attempt)).map(inBrief),
      BUDGET.older,
    ),
    parts.team && teamwork(parts.team),
    section("Being tried right now, so choose something else", parts.inFlight ?? [], BUDGET.inFlight),
    latest.length > 0 &&
      `Every attempt is a line of JSON in ${parts.journalFile}, and beside that file, attempt-N.txt has its verdict, ${latest.some(({ verdict }) => verdict.outputs) ? "curves, log" : "failures"} and diffs. Search them before you repeat an idea. \`git show REF\` shows an attempt's last commit, and \`git diff HEAD...REF\` all of one that was not kept.`,
    parts.othersFile &&
      `The attempts of this repository's other experiments are in ${parts.othersFile}, a line of JSON each. Search those too: their goals may differ, but they show what worked and what broke. \`git show REF\` shows one.`,
  ]).concat("\n");
}

function assignment(name: string, { side, parent, hint }: NextAttempt): string {
  if (!side) {
    const stacking =
      "A real gain that is too small to keep is not lost: Pawl merges such changes and judges them together. That works best if each is narrow.";
    return hint ? `${stacking}\n\n## Where to look\nEach agent is given another hint. Yours: ${hint.text}` : stacking;
  }
  const task =
    parent === undefined
      ? `Small changes have stopped paying. Begin a different approach, such as a rewrite of the part that matters most. \
You may start from an earlier attempt that scored worse but leads somewhere.`
      : `Your checkout is not the best commit: it holds the line so far, up to #${parent} (${refOf(name, parent)}). \
\`git diff ${side.root.slice(0, 12)} HEAD\` shows all of it. Carry that approach on, and do not undo it.`;
  return `## This is step ${side.step} of a side line
${task} The line gets at least ${LEAST_STEPS} attempts, each on top of the last. A step may score worse, but must pass \
every other check, or the next one starts without it. Once the whole line beats the best commit, it is kept.`;
}

function teamwork({ size, slot, file }: NonNullable<PromptParts["team"]>): string {
  return `## You are agent ${slot + 1} of ${size}, all working at once
Read ${file} to see what the others are trying, then say your own idea in a line before you start: they will see it. \
If you cannot tell yet, list ${size} ideas for yourself and take number ${slot + 1}. Keep your change narrow, since one \
that conflicts with what is kept meanwhile is set aside.`;
}

function statusWord({ status, feedback }: FinishedAttempt["verdict"]): string {
  return feedback.inconclusive ? "inconclusive" : status;
}

function inBrief({ n, summary, verdict }: FinishedAttempt): string {
  return `- #${n} ${statusWord(verdict)}: ${oneLine(summary, 100) || "(no summary)"}. ${oneLine(verdict.feedback.reason, 140)}`;
}

function inDetail(name: string, attempt: FinishedAttempt, outputLimit: number): string {
  const { n, summary, verdict, changed } = attempt;
  const { reason, output } = verdict.feedback;
  return joinLines([
    `### #${n} ${statusWord(verdict)}: ${summary || "(no summary)"}`,
    oneLine(reason, 500),
    ...commitLines(n, commitRows(attempt))
      .map((line) => `- ${oneLine(line, 220)}`)
      .slice(0, 12),
    changed.length > 0 && `It changed ${oneLine(changed.slice(0, 20).join(", "))}, and is at ${refOf(name, n)}.`,
    ...(verdict.outputs ?? []).flatMap((each) => describeOutput(each, 10)).map((line) => oneLine(line, 250)),
    verdict.flags?.length && `Flagged: ${oneLine(verdict.flags.join(" "), 400)}`,
    attempt.dropped !== undefined && "The user has since dropped it.",
    verdict.feedback.inconclusive && "The noise was too large to tell, so this says nothing against the idea.",
    attempt.side &&
      `It was step ${attempt.side.step} of a side line, and was judged together with the steps before it.`,
    isPromising(attempt) && "It is worth building on.",
    output && `Output:\n${clipBytes(indent(output), outputLimit)}`,
  ]);
}

function clipBytes(text: string, limit: number): string {
  return clip(text, Math.floor((limit * text.length) / Buffer.byteLength(text)), 0.25);
}

/** As many entries as fit, from the first on. */
function section(heading: string, entries: string[], budget: number): string {
  if (entries.length === 0) return "";
  const shown = fitting(entries, budget);
  return [`## ${heading}`, ...shown, ...(shown.length < entries.length ? ["(and more)"] : [])].join("\n");
}
