import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { ScoreReader } from "../../src/measure/instruments/printed-score.ts";
import { experimentJudge } from "../../src/measure/keep-rule.ts";
import { folderContext } from "./folders.ts";
import { metric } from "./simulation.ts";

function read(output) {
  const reader = new ScoreReader("m");
  for (const line of output.split("\n")) reader.read(line);
  return reader.result();
}

test("any finite number is read back, after any chatter, in colour or with CRLF", () => {
  const form = fc.constantFrom(
    "#",
    " # \r\n\r\n",
    "\u001b[1m#\u001b[0m",
    "9\r#",
    "METRIC m=#\n7",
    "#\nMETRIC cost_usd=1",
  );
  const property = fc.property(
    fc.double({ noNaN: true, noDefaultInfinity: true }),
    fc.string(),
    form,
    (n, chatter, f) => {
      expect(read(`${chatter}\n${f.replace("#", String(n))}`)).toEqual({ score: n || 0 });
    },
  );
  fc.assert(property, { seed: 1 });
});

test.each([
  ["m: 1\nm:   2.5\nmm: 3\nm x: 4\nother: 5", 2.5],
  ["M = -2\r\nm: done", -2],
  ["m=2\n7", 7],
  ["METRIC m=1\nm: 2", 1],
])("a named line is the score, unless there is a METRIC line or a final bare number: %j", (output, score) => {
  expect(read(output)).toEqual({ score });
});

test.each([
  "",
  "m: 12 ms",
  "NaN",
  "12 ms",
  "1,5",
  "0x10",
  "Infinity",
  "1e999",
  "METRIC m=\n3",
  "METRIC x=1",
  "1\u001b[G2",
])("%j is no score", (output) => expect(read(output)).toEqual({ problem: expect.stringContaining("printed") }));

test("a real command is scored, charged for, and shown when it prints junk", async () => {
  const base = mkdtempSync(join(tmpdir(), "pawl-test-"));
  onTestFinished(() => rmSync(base, { recursive: true }));
  const context = folderContext(base);
  const command = 'test "$PAWL_SEED" -gt 0 && echo METRIC cost_usd=0.5 && cat version';
  const judge = experimentJudge({ metrics: [metric("size", "minimize", { command })] }, context);
  await expect(judge.baseline("12 ms")).rejects.toThrow(/not a number[\s\S]*12 ms[\s\S]*Print a bare number/);
  expect(context.spent).toEqual([0.5]);
  expect(await judge.judge({ base: "100", commit: "90" }, 0)).toMatchObject({ reason: "size 100 → 90 (−10%)" });
  const junk = await judge.judge({ base: "100", commit: "oops" }, 0);
  expect(junk).toMatchObject({ status: "failed", feedback: { output: expect.stringContaining("oops") } });
});
