import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { visibleWidth } from "@earendil-works/pi-tui";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { RunStore } from "../../src/runs/record/run-store.ts";
import { drawDashboard, readRunView, showDashboard } from "../../src/tui/dashboard.ts";
import { styleFor } from "../../src/tui/style.ts";
import { until } from "../support/project.ts";
import { finishedAttempt, runRecord } from "../support/run-records.ts";

function storeOf(run, attempts = []) {
  const dir = mkdtempSync(join(tmpdir(), "pawl-test-"));
  const store = new RunStore(dir);
  onTestFinished(() => {
    store.close();
    rmSync(dir, { recursive: true });
  });
  if (run) store.saveRun(run);
  for (const attempt of attempts) store.saveAttempt("speed", attempt);
  return store;
}

function draw(store, { columns = 80, rows = 24, env = { NO_COLOR: "1" } } = {}) {
  const frame = { columns, rows, now: 95_000, style: styleFor(env), hint: "q stops the run" };
  return drawDashboard("speed", readRunView(store, "speed"), frame);
}

const attempts = [
  finishedAttempt(1, "kept", { scores: { ms: 250 } }),
  finishedAttempt(2, "discarded", { scores: { ms: 900 } }),
  finishedAttempt(3, "kept", { scores: { ms: 100 } }),
  { n: 4, phase: "working", agent: "codex", startedAt: 65_000 },
];

test("a dropped keep does not count as kept", () => {
  const store = storeOf(runRecord(), [{ ...attempts[0], dropped: "too hard to read" }, ...attempts.slice(1)]);
  expect(draw(store)).toContain("1m35s of 8h · $1.50 of $20.00 · 3 attempts, 1 kept");
});

test("the dashboard shows the best score, its trend, the verdicts, the activity, time and cost", () => {
  expect(draw(storeOf(runRecord(), attempts)).filter(Boolean)).toEqual([
    "pawl/speed  experiment · codex",
    "ms     400 → 100 (−75.0%)  █▅▁  minimize",
    "tests  8  stable",
    "Now: codex: npm test",
    "1m35s of 8h · $1.50 of $20.00 · 3 attempts, 2 kept",
    "1 kept        Idea 1",
    "              Reason 1",
    "2 discarded   Idea 2",
    "              Reason 2",
    "3 kept        Idea 3",
    "              Reason 3",
    "4 working     codex",
    "              30s so far",
    "q stops the run",
  ]);
});

test("a small screen keeps the score and the latest attempts", () => {
  expect(draw(storeOf(runRecord(), attempts), { columns: 26, rows: 7 })).toEqual([
    "pawl/speed  experiment · …",
    "ms     400 → 100 (−75.0%)…",
    "Now: codex: npm test",
    "1m35s of 8h · $1.50 of $2…",
    "3 kept        Reason 3",
    "4 working     30s so far",
    "q stops the run",
  ]);
});

test("a run without a record, scores or a known cost is shown as such", () => {
  expect(draw(storeOf())).toEqual(["speed is starting…"]);
  const loop = runRecord({ spend: { billed: null, notional: null } }, { kind: "loop", standing: [] });
  expect(draw(storeOf(loop)).filter(Boolean)).toEqual([
    "pawl/speed  loop · codex",
    "Now: codex: npm test",
    "1m35s of 8h · cost unknown · 0 attempts, 0 kept",
    "q stops the run",
  ]);
});

test("later progress does not push a warning out of sight", () => {
  const store = storeOf(runRecord());
  store.log("speed", "warning", "notes.txt is not committed", 0);
  for (let n = 0; n < 10; n++) store.log("speed", "info", `line ${n}`, 0);
  expect(draw(store)).toEqual(expect.arrayContaining(["warning: notes.txt is not committed", "line 9"]));
});

test("any text fits any size, and none of it can steer the terminal", () => {
  const store = storeOf();
  const pieces = ["漢字", "👩‍👩‍👧", "e\u0301", "\x1b[2J", "\x1b]0;title\x07", "\x9b", "\r", "\n", "\t", "word "];
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 20 }).map((parts) => parts.join(""));
  const property = fc.property(
    text,
    fc.integer({ min: 1, max: 90 }),
    fc.integer({ min: 1, max: 30 }),
    (text, columns, rows) => {
      const standing = [{ metric: text, direction: "maximize", start: 0, current: 1 }];
      store.saveRun(runRecord({ activity: text, agents: [text] }, { branch: text, standing }));
      store.saveAttempt("speed", finishedAttempt(1, "failed", { summary: text, reason: text }));
      store.log("speed", "warning", text, 0);
      const lines = draw(store, { columns, rows, env: {} });
      expect(lines.length).toBeLessThanOrEqual(rows);
      expect(Math.max(...lines.map(visibleWidth))).toBeLessThanOrEqual(columns);
      expect(draw(store, { columns, rows }).join("")).not.toMatch(/\p{Cc}/u);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test("q and Ctrl+C ask to quit, and closing gives the screen and the cursor back", async () => {
  const store = storeOf(runRecord());
  let written = "";
  const write = vi.spyOn(process.stdout, "write").mockImplementation((text) => {
    written += text;
    return true;
  });
  onTestFinished(() => write.mockRestore());
  const onQuit = vi.fn();
  const dashboard = showDashboard(store, "speed", onQuit);
  await until(() => written.includes("q leaves; the run goes on"));
  for (const key of ["x", "q", "\x03"]) process.stdin.emit("data", key);
  expect(onQuit).toHaveBeenCalledTimes(2);
  written = "";
  dashboard.close();
  expect(written).toContain("\x1b[?25h");
  expect(written.endsWith("\x1b[?1049l")).toBe(true);
});
