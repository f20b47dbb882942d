import type { Lesson, Source } from "../core/lesson.ts";
import { oneLine } from "../core/text.ts";
import { TrialLedger } from "../learning/trials/ledger.ts";
import { size } from "../learning/trials/rule.ts";
import { trialSummary } from "../learning/trials/summary.ts";
import { ALL_STATES, type LessonStore } from "../memory/lesson-store.ts";
import type { Workspace } from "../platform/workspace.ts";
import type { FinishedAttempt } from "../runs/records.ts";
import type { Clean, LessonRow } from "./report.ts";

const EVIDENCE = 3;

interface Scope {
  workspace: Workspace;
  lessons: LessonStore;
  name: string;
  attempts: FinishedAttempt[];
}

/** The lessons that these attempts taught or were given. Those that a trial has decided come first. */
export async function readLessons({ workspace, lessons, name, attempts }: Scope, clean: Clean): Promise<LessonRow[]> {
  const numbers = new Set(attempts.map(({ n }) => n));
  const given = new Map<string, number>();
  for (const id of attempts.flatMap((attempt) => attempt.lessons)) given.set(id, (given.get(id) ?? 0) + 1);
  const taught = ({ source }: Lesson) =>
    source.kind === "reflector" && source.run === name && numbers.has(source.attempt);
  const line = async (text: string, limit: number) => oneLine(await clean(text), limit);

  const ledger = new TrialLedger(workspace);
  try {
    const rows: LessonRow[] = [];
    for (const lesson of lessons.list(ALL_STATES).filter((it) => given.has(it.id) || taught(it))) {
      const { status, text, ...arms } = trialSummary(ledger, lesson);
      const untried = status === "undecided" && size(arms.given) + size(arms.withheld) === 0;
      rows.push({
        text: await line(lesson.text, 1000),
        category: lesson.category.toLowerCase().replaceAll("_", " "),
        origin: originOf(lesson.source, name),
        given: given.get(lesson.id) ?? 0,
        archived: lesson.state === "archived",
        evidence: await Promise.all(lesson.evidence.slice(0, EVIDENCE).map((seen) => line(seen, 400))),
        trial: { status, text: untried ? "not yet put to a trial" : text },
      });
    }
    const decided = ({ trial }: LessonRow) => Number(trial.status !== "undecided" && trial.status !== "exempt");
    return rows.sort((a, b) => decided(b) - decided(a) || b.given - a.given);
  } finally {
    ledger.close();
  }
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
