import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project } from "../support/fixtures.ts";
import { journalOf, runArgs } from "../support/scored.ts";

const DOC = `---
metric:
  - { name: size, script: sh size.sh, direction: minimize }
  - { name: hidden, script: echo 777, direction: stable, holdout: true }
line_cost: 10%
setup: echo setup >> "$LOG"; mkdir -p node_modules/a; echo 1 > node_modules/a/one
build: echo build >> "$LOG"; cp value out
tests: sh test.sh
checks: test ! -e untidy
same_output: cat w*.txt
---
Shrink it.
`;

/** Runs one attempt, and returns what each of the agent's steps printed, with its exit code and the builds that it made. */
async function turn(...steps) {
  const repo = project({
    ".pawl/experiments/up.md": DOC,
    ".gitignore": "out\nnode_modules\n",
    "size.sh": "echo $(($(cat out) * $(cat node_modules/a/one)))",
    "test.sh": 'echo 1..1; [ "$(cat out)" -gt 9 ] && echo "ok 1 - large" || echo "not ok 1 - large"',
    value: "100\n",
    "words.txt": "a\n",
  });
  const script = steps.map((step, i) => `{ ${step}; echo "exit $?"; } > ${repo.base}/${i} 2>&1`).join("\n");
  const logged = `export LOG=${repo.base}/log; ran() { cat $LOG; : > $LOG; }; : > $LOG\n${script}`;
  await repo.json(runArgs(logged), { env: { LOG: "/dev/null" } });
  return { repo, printed: steps.map((_, i) => readFileSync(join(repo.base, String(i)), "utf8")) };
}

test("pawl-compare says what a change gains and whether it pays, and builds each version once", async () => {
  const { repo, printed } = await turn(
    "echo 50 > value; pawl-compare; ran",
    "git -c user.name=A -c user.email=a@example.com commit -qam Halve; pawl-compare; ran",
    "echo 49 > value; pawl-compare; ran",
    "git checkout -q value; pawl-compare nowhere",
    'cat "$(dirname "$(command -v pawl-check)")"/*',
  );
  expect(printed[0]).toMatch(/size 100 → 50 \(−50%\)\n1 added line must gain 10%. It pays.\nbuild\nbuild\nexit 0/);
  expect(printed[1]).toMatch(/against HEAD~.*\n.*100 → 50.*\n.*It pays.\nexit 0/);
  expect(printed[2]).toMatch(/50 → 49.*\n.*It does not pay.\nbuild\nexit 0/);
  expect(printed[3]).toMatch(/"nowhere" is no revision.*\nexit 2/);
  expect(printed[4]).not.toMatch(/hidden|777/);
  expect(await journalOf(repo)).toMatchObject([{ status: "kept", scores: { size: 50 } }]);
  expect(readdirSync(repo.env.TMPDIR).filter((name) => name.startsWith("pawl-tools"))).toEqual([]);
});

test("pawl-check names the gate that would stop the working tree", async () => {
  const { printed } = await turn(
    "echo 5 > value; pawl-check",
    "echo 50 > value; echo b > words.txt; pawl-check",
    "git checkout -q words.txt; echo >> size.sh; pawl-check",
    "git checkout -q size.sh; touch untidy; pawl-check",
    "rm untidy; pawl-check",
  );
  expect(printed[0]).toMatch(/would stop this: it lost 1 passing test.*"large".*exit 1/s);
  expect(printed[1]).toMatch(/would stop this: it changed the output.*exit 1/s);
  expect(printed[2]).toMatch(/would stop this: .*size\.sh.*exit 1/s);
  expect(printed[3]).toMatch(/would stop this: it breaks a check.*exit 1/s);
  expect(printed[4]).toMatch(/Passed: protection; checks: test ! -e untidy; same output.*tests: 1 pass.*exit 0/s);
});
