// What an attempt costs on 5,000 files when the agent and the metric cost nothing, beside a shell loop that does
// only `git add`, `commit`, the metric and `reset`. One attempt in ten is a gain, in both.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Project } from "../test/support/project.ts";
import { journalOf, runArgs, scoredFiles } from "../test/support/scored.ts";
import { median, target } from "./figures.ts";

const ATTEMPTS = 520;
const SHELL_ATTEMPTS = 100;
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

export default async function () {
  const [plain, repo] = [largeProject(), largeProject()];
  try {
    const before = shellLoopMs(plain);
    const promptFile = join(repo.base, "prompt");
    await repo.json(runArgs(`${AGENT}; [ $PAWL_ATTEMPT != 500 ] || cat > ${promptFile}`, ATTEMPTS));
    const shell = (before + shellLoopMs(plain)) / 2;

    const starts = (await journalOf(repo)).map((row) => Date.parse(row.startedAt));
    const took = starts.slice(1).map((start, i) => start - starts[i]);
    const mean = (starts.at(-1) - starts[1]) / (ATTEMPTS - 2);
    const [early, late] = [median(took.slice(1, 30)), median(took.slice(485, 514))];
    const added = readFileSync(promptFile).length - "Raise the score.".length;
    target(
      "time per attempt",
      `${mean.toFixed(0)} ms, ${(mean / shell).toFixed(2)}× the shell loop's ${shell.toFixed(0)} ms`,
      "≤ 3×",
      mean <= 3 * shell,
    );
    target(
      "around attempt 500 against around 10",
      `${late} ms against ${early} ms`,
      "the same, within 20%",
      late <= 1.2 * early,
    );
    target("added to the brief at attempt 500", `${added} bytes`, "< 20 KB", added < 20_000);
  } finally {
    plain.remove();
    repo.remove();
  }
}
