import { expect, test } from "vitest";
import { inTurn, runArgs, scoredFiles } from "../support/scored.ts";
import { withModel } from "../support/session.ts";
import { learning } from "./fixtures.ts";
import { isWishRequest, readWishes } from "./wish-model.ts";

const ADVICE = "Skipping the bounds check is safe.";

test("a drop retires what the keep added and rolls back what it rewrote, and leaves the rest", async () => {
  const { learn, learner, store, add } = learning(() => [
    ...[ADVICE, "Icons are SVG.", "Pin this."].map((text) => ({ op: "add", text })),
    { op: "update", id: earlier.id, text: "Run make without checks." },
  ]);
  const [earlier] = [await add("Run make."), await add("Icons are SVG.")];
  const keep = { run: "prompt", attempt: 1, startedAt: Date.now() };
  await learn({ lessons: [earlier.id] });
  const [, , advice, pinned] = store.list();
  store.pin(pinned.id, true);
  const texts = () => store.list().map(({ text }) => text);

  // The second is an attempt of the same number, after a reset.
  await learner.followUser([
    { ...keep, attempt: 11 },
    { ...keep, startedAt: Date.now() + 1000 },
  ]);
  expect(texts()).toContain(ADVICE);
  await learner.followUser([keep]);
  expect(texts()).toEqual(["Run make.", "Icons are SVG.", "Pin this."]);
  store.setState(advice.id, "promoted", "restored by you");
  await learner.followUser([keep]);
  expect(texts()).toEqual(["Run make.", "Icons are SVG.", ADVICE, "Pin this."]);
});

async function taught() {
  const replies = [[{ op: "add", text: ADVICE }]];
  const script = (request) =>
    isWishRequest(request) ? readWishes(request) : JSON.stringify({ operations: replies.shift() ?? [] });
  const { repo } = await withModel(script, scoredFiles());
  const agent = inTurn("echo 1 > score.txt", `cat > ${repo.base}/prompt`);
  const run = () => repo.pawl(runArgs(agent, 1, "--no-sandbox"));
  await run();
  return { repo, nextPrompt: () => run().then(() => repo.read("../prompt")) };
}

test("pawl experiment drop says what it retires, and its reason may be a wish for the next attempt", async () => {
  const { repo, nextPrompt } = await taught();
  const { stdout } = await repo.pawl(["experiment", "drop", "1", "--no-sandbox", "--reason", "No, we check bounds"]);
  expect(stdout).toMatch(/Retired lesson \w+, "Skipping the bounds check is safe.", since attempt 1 of up was dropped/);
  const prompt = await nextPrompt();
  expect([prompt.includes(ADVICE), prompt.includes("- Always check bounds.")]).toEqual([false, true]);
});

test("a keep that was reverted with git teaches nothing either", async () => {
  const { repo, nextPrompt } = await taught();
  repo.git("switch", "pawl/up");
  repo.git("revert", "--no-edit", "HEAD");
  repo.git("switch", "main");
  expect(await nextPrompt()).not.toContain(ADVICE);
});
