import { existsSync } from "node:fs";
import type { Lesson, Source } from "../core/lesson.ts";
import { memoize } from "../core/memoize.ts";
import { clip, oneLine } from "../core/text.ts";
import { FRESH_TOTAL, type Standing, type Status } from "../core/verdict.ts";
import { attemptsIn } from "../learning/trials/sequential-test.ts";
import { trialSummary } from "../learning/trials/summary.ts";
import type { TrialStore } from "../learning/trials/trial-store.ts";
import { type MetricState, stateSchema } from "../measure/metric-state.ts";
import { ALL_STATES, type LessonStore } from "../memory/lesson-store.ts";
import { Commits } from "../platform/commits.ts";
import { type Git, gitAt } from "../platform/git.ts";
import { printable } from "../platform/terminal-text.ts";
import { type Workspace, withoutCheckouts } from "../platform/workspace.ts";
import { viewBranch } from "../runs/git/overrules.ts";
import { commitRows, type FinishedAttempt, isOnBranch, isPromising, type RunRecord } from "../runs/record/records.ts";
import type { RunStore } from "../runs/record/run-store.ts";
import { drawTree, hasTree } from "../runs/search/tree.ts";
import { readDiffs } from "./diffs.ts";
import {
  type AttemptRow,
  type CurveRow,
  isTimed,
  type LessonRow,
  type Report,
  type Sanitize,
  SHOWN_WHOLE,
} from "./report.ts";

interface Sources {
  workspace: Workspace;
  store: RunStore;
  lessons: LessonStore;
  trials: TrialStore;
}

/** Reads all that a report shows. It changes nothing, so the run may be under way. */
export async function gatherReport(sources: Sources, listed: RunRecord): Promise<Report> {
  const { workspace, store, lessons } = sources;
  const { name } = listed;
  const [{ run, state }, all] = store.transaction(() => [store.current(listed), store.finished(name)] as const);
  const { ended, crash, activity } = run.invocation;
  const sanitize = sanitizer(lessons.mask, workspace);

  // The worktree that the run was started in may be gone. The others share its commits.
  const git = gitAt(existsSync(run.repository) ? run.repository : workspace.root, workspace.env);
  const { head, history, attempts } = await viewBranch(
    new Commits(git),
    run,
    all.filter(({ n }) => n >= run.firstAttempt),
  );
  const places = new Map(history.map((commit, place) => [commit, place]));
  const kept = attempts.filter(isOnBranch).sort((a, b) => (places.get(a.commit) ?? -1) - (places.get(b.commit) ?? -1));
  const { commit: measured = run.incumbent, tracks = [] } =
    stateSchema.safeParse(store.judgeState(name)).data?.incumbent ?? {};
  const commands = tracks.filter((track) => run.standing.some(({ metric }) => metric === track.name));
  const standing = head === measured ? run.standing : await standingAt(git, head, run, kept);
  const flags = kept.flatMap(({ n, verdict }) => (verdict.flags ?? []).map((text) => ({ n, text })));
  const unmeasured = standing.length < run.standing.length ? [{ text: UNMEASURED }] : [];
  const closing = head === run.incumbent ? closingFindings(store, run) : [];
  const diffs = await readDiffs(git, kept, sanitize);
  const rows = attemptRows(attempts, sanitize);

  return {
    name,
    kind: run.kind,
    branch: run.branch,
    madeAt: Date.now(),
    state,
    stateDetail: oneLine(sanitize(ended?.stop.message ?? crash ?? (state === "running" ? activity : "")), 400),
    standing: standing.map((metric) => withoutDrift(metric, kept, closing)),
    commands: commands.map((track) => ({ metric: track.name, command: oneLine(sanitize(track.command), 400) })),
    flags: [...unmeasured, ...flags].map((flag) => ({ ...flag, text: oneLine(sanitize(flag.text), 600) })),
    closing: closing.map((line) => oneLine(sanitize(line), 400)),
    earlier: all.length - attempts.length,
    attempts: [...rows.values()],
    kept: kept.flatMap(({ n }) => rows.get(n) ?? []).map((row) => ({ ...row, diff: diffs.get(row.commit) })),
    curves: tracks.flatMap((track) => curvesOf(track, attempts, kept)),
    tree: treeOf(attempts, rows),
    lessons: readLessons(sources, name, attempts, sanitize),
  };
}

const CURVES = 12;

