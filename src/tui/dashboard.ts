import { matchesKey, truncateToWidth, visibleWidth } from "@earendil-works/pi-tui";
import { formatDuration } from "../core/duration.ts";
import { count } from "../core/text.ts";
import type { Status } from "../core/verdict.ts";
import { printable } from "../platform/terminal-text.ts";
import {
  type Attempt,
  commitRows,
  type FinishedAttempt,
  type LogLine,
  type RunRecord,
} from "../runs/record/records.ts";
import type { RunStore } from "../runs/record/run-store.ts";
import { drawTree, hasTree } from "../runs/search/tree.ts";
import { label } from "./chat/layout.ts";
import { describeElapsed, describeSpend, describeStanding } from "./run-text.ts";
import { type Style, styleFor } from "./style.ts";
import { openFullScreen } from "./terminal.ts";

/** Seldom, since it shares the machine with whatever is being timed. */
const REFRESH_MS = 500;

/** A live view of a run, this process's own or another's. Close it before the store. */
export function showDashboard(store: RunStore, name: string, onQuit: () => void): { close(): void } {
  const style = styleFor(process.env);
  const screen = openFullScreen(
    (columns, rows) => {
      const view = readRunView(store, name);
      const hint = view?.run.invocation.pid === process.pid ? "q stops the run" : "q leaves; the run goes on";
      return drawDashboard(name, view, { columns, rows, now: Date.now(), style, hint });
    },
    (key) => {
      if (matchesKey(key, "q") || matchesKey(key, "ctrl+c")) onQuit();
    },
  );
  const timer = setInterval(screen.redraw, REFRESH_MS);
  return {
    close() {
      clearInterval(timer);
      screen.close();
    },
  };
}

/** All that the dashboard shows of a run at one instant. Lists are oldest first. */
export interface RunView {
  run: RunRecord;
  tally: ReturnType<RunStore["tally"]>;
  /** The latest attempts, those in flight last. */
  attempts: Attempt[];
  /** The latest keeps since the branch started. */
  kept: FinishedAttempt[];
  log: LogLine[];
}

/** More than a screen holds, so that a frame costs the same however long the run has been. */
const MOST_ROWS = 100;

export function readRunView(store: RunStore, name: string): RunView | undefined {
  const run = store.run(name);
  if (!run) return undefined;
  const finished = store.finished(name, { last: MOST_ROWS });
  return {
    run,
    tally: store.tally(name),
    attempts: [...finished, ...store.unfinished(name)],
    kept: store
      .finished(name, { last: MOST_ROWS, status: "kept" })
      .filter(({ n, dropped }) => n >= run.firstAttempt && dropped === undefined),
    log: store.logLines(name, { last: MOST_ROWS }),
  };
}

export interface Frame {
  columns: number;
  rows: number;
  now: number;
  style: Style;
  /** What the keys do. */
  hint: string;
}

const TONES: Record<Status, keyof Style> = {
  kept: "good",
  discarded: "faint",
  unchanged: "faint",
  interrupted: "caution",
  rejected: "caution",
  failed: "bad",
};
const STATUS_WIDTH = "interrupted".length;
const TREND_WIDTH = 24;
const LOG_ROWS = 3;
/** With fewer rows, the blank lines and the log give way to the attempts. */
const FULL_LAYOUT_ROWS = 18;

/** The dashboard's lines, which fit the frame whatever its size and whatever the run's text holds. */
export function drawDashboard(name: string, view: RunView | undefined, frame: Frame): string[] {
  const lines = view ? sections(view, frame) : [`${frame.style.strong(plain(name))} is starting…`];
  return lines.slice(0, frame.rows).map((line) => cutToWidth(line, frame.columns));
}

function sections(view: RunView, frame: Frame): string[] {
  const { rows, style } = frame;
  const gap = rows >= FULL_LAYOUT_ROWS ? [""] : [];
  const scores = scoreLines(view, style).slice(0, Math.max(1, Math.floor(rows / 4)));
  const top = [title(view, style), ...(scores.length ? [...gap, ...scores] : []), ...gap, activity(view, style)];
  const head = [...top, totals(view, frame), ...gap];
  const foot = [...(rows >= FULL_LAYOUT_ROWS ? ["", ...logLines(view, style), ""] : []), style.faint(frame.hint)];
  const room = Math.max(1, rows - head.length - foot.length);
  const attempts = attemptLines(view, room, frame);
  return [...head, ...attempts, ...Array<string>(room - attempts.length).fill(""), ...foot];
}

function title({ run }: RunView, style: Style): string {
  return `${style.strong(plain(run.branch))}  ${style.faint(plain(`${run.kind} · ${run.invocation.agents.join(", ")}`))}`;
}

