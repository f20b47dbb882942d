import * as Plot from "@observablehq/plot";
import { parseHTML } from "linkedom";
import { formatScore } from "../core/text.ts";
import type { Comparison, Curve, Standing } from "../core/verdict.ts";
import type { CostedCommit } from "./gains.ts";
import { html, Markup } from "./markup.ts";
import { type AttemptRow, type CurveRow, isTimed, type Report, SHOWN_WHOLE } from "./report.ts";
import { number } from "./wording.ts";

/** Text in an SVG shrinks with it, so there is one drawing for each width of screen. The style sheet shows one. */
const SIZES = [
  { name: "narrow", width: 320, height: 250 },
  { name: "medium", width: 540, height: 280 },
  { name: "wide", width: 830, height: 300 },
];

/** From the bottom of the scale down to the row of attempts that have no score. */
const GUTTER = 20;

/** Of one kind. More would only cover each other, and each costs time. */
const MOST_MARKS = 500;

/** The drawings and their legend. Colours come from the style sheet, by class. */
export function chart(series: ChartSeries, description: string): Markup {
  const { standing, points, unscored } = series;
  const range = rounded(scoreRange(series));
  const [low, high] = range;
  const isOffScale = ({ score }: Point) => score < low || score > high;
  const keys = [
    standing && ["best", "Best so far"],
    points.some(isKept) && ["kept", "Kept"],
    !points.every(isKept) && ["other", "Not kept"],
    points.some(({ interval }) => interval) && ["interval", "95% interval"],
    points.some(isOffScale) && ["beyond", "Off the scale"],
    unscored.length > 0 && ["unscored", "No score"],
  ];
  const place = ({ row, score }: Point): Place => [row.n, (Math.max(low, Math.min(high, score)) - low) / (high - low)];
  const others = points.filter((point) => !isKept(point));
  const kinds = [points.filter(isKept), others.filter(isOffScale), others.filter((point) => !isOffScale(point))];
  const drawn = {
    ...series,
    points: kinds.flatMap((kind) => thinned(kind, place)),
    unscored: thinned(unscored, ({ n }) => [n, 0]),
  };
  return html`${SIZES.map((size) => draw(drawn, range, size, description))}
    <ul class="legend">${keys.map((key) => key && html`<li class="key-${key[0]}">${key[1]}</li>`)}</ul>`;
}

/** An attempt's number, and its height in the drawing from 0 to 1. */
type Place = [n: number, height: number];

/** Keeps one mark in each cell of the finest grid that leaves few enough. So a lone outlier stays, and a crowd is thinned. */
function thinned<T>(marks: T[], placeOf: (mark: T) => Place): T[] {
  const [first = 0, last = 0] = [marks[0], marks.at(-1)].map((mark) => mark && placeOf(mark)[0]);
  if (marks.length <= SHOWN_WHOLE) return marks;
  let kept = marks;
  for (let columns = 240; kept.length > MOST_MARKS; columns *= 0.8) {
    const cellOf = ([n, height]: Place) =>
      Math.floor(((n - first) / (last - first)) * columns) * 1000 + Math.floor((height * columns) / 3);
    kept = [...new Map(kept.map((mark) => [cellOf(placeOf(mark)), mark])).values()];
  }
  return kept;
}