function curvesOf({ name, startCurve = [] }: MetricState, attempts: FinishedAttempt[], kept: FinishedAttempt[]) {
  const rowsOf = (chosen: FinishedAttempt[], kind: CurveRow["kind"]) =>
    chosen
      .flatMap(({ n, verdict }) => {
        const curve = verdict.outputs?.find(({ metric }) => metric === name)?.curve ?? [];
        return curve.length > 1 ? { label: `#${n}`, kind, curve } : [];
      })
      .slice(-CURVES);
  const runs: CurveRow[] = [
    ...rowsOf(
      attempts.filter((attempt) => !isOnBranch(attempt)),
      "other",
    ),
    ...rowsOf(kept.slice(0, -1), "kept"),
    { label: "start", kind: "start", curve: startCurve },
    ...rowsOf(kept.slice(-1), "best"),
  ];
  return startCurve.length > 1 ? { metric: name, runs } : [];
}

function treeOf(attempts: FinishedAttempt[], rows: Map<number, AttemptRow>): Report["tree"] {
  if (!hasTree(attempts)) return [];
  return drawTree(attempts).flatMap(({ node, graph }) => {
    const row = rows.get(node.n);
    return row ? { graph, sideStep: node.side?.step, row } : [];
  });
}

const UNMEASURED = "The branch has changed since it was last measured, so no total is shown. The next run measures it.";

/** For a branch that was moved after its last measurement: the scores on record for the same files, if there are any. */
async function standingAt(git: Git, head: string, run: RunRecord, kept: FinishedAttempt[]): Promise<Standing[]> {
  const last = kept.at(-1);
  const [tree, startTree, lastTree] = await Promise.all(
    [head, run.start, last?.commit ?? run.start].map((commit) => git.ask(["rev-parse", `${commit}^{tree}`])),
  );
  if (tree === startTree) return run.standing.map((metric) => ({ ...metric, current: metric.start }));
  // A take was measured on another base, if at all.
  const scores = tree === lastTree && last?.verdict.status === "kept" && !last.taken ? last.verdict.scores : {};
  return run.standing.flatMap((metric) => {
    const current = scores[metric.metric];
    return current === undefined ? [] : { ...metric, current };
  });
}

/** A time's total is the run's closing measurement or, until there is one, the product of its keeps' ratios. */
function withoutDrift(standing: Standing, kept: FinishedAttempt[], closing: string[]): Standing {
  const comparisons = kept
    .flatMap(({ verdict }) => verdict.comparisons ?? [])
    .filter(({ metric }) => metric === standing.metric);
  if (comparisons.length === 0 || !comparisons.every(isTimed)) return standing;
  const total = closing.find((line) => line.startsWith(`${FRESH_TOTAL}${standing.metric} `));
  const [, start, current] = / ([\d.e+-]+) → ([\d.e+-]+) /.exec(total ?? "") ?? [];
  if (start && current) return { ...standing, start: Number(start), current: Number(current) };
  return {
    ...standing,
    current: comparisons.reduce((level, { before, after }) => (level * after) / before, standing.start),
  };
}

/** Diffs enter Pawl here, and a run of release 0.2.0 or earlier stored its texts unmasked. */
function sanitizer(mask: Sanitize, workspace: Workspace): Sanitize {
  return memoize((text: string) => text && mask(withoutCheckouts(printable(text), workspace)));
}

/** Of a run's closing lines, those between how it stopped and what it cost, and where the results are. */
function closingFindings(store: RunStore, { name, invocation: { ended } }: RunRecord): string[] {
  const lines = store.logLines(name, { last: 50 }).map(({ text }) => text);
  const stopped = lines.findLastIndex((line) => line.startsWith(`Stopped (${ended?.stop.reason})`));
  return stopped < 0 ? [] : lines.slice(stopped + 2, -1);
}

/** Of each status but kept, the report of a long run lists so many attempts. It counts and charts all. */
const LISTED = 200;

