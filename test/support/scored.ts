import { readFileSync } from "node:fs";

/** The files of the smallest experiment: `score.txt` is the score, and higher is better. `extra` goes in the doc. */
export function scoredFiles(extra = "", metric = "cat score.txt") {
  return {
    "score.txt": "0\n",
    "metric.sh": `${metric}\n`,
    ".pawl/experiments/up.md": `---\nmetric: { name: score, script: sh metric.sh, direction: maximize }\nedit: ["*.txt", "src/**", ".gitignore"]\n${extra}\n---\nRaise the score.\n`,
  };
}

/** An agent command that always gains. */
export const RAISE = "echo $PAWL_ATTEMPT > score.txt";

export function runArgs(agent, attempts = 1, ...more) {
  return ["experiment", "run", "--agent-command", agent, "--max-experiments", String(attempts), ...more];
}

/** An agent command that runs its first script in attempt 1, its second in attempt 2, and so on. */
export function inTurn(...scripts) {
  return `case $PAWL_ATTEMPT in\n${scripts.map((script, i) => `${i + 1}) ${script}\n;;`).join("\n")}\nesac`;
}

export function journalOf(repo) {
  return repo.json(["experiment", "journal"]);
}

/** A zombie that nobody has collected yet counts as gone. */
export function isAlive(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}
