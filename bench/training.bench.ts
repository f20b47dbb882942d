// The product's rule for expensive metrics on seeded scores: 300 nights of 100 ideas, a tenth of which are gains. Runs
// include the baseline's. Keep-if-better gets the same number of runs, and so tries more ideas.
// Slots: the product's scheduler and keep rule on 300 ideas, with runs that wait 30 ms and turns that wait 10 ms.
import { ideas, inSlots, nights } from "../test/measure/training.ts";
import { seeded } from "../test/support/random.ts";
import { target } from "./figures.ts";

const share = (value) => `${(100 * value).toFixed(1)}%`;

export default async function () {
  for (const [name, draw] of Object.entries(ideas)) {
    const { runsPerIdea, noOpsKept, gainsKept, gained, naive } = await nights(draw, { count: 300, seed: 1 });
    target(`${name}, runs for each idea`, runsPerIdea.toFixed(2), "at most 1.5", runsPerIdea <= 1.5);
    const total = `${gained.toFixed(1)} standard deviations; keep-if-better ${naive.toFixed(1)}`;
    if (name.startsWith("small")) {
      target(`${name}, true gain`, total, "ahead of keep-if-better", gained > naive);
      continue;
    }
    target(`${name}, no-ops kept`, share(noOpsKept), "at most 1%", noOpsKept <= 0.01);
    target(`${name}, gains of 4 standard deviations kept`, share(gainsKept), "at least 90%", gainsKept >= 0.9);
    console.log(`       ${name}, true gain: ${total}`);
  }

  const random = seeded(1);
  const effects = Array.from({ length: 300 }, () => ideas["clear gains, half of the rest harmful"](random));
  const [one, four] = await Promise.all(
    [1, 4].map((size) => inSlots(size, effects, { seed: 1, runMs: 30, turnMs: 10 })),
  );
  const ratio = one.ms / four.ms;
  target("ideas an hour with four slots, against one", `${ratio.toFixed(2)}×`, "at least 3.5×", ratio >= 3.5);
}
