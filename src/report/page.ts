import { hash } from "node:crypto";
import { formatDuration, SECOND } from "../core/duration.ts";
import { capitalised, formatCost, formatScore, shellQuote } from "../core/text.ts";
import { commitLines } from "../runs/record/records.ts";
import { type ChartSeries, chart, curveChart, gainChart, seriesOf } from "./chart.ts";
import { byGainPerLine, CUT_NOTE, generatedGains } from "./gains.ts";
import { type Content, html, Markup } from "./markup.ts";
import type { AttemptRow, FileDiff, KeptRow, LessonRow, Report } from "./report.ts";
import { STYLE } from "./style.ts";
import * as say from "./wording.ts";

const STYLE_HASH = hash("sha256", STYLE, "base64");
const POLICY = `default-src 'none'; style-src 'sha256-${STYLE_HASH}'; base-uri 'none'; form-action 'none'`;
const LINE_CLASSES: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };

/** The report as one HTML file, which runs nothing and fetches nothing. */
export function renderPage(report: Report): string {
  const sections = [progress, curves, gainForLines, keptChanges, tree, notKept, agents, lessons].map((section) =>
    section(report),
  );
  const madeAt = new Date(report.madeAt).toISOString().slice(0, 16).replace("T", " ");
  return `${
    html`<!doctype html><html lang="en"><head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${POLICY}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${report.name} · Pawl report</title>
    <style>${new Markup(STYLE)}</style>
    </head><body>${header(report)}<main>${sections}</main>
    <footer>Made by Pawl on ${madeAt} UTC. ${say.earlierNote(report)}</footer>
    </body></html>`.source
  }\n`;
}

