import type { Standing } from "../runs/job.ts";
import type { Report, Row } from "./report.ts";

export interface Point {
  row: Row;
  score: number;
  interval?: [low: number, high: number];
}

/** What one chart shows. */
export interface Series {
  /** Undefined where no metric has a direction. The score is then how many changes were kept. */
  standing?: Standing;
  /** The best score from just before the first attempt to the last. */
  best: { n: number; score: number }[];
  points: Point[];
  unscored: Row[];
}

export function seriesOf(report: Report): Series[] {
  if (report.attempts.length === 0) return [];
  const directed = report.standing.filter(({ direction }) => direction !== "stable");
  return directed.length > 0 ? directed.map((standing) => scores(report, standing)) : [keeps(report)];
}

function scores({ attempts, kept }: Report, standing: Standing): Series {
  const places = new Map(kept.map(({ n }, place) => [n, place]));
  const series: Series = { standing, best: [origin(attempts, standing.start)], points: [], unscored: [] };
  let [score, latest] = [standing.start, -1];
  for (const row of attempts) {
    const comparison = row.comparisons.find(({ metric }) => metric === standing.metric);
    if (comparison) series.points.push({ row, score: comparison.after, interval: comparison.interval });
    else series.unscored.push(row);
    // Of parallel attempts, a later number may have been kept first. It then lacks the other's gain.
    const place = places.get(row.n) ?? -1;
    if (comparison && place > latest) [score, latest] = [comparison.after, place];
    if (place >= 0 || row === attempts.at(-1)) series.best.push({ n: row.n, score });
  }
  return series;
}

function keeps({ attempts }: Report): Series {
  let score = 0;
  const points = attempts.map((row) => ({ row, score: row.status === "kept" ? ++score : score }));
  const best = [origin(attempts, 0), ...points.map(({ row, score }) => ({ n: row.n, score }))];
  return { best, points, unscored: [] };
}

function origin([first]: Row[], score: number) {
  return { n: (first?.n ?? 1) - 1, score };
}

/** The scores that the axis spans. One attempt that is a hundred times worse must not flatten all the others. */
export function scoreRange({ best, points }: Series): [low: number, high: number] {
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
