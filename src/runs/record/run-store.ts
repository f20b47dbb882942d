import { join } from "node:path";
import { PawlError } from "../../core/errors.ts";
import { shellQuote } from "../../core/text.ts";
import type { Probe, Status } from "../../core/verdict.ts";
import { Database, type OpenOptions, type Schema } from "../../platform/database.ts";
import { isLocked, type Lock, tryLock } from "../../platform/lock.ts";
import { type Env, namesIn, pawlHome, privateDir } from "../../platform/paths.ts";
import {
  type Attempt,
  branchOf,
  type FinishedAttempt,
  type LogLine,
  type RunRecord,
  type RunState,
} from "./records.ts";

// Records are JSON, with columns only for what queries select by.
const schema: Schema = {
  name: "runs",
  migrations: [
    `CREATE TABLE runs (name TEXT PRIMARY KEY, record TEXT NOT NULL, judge_state TEXT);
     CREATE TABLE attempts (
       run TEXT NOT NULL, n INTEGER NOT NULL, status TEXT, record TEXT NOT NULL, PRIMARY KEY (run, n));
     CREATE INDEX attempts_by_status ON attempts (run, status, n);
     CREATE TABLE run_log (
       id INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL, at INTEGER NOT NULL, level TEXT NOT NULL, text TEXT NOT NULL);
     CREATE INDEX run_log_by_run ON run_log (run, id);`,
  ],
};

/** A run asks for these few attempts before each turn. A query uses their index only if it has one of the same terms. */
const RARE = {
  dropped: "record ->> '$.dropped' IS NOT NULL",
  overruled: `instr(record, '"overruled"')`,
  probe: "record -> '$.verdict.probe' IS NOT NULL",
  stack: "record -> '$.stack' IS NOT NULL",
};

/** Of the finished attempts: the `last` so many, and those of one status. */
export type Filter = { last?: number; status?: Status };

/** The record of a workspace's runs. A run writes it; `status`, `attach` and `journal` read it from other processes. */
export class RunStore {
  private readonly db: Database;

  constructor(
    private readonly storeDir: string,
    options?: OpenOptions,
  ) {
    this.db = new Database(storeDir, schema, options);
  }

  /** Opens a store for the duration of `work`. */
  static async use<T>(storeDir: string, work: (store: RunStore) => T | Promise<T>, options?: OpenOptions): Promise<T> {
    const store = new RunStore(storeDir, options);
    try {
      return await work(store);
    } finally {
      store.close();
    }
  }

  /** The folder of a run's checkouts, transcripts and lock. */
  dirOf(name: string): string {
    return join(this.storeDir, "runs", name);
  }

  private lockOf(name: string): string {
    return join(this.dirOf(name), "lock");
  }

  transcriptOf(name: string, n: number, isMend = false): string {
    return join(this.dirOf(name), "transcripts", `${n}${isMend ? "-mend" : ""}.jsonl`);
  }

  /** Takes a run's lock, or says who has it. */
  lock(name: string): Lock {
    privateDir(this.dirOf(name));
    const lock = tryLock(this.lockOf(name));
    if (lock) return lock;
    throw alreadyRunning(name);
  }

  async whileLocked<T>(name: string, work: () => Promise<T>): Promise<T> {
    const lock = this.lock(name);
    return work().finally(() => lock.release());
  }

  isRunning(name: string): boolean {
    return isLocked(this.lockOf(name));
  }

  /** A listed run as it is now. */
  current(listed: RunRecord): { run: RunRecord; state: RunState } {
    // The lock first: a run records its end before it lets go, so one that ends just now is not taken for killed.
    const locked = this.isRunning(listed.name);
    const run = this.run(listed.name) ?? listed;
    const { ended, crash } = run.invocation;
    return { run, state: ended ? "ended" : locked ? "running" : crash ? "crashed" : "killed" };
  }

  /** The most recently started first. */
  runs(): RunRecord[] {
    return this.records<RunRecord>("SELECT record FROM runs ORDER BY record ->> '$.invocation.startedAt' DESC");
  }

  run(name: string): RunRecord | undefined {
    return this.records<RunRecord>("SELECT record FROM runs WHERE name = ?", name)[0];
  }