/** The metrics that are meant to move come first, since a small screen shows only the first. */
function scoreLines({ run, kept }: RunView, style: Style): string[] {
  const width = Math.max(...run.standing.map(({ metric }) => visibleWidth(plain(metric))));
  return run.standing
    .toSorted((a, b) => Number(a.direction === "stable") - Number(b.direction === "stable"))
    .map((standing) => {
      const { metric, start, direction, holdout } = standing;
      const scores = kept.flatMap(({ verdict }) => verdict.scores?.[metric] ?? []);
      const trend = direction === "stable" || !scores.length ? "" : sparkline([start, ...scores].slice(-TREND_WIDTH));
      return [
        plain(metric) + " ".repeat(width - visibleWidth(plain(metric))),
        style.strong(describeStanding(standing)),
        ...(trend ? [style.accent(trend)] : []),
        style.faint(holdout ? `${direction}, holdout` : direction),
      ].join("  ");
    });
}

function activity({ run: { invocation } }: RunView, style: Style): string {
  if (invocation.ended) return `${style.caution("Ended:")} ${plain(invocation.ended.stop.message)}`;
  return `${style.accent("Now:")} ${plain(invocation.activity)}`;
}

function totals({ run: { invocation }, tally }: RunView, { now }: Frame): string {
  const { startedAt, ended, limits, spend } = invocation;
  return [
    `${describeElapsed((ended?.at ?? now) - startedAt)} of ${formatDuration(limits.maxTimeMs)}`,
    describeSpend(spend, limits.maxCostUsd),
    `${count(tally.attempts, "attempt")}, ${tally.kept} kept`,
  ].join(" · ");
}

/** The latest attempts that fit. Each has a second line for its reason where there is room for that. */
function attemptLines({ attempts }: RunView, room: number, frame: Frame): string[] {
  const digits = String(Math.max(0, ...attempts.map(({ n }) => n))).length;
  const indent = " ".repeat(digits + STATUS_WIDTH + 2);
  const twoLines = room >= 6;
  const shown = arranged(attempts).slice(-Math.floor(twoLines ? room / 2 : room));
  const width = Math.max(0, ...shown.map(({ graph }) => graph.length));
  const margin = (lines: string) => (width > 0 ? frame.style.faint(lines.padEnd(width + 1)) : "");
  return shown.flatMap(({ node: attempt, graph, below }) => {
    const { status, summary, reason } = describeAttempt(attempt, frame);
    const start = `${margin(graph)}${String(attempt.n).padStart(digits)} ${status} `;
    return twoLines ? [start + summary, margin(below) + indent + frame.style.faint(reason)] : [start + reason];
  });
}

/** As a tree once the run has a side line or a stack, and until then as a list. */
function arranged(attempts: Attempt[]) {
  return hasTree(attempts) ? drawTree(attempts) : attempts.map((node) => ({ node, graph: "", below: "" }));
}

function describeAttempt(attempt: Attempt, { style, now }: Frame) {
  const summary = plain(attempt.phase === "working" || !attempt.summary ? attempt.agent : attempt.summary);
  if (attempt.phase === "finished") {
    const { status, reason } = attempt.verdict;
    const commits = commitRows(attempt);
    const marks = commits.length > 1 ? `${commits.map(({ kept }) => (kept ? "●" : "○")).join("")} ` : "";
    return { status: style[TONES[status]](status.padEnd(STATUS_WIDTH)), summary, reason: marks + plain(reason) };
  }
  const status = style.accent((attempt.phase === "working" ? "working" : "judging").padEnd(STATUS_WIDTH));
  return { status, summary, reason: `${describeElapsed(now - attempt.startedAt)} so far` };
}

/** The latest warning holds its place, so that progress cannot push it out of sight. */
function logLines({ log }: RunView, style: Style): string[] {
  const latest = log.slice(-LOG_ROWS);
  const warning = log.findLast(({ level }) => level === "warning");
  const shown = warning && !latest.includes(warning) ? [warning, ...latest.slice(1)] : latest;
  return shown.map(({ level, text }) =>
    level === "warning" ? style.caution(`warning: ${plain(text)}`) : style.faint(plain(text)),
  );
}

const plain = (text: string) => label(text, 500);

/** pi-tui resets the colours where it cuts, even in a line that has none. */
function cutToWidth(line: string, columns: number): string {
  const cut = truncateToWidth(line, columns, "…");
  return line.includes("\x1b") ? cut : printable(cut);
}

const BARS = "▁▂▃▄▅▆▇█";

/** A bar for each value, scaled from the least to the greatest. */
function sparkline(values: number[]): string {
  const least = Math.min(...values);
  const range = Math.max(...values) - least || 1;
  return values.map((value) => BARS.charAt(Math.round(((value - least) / range) * (BARS.length - 1)))).join("");
}
