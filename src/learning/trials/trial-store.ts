import type { Lesson } from "../../core/lesson.ts";
import { Database, type Schema } from "../../platform/database.ts";
import type { Workspace } from "../../platform/workspace.ts";
import { addObservation, type Evidence, type Observation, type Outcomes, type TrialResult } from "./sequential-test.ts";

/** Release 0.1.0 withheld every lesson with this chance, and did not store it. */
const FORMER_CHANCE = 1 / 3;

const schema: Schema = {
  name: "trials",
  migrations: [
    `CREATE TABLE trials (
       n INTEGER PRIMARY KEY AUTOINCREMENT, lesson TEXT NOT NULL, version INTEGER NOT NULL,
       givenGood INTEGER NOT NULL DEFAULT 0, givenBad INTEGER NOT NULL DEFAULT 0,
       withheldGood INTEGER NOT NULL DEFAULT 0, withheldBad INTEGER NOT NULL DEFAULT 0, conclusion TEXT);
     CREATE INDEX trials_by_lesson ON trials (lesson, n);
     CREATE TABLE trial_attempts (id TEXT PRIMARY KEY) WITHOUT ROWID;`,
    `ALTER TABLE trials ADD strata TEXT;
     ALTER TABLE trials ADD streak INTEGER NOT NULL DEFAULT 0;`,
    "ALTER TABLE trials ADD ofRewrite INTEGER NOT NULL DEFAULT 0",
  ],
};

/** Which arm of a lesson's trial an attempt is in. */
export interface Assignment {
  lesson: string;
  trial: number;
  withheld: boolean;
  /** The chance that it had of being withheld. Attempts recorded by release 0.1.0 lack it. */
  chance?: number;
}

export interface Conclusion extends TrialResult {
  at: string;
  /** What was done about it, if anything. */
  action: "archived" | "rolled back" | null;
}

/** A version has one trial, and a new one each time that it is restored. */
export interface Trial extends Evidence {
  n: number;
  lesson: string;
  version: number;
  conclusion: Conclusion | null;
  /** A rewrite has a second trial, in which an attempt that it is withheld from gets the version before. */
  ofRewrite?: true;
}

type Row = Pick<Trial, "n" | "lesson" | "version" | "streak"> &
  Record<`${keyof Outcomes}${"Good" | "Bad"}`, number> & {
    conclusion: string | null;
    strata: string | null;
    ofRewrite: number;
  };

/** The outcomes of all trials in a workspace. */
export class TrialStore {
  private readonly db: Database;

  constructor({ storeDir }: Pick<Workspace, "storeDir">) {
    this.db = new Database(storeDir, schema);
  }

  /** Oldest first. */
  of(lesson: string): Trial[] {
    return this.db.all<Row>("SELECT * FROM trials WHERE lesson = ? ORDER BY n", lesson).map(toTrial);
  }

  concluded(): Trial[] {
    return this.db.all<Row>("SELECT * FROM trials WHERE conclusion IS NOT NULL ORDER BY n").map(toTrial);
  }

  /** The trial of a lesson that is in use, begun if need be. One that was found harmful has since been restored. */
  current(lesson: Lesson, ofRewrite?: true): Trial {
    const { id, version } = lesson;
    const find = () =>
      this.of(id).findLast(
        (it) =>
          it.version === version && it.ofRewrite === ofRewrite && (!it.conclusion || it.conclusion.kind === "helpful"),
      );
    const begin = () => {
      this.db.run(
        "INSERT INTO trials (lesson, version, ofRewrite, strata) VALUES (?, ?, ?, '[]')",
        id,
        version,
        ofRewrite ? 1 : 0,
      );
      return this.current(lesson, ofRewrite);
    };
    return find() ?? this.db.transaction(() => find() ?? begin());
  }

  /** An attempt counts once, however often it is passed in. A trial that has ended takes no more. */
  count(attempt: string, outcomes: (Assignment & Pick<Observation, "good" | "othersWithheld">)[]): void {
    this.db.transaction(() => {
      if (!this.db.run("INSERT OR IGNORE INTO trial_attempts VALUES (?)", attempt)) return;
      for (const { trial: n, chance = FORMER_CHANCE, ...outcome } of outcomes) {
        const row = this.db.get<Row>("SELECT * FROM trials WHERE n = ? AND conclusion IS NULL", n);
        if (!row) continue;
        const trial = toTrial(row);
        addObservation(trial, { ...outcome, chance });
        const { given, withheld, strata, streak } = trial;
        this.db.run(
          `UPDATE trials SET givenGood = ?, givenBad = ?, withheldGood = ?, withheldBad = ?, strata = ?, streak = ?
           WHERE n = ?`,
          ...[given.good, given.bad, withheld.good, withheld.bad, JSON.stringify(strata), streak, n],
        );
      }
    });
  }

  conclude(trial: number, conclusion: Conclusion): void {
    this.db.run(
      "UPDATE trials SET conclusion = ? WHERE n = ? AND conclusion IS NULL",
      JSON.stringify(conclusion),
      trial,
    );
  }

  close(): void {
    this.db.close();
  }
}

function toTrial(row: Row): Trial {
  const outcomes = () => ({
    given: { good: row.givenGood, bad: row.givenBad },
    withheld: { good: row.withheldGood, bad: row.withheldBad },
  });
  return {
    n: row.n,
    lesson: row.lesson,
    version: row.version,
    ...outcomes(),
    strata: row.strata === null ? [{ chance: FORMER_CHANCE, ...outcomes() }] : JSON.parse(row.strata),
    streak: row.streak,
    conclusion: JSON.parse(row.conclusion ?? "null"),
    ofRewrite: row.ofRewrite ? true : undefined,
  };
}