/** By number. Masking takes most of a report's time, so the attempts that are not listed lose their texts instead. */
function attemptRows(attempts: FinishedAttempt[], sanitize: Sanitize): Map<number, AttemptRow> {
  const listed = new Set<number>();
  const counts = new Map<Status, number>();
  for (const { n, verdict } of [...attempts.filter(isPromising), ...attempts.filter((it) => !isPromising(it))]) {
    const count = counts.get(verdict.status) ?? 0;
    counts.set(verdict.status, count + 1);
    if (verdict.status === "kept" || count < LISTED || attempts.length <= SHOWN_WHOLE) listed.add(n);
  }
  const agentName = memoize((agent: string) => oneLine(sanitize(agent), 80));

  const rows = new Map<number, AttemptRow>();
  for (const attempt of attempts) {
    const row = rowOf(attempt, agentName(attempt.agent));
    rows.set(row.n, listed.has(row.n) ? { ...row, ...textsOf(attempt, sanitize), listed: true } : row);
  }
  return rows;
}

function textsOf(attempt: FinishedAttempt, sanitize: Sanitize) {
  const { summary, verdict, dropped } = attempt;
  const { review } = verdict;
  const answers = review?.answered?.map(({ flag, answer }) => `Flagged: ${flag} Answer: ${answer}`) ?? [];
  const reason = dropped === undefined ? verdict.reason : `Dropped: ${dropped}. It was kept for: ${verdict.reason}`;
  return {
    passed: (verdict.passed ?? []).map((gate) => sanitize(gate)),
    review: review && {
      costUsd: review.costUsd,
      reviewer: oneLine(sanitize(review.reviewer), 80),
      words: oneLine(sanitize([review.words, ...answers].join(" ")), 1500),
    },
    commits: commitRows(attempt).map((commit) => ({
      ...commit,
      subject: oneLine(sanitize(commit.subject), 160),
      reason: oneLine(sanitize(commit.reason), 300),
    })),
    summary: oneLine(sanitize(summary), 300),
    reason: oneLine(sanitize(reason), 600),
    output: clip(sanitize(verdict.feedback.output ?? "").trimEnd(), 1000, 0.4),
  };
}

function rowOf(attempt: FinishedAttempt, agent: string): AttemptRow {
  const { n, verdict, commit, costUsd, seconds, dropped } = attempt;
  return {
    n,
    status: dropped === undefined ? verdict.status : "dropped",
    gate: verdict.gate,
    agent,
    listed: false,
    passed: [],
    review: undefined,
    summary: "",
    reason: "",
    output: "",
    promising: isPromising(attempt),
    inconclusive: attempt.verdict.feedback.inconclusive ?? false,
    commit,
    comparisons: verdict.comparisons ?? [],
    generated: verdict.generated ?? [],
    commits: [],
    costUsd,
    learnCostUsd: attempt.learnCostUsd ?? null,
    seconds,
  };
}

const EVIDENCE = 3;

/** The lessons that these attempts taught or were given. Those that a trial has decided come first. */
function readLessons({ lessons, trials }: Sources, name: string, attempts: FinishedAttempt[], sanitize: Sanitize) {
  const numbers = new Set(attempts.map(({ n }) => n));
  const given = new Map<string, number>();
  for (const id of attempts.flatMap((attempt) => attempt.lessons)) given.set(id, (given.get(id) ?? 0) + 1);
  const taught = ({ source }: Lesson) =>
    source.kind === "reflector" && source.run === name && numbers.has(source.attempt);
  const line = (text: string, limit: number) => oneLine(sanitize(text), limit);

  const rows: LessonRow[] = [];
  for (const lesson of lessons.list(ALL_STATES).filter((it) => given.has(it.id) || taught(it))) {
    const { status, text, ...arms } = trialSummary(trials, lesson);
    const untried = status === "undecided" && attemptsIn(arms) === 0;
    rows.push({
      text: line(lesson.text, 1000),
      category: lesson.category.toLowerCase().replaceAll("_", " "),
      origin: originOf(lesson.source, name),
      given: given.get(lesson.id) ?? 0,
      archived: lesson.state === "archived",
      evidence: lesson.evidence.slice(0, EVIDENCE).map((seen) => line(seen, 400)),
      trial: { status, text: untried ? "not yet put to a trial" : text },
    });
  }
  const decided = ({ trial }: LessonRow) => Number(trial.status !== "undecided" && trial.status !== "exempt");
  return rows.sort((a, b) => decided(b) - decided(a) || b.given - a.given);
}

function originOf(source: Source, run: string): string {
  switch (source.kind) {
    case "reflector":
      return source.run === run ? `learned from attempt ${source.attempt}` : "learned in another run";
    case "user":
      return "written by a person";
    case "import":
      return "imported";
    case "detector":
      return "found in a transcript";
    case "agent":
      return "proposed by an agent";
  }
}