function draw(series: ChartSeries, range: [number, number], size: (typeof SIZES)[number], description: string): Markup {
  const { standing, best, points, unscored } = series;
  const [first, last] = [best[0]?.n ?? 0, best.at(-1)?.n ?? 1];
  const pitch = size.width / (last - first);
  const radius = Math.max(1.3, Math.min(4.5, pitch / 2.2 + size.width / 600));
  const dense = pitch < 5;
  const gutter = unscored.length > 0 ? GUTTER : 0;

  const [low, high] = range;
  const within = (score: number) => Math.max(low, Math.min(high, score));
  const label = scoreLabel(range);
  const at = { x: ({ row }: Point) => row.n, y: ({ score }: Point) => within(score) };
  // Only a pointer can call up a tooltip.
  const tip = (text: string) => (size.name === "wide" ? text : undefined);
  const title = ({ row, score }: Point) => tip(describe(row, standing && score));
  const others = points.filter((point) => !isKept(point));
  const triangle = { symbol: "triangle", r: Math.max(3, radius), fill: "currentColor", className: "other" } as const;
  const above = others.filter(({ score }) => score > high);
  const below = others.filter(({ score }) => score < low);
  const keptPitch = size.width / points.filter(isKept).length;

  return plot({
    width: size.width,
    height: size.height,
    marginTop: 12,
    marginRight: 16,
    marginBottom: 28 + gutter,
    marginLeft: 14 + 7.5 * Math.max(2, label(low).length, label(high).length, label((low + high) / 3).length),
    className: size.name,
    ariaLabel: description,
    x: { domain: [first, last], insetLeft: 4 },
    y: { domain: range },
    marks: [
      ...yAxis(standing ? label : wholeNumber),
      Plot.axisX(attemptTicks(first, last, size.width), {
        tickSize: 0,
        tickPadding: 12 + gutter,
        label: null,
        tickFormat: (n: number) => (n === first ? "start" : number(n)),
      }),
      Plot.ruleX(
        points.filter(({ interval }) => interval),
        {
          x: at.x,
          y1: ({ interval, score }: Point) => within(interval?.[0] ?? score),
          y2: ({ interval, score }: Point) => within(interval?.[1] ?? score),
          strokeWidth: dense ? 0.75 : 1.5,
          strokeOpacity: dense ? 0.25 : 0.7,
          className: "other",
        },
      ),
      Plot.dot(
        others.filter(({ score }) => score === within(score)),
        { ...at, title, r: radius * 0.85, fill: "currentColor", fillOpacity: dense ? 0.6 : 1, className: "other" },
      ),
      Plot.dot(above, { ...at, title, ...triangle }),
      Plot.dot(below, { ...at, title, ...triangle, rotate: 180 }),
      Plot.dot(unscored, {
        x: "n",
        frameAnchor: "bottom",
        dy: GUTTER - 4,
        symbol: "times",
        r: radius,
        strokeWidth: dense ? 0.75 : 1.5,
        title: (row: AttemptRow) => tip(describe(row)),
        className: "unscored",
      }),
      Plot.line(best, { x: "n", y: "score", curve: "step-after", strokeWidth: 2, className: "kept" }),
      Plot.dot(points.filter(isKept), {
        ...at,
        title,
        r: Math.max(1.3, Math.min(radius + 1.5, keptPitch / 2)),
        fill: "currentColor",
        className: keptPitch > 10 ? "kept ringed" : "kept",
      }),
    ],
  });
}

/** Gain against lines, summed over the commits in the order given. */
export function gainChart(commits: CostedCommit[]): Markup {
  const at = { x: "totalLines", y: "factor" };
  const step = Math.ceil(commits.length / MOST_MARKS);
  const marks = commits.filter((_, index) => index % step === 0 || index === commits.length - 1);
  const drawings = SIZES.map(({ name, width, height }) =>
    plot({
      ...{ width, height: height - 40, marginTop: 20, marginRight: 24, marginLeft: 48, className: name },
      ariaLabel: "Gain against lines added",
      marks: [
        ...yAxis((factor) => `${formatScore(factor)}×`),
        Plot.axisX({ ticks: width / 110, tickSize: 0, tickPadding: 10, label: null, tickFormat: wholeNumber }),
        Plot.line([{ totalLines: 0, factor: 1 }, ...marks], { ...at, strokeWidth: 2, className: "kept" }),
        Plot.dot(marks, { ...at, r: 4, fill: "currentColor", className: "kept", title: (it) => `#${it.number}` }),
        Plot.text(name === "wide" && marks.length <= 20 ? marks : [], { ...at, text: "number", dy: -11 }),
      ],
    }),
  );
  return html`${drawings}`;
}