function header(report: Report): Markup {
  const { name, kind, state, stateDetail, attempts, kept } = report;
  const figure = (label: string, value: string) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`;
  return html`<header>
    <p class="masthead"><span><b>${name}</b> · Pawl ${kind}</span>
      <span class="tag ${state}">${say.STATES[state]}</span></p>
    ${flags(report)}
    <h1>${say.resultSentence(report, (metric) => html`<em>${metric}</em>`)}</h1>
    <p class="lede">${stateDetail && `${capitalised(stateDetail).replace(/[^.!?…]$/, "$&.")} `}
      ${kept.length > 0 && html`The results are on <code>${report.branch}</code>.`} ${say.stoppedNote(report)}</p>
    ${
      attempts.length > 0 &&
      html`<dl class="figures">
        ${figure(`${capitalised(say.attemptNoun(report))}s`, say.number(attempts.length))}
        ${figure("Kept", say.number(kept.length))}
        ${figure("Time spent", say.totalTime(attempts))}
        ${figure("Agent cost", say.totalCost(attempts))}
      </dl>`
    }</header>`;
}

function flags({ flags }: Report): Content {
  const items = flags.map(
    ({ n, text }) => html`<li>${n !== undefined && html`<a href="#attempt-${n}">#${n}</a> `}${text}</li>`,
  );
  return (
    flags.length > 0 && html`<div class="flags"><p><b>Look at these before you merge</b></p>${folded(items, 8)}</div>`
  );
}

function section(title: string, size: number | undefined, body: Content): Markup {
  return html`<section><h2>${title}${size ? html` <small>${say.number(size)}</small>` : ""}</h2>${body}</section>`;
}

/** The first few, and the rest a click away. */
function folded(items: Markup[], shown: number): Markup {
  if (items.length <= shown + 2) return html`<ul class="rows">${items}</ul>`;
  return html`<ul class="rows">${items.slice(0, shown)}</ul>
    <details class="more"><summary>${say.number(items.length - shown)} more</summary>
    <ul class="rows">${items.slice(shown)}</ul></details>`;
}

function progress(report: Report): Content {
  const series = seriesOf(report);
  const uncharted = report.standing.filter((metric) => !series.some(({ standing }) => standing === metric));
  const rest = uncharted.map(({ metric, direction, start, onlyLimit }) => {
    return `${metric} ${direction === "stable" && !onlyLimit ? "must stay" : "starts"} at ${formatScore(start)}.`;
  });
  const notes = report.closing.length > 0 ? report.closing : rest;
  const body = [
    series.length === 0 && html`<p class="empty">The chart begins with the first verdict.</p>`,
    series.map((one) => figure(one, report)),
    report.commands.map(
      ({ metric, command }) => html`<p class="note">${metric} is measured by <code>${command}</code></p>`,
    ),
    [...notes, generatedGains(report.kept)].filter(Boolean).map((note) => html`<p class="note">${note}</p>`),
  ];
  return section("Progress", undefined, body);
}

function figure(series: ChartSeries, report: Report): Markup {
  const { standing } = series;
  const by = `by ${say.attemptNoun(report)}`;
  const way = standing?.direction === "minimize" ? "lower" : "higher";
  const caption = standing
    ? html`<span><b>${standing.metric}</b> ${by}, ${way} is better${standing.holdout && ", hidden from the agents"}</span>
      <span class="move">${[...new Set(say.scoresOf(standing))].join(" → ")}</span>`
    : html`<span><b>Changes kept</b> ${by}</span>`;
  return html`<figure><figcaption>${caption}</figcaption>
    ${chart(series, `${standing ? "The best score" : "Changes kept"} ${by}`)}</figure>`;
}

function curves({ curves = [] }: Report): Content {
  const figures = curves.map(
    ({ metric, runs }) =>
      html`<figure><figcaption><span><b>${metric}</b> in the order printed</span></figcaption>${curveChart(runs)}</figure>`,
  );
  const key = "The start is dashed, and keeps are green, the best in bold. The latest other attempts are grey.";
  return figures.length > 0 && section("Curves", undefined, [figures, html`<p class="note">${key}</p>`]);
}

function gainForLines(report: Report): Content {
  const commits = byGainPerLine(report);
  const caption = html`<figcaption><span><b>Times better</b> by lines added</span></figcaption>`;
  const body = html`<figure>${caption}${commits.length > 0 && gainChart(commits)}</figure><p class="note">${CUT_NOTE}</p>`;
  return commits.length > 0 && section("Gain for the lines", undefined, body);
}

function keptChanges(report: Report): Content {
  const { kept, attempts, branch, kind } = report;
  if (attempts.length === 0) return undefined;
  if (kept.length === 0) return section("Kept changes", 0, html`<p class="empty">None. The code is as it was.</p>`);
  const items = kept.map((change) => attempt(change, diffOf(change, kept.length <= 3)));
  const take =
    kind === "experiment" && html`<p class="note">To take them: <code>git merge ${shellQuote(branch)}</code></p>`;
  return section("Kept changes", kept.length, [folded(items, 8), take]);
}

function attempt(row: AttemptRow, more: Content): Markup {
  const { n, status, summary, reason, agent, commit, seconds, costUsd, promising, inconclusive, passed, review } = row;
  const facts = [agent, formatDuration(seconds * SECOND), ...(costUsd === null ? [] : [formatCost(costUsd)])];
  return html`<li class="attempt ${status}" id="attempt-${n}"><span class="n">#${n}</span><div>
    <p class="title">${summary ? html`<bdi>${summary}</bdi>` : html`<i>No summary</i>`}
      ${promising && html`<span class="tag">Promising</span>`}
      ${inconclusive && html`<span class="tag">Inconclusive</span>`}</p>
    <p class="reason">${reason}</p>
    ${[...commitLines(n, row.commits), generatedGains([row])].filter(Boolean).map((line) => html`<p class="facts"><bdi>${line}</bdi></p>`)}
    ${status === "kept" && review?.words && html`<p class="reason">Reviewer ${review.reviewer}: <q>${review.words}</q></p>`}
    ${status === "kept" && passed.length > 0 && html`<p class="facts">Passed: ${passed.join(" · ")}</p>`}
    <p class="facts">${facts.join(" · ")} · <code>${commit.slice(0, 7)}</code></p></div>${more}</li>`;
}

function diffOf({ diff }: KeptRow, few: boolean): Markup {
  if (!diff) return html`<p class="facts attached">The repository no longer has this commit.</p>`;
  const { files, fileCount } = diff;
  const short = files.reduce((sum, { lines }) => sum + lines.length, 0) <= 60;
  return html`<details class="attached"${few && short && html` open`}><summary>${say.describeDiff(diff)}</summary>
    ${files.map(fileOf)}
    ${fileCount > files.length && html`<p class="facts">And ${say.counted(fileCount - files.length, "more file")}.</p>`}
    </details>`;
}

function fileOf({ path, added, removed, lines, omitted }: FileDiff): Markup {
  const counts = added + removed > 0 && `+${say.number(added)} −${say.number(removed)}`;
  const line = (text: string) => html`<span class="${LINE_CLASSES[text.charAt(0)]}">${text}${"\n"}</span>`;
  return html`<div class="file"><p><code>${path}</code> <span>${[counts, omitted].filter(Boolean).join(" · ")}</span></p>
    ${lines.length > 0 && html`<pre>${lines.map(line)}</pre>`}</div>`;
}

function tree(report: Report): Content {
  if (report.tree.length === 0) return undefined;
  const body = html`<p class="note">${say.TREE_KEY}</p><pre class="tree">${say.treeLines(report, 1000).join("\n")}</pre>`;
  return section("Search", undefined, body);
}

function notKept(report: Report): Content {
  const output = ({ output }: AttemptRow) =>
    output && html`<details class="attached"><summary>Output</summary><pre class="output">${output}</pre></details>`;
  const groups = say.notKept(report).map(({ status, title, meaning, rows, total }) => {
    const items = rows.map((row) => attempt(row, output(row)));
    return html`<h3><span class="tag ${status}">${say.number(total)} ${title.toLowerCase()}</span> ${meaning}</h3>
      ${folded(items, 3)}
      ${total > rows.length && html`<p class="note">The other ${say.number(total - rows.length)} are in the journal.</p>`}`;
  });
  return groups.length > 0 && section("Not kept", report.attempts.length - report.kept.length, groups);
}

function agents(report: Report): Content {
  const rows = say.byAgent(report).map(
    ({ agent, attempts, rate, cost, perKeep }) => html`<tr><th scope="row">${agent}</th>
      <td>${say.number(rate.kept)} of ${say.number(attempts)}</td>
      <td><svg class="bar" aria-hidden="true"><rect width="${(rate.share * 100).toFixed(1)}%" height="100%"/></svg>
        <span class="rate">${rate.text}</span></td>
      <td>${cost}</td><td>${perKeep}</td></tr>`,
  );
  const titles = ["Agent", "Kept", "Keep rate", "Cost", "Per keep"].map((title) => html`<th scope="col">${title}</th>`);
  const body = html`<table><thead><tr>${titles}</tr></thead><tbody>${rows}</tbody></table>
    <p class="note">${say.costNote(report)}</p>`;
  return rows.length > 0 && section("Agents", undefined, body);
}

function lessons({ lessons, attempts }: Report): Content {
  if (attempts.length === 0) return undefined;
  const none = html`<p class="empty">This run learned no lessons, and was given none.</p>`;
  return section("Lessons", lessons.length, lessons.length > 0 ? folded(lessons.map(lesson), 6) : none);
}

function lesson(row: LessonRow): Markup {
  const { text, evidence, trial } = row;
  return html`<li class="lesson"><p class="title">${text}</p>
    ${evidence.map((seen) => html`<blockquote>${seen}</blockquote>`)}
    <p class="reason trial ${trial.status}">${capitalised(trial.text)}</p>
    <p class="facts">${say.lessonFacts(row)}</p></li>`;
}
