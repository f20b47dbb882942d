// Judging a series of ten commits: once for real, through the built command, and many times on a simulated machine.
import { seriesRates } from "../test/runs/series-simulation.ts";
import { Project } from "../test/support/project.ts";
import { runArgs } from "../test/support/scored.ts";
import { commit, series } from "../test/support/series.ts";
import { target } from "./figures.ts";

const PARTS = Array.from({ length: 10 }, (_, index) => `part${index}`);
const WORK = `import glob
total = 0
for part in sorted(glob.glob("part*")):
    for i in range(int(open(part).readline()) * 12_000):
        total += i & 1
`;

export default async function () {
  const repo = new Project({
    ...Object.fromEntries(PARTS.map((part) => [part, "100\n"])),
    "work.py": WORK,
    ".pawl/experiments/series.md":
      "---\nmetric: { name: time, script: /usr/bin/python3 work.py, measure: time }\nline_cost: 0.1%\n---\nFaster.\n",
  });
  try {
    // Each takes 3% of the time that all of them leave, and adds ten lines.
    const agent = series(...PARTS.map((part) => commit(`Shorten ${part}`, `(echo 77; seq 9) > ${part}`)));
    await repo.json(runArgs(agent, 1, "--no-learn"));
    const [{ seconds, commits, reason }] = await repo.json(["experiment", "journal"]);
    console.log(reason);
    target("ten commits are judged in", `${Math.round(seconds)} s`, "300 s", seconds <= 300);
    const kept = commits.filter((each) => each.kept).length;
    target("commits worth 3% that stay", `${kept} of 10`, "9", kept >= 9);
  } finally {
    repo.remove();
  }

  const percent = (share) => `${(100 * share).toFixed(1)}%`;
  for (const noise of [0.007, 0.02]) {
    const machine = `simulated, with ${percent(noise)} noise`;
    const gains = await seriesRates(Array(10).fill(0.97), { series: 200, noise, lineCost: 0.001, seed: 10_000 });
    target(`commits worth 3% that stay, ${machine}`, percent(gains.commits), "90%", gains.commits >= 0.9);
    const { kept } = await seriesRates(Array(10).fill(1), { series: 2000, noise, seed: 20_000 });
    target(`series without effect that are kept, ${machine}`, percent(kept), "under 1%", kept < 0.01);
  }
}
