import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Checkout, checkoutSource } from "../../src/checkouts/checkout.ts";
import { SlowSteps } from "../../src/core/slow-steps.ts";
import { testsGate } from "../../src/gates/tests/gate.ts";
import { requireRepository } from "../../src/platform/repository.ts";
import { project } from "../support/fixtures.ts";

const { signal } = new AbortController();
const linesOf = (file) => readFileSync(file, "utf8").trim().split("\n");

/** Two checkouts of a project whose build notes each `value` that it builds. */
async function building(build, files = {}) {
  const repo = project({ value: "1\n", ".gitignore": "node_modules\n", ...files });
  repo.write({ "node_modules/a.js": "a", "node_modules/b.js": "b" });
  const config = { link: [], build: `cat value >> "$HOME/builds"; ${build}` };
  const source = await checkoutSource(await requireRepository(repo.dir, repo.env), config, repo.env, repo.home);
  const [a, b] = ["a", "b"].map((name) => new Checkout(source, name));
  const sh = async (checkout, command) => (await checkout.run(command, {})).output.trim();
  const builds = () => linesOf(join(repo.home, "builds")).join();
  return { repo, source, a, b, sh, builds, first: repo.git("rev-parse", "HEAD") };
}

test("a copy of a build has all that the build did, and nothing that a later command did", async () => {
  const { repo, a, b, sh, builds, first } = await building(
    `mkdir -p out/empty; cp value out/run; chmod +x out/run; ln -s run out/link; sleep 0.05; touch out/later
    echo more >> kept; rm gone node_modules/a.js; cp value node_modules/b.js; cp value node_modules/c.js`,
    { kept: "", gone: "" },
  );
  const second = repo.commit({ value: "2\n" });
  const state = "find . -name .git -prune -o -printf '%p %y %m %l\\n' | sort; cat kept out/run node_modules/*";
  await a.prepare(first, signal);
  const built = await sh(a, state);
  await sh(a, "echo spoilt > out/run");
  for (const commit of [second, first, second, first]) await b.prepare(commit, signal);
  a.invalidate();
  await a.prepare(first, signal);
  expect([await sh(a, state), await sh(b, state), builds()]).toEqual([built, built, "1,2"]);
  const times = ["value", "out/run", "out/later"].map((path) => statSync(join(b.dir, path)).mtimeMs);
  expect(times[0] <= times[1] && times[1] < times[2]).toBe(true);
  await a.prepare(repo.commit({}, "The files of the second"), signal);
  expect(builds()).toBe("1,2");
});

test.each(["pwd > out", 'ln -s "$PWD" out'])("unconfined, each checkout runs a build that does %s", async (build) => {
  const { a, b, sh, builds, first } = await building(build);
  for (const checkout of [a, b, a, b]) {
    checkout.invalidate();
    await checkout.prepare(first, signal);
    expect(await sh(checkout, 'test "$(readlink out || cat out)" = "$PWD" && echo own')).toBe("own");
  }
  expect(builds()).toBe("1,1");
});

test("a build that works outside its checkout runs again after another commit's", async () => {
  const { repo, a, b, builds, first } = await building('cp value "$HOME/installed"');
  for (const checkout of [a, b]) await checkout.prepare(first, signal);
  for (const commit of [repo.commit({ value: "2\n" }), first]) await a.prepare(commit, signal);
  expect(builds()).toBe("1,2,1");
});

test("a failed build runs again only for the checkout that asks for another try", async () => {
  const { a, b, builds, first } = await building("exit 3");
  for (const checkout of [a, b]) expect((await checkout.prepare(first, signal)).reason).toContain("code 3");
  expect(builds()).toBe("1");
  b.invalidate();
  await b.prepare(first, signal);
  expect(builds()).toBe("1,1");
});

test("an agent's checkout is built, and what the build made enters none of its commits", async () => {
  const build = "cp value out; cp value lib.min.js; echo formatted >> source";
  const { repo, source, a, sh, first } = await building(build, { "lib.min.js": "old", source: "" });
  await a.prepareForAgent(first, [], signal);
  expect(await sh(a, "cat out lib.min.js; git status --porcelain")).toBe("1\n1");
  const commit = "git add -A; git -c user.name=a -c user.email=a@b commit -qm";
  await sh(a, `echo 2 > value; cp value out; cp value lib.min.js; ${commit} One; echo mine > source; ${commit} Two`);
  // As after a kill.
  const taken = await new Checkout(source, "a").snapshot(first, "Attempt");
  expect([taken.changed, taken.ignored]).toEqual([["source", "value"], []]);
  expect(repo.git("log", "--format=%s", `${first}..${taken.commit}`)).toBe("Two\nOne");
});

test("a suite is cut off by a limit that the user set, and by the default only if it has become much slower", async () => {
  const { repo, a, first } = await building("cp value out");
  const context = { gateCheckout: a, signal, quiet: async () => {}, report: { say() {}, warn() {}, activity() {} } };
  const criteria = { tests: "sleep 0.2; grep -q 1 value || sleep 60; echo ok 1; echo 1..1", timeoutMs: 100 };
  await expect(testsGate(criteria, context).baseline(first)).rejects.toThrow("ran out of time");
  const gate = testsGate({ ...criteria, timeoutIsDefault: true }, context);
  await gate.baseline(first);
  // The failure is tried again, so the limit is met several times.
  const { stop } = await gate.check({ base: first, commit: repo.commit({ value: "2\n" }), changed: ["value"] });
  expect(stop.reason).toContain("ran out of time");
});

test("only slow steps are told, and again each minute", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const lines = [];
  const steps = new SlowSteps((line) => lines.push(line));
  steps.begin("quick");
  steps.begin("testing");
  await steps.during("building", async () => vi.advanceTimersByTime(65_000));
  vi.advanceTimersByTime(4000);
  steps.stop();
  vi.advanceTimersByTime(600_000);
  expect(lines).toEqual(["… building", expect.stringMatching(/^… building, for 1m/), "… testing"]);
});
