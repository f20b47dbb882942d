import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { privateDir } from "../platform/paths.ts";
import type { Journal } from "./journal.ts";
import { type FinishedAttempt, refOf } from "./records.ts";

/** The agent's copy of the journal, to search. It is built from feedback alone, so it holds no holdout score. */
export class Handout {
  readonly dir: string;
  readonly file: string;
  readonly refs: [name: string, commit: string][] = [];

  constructor(private readonly journal: Journal) {
    this.dir = privateDir(journal.dir, "handout");
    this.file = join(this.dir, "journal.jsonl");
    writeFileSync(this.file, "");
    for (const attempt of journal.store.finished(journal.name)) this.add(attempt);
  }

  add({ n, verdict, summary, commit, changed }: FinishedAttempt): void {
    const ref = refOf(this.journal.name, n);
    this.refs.push([ref, commit]);
    const row = { n, status: verdict.status, summary, ...verdict.feedback, ref, changed: changed.slice(0, 50) };
    appendFileSync(this.file, `${JSON.stringify(row)}\n`);
  }
}
