// The product's own rule for trials, on seeded coin tosses in place of an agent: 2,000 simulated lessons a figure.
// Attempts count from the lesson's first use, so they include the two before its trial starts.
import { caughtWithin, simulate } from "../test/learning/simulate.ts";
import { median, target } from "./figures.ts";

const LESSONS = 2000;
const percent = (share) => `${(share * 100).toFixed(1)}%`;

export default function trials() {
  const harm = caughtWithin(simulate(LESSONS, 60, { given: 0.2, withheld: 0.7 }), "harmful", 60);
  target("70% to 20%: retired within 60 attempts", percent(harm), "at least 80%", harm >= 0.8);

  const noEffect = {
    "70%": () => 0.7,
    "50%": () => 0.5,
    "15%": () => 0.15,
    "a falling rate": (n) => 0.9 / (1 + n / 30),
  };
  for (const [name, rate] of Object.entries(noEffect)) {
    const share = caughtWithin(simulate(LESSONS, 3000, { given: rate, withheld: rate }), "harmful", 3000);
    target(`no effect, at ${name}: retired within 3,000 attempts`, percent(share), "at most 5%", share <= 0.05);
  }

  report("15% to 0%, retired", "harmful", { given: 0, withheld: 0.15 });
  report("15% to 4%, retired", "harmful", { given: 0.04, withheld: 0.15 });
  report("15% to 7.5%, retired", "harmful", { given: 0.075, withheld: 0.15 });
  report("15% to 45%, found helpful", "helpful", { given: 0.45, withheld: 0.15 });
  const rewrite = (given, withheld, before) => ({ given, withheld, before: { ...before, attempts: 60 } });
  report(
    "a rewrite that loses a gain from 20% to 70%, rolled back",
    "worse",
    rewrite(0.2, 0.2, { given: 0.7, withheld: 0.2 }),
  );
  report("a rewrite as good as before, rolled back", "worse", rewrite(0.5, 0.5, { given: 0.5, withheld: 0.5 }));
  report("the same as all success falls from 70% to 20%", "worse", rewrite(0.2, 0.2, { given: 0.7, withheld: 0.7 }));
}

function report(label, kind, world) {
  const ends = simulate(LESSONS, 1000, world);
  const shares = [60, 200, 1000].map((limit) => `${percent(caughtWithin(ends, kind, limit))} within ${limit}`);
  const when = median(ends.filter((end) => end.kind === kind).map(({ attempt }) => attempt));
  console.log(`       ${label}: ${shares.join(", ")}${when ? `; of those, half by attempt ${when}` : ""}`);
}
