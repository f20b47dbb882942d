import { expect, onTestFinished, test } from "vitest";
import { errorTagsOf } from "../../src/learning/detectors/failures.ts";
import { trialSummary } from "../../src/learning/trials/summary.ts";
import { TrialStore } from "../../src/learning/trials/trial-store.ts";
import { episode, ran } from "./episodes.ts";
import { learning } from "./fixtures.ts";
import { caughtWithin, keptShare, simulate } from "./simulate.ts";

const IMPORT = { kind: "import", file: "book.json" };
const ADVICE = "Skip the lexer when you port the parser.";
const FAILURE = ran("npm test", 'npm error Missing script: "test"', true);
const verdict = (good) => ({ status: good ? "kept" : "discarded" });

/** A learner without a reflector. `attempts` plays an agent whose outcome depends on its prompt. */
function onTrial(options) {
  const here = learning(undefined, options);
  const ledger = new TrialStore(here.workspace);
  onTestFinished(() => ledger.close());
  async function attempts(most, act, over = () => false) {
    const prompts = [];
    while (prompts.length < most && !over()) {
      const { text, ids, trials } = here.learner.recall("Port the parser.");
      prompts.push(text);
      await here.learn({ lessons: ids, trials, ...act(text) });
    }
    return prompts;
  }
  const said = (start) => () => here.said.some((line) => line.startsWith(start));
  return { ...here, attempts, hasSaid: said, trial: ({ id }) => trialSummary(ledger, here.store.get(id)) };
}

test("a machine's lesson is withheld only after it went badly, and the user is told", async () => {
  const { add, store, attempts, trial, said } = onTrial({ random: () => 0 });
  const [imported, own] = [await add(ADVICE, IMPORT), await add("Keep commits small.", { kind: "user" })];
  store.pin((await add("Icons are SVG.")).id, true);
  const outcomes = [false, true, true, false, true, false, true];
  const prompts = await attempts(outcomes.length, () => verdict(outcomes.shift()));
  expect(prompts.map((text) => text.includes(ADVICE))).toEqual([true, true, true, true, false, false, true]);
  for (const text of prompts) expect(text).toMatch(/commits small.*SVG/s);
  expect(trial(imported)).toMatchObject({ status: "undecided", withheld: { good: 1, bad: 1 } });
  expect(trial(own).status).toBe("exempt");
  const told = expect.stringMatching(`^Lesson ${imported.id} .* withheld .*--no-trials`);
  expect(said).toEqual([told, told]);
});

test("without trials nothing is withheld, however badly it goes", async () => {
  const { add, attempts } = onTrial({ random: () => 0, trials: false });
  await add(ADVICE);
  for (const text of await attempts(6, () => verdict(false))) expect(text).toContain(ADVICE);
});

test("after a failure without one lesson, the next attempt has them all", async () => {
  let tosses = 0;
  const { add, attempts } = onTrial({ random: () => (tosses++ % 2) * 0.9 });
  for (const text of [ADVICE, "Icons are SVG."]) await add(text);
  const prompts = await attempts(6, () => verdict(false));
  expect(prompts.map((text) => text.match(/^- /gm).length)).toEqual([2, 2, 1, 2, 1, 2]);
});

test("outcomes stored by release 0.1.0 still count, at the chance of one in three", async () => {
  const { add, store, attempts, trial } = onTrial({ random: () => 0.9 });
  const lesson = await add(ADVICE);
  const sql =
    "INSERT INTO trials (lesson, version, givenGood, givenBad, withheldGood, withheldBad) VALUES (?, 1, 1, 15, 7, 1)";
  store.own.db.run(sql, lesson.id);
  await attempts(1, () => verdict(false));
  expect(trial(lesson)).toMatchObject({ status: "harmful", given: { good: 1, bad: 16 } });
});

test("a harmful lesson is archived with its evidence, is not learned again, and starts anew if restored", async () => {
  const { add, store, attempts, trial, hasSaid } = onTrial();
  const lesson = await add(ADVICE, IMPORT);
  await attempts(60, (text) => verdict(!text.includes(ADVICE)), hasSaid(`Retired lesson ${lesson.id}`));
  expect(trial(lesson).status).toBe("harmful");
  expect(store.history.of(lesson.id).at(-1).detail).toMatch(/^archived: harmful: 0 of \d+ .* (\d+) of \1 without/);
  expect(await add(`Note: ${ADVICE}`)).toMatchObject({ id: lesson.id, state: "archived" });

  store.setState(lesson.id, "promoted", "restored");
  await attempts(1, () => ({}));
  expect(trial(lesson)).toMatchObject({ status: "undecided", earlier: [{ conclusion: { action: "archived" } }] });
});

