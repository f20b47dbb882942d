import type { Lesson } from "../core/lesson.ts";
import type { History, HistoryEntry } from "../memory/history.ts";
import type { LearningStats, TurnCounts } from "./stats.ts";
import type { TrialLedger } from "./trials/ledger.ts";

interface Counts extends TurnCounts {
  learned: number;
  /** Lessons that came into service: at once, from a draft, or back from the archive. */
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
  history: Pick<History, "of">;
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
  for (const lesson of lessons) for (const [at, key] of milestones(lesson, history.of(lesson.id))) add(at, key);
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

function* milestones(lesson: Lesson, history: HistoryEntry[]): Generator<[at: string, key: keyof Counts]> {
  const changes = history.filter(({ event }) => event === "state");
  // The history does not name the state that a lesson began in. Detectors and agents write drafts.
  const drafted = lesson.source.kind === "agent" || lesson.source.kind === "detector";
  const waited = changes[0] ? changes[0].detail.startsWith("promoted") : ["draft", "archived"].includes(lesson.state);
  const addedAt = history[0]?.at ?? lesson.createdAt;
  yield [addedAt, "learned"];
  if (!drafted && !waited) yield [addedAt, "promotions"];
  for (const { at, detail } of changes) {
    if (detail.startsWith("promoted")) yield [at, "promotions"];
    if (/^(archived|shelved)/.test(detail)) yield [at, "retirements"];
  }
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
