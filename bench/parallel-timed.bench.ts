// --parallel 4 against one agent, with a metric that Pawl times: an awk loop of about 0.2 s, and a min_gain of 5%.
// Each agent runs that loop three times, as one that tries its change would, and waits 2 to 6 s, as for a model.
// Every fourth attempt takes 10% off the loop, and the others change nothing that runs. The clock starts with the
// first turn. No target is set for the rate, since timing needs the machine to itself.
import { Project } from "../test/support/project.ts";
import { journalOf, runArgs } from "../test/support/scored.ts";
import { target } from "./figures.ts";
import { untilPrinted } from "./processes.ts";

const TURNS = 4;
const isGain = ({ n }) => n % 4 === 0;
const AGENT = `sh loop.sh; sh loop.sh; sh loop.sh; sleep $((2 + PAWL_ATTEMPT * 2 % 5))
touch src/$([ $((PAWL_ATTEMPT % 4)) = 0 ] && echo gain || echo idle)-$PAWL_ATTEMPT`;

const FILES = {
  "src/loop.awk": "/gain/ { gains++ } END { for (i = 4e6 * 0.9 ^ gains; i > 0; i--) sum += i }\n",
  "loop.sh": "ls src | awk -f src/loop.awk\n",
  ".pawl/experiments/fast.md": `---
metric: { name: loop, script: sh loop.sh, measure: time, min_gain: 5% }
edit: ["src/**"]
---
Make the loop faster.`,
};

async function measure(agents) {
  const repo = new Project(FILES);
  repo.allow("taskset");
  try {
    const attempts = agents * TURNS;
    const running = repo.start(runArgs(AGENT, attempts, "--parallel", String(agents)));
    const timeOf = (pattern, times) => untilPrinted(running, pattern, times).then(() => performance.now());
    const [first, last] = [await timeOf(/is working/g, 1), await timeOf(/^#\d+ \w+:/gm, attempts)];
    await running.done;

    const rows = await journalOf(repo);
    const kept = (some) => [some.filter(({ status }) => status === "kept").length, some.length];
    const [gains, noOps] = [kept(rows.filter(isGain)), kept(rows.filter((row) => !isGain(row)))];
    const perHour = (attempts * 3_600_000) / (last - first);
    console.log(`       ${agents} at once: ${perHour.toFixed(0)} an hour; ${gains.join(" of ")} gains kept`);
    target(`${agents} at once, no-ops kept`, noOps.join(" of "), "none", noOps[0] === 0);
    return perHour;
  } finally {
    repo.remove();
  }
}

export default async function () {
  const [one, four] = [await measure(1), await measure(4)];
  console.log(`       --parallel 4 against one: ${(four / one).toFixed(2)}×`);
}
