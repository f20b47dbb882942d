// What an attempt costs on 5,000 files when the agent and the metric cost nothing, beside a shell loop that does
// only `git add`, `commit`, the metric and `reset`. One attempt in ten is a gain, in both. Whatever is compared
// takes turns, so that a change in the machine's speed hits both sides alike.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Project } from "../test/support/project.ts";
import { journalOf, runArgs, scoredFiles } from "../test/support/scored.ts";
import { mean, median, target } from "./figures.ts";

const SHELL_ATTEMPTS = 30;
const AGENT =
  "echo $((PAWL_ATTEMPT % 10 ? -PAWL_ATTEMPT : PAWL_ATTEMPT)) > score.txt; echo Try another value of the score";

function largeProject() {
  const files = Array.from({ length: 5000 }, (_, i) => [
    `src/${i % 100}/${i}.js`,
    `export const value = ${i};\n`.repeat(20),
  ]);
  return new Project({ ...scoredFiles(), ...Object.fromEntries(files) });
}

function shellLoopMs(repo) {
  const loop = `
    for PAWL_ATTEMPT in $(seq ${SHELL_ATTEMPTS}); do
      ${AGENT}
      git add -A
      git -c user.name=a -c user.email=a@b -c gc.auto=0 commit -qm attempt
      if [ "$(sh metric.sh)" -lt 0 ]; then git reset -q --hard HEAD^; fi
    done`;
  const started = performance.now();
  execFileSync("sh", ["-ec", loop], { cwd: repo.dir, env: repo.env });
  return (performance.now() - started) / SHELL_ATTEMPTS;
}

/** From each attempt's start to the next one's, over an invocation of so many attempts. */
async function attemptTimes(repo, attempts, agent = AGENT) {
  await repo.json(runArgs(agent, attempts));
  const starts = (await journalOf(repo)).slice(-attempts).map((row) => Date.parse(row.startedAt));
  // The first attempt of an invocation also opens the checkout.
  return starts.slice(2).map((start, i) => start - starts[i + 1]);
}

export default async function () {
  const [plain, old, young] = [largeProject(), largeProject(), largeProject()];
  try {
    const promptFile = join(old.base, "prompt");
    const [shellMs, pawlMs, early, late] = [[], [], [], []];
    for (let round = 0; round < 5; round++) {
      shellMs.push(shellLoopMs(plain));
      pawlMs.push(...(await attemptTimes(old, 100, `${AGENT}; [ $PAWL_ATTEMPT != 500 ] || cat > ${promptFile}`)));
    }
    await attemptTimes(young, 5);
    for (let round = 0; round < 3; round++) {
      early.push(...(await attemptTimes(young, 10)));
      late.push(...(await attemptTimes(old, 10)));
    }

    const [shell, pawl] = [mean(shellMs), mean(pawlMs)];
    const added = readFileSync(promptFile).length - "Raise the score.".length;
    const figure = `${pawl.toFixed(0)} ms, ${(pawl / shell).toFixed(2)}× the shell loop's ${shell.toFixed(0)} ms`;
    target("time per attempt", figure, "≤ 2×", pawl <= 2 * shell);
    const growth = `${median(late)} ms against ${median(early)} ms`;
    target("attempts 501–530 against 6–35", growth, "the same, within 20%", median(late) <= 1.2 * median(early));
    target("added to the brief at attempt 500", `${added} bytes`, "< 20 KB", added < 20_000);
  } finally {
    for (const repo of [plain, old, young]) repo.remove();
  }
}
