// The product's own rule for trials, on seeded coin tosses in place of an agent: 1,000 simulated runs a figure.
// Attempts count from the lesson's first use, so they include the two before its trial starts.
import { caughtWithin, keptShare, simulate, simulateRewrite } from "../test/learning/simulate.ts";
import { median, target } from "./figures.ts";

const RUNS = 1000;
const percent = (share) => `${(share * 100).toFixed(1)}%`;

export default function trials() {
  // Under --no-trials every attempt has the lessons, so the share kept is the rate itself.
  for (const rate of [1, 0.8]) {
    const share = keptShare(RUNS, 30, 3, rate) / rate;
    const label = `three needed lessons, ${percent(rate)} of 30 attempts succeed with them: kept, against --no-trials`;
    target(label, percent(share), "at least 95%", share >= 0.95);
  }
  console.log(`       the same where 50% succeed: ${percent(keptShare(RUNS, 30, 3, 0.5) / 0.5)}`);

  const harmful = simulate(RUNS, 120, { given: 0.2, withheld: 0.7 });
  for (const [limit, goal] of [
    [60, 0.75],
    [120, 0.95],
  ]) {
    const share = caughtWithin(harmful, "harmful", limit);
    target(`70% to 20%: retired within ${limit} attempts`, percent(share), `at least ${percent(goal)}`, share >= goal);
  }

  const noEffect = {
    "70%": () => 0.7,
    "50%": () => 0.5,
    "15%": () => 0.15,
    "a falling rate": (n) => 0.9 / (1 + n / 30),
  };
  for (const [name, rate] of Object.entries(noEffect)) {
    const share = caughtWithin(simulate(RUNS, 1000, { given: rate, withheld: rate }), "harmful", 1000);
    target(`no effect, at ${name}: retired within 1,000 attempts`, percent(share), "at most 5%", share <= 0.05);
  }

  report("70% to 20% among four idle lessons, retired", "harmful", { given: 0.2, withheld: 0.7, idle: 4 });
  report("15% to 0%, retired", "harmful", { given: 0, withheld: 0.15 });
  report("15% to 4%, retired", "harmful", { given: 0.04, withheld: 0.15 });
  report("15% to 7.5%, retired", "harmful", { given: 0.075, withheld: 0.15 });
  report("15% to 45%, found helpful", "helpful", { given: 0.45, withheld: 0.15 });
  const rewrite = (label, world) => report(`${label}, rolled back`, "worse", world, simulateRewrite);
  rewrite("a rewrite that loses a gain from 20% to 70%", { given: 0.2, withheld: 0.2, before: 0.7 });
  rewrite("a rewrite as good as before", { given: 0.5, withheld: 0.5, before: 0.5 });
  const falling = (n) => Math.max(0.2, 0.7 - n / 30);
  rewrite("the same as all success falls from 70% to 20%", { given: falling, withheld: falling, before: falling });
}

function report(label, kind, world, play = simulate) {
  const ends = play(RUNS, 1000, world);
  const shares = [60, 200, 1000].map((limit) => `${percent(caughtWithin(ends, kind, limit))} within ${limit}`);
  const when = median(ends.filter((end) => end.kind === kind).map(({ attempt }) => attempt));
  console.log(`       ${label}: ${shares.join(", ")}${when ? `; of those, half by attempt ${when}` : ""}`);
}