test("a rewrite is tried against the version before, and rolled back only if that does better at the same time", async () => {
  const { add, store, attempts, hasSaid } = onTrial();
  const lesson = await add(ADVICE);
  await attempts(30, () => verdict(true));
  await store.rewrite(lesson.id, "Port the parser somehow.", lesson.source);
  const harder = await attempts(60, () => verdict(false));
  expect(new Set(harder.map((text) => /^- .*/m.exec(text)?.[0])).size).toBe(3);
  expect(store.get(lesson.id).version).toBe(2);
  await attempts(200, (text) => verdict(text.includes(ADVICE)), hasSaid("Rolled back"));
  expect(store.get(lesson.id).text).toBe(ADVICE);
  expect(store.history.of(lesson.id).at(-1).detail).toMatch(/worse than its last version.*with the version before/);
});

test("a helpful lesson is given from then on, and a rewrite that loses the gain is rolled back", async () => {
  const { add, store, attempts, trial, hasSaid } = onTrial();
  const lesson = await add(ADVICE);
  const act = (text) => verdict(text.includes(ADVICE));
  let n = 0;
  await attempts(200, (text) => (++n % 2 ? act(text) : verdict(false)), hasSaid("Ended the trial"));
  expect(trial(lesson).status).toBe("helpful");
  for (const text of await attempts(12, act)) expect(text).toContain(ADVICE);

  await store.rewrite(lesson.id, "Port the parser somehow.", lesson.source);
  await attempts(60, act, hasSaid("Rolled back"));
  expect(store.get(lesson.id)).toMatchObject({ text: ADVICE, version: 3, state: "in-use" });
  expect(trial(lesson).earlier.map(({ conclusion }) => conclusion?.kind)).toEqual(["helpful", undefined, "worse"]);
});

test("a lesson about an error is judged by whether the error came back, whatever the verdict", async () => {
  const { store, attempts, trial } = onTrial();
  const tags = errorTagsOf(FAILURE);
  const { lesson } = await store.add({ text: ADVICE, category: "ERROR_RECOVERY", source: IMPORT, tags });
  const act = (text) => ({ ...verdict(false), trace: text.includes(ADVICE) ? ran("make test", "ok") : FAILURE });
  await attempts(10, act);
  expect(trial(lesson)).toMatchObject({ given: { good: 10, bad: 0 }, withheld: { good: 0, bad: 0 } });
});

test("an attempt counts once, and only for the version that it was given", async () => {
  const { add, store, attempts, trial, learner } = onTrial({ random: () => 0.9 });
  const lesson = await add(ADVICE);
  await attempts(2, () => ({}));
  const { ids, trials } = learner.recall("Port the parser.");
  await store.rewrite(lesson.id, "Port the parser first.", lesson.source);
  const told = episode({ lessons: ids, trials });
  await Promise.all([learner.observe(told), learner.observe(told)]);
  await learner.observe(told);
  expect(trial(lesson)).toMatchObject({ given: { good: 0 }, earlier: [{ version: 1, given: { good: 3 } }] });
  expect(store.get(lesson.id).uses).toBe(3);
});

test("without a reflector a recurring fix is learned", async () => {
  const { learn, learner, said } = onTrial();
  const holds = (task) => learner.recall(task).text.includes("`make test` works");
  for (const attempt of [1, 2, 3]) await learn({ attempt, trace: [...FAILURE, ...ran("make test", "ok")] });
  expect(said).toEqual([expect.stringMatching(/^Learned from attempt 2 .*`make test` works/)]);
  expect(holds("Draw a logo.")).toBe(true);
});

test("in simulation needed lessons cost little, most harmful ones are retired, and few without effect", () => {
  const retired = (world) => caughtWithin(simulate(200, 60, world), "harmful", 60);
  expect([keptShare(20, 30, 3, 1), keptShare(200, 30, 3, 0.8) > 0.76]).toEqual([1, true]);
  expect(retired({ given: 0.2, withheld: 0.7 })).toBeGreaterThanOrEqual(0.75);
  expect(retired({ given: 0.5, withheld: 0.5 })).toBeLessThanOrEqual(0.05);
});