const CURVE_STYLES = {
  other: { className: "other", strokeWidth: 1 },
  kept: { className: "kept", strokeWidth: 1, strokeOpacity: 0.5 },
  start: { strokeWidth: 2, strokeDasharray: "5 4" },
  best: { className: "kept", strokeWidth: 2.5 },
};

/** The start and the keeps set the scale. Other runs stretch it only so far, so that one which blew up flattens nothing. */
export function curveChart(runs: CurveRow[]): Markup {
  const points = runs.filter(({ kind }) => kind !== "other").flatMap(({ curve }) => curve);
  const [least, most] = extent(points.map(([, value]) => value));
  const isNear = (value: number) => value >= 2 * least - most && value <= 2 * most - least;
  const [low, high] = extent(runs.flatMap(({ curve }) => curve.map(([, value]) => value)).filter(isNear));
  const range = rounded(low < high ? [low, high] : [low - 1, high + 1]);
  const [, steps] = extent(points.map(([step]) => step));
  const isOnScale = ([step, value]: Curve[number]) => step <= steps && value >= range[0] && value <= range[1];
  const label = scoreLabel(range);
  const drawings = SIZES.map(({ name, width, height }) => {
    const marginLeft = 14 + 7.5 * Math.max(4, ...range.map((value) => label(value).length));
    return plot({
      ...{ width, height, marginTop: 12, marginRight: 16, marginLeft, className: name },
      ariaLabel: "The score in the course of a run",
      x: { domain: [1, steps] },
      y: { domain: range },
      marks: [
        ...yAxis(label),
        Plot.axisX(attemptTicks(1, steps, width), { tickSize: 0, tickPadding: 10, label: null, tickFormat: number }),
        ...runs.map(({ curve, kind, label }) =>
          Plot.line(
            curve.map((point) => (isOnScale(point) ? point : [point[0], Number.NaN])),
            { ...CURVE_STYLES[kind], title: () => label },
          ),
        ),
      ],
    });
  });
  return html`${drawings}`;
}

function yAxis(tickFormat: (value: number) => string) {
  return [
    Plot.gridY({ ticks: 4, strokeOpacity: 1, className: "grid" }),
    Plot.axisY({ ticks: 4, tickSize: 0, tickPadding: 8, label: null, tickFormat }),
  ];
}

function plot(options: Plot.PlotOptions): Markup {
  const svg = Plot.plot({ ...options, document: parseHTML("<html></html>").document });
  // The page's policy allows its own style sheet and no other.
  svg.querySelector("style")?.remove();
  svg.setAttribute("role", "img");
  return new Markup(svg.outerHTML.replace(/ (c[xy]|[xy][12])="(-?\d+\.\d)\d+"/g, ' $1="$2"'));
}

const wholeNumber = (value: number) => (Number.isInteger(value) ? number(value) : "");

const isKept = ({ row }: Point) => row.status === "kept";

/** Nothing that an agent wrote enters a drawing. */
function describe({ n, status }: AttemptRow, score?: number): string {
  return `#${n} ${status}${score === undefined ? "" : `: ${formatScore(score)}`}`;
}

function roundStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** Widened here and not by Plot, so that what is off the scale can be drawn at its very edge. */
function rounded([low, high]: [number, number]): [number, number] {
  const step = roundStep((high - low) / 8);
  return [Math.min(low, Math.floor(low / step) * step), Math.max(high, Math.ceil(high / step) * step)];
}

/** The start, and round numbers that stay clear of it. */
function attemptTicks(first: number, last: number, width: number): number[] {
  const least = Math.max(1, (last - first) / (width / 64));
  const step = roundStep(least);
  const ticks = [first];
  for (let n = Math.ceil((first + least * 0.8) / step) * step; n <= last; n += step) ticks.push(n);
  return ticks;
}

