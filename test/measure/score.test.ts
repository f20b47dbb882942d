import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { describeOutput } from "../../src/core/run-output.ts";
import { ScoreReader } from "../../src/measure/instruments/score-reader.ts";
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
  ["m: 1\ntrain m 2", 1],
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

test.each([
  ["epoch 1 | m 0.9 | acc 0.1\nepoch 2 | m 0.5 | acc 0.2\nDone.", [0.9, 0.5]],
  ["Epoch 1, m: 0.9, best m: 0.9\nEpoch 2, m: 1.5, best m: 0.9", [0.9, 1.5]],
  ["{'m': 0.9, 'epoch': 1.0}\n{\"m\": 5e-1}", [0.9, 0.5]],
  ["step=1 train_m=3 m=0.9 lr=0.1\n---\nm:   0.4\nsteps: 9", [0.9, 0.4]],
  ["METRIC m=2\nMETRIC m=1", [2, 1]],
  ["m: 9\nepoch 1 | m 0.9\nm: 0.7\nFinal m: 0.5.", [9, 0.9, 0.7, 0.5]],
  ["m tensor(4., device='cuda:0')\n{'m': np.float64(3.0)}\n{'m': '2', 'epoch': '1'}\nm: 1.5%", [4, 3, 2, 1.5]],
])("a score that is printed again and again is a curve, and the last value counts: %j", (output, values) => {
  const reader = new ScoreReader("m");
  for (const line of output.split("\n")) reader.read(line);
  expect(reader.curve.map(([, value]) => value)).toEqual(values);
  expect(reader.result()).toEqual({ score: values.at(-1) });
});

test.each([
  "m: 1\nm: nan\nm: 0.1",
  "m: 1\nepoch 2, m: -NaN, acc: 0\n3",
  "METRIC m=1\nMETRIC m=nan",
  "m: 1\nm: inf",
  "m: 1\nm: tensor(nan)",
])("an earlier value does not stand in for one that diverged: %j", (output) =>
  expect(read(output)).toEqual({ problem: expect.stringMatching(/NaN|finite/) }),
);

test("a name that a line has twice is not guessed at, and a long curve is thinned", () => {
  expect(read("train m 0.3, val m 0.5")).toHaveProperty("problem");
  const reader = new ScoreReader("m");
  for (let step = 1; step <= 9999; step++) reader.read(`m: ${step}`);
  expect(reader.curve.length).toBeLessThan(103);
  expect([reader.curve[0], reader.curve.at(-1)].flat()).toEqual([1, 1, 9999, 9999]);
});

test("NaN ends a run at once, and early_stop ends only one that is clearly behind", async () => {
  const base = mkdtempSync(join(tmpdir(), "pawl-test-"));
  onTestFinished(() => rmSync(base, { recursive: true }));
  const command = 'for x in $(cat version); do [ $x = hang ] && sleep 50; sleep 0.02; echo "loss: $x"; done';
  const metrics = [metric("loss", "minimize", { command, expensive: true, earlyStop: 0.3 })];
  const judge = experimentJudge({ metrics }, folderContext(base));
  const verdictOn = (commit) => judge.judge({ base: "9 8 7 6 5 4 4 4 4 4", commit }, 0);
  expect(await verdictOn("3 nan hang")).toMatchObject({ status: "failed", reason: expect.stringContaining("NaN") });
  expect(await verdictOn(`${"9 ".repeat(60)}hang`)).toMatchObject({
    status: "discarded",
    reason: expect.stringMatching(/stopped early, at 9 .* had 7$/),
    outputs: [{ curve: expect.arrayContaining([[3, 9]]) }],
  });
  expect((await verdictOn("9 8 8 7 5 4 3 3 3 3")).status).toBe("kept");
});

test("the other numbers of a run are those with a name, and not those inside a sentence", () => {
  const log =
    "split into 31033 training and 1000 test examples\nparams 5200\nstep 500 | acc 0.9 | epoch: 3\nsteps 40, lr 0.1";
  expect(describeOutput({ metric: "loss", curve: [], log }, 10)).toEqual([
    "Other numbers: params 5200, step 500, acc 0.9, epoch 3, steps 40, lr 0.1",
  ]);
});
