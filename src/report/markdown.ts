import { capitalised, fitting, formatCost, joinParagraphs, percentChange } from "../core/text.ts";
import { commitLines } from "../runs/record/records.ts";
import { byGainPerLine, CUT_NOTE, generatedGains } from "./gains.ts";
import { cell, code, fenced, tableRow } from "./markdown-text.ts";
import type { AttemptRow, KeptRow, LessonRow, Report } from "./report.ts";
import * as say from "./wording.ts";

/** GitHub takes 65,536 characters. Counting bytes is safe however it counts, and the rest is for the author. */
const LIMIT = 62_000;

/**
 * The report as a pull request's description. All outside text is set as code: that is the one place where GitHub
 * makes no link, mention or reference of it.
 */
export function renderMarkdown(report: Report): string {
  const { kept, lessons } = report;
  const noun = capitalised(say.attemptNoun(report));
  const item = (row: AttemptRow) => attempt(row, noun);
  const notKept = say.notKept(report).map(({ title, meaning, rows, total }) => {
    const list = bounded(rows.map(item), 3000, "\n", "row", total - rows.length);
    return collapsed(`${title} (${say.number(total)})`, `${meaning}\n\n${list}`);
  });
  const before = [...opening(report), ...titled("Kept changes", bounded(kept.map(item), 16_000))];
  const after = [
    ...titled("Gain for the lines", gainTable(report)),
    ...titled("Search", tree(report)),
    ...titled("Not kept", notKept.join("\n\n")),
    ...titled("Agents", agents(report)),
    ...titled("Lessons", bounded(lessons.map(lesson), 8000)),
    say.earlierNote(report),
  ];
  const room = LIMIT - Buffer.byteLength([...before, ...after].join("\n\n"));
  const diffs = kept.map((change) => diffOf(change, noun)).filter(Boolean);
  return `${joinParagraphs([...before, bounded(diffs, room, "\n\n", "diff"), ...after])}\n`;
}

function opening(report: Report): string[] {
  const { kind, name, state, stateDetail, attempts, standing, closing } = report;
  const totals =
    attempts.length > 0 ? ` Time spent: ${say.totalTime(attempts)}. Agent cost: ${say.totalCost(attempts)}.` : "";
  const metrics = standing.map((row) => {
    const { metric, direction, holdout, start, current } = row;
    const goal = `${direction}${holdout ? ", holdout" : ""}`;
    return tableRow([cell(metric), goal, ...say.scoresOf(row), percentChange(start, current)]);
  });
  const findings = closing.map((line) => `- ${code(line)}`);
  const noun = capitalised(say.attemptNoun(report));
  const flags = report.flags.map(({ n, text }) => `- ${n === undefined ? "" : `**${noun} ${n}**: `}${code(text)}`);
  return [
    flags.length > 0 ? `**Look at these before you merge:**\n\n${bounded(flags, 8000)}` : "",
    `## ${say.resultSentence(report, code).join("")}`,
    `Pawl ${kind} ${code(name)}. ${say.STATES[state]}${stateDetail && `: ${code(stateDetail)}`}.${totals}`,
    say.stoppedNote(report),
    metrics.length > 0
      ? `| Metric | Goal | Before | After | Change |\n|---|---|--:|--:|--:|\n${bounded(metrics, 3000)}`
      : "",
    bounded(
      report.commands.map(({ metric, command }) => `- ${code(metric)} is measured by ${code(command)}`),
      3000,
    ),
    generatedGains(report.kept),
    bounded(findings, 3000),
  ];
}

function attempt(row: AttemptRow, noun: string): string {
  const { n, status, summary, reason, agent, costUsd, promising, inconclusive, passed, review } = row;
  const details = [
    `Verdict: ${code(reason)}`,
    ...commitLines(n, row.commits)
      .slice(0, 20)
      .map((line) => `Commit ${code(line)}`),
    generatedGains([row]),
    status === "kept" && passed.length > 0 && `Passed: ${passed.map(code).join(", ")}`,
    status === "kept" && review?.words && `Reviewer ${code(review.reviewer)}: ${code(review.words)}`,
  ];
  const facts = [
    code(agent),
    ...(costUsd === null ? [] : [formatCost(costUsd)]),
    ...(promising ? ["promising"] : []),
    ...(inconclusive ? ["inconclusive"] : []),
  ];
  // A number after "#" would link to the issue that has it.
  return `- **${noun} ${n}** (${facts.join(", ")})${summary && `: ${code(summary)}`}\\\n  ${details.filter(Boolean).join("\\\n  ")}`;
}

function diffOf({ n, diff }: KeptRow, noun: string): string {
  if (!diff) return "";
  const files = diff.files.map(({ path, lines, omitted }) =>
    omitted ? `File ${code(path)}: ${omitted}` : `File ${code(path)}\n\n${fenced(lines.join("\n"))}`,
  );
  const unlisted = diff.fileCount - files.length;
  return collapsed(`${noun} ${n}: ${say.describeDiff(diff)}`, bounded(files, 12_000, "\n\n", "file", unlisted));
}

function gainTable(report: Report): string {
  const rows = byGainPerLine(report).map(({ number, subject, change, lines, totalLines, factor }) =>
    tableRow([
      `${number} ${cell(subject)}`,
      percentChange(1, 1 + change),
      `${lines}`,
      `${factor.toFixed(2)}×`,
      `${totalLines}`,
    ]),
  );
  const head = "| Commit | Change | Lines | Gain so far | Lines so far |\n|---|--:|--:|--:|--:|";
  return rows.length > 0 ? `${CUT_NOTE}\n\n${head}\n${bounded(rows, 4000)}` : "";
}

function tree(report: Report): string {
  if (report.tree.length === 0) return "";
  let most = 200;
  while (Buffer.byteLength(say.treeLines(report, most).join("\n")) > 8000) most -= 10;
  return collapsed(
    "The tree of attempts",
    `${say.TREE_KEY}\n\n${fenced(say.treeLines(report, most).join("\n"), "text")}`,
  );
}

function agents(report: Report): string {
  const rows = say
    .byAgent(report)
    .map(({ agent, attempts, rate, cost, perKeep }) =>
      tableRow([cell(agent), `${say.number(rate.kept)} of ${say.number(attempts)}`, rate.text, cost, perKeep]),
    );
  const head = "| Agent | Kept | Keep rate | Cost | Per keep |\n|---|--:|--:|--:|--:|";
  return rows.length > 0 ? `${head}\n${bounded(rows, 3000)}\n\n${say.costNote(report)}` : "";
}

function lesson(row: LessonRow): string {
  const details = [say.lessonFacts(row), capitalised(row.trial.text), ...row.evidence.map((it) => `Seen: ${code(it)}`)];
  return [`- Lesson: ${code(row.text)}`, ...details.map((detail) => `  - ${detail}`)].join("\n");
}

/** The first blocks that fit in so many bytes, each whole, and how many did not. */
function bounded(blocks: string[], bytes: number, separator = "\n", noun = "row", unlisted = 0): string {
  const taken = fitting(blocks, bytes, separator);
  const rest = blocks.length - taken.length + unlisted;
  return taken.join(separator) + (rest > 0 ? `\n\n*Not shown: ${say.counted(rest, `more ${noun}`)}.*` : "");
}

function titled(title: string, body: string): string[] {
  return body ? [`### ${title}`, body] : [];
}

function collapsed(summary: string, body: string): string {
  return `<details><summary>${summary}</summary>\n\n${body}\n\n</details>`;
}