/** As short as it can be while neighbouring ticks still differ. */
function scoreLabel([low, high]: [number, number]): (score: number) => string {
  const largest = Math.max(Math.abs(low), Math.abs(high));
  const maximumSignificantDigits = Math.min(15, Math.ceil(Math.log10(largest / (high - low))) + 2);
  const notation = largest < 1e-4 || largest >= 1e15 ? "scientific" : largest >= 1e4 ? "compact" : "standard";
  return new Intl.NumberFormat("en-US", { notation, maximumSignificantDigits }).format;
}

export interface Point {
  row: AttemptRow;
  score: number;
  interval?: [low: number, high: number];
}

/** What one chart shows. */
export interface ChartSeries {
  /** Undefined where no metric has a direction. The score is then how many changes were kept. */
  standing?: Standing;
  /** The best score from just before the first attempt to the last. */
  best: { n: number; score: number }[];
  points: Point[];
  unscored: AttemptRow[];
}

export function seriesOf(report: Report): ChartSeries[] {
  if (report.attempts.length === 0) return [];
  const directed = report.standing.filter(({ direction }) => direction !== "stable");
  return directed.length > 0 ? directed.map((standing) => scores(report, standing)) : [keeps(report)];
}

function scores({ attempts, kept }: Report, standing: Standing): ChartSeries {
  const places = new Map(kept.map(({ n }, place) => [n, place]));
  const series: ChartSeries = { standing, best: [origin(attempts, standing.start)], points: [], unscored: [] };
  let [score, latest] = [standing.start, -1];
  for (const row of attempts) {
    const measured = row.comparisons.find(({ metric }) => metric === standing.metric);
    const comparison = measured && isTimed(measured) ? rescaled(measured, score) : measured;
    if (comparison) series.points.push({ row, score: comparison.after, interval: comparison.interval });
    else series.unscored.push(row);
    // Of parallel attempts, a later number may have been kept first. It then lacks the other's gain.
    const place = places.get(row.n) ?? -1;
    if (comparison && place > latest) [score, latest] = [comparison.after, place];
    if (place >= 0 || row === attempts.at(-1)) series.best.push({ n: row.n, score });
  }
  return series;
}

/** The same ratio, from the level that the chart has reached. */
function rescaled(comparison: Comparison, level: number): Comparison {
  const scale = (score: number) => (score * level) / comparison.before;
  const { after, interval } = comparison;
  return {
    ...comparison,
    before: level,
    after: scale(after),
    interval: interval && [scale(interval[0]), scale(interval[1])],
  };
}

function keeps({ attempts }: Report): ChartSeries {
  let score = 0;
  const points = attempts.map((row) => ({ row, score: row.status === "kept" ? ++score : score }));
  const steps = points.filter((point) => isKept(point) || point === points.at(-1));
  const best = [origin(attempts, 0), ...steps.map(({ row, score }) => ({ n: row.n, score }))];
  return { best, points, unscored: [] };
}

function origin([first]: AttemptRow[], score: number) {
  return { n: (first?.n ?? 1) - 1, score };
}

/** The scores that the axis spans. One attempt that is a hundred times worse must not flatten all the others. */
export function scoreRange({ best, points }: ChartSeries): [low: number, high: number] {
  const sorted = points.map(({ score }) => score).sort((a, b) => a - b);
  const tail = Math.ceil(sorted.length / 10);
  const line = best.map(({ score }) => score);
  const [low, high] = extent([...line, ...sorted.slice(tail, -tail)]);
  const reach = 1.5 * (high - low) || Number.POSITIVE_INFINITY;
  const all = points.flatMap(({ score, interval = [] }) => [score, ...interval]);
  const [min, max] = extent([...line, ...all.filter((score) => score >= low - reach && score <= high + reach)]);
  const margin = min === max ? Math.abs(min) / 10 || 1 : 0;
  return [min === 0 ? 0 : min - margin, max + margin];
}

function extent(values: number[]): [number, number] {
  return [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
}
