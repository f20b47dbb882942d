import { expect, onTestFinished, test, vi } from "vitest";
import { Database } from "../../src/platform/database.ts";
import { RunStore } from "../../src/runs/record/run-store.ts";
import { project } from "../support/fixtures.ts";
import { finishedAttempt } from "../support/run-records.ts";

function store() {
  const opened = new RunStore(project({ "a.txt": "" }).dir);
  onTestFinished(() => opened.close());
  const save = (n, status, fields, verdict) => {
    const attempt = finishedAttempt(n, status);
    opened.saveAttempt("speed", { ...attempt, ...fields, verdict: { ...attempt.verdict, ...verdict } });
  };
  save(1, "discarded", { summary: 'Words such as "stack", "probe" and "dropped"' });
  save(2, "kept", { dropped: "too obscure" });
  save(3, "discarded", { fingerprint: "f3" }, { probe: { origin: "attempt 3" } });
  opened.addIndexes();
  save(4, "kept", { stack: { members: [1, 3] } });
  save(5, "kept", {}, { commits: [{ overruled: "the user dropped it" }] });
  return opened;
}

test.each([
  ["turns", (it) => it.turns("speed"), 4, "rare_attempts"],
  ["dropped", (it) => it.dropped("speed"), [{ n: 2 }], "rare_attempts"],
  ["partlyOverruled", (it) => it.partlyOverruled("speed"), [{ n: 5 }], "rare_attempts"],
  ["probes", (it) => it.probes("speed"), [{ origin: "attempt 3" }], "rare_attempts"],
  ["judged", (it) => it.judged("f3"), { attempt: { n: 3 } }, "attempts_by_fingerprint"],
])("%s, which a run asks before each turn, is answered from an index", (_, ask, answer, index) => {
  const opened = store();
  const spies = [vi.spyOn(Database.prototype, "all"), vi.spyOn(Database.prototype, "get")];
  onTestFinished(() => vi.restoreAllMocks());

  expect({ answer: ask(opened) }).toMatchObject({ answer });

  const { calls, contexts } = spies.find(({ mock }) => mock.calls.length > 0).mock;
  const [sql, ...values] = calls[0];
  expect(JSON.stringify(contexts[0].all(`EXPLAIN QUERY PLAN ${sql}`, ...values))).toContain(index);
});
