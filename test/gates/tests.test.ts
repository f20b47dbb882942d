// The gate runs a real shell suite. What each commit does to it is scripted, so that runs can be counted.
import { expect, test } from "vitest";
import { CommandRunner } from "../../src/checkouts/executor.ts";
import { testsGate } from "../../src/gates/tests/gate.ts";
import { describeFailing } from "../../src/gates/tests/messages.ts";

/** `suite(commit, n)` gives the TAP and the exit code of the nth run of that commit. */
async function gateOn(suite, criteria = {}) {
  const runs = [];
  const warnings = [];
  const env = { PATH: process.env.PATH };
  const checkout = Object.assign(new CommandRunner(import.meta.dirname, env), {
    source: { builds: { testRuns: new Map() } },
    keyOf: async (commit) => commit,
    invalidate() {},
    async prepare(commit) {
      runs.push(commit);
      const { tests, code = Object.values(tests).includes(false) ? 1 : 0 } = suite(
        commit,
        runs.filter((other) => other === commit).length,
      );
      const lines = Object.entries(tests).map(([name, passed]) => `${passed ? "" : "not "}ok - ${name}`);
      Object.assign(env, { TAP: [...lines, `1..${lines.length}`].join("\n"), CODE: String(code) });
    },
  });
  const report = { say() {}, activity() {}, warn: (text) => warnings.push(text) };
  const context = { gateCheckout: checkout, report, quiet: async () => {} };
  const gate = testsGate({ tests: 'echo "$TAP"; exit $CODE', ...criteria }, context);
  await gate.baseline("base");
  async function check(commit, more = {}) {
    runs.push("|");
    const { stop, flags } = await gate.check({ base: "base", commit, changed: ["lib"], ...more });
    return { reason: stop?.reason, flags, runs: runs.length - runs.lastIndexOf("|") - 1 };
  }
  return { check, warnings };
}

test("a sound change costs one run, a broken one five and then three, and a part of a broken series one", async () => {
  const { check } = await gateOn((commit) => ({ tests: { a: true, b: !commit.startsWith("bad") } }));
  const lost = expect.stringContaining('lost 1 passing test (1 failed): "b"');
  expect(await check("bad 1")).toMatchObject({ reason: lost, runs: 5 });
  expect(await check("good")).toEqual({ reason: undefined, flags: [], runs: 1 });
  expect(await check("bad 2", { commits: ["x", "y", "z"] })).toMatchObject({ reason: lost, runs: 3 });
  expect(await check("bad part", { commits: ["x", "y"] })).toMatchObject({ reason: lost, runs: 1 });
  expect(await check("good part")).toMatchObject({ reason: undefined, runs: 1 });
});

test("a change that makes a steady test fail now and then is stopped, and neither a part nor a mend of it passes by luck", async () => {
  const { check } = await gateOn((commit, n) => ({
    tests: { a: commit === "base" || n % 2 === Number(commit !== "whole") },
  }));
  expect((await check("whole", { commits: ["x", "y"] })).reason).toContain("now and then, and never on the incumbent");
  expect(await check("part")).toMatchObject({ reason: expect.stringContaining("lost 1"), runs: 2 });
  expect((await check("mend", { commits: ["x", "y"] })).reason).toContain("now and then");
});

test("a test that fails once in many runs lets the change through, with a flag", async () => {
  const { check } = await gateOn((commit, n) => ({ tests: { a: commit === "base" || n > 1 } }));
  expect(await check("good")).toEqual({ flags: [expect.stringContaining("passed only when run again")], runs: 6 });
});

test("a flaky test blocks nothing, and the tests that it keeps from running stay guarded", async () => {
  let turn = 0;
  const { check, warnings } = await gateOn((commit) => ({
    tests: turn++ % 2 ? { moody: false } : { moody: true, later: commit !== "bad" },
  }));
  expect((await check("good")).reason).toBeUndefined();
  expect(warnings).toEqual([expect.stringMatching(/^Flaky.*: test "moody"\.$/)]);
  expect((await check("bad")).reason).toContain('"later"');
});

test("damage that a change leaves behind is no evidence of flakiness, and stops the run once that attempt and its mend have failed", async () => {
  let wiped = false;
  const { check } = await gateOn((commit) => {
    wiped ||= commit === "bad";
    return { tests: { loads: true, stores: !wiped } };
  });
  expect((await check("bad")).reason).toContain("the incumbent fails too");
  expect((await check("mended")).reason).toContain("the incumbent fails too");
  await expect(check("good")).rejects.toThrow('no longer reports test "stores" as passed');
});

test("nor is damage that the incumbent's next run clears away", async () => {
  let previous = "";
  const { check, warnings } = await gateOn((commit) => {
    const isLocked = [previous, commit].includes("bad");
    previous = commit;
    return { tests: { locks: !isLocked } };
  });
  expect([(await check("bad")).reason, warnings]).toEqual([expect.stringContaining('"locks"'), []]);
});

test.each([
  ["exits 1", { a: true }, { tests: { a: true }, code: 1 }, "exited with code 1, though no test failed"],
  ["fails under a new name", { a: true }, { tests: { a: true, b: false } }, 'it adds failing test "b"'],
  ["was red, and fails anew", { a: true, b: false }, { tests: { a: true, b: false, c: false } }, 'failing test "c"'],
])("a change after which the suite %s is stopped", async (_, before, after, reason) => {
  const { check } = await gateOn((commit) => (commit === "base" ? { tests: before } : after));
  expect((await check("bad")).reason).toContain(reason);
});

test("a loop may add a test that fails", async () => {
  const suite = (commit) => ({ tests: commit === "base" ? { a: true } : { a: true, b: false } });
  expect(await (await gateOn(suite, { testsAreGoal: true })).check("next")).toEqual({ flags: [], runs: 1 });
});

test("tests whose names vary are guarded, and block no honest change", async () => {
  let address = 0x7f00;
  const { check } = await gateOn((commit) => ({
    tests: { "case 1": true, [`<Graph at 0x${(address++).toString(16)}>`]: commit !== "bad" },
  }));
  expect(await check("good")).toMatchObject({ reason: undefined, flags: [] });
  expect((await check("bad")).reason).toContain('(1 failed): "<Graph at …>"');
});

test("tests that fail at the start are named with their cause, since a file that cannot load hides its tests", () => {
  const failure = "ImportError: Failed to import test module: a\nTraceback\nModuleNotFoundError: No module named 'b'\n";
  const tests = new Map(["a", "c"].map((name) => [name, { name, status: "failed", failure }]));
  expect(describeFailing(["a", "c"], { tests })).toBe(
    `Already failing, and so guarding nothing: tests "a", "c".\n  ModuleNotFoundError: No module named 'b'`,
  );
});