  saveRun(run: RunRecord): void {
    const sql = "INSERT INTO runs (name, record) VALUES (?, ?) ON CONFLICT DO UPDATE SET record = excluded.record";
    this.db.run(sql, run.name, JSON.stringify(run));
  }

  judgeState(name: string): unknown {
    return this.records("SELECT judge_state AS record FROM runs WHERE name = ? AND judge_state IS NOT NULL", name)[0];
  }

  saveJudgeState(name: string, state: unknown): void {
    this.db.run("UPDATE runs SET judge_state = ? WHERE name = ?", JSON.stringify(state) ?? null, name);
  }

  /** Oldest first. */
  finished(name: string, { last = -1, status }: Filter = {}): FinishedAttempt[] {
    const [filter, values] = status ? ["status = ?", [status]] : ["+status IS NOT NULL", []];
    const sql = `SELECT record FROM attempts WHERE run = ? AND ${filter} ORDER BY n DESC LIMIT ?`;
    return this.records<FinishedAttempt>(sql, name, ...values, last).reverse();
  }

  /** The keeps that are no longer on the branch, oldest first. */
  dropped(name: string): FinishedAttempt[] {
    const sql = `SELECT record FROM attempts WHERE run = ? AND status = 'kept' AND ${RARE.dropped} ORDER BY n`;
    return this.records(sql, name);
  }

  /** The keeps that are on the branch, and of which the user has dropped or taken a commit. */
  partlyOverruled(name: string): FinishedAttempt[] {
    const sql = `SELECT record FROM attempts
      WHERE run = ? AND status = 'kept' AND ${RARE.overruled} AND record ->> '$.dropped' IS NULL ORDER BY n`;
    return this.records(sql, name);
  }

  /** The probes that reviews have proven, and that the user has not retired. */
  probes(name: string): Probe[] {
    const sql = `SELECT record -> '$.verdict.probe' AS record FROM attempts
      WHERE run = ?1 AND ${RARE.probe} AND record ->> '$.verdict.probe.origin' NOT IN (
        SELECT record ->> '$.retiredProbe' FROM attempts
        WHERE run = ?1 AND status = 'kept' AND record ->> '$.retiredProbe' IS NOT NULL)
      GROUP BY record ->> '$.verdict.probe.origin' ORDER BY min(n)`;
    return this.records(sql, name);
  }

  /** The latest attempt of any run that was itself judged with this fingerprint. */
  judged(fingerprint: string): { run: string; attempt: FinishedAttempt } | undefined {
    const sql = `SELECT json_object('run', run, 'attempt', json(record)) AS record FROM attempts
      WHERE record ->> '$.fingerprint' = ? AND record ->> '$.verdict.reused' IS NULL
      ORDER BY record ->> '$.startedAt' DESC LIMIT 1`;
    return this.records<{ run: string; attempt: FinishedAttempt }>(sql, fingerprint)[0];
  }

  /** The keep that `commit` is or, if someone else made that commit, the latest keep from `first` on that it still has. */
  keepAt(name: string, commit: string, first: number): number | null {
    const keeps =
      "SELECT n FROM attempts WHERE run = ? AND status = 'kept' AND n >= ? AND record ->> '$.dropped' IS NULL";
    const latest = (sql: string, ...more: string[]) =>
      this.db.get<{ n: number }>(`${sql} ORDER BY n DESC LIMIT 1`, name, first, ...more)?.n;
    return latest(`${keeps} AND record ->> '$.commit' = ?`, commit) ?? latest(keeps) ?? null;
  }

  /** How many of a run's finished attempts took an agent's turn. */
  turns(name: string): number {
    const finished = "SELECT count(status) FROM attempts WHERE run = ?1";
    const sql = `SELECT (${finished}) - (${finished} AND ${RARE.stack}) AS n`;
    return this.db.get<{ n: number }>(sql, name)?.n ?? 0;
  }

  unfinished(name: string): Exclude<Attempt, FinishedAttempt>[] {
    return this.records("SELECT record FROM attempts WHERE run = ? AND status IS NULL ORDER BY n", name);
  }

