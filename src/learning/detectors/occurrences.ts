import { Database, type Schema } from "../../platform/database.ts";

/** What a detector saw, as hashes. */
export interface Subject {
  key: string;
  /** The command whose success would disprove it. */
  disprovedBy: string | null;
}

export interface SubjectCount {
  turns: number;
  lesson: string | null;
}

const schema: Schema = {
  name: "detectors",
  migrations: [
    `CREATE TABLE subjects (key TEXT PRIMARY KEY, disprovedBy TEXT, wish TEXT, lesson TEXT, answer TEXT);
     CREATE INDEX subjects_by_disproof ON subjects (disprovedBy) WHERE disprovedBy IS NOT NULL;
     CREATE INDEX subjects_with_wish ON subjects (wish) WHERE wish IS NOT NULL;
     CREATE TABLE sightings (key TEXT NOT NULL, turn TEXT NOT NULL, PRIMARY KEY (key, turn)) WITHOUT ROWID`,
  ],
};

/** In which turns each thing was seen, by any process. */
export class Occurrences {
  private readonly db: Database;

  constructor(storeDir: string) {
    this.db = new Database(storeDir, schema);
  }

  /** Undefined if this turn has been counted. */
  add({ key, disprovedBy }: Subject, turn: string): SubjectCount | undefined {
    return this.db.transaction(() => {
      if (!this.db.run("INSERT OR IGNORE INTO sightings VALUES (?, ?)", key, turn)) return undefined;
      this.db.run("INSERT OR IGNORE INTO subjects (key, disprovedBy) VALUES (?, ?)", key, disprovedBy);
      const turns = "SELECT count(*) FROM sightings WHERE key = ?1";
      return this.db.get<SubjectCount>(`SELECT (${turns}) AS turns, lesson FROM subjects WHERE key = ?1`, key);
    });
  }

  link(key: string, lesson: string): void {
    this.db.run("UPDATE subjects SET lesson = ? WHERE key = ?", lesson, key);
  }

  /** The lessons that releases up to 0.2.0 made of the user's words. */
  uncheckedWishes(): string[] {
    return this.db.json("SELECT json_group_array(lesson) FROM subjects WHERE wish IS NOT NULL AND lesson IS NOT NULL");
  }

  markChecked(lessons: string[]): void {
    for (const id of lessons) this.db.run("DELETE FROM subjects WHERE wish IS NOT NULL AND lesson = ?", id);
  }

  keysDisprovedBy(command: string): string[] {
    const sql = "SELECT key FROM subjects WHERE disprovedBy = ?";
    return this.db.all<{ key: string }>(sql, command).map(({ key }) => key);
  }

  /** Its count starts again. Returns its lesson. */
  drop(key: string): string | undefined {
    return this.db.transaction(() => {
      this.db.run("DELETE FROM sightings WHERE key = ?", key);
      const sql = "DELETE FROM subjects WHERE key = ? RETURNING lesson";
      return this.db.get<Pick<SubjectCount, "lesson">>(sql, key)?.lesson ?? undefined;
    });
  }

  close(): void {
    this.db.close();
  }
}
