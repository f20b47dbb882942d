import type { Lesson } from "../core/lesson.ts";
import type { History } from "../memory/history.ts";
import type { LearningStats, TurnCounts } from "./stats.ts";
import type { TrialLedger } from "./trials/ledger.ts";

interface Counts extends TurnCounts {
  learned: number;
  promotions: number;
  /** Lessons archived, for whatever reason. */
  retirements: number;
  rollbacks: number;
  provenHelpful: number;
  provenHarmful: number;
}

/** What `memory stats --json` prints for a period. Scripts rely on these fields: add to them, rename none. */
export type Figures = ReturnType<typeof withRates>;

interface Sources {
  lessons: Lesson[];
  history: History;
  stats: LearningStats;
  ledger: TrialLedger;
}

/** In all, and for each day in UTC on which anything happened, oldest first. */
export function learningFigures({ lessons, history, stats, ledger }: Sources) {
  const days = new Map<string, Counts>(stats.byDay().map(({ day, ...turns }) => [day, { ...zero(), ...turns }]));
  const add = (at: string, key: keyof Counts) => {
    const counts = days.get(at.slice(0, 10)) ?? zero();
    counts[key]++;
    days.set(at.slice(0, 10), counts);
  };
  for (const { id, createdAt } of lessons) {
    add(createdAt, "learned");
    for (const { at, event, detail } of history.of(id)) {
      if (event === "state" && detail.startsWith("promoted")) add(at, "promotions");
      if (event === "state" && detail.startsWith("archived")) add(at, "retirements");
    }
  }
  for (const { conclusion } of ledger.concluded()) {
    if (!conclusion) continue;
    if (conclusion.kind !== "worse")
      add(conclusion.at, conclusion.kind === "helpful" ? "provenHelpful" : "provenHarmful");
    if (conclusion.action === "rolled back") add(conclusion.at, "rollbacks");
  }
  const sorted = [...days].sort(([a], [b]) => a.localeCompare(b));
  return {
    total: withRates(countsOf((key) => sorted.reduce((sum, [, counts]) => sum + counts[key], 0))),
    days: sorted.map(([day, counts]) => ({ day, ...withRates(counts) })),
  };
}

function zero(): Counts {
  return countsOf(() => 0);
}

function countsOf(value: (key: keyof Counts) => number): Counts {
  return {
    turns: value("turns"),
    succeeded: value("succeeded"),
    firstTry: value("firstTry"),
    toolCalls: value("toolCalls"),
    toolErrors: value("toolErrors"),
    retries: value("retries"),
    turnsWithLessons: value("turnsWithLessons"),
    lessonUses: value("lessonUses"),
    learned: value("learned"),
    promotions: value("promotions"),
    retirements: value("retirements"),
    rollbacks: value("rollbacks"),
    provenHelpful: value("provenHelpful"),
    provenHarmful: value("provenHarmful"),
  };
}

/** A rate is null where there was nothing to measure. */
function withRates(counts: Counts) {
  const per = (part: number, whole = counts.turns) => (whole > 0 ? part / whole : null);
  return {
    ...counts,
    successRate: per(counts.succeeded),
    firstTryRate: per(counts.firstTry),
    retriesPerTurn: per(counts.retries),
    toolErrorRate: per(counts.toolErrors, counts.toolCalls),
    lessonUseRate: per(counts.turnsWithLessons),
  };
}
