import { expect, test } from "vitest";
import { Database } from "../../src/platform/database.ts";
import { project } from "../support/fixtures.ts";

const first = "CREATE TABLE t (a TEXT)";

test("migrations keep what was stored, and a newer store is refused rather than misread", () => {
  const { dir } = project({}, { git: false });
  const old = new Database(dir, { name: "x", migrations: [first] });
  old.run("INSERT INTO t VALUES (?)", "kept");
  old.close();

  const newer = new Database(dir, { name: "x", migrations: [first, "ALTER TABLE t ADD b DEFAULT 1"] });
  expect(newer.all("SELECT * FROM t")).toEqual([{ a: "kept", b: 1 }]);
  newer.close();
  expect(() => new Database(dir, { name: "x", migrations: [first] })).toThrow(/newer Pawl/);
});
