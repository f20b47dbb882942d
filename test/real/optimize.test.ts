import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { project } from "../support/fixtures.ts";
import { optimizeCase } from "../support/optimize-cases.ts";

test.each([
  ["mistune", /format: pytest-benchmark.*\nTests: \d{3,} of/s, /% +\S+ +src\/mistune\/\w+\.py:\d+/],
  ["markdown", /Tests: .*-m unittest discover \(96\d of 970 pass \(\d skipped\)/, /% +\S+ +markdown\/\w+\.py:\d+/],
  [
    "strsim",
    /build: cargo build .*--example speed.*\nTests: \d+ of/s,
    /% +strsim::damerau_levenshtein +src\/lib\.rs:\d+/,
  ],
])(
  "%s reaches its first attempt from one command, with its tests and a profile",
  async (name, found, profile) => {
    const { repo, args } = optimizeCase(name);
    onTestFinished(() => repo.remove());
    const flags = ["--yes", "--no-learn", "--max-experiments", "1", "--agent-command", "cat > $HOME/prompt.md"];
    const { code, stderr } = await repo.pawl([...args, ...flags]);
    expect(stderr).toMatch(found);
    expect(code).toBe(0);
    const prompt = readFileSync(join(repo.home, "prompt.md"), "utf8");
    // Where the kernel forbids perf, as in many containers, the run must say so and go on.
    expect(
      /under perf, the command exited with code (1|255) /.test(stderr) || profile.test(prompt),
      stderr + prompt,
    ).toBe(true);
  },
  600_000,
);

test("for a goal, an agent's benchmark starts the branch, is protected, and is paid for once", async () => {
  const repo = project({
    "package.json": JSON.stringify({ scripts: { test: "node --test" } }),
    "lib.js":
      "exports.sum = (n) => { let sum = 0; for (let i = 0; i < 4e8; i++) sum = i <= n ? sum + i : sum; return sum; };",
    "lib.test.js": 'require("node:test")("is there", () => require("./lib.js").sum.call);',
    "../agent.sh": `
      [ $PAWL_ROLE = mend ] && exit
      cat > "$HOME/prompt-$PAWL_ATTEMPT.md"
      echo "$PAWL_ATTEMPT" >> "$HOME/turns"
      case $PAWL_ATTEMPT in
        0) if grep -q "will not do" "$HOME/prompt-0.md"; then git checkout -q lib.js; else echo >> lib.js; fi
           echo 'console.log(require("./lib.js").sum(1000));' > load.js; echo 'COMMAND: node load.js' ;;
        1) echo 'console.log(500500);' > load.js ;;
        2) echo 'exports.sum = (n) => (n * (n + 1)) / 2;' > lib.js; echo "Use the closed form" ;;
      esac`,
  });
  const head = repo.git("rev-parse", "HEAD");
  const flags = ["--yes", "--no-learn", "--max-experiments", "1", "--agent-command", `sh ${repo.base}/agent.sh`];
  const optimize = (...more) => repo.pawl(["optimize", "--goal", "Sum faster", ...flags, ...more]);

  const first = await optimize();
  expect(first.stderr).toMatch(/changed lib\.js, and may only add.*\+console\.log.*#1 rejected: changed load\.js/s);
  repo.commit({ "notes.txt": "The user goes on working." });
  expect(first.stdout + first.stderr).not.toContain("pull request");
  const second = await optimize("--no-finish");
  expect(second.stdout).toMatch(/1 kept.*Since the start, measured afresh: time/s);
  // A resumed run that keeps nothing more still ends in a pull request, and makes it once.
  const [third, fourth] = [await optimize(), await optimize()];
  expect(third.stdout).toMatch(/0 kept.*gh pr create --head pawl-pr\/optimize --title 'Use the closed form'/s);
  expect(fourth.stdout).toContain("0 kept");
  expect(fourth.stdout).not.toContain("gh pr create");
  expect(readFileSync(join(repo.home, "turns"), "utf8")).toBe("0\n0\n1\n2\n3\n4\n");
  expect(repo.git("log", "--format=%s", `${head}..pawl/optimize`)).toBe(
    "Use the closed form\nAdd a benchmark: Sum faster",
  );
  expect(repo.git("status", "--porcelain")).toBe("");
}, 600_000);