  /** How many attempts are finished, and how many of those are kept and not dropped. */
  tally(name: string): { attempts: number; kept: number } {
    const sql = "SELECT count(status) AS attempts, total(status = 'kept') AS kept FROM attempts WHERE run = ?";
    const { attempts = 0, kept = 0 } = this.db.get<{ attempts: number; kept: number }>(sql, name) ?? {};
    return { attempts, kept: kept - this.dropped(name).length };
  }

  lastNumber(name: string): number {
    return this.db.get<{ n: number | null }>("SELECT max(n) AS n FROM attempts WHERE run = ?", name)?.n ?? 0;
  }

  saveAttempt(name: string, attempt: Attempt): void {
    const status = attempt.phase === "finished" ? attempt.verdict.status : null;
    this.db.run(
      "INSERT OR REPLACE INTO attempts VALUES (?, ?, ?, ?)",
      name,
      attempt.n,
      status,
      JSON.stringify(attempt),
    );
  }

  /** In place, since the user may have dropped or taken the attempt while it was reflected on. */
  saveLearnCost(name: string, n: number, usd: number): void {
    this.db.run(
      "UPDATE attempts SET record = json_set(record, '$.learnCostUsd', ?) WHERE run = ? AND n = ?",
      usd,
      name,
      n,
    );
  }

  withdrawAttempt(name: string, n: number): void {
    this.db.run("DELETE FROM attempts WHERE run = ? AND n = ? AND status IS NULL", name, n);
  }

  log(name: string, level: LogLine["level"], text: string, at: number): void {
    this.db.run("INSERT INTO run_log (run, at, level, text) VALUES (?, ?, ?, ?)", name, at, level, text);
  }

  /** The latest invocation's lines after the one with id `after`, oldest first: all, or the `last` so many. */
  logLines(name: string, { after = 0, last = -1 }: { after?: number; last?: number } = {}): LogLine[] {
    const sql = "SELECT id, at, level, text FROM run_log WHERE run = ? AND id > ? ORDER BY id DESC LIMIT ?";
    return this.db.all<LogLine>(sql, name, after, last).reverse();
  }

  clearLog(name: string): void {
    this.db.run("DELETE FROM run_log WHERE run = ?", name);
  }

  renameRun(name: string, to: string): void {
    this.transaction(() => {
      const sql = "UPDATE runs SET name = ?1, record = json_set(record, '$.name', ?1, '$.branch', ?2) WHERE name = ?3";
      this.db.run(sql, to, branchOf(to), name);
      for (const table of ["attempts", "run_log"]) this.db.run(`UPDATE ${table} SET run = ? WHERE run = ?`, to, name);
    });
  }

  transaction<T>(work: () => T): T {
    return this.db.transaction(work);
  }

  /** No migration, since only a run needs them, and `pawl gc` must open an older store on a full disk. */
  addIndexes(): void {
    const rare = Object.values(RARE).join(" OR ");
    this.db.run(`CREATE INDEX IF NOT EXISTS rare_attempts ON attempts (run, status, n) WHERE ${rare}`);
    this.db.run("CREATE INDEX IF NOT EXISTS attempts_by_fingerprint ON attempts (record ->> '$.fingerprint')");
  }

  /** Throws if the database is damaged anywhere. */
  verify(): void {
    this.db.verify();
  }

  close(): void {
    this.db.close();
  }

  private records<T>(sql: string, ...values: (string | number)[]): T[] {
    return this.db.all<{ record: string }>(sql, ...values).map((row): T => JSON.parse(row.record));
  }
}

export function alreadyRunning(name: string): PawlError {
  const word = shellQuote(name);
  return new PawlError(`${name} is already running. Watch it: pawl attach ${word}. End it: pawl stop ${word}`);
}

/** The names of the runs that are running now, in any workspace. */
export function activeRuns(env: Env): string[] {
  const workspaces = join(pawlHome(env), "workspaces");
  return namesIn(workspaces).flatMap((workspace) => {
    const runs = join(workspaces, workspace, "runs");
    return namesIn(runs).filter((name) => isLocked(join(runs, name, "lock")));
  });
}
