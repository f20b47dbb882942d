import { join } from "node:path";
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from "@photostructure/sqlite";
import { PawlError } from "../core/errors.ts";
import { privateDir } from "./paths.ts";

type Value = string | number | null | Uint8Array;

/** The tables of one part of Pawl. Migrations are numbered by their place in the list: append, never edit. */
export interface Schema {
  name: string;
  migrations: string[];
}

/** A store's one SQLite file, which any number of processes may have open. */
export class Database {
  private readonly connection: DatabaseSyncInstance;
  private readonly statements = new Map<string, StatementSyncInstance>();
  readonly path: string;

  constructor(storeDir: string, schema: Schema) {
    this.path = join(privateDir(storeDir), "pawl.db");
    this.connection = new DatabaseSync(this.path, { timeout: 30_000 });
    this.useWal();
    this.connection.exec(`
      PRAGMA synchronous = NORMAL;
      CREATE TABLE IF NOT EXISTS migrations (schema TEXT PRIMARY KEY, version INTEGER NOT NULL)`);
    this.migrate(schema);
  }

  /** `Row` is the caller's word for what its own tables hold. */
  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.prepare(sql).all(...values);
  }

  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.prepare(sql).get(...values);
  }

  /** The one value that a query gives, as JSON. For many rows that is faster than `all`, which pays for each cell. */
  json<Result>(sql: string, ...values: Value[]): Result {
    return JSON.parse(String(Object.values(this.prepare(sql).get(...values))[0]));
  }

  /** Returns how many rows changed. */
  run(sql: string, ...values: Value[]): number {
    return Number(this.prepare(sql).run(...values).changes);
  }

  /** Takes the write lock first, so that what `work` reads is still true when it writes. */
  transaction<T>(work: () => T): T {
    if (this.connection.isTransaction) return work();
    this.connection.exec("BEGIN IMMEDIATE");
    try {
      const result = work();
      this.connection.exec("COMMIT");
      return result;
    } finally {
      if (this.connection.isTransaction) this.connection.exec("ROLLBACK");
    }
  }

  close(): void {
    this.connection.close();
  }

  private prepare(sql: string): StatementSyncInstance {
    const statement = this.statements.get(sql) ?? this.connection.prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }

  /** When two processes switch a new file to WAL at once, SQLite fails one of them without waiting. */
  private useWal(tries = 100): void {
    try {
      this.connection.exec("PRAGMA journal_mode = WAL");
    } catch (error) {
      if (tries === 0 || !isBusy(error)) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
      this.useWal(tries - 1);
    }
  }

  private migrate({ name, migrations }: Schema): void {
    const version = () =>
      this.get<{ version: number }>("SELECT version FROM migrations WHERE schema = ?", name)?.version ?? 0;
    if (version() === migrations.length) return;
    this.transaction(() => {
      if (version() > migrations.length)
        throw new PawlError(`${this.path} was written by a newer Pawl. Update Pawl to open it.`);
      for (const migration of migrations.slice(version())) this.connection.exec(migration);
      this.run("INSERT OR REPLACE INTO migrations VALUES (?, ?)", name, migrations.length);
    });
  }
}

export function isBusy(error: unknown): boolean {
  return error instanceof Error && /database is locked/.test(error.message);
}
