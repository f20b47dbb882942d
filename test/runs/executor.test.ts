import { chmodSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { CommandRunner, failureOf } from "../../src/checkouts/executor.ts";
import { awakeTimer } from "../../src/platform/awake-timer.ts";
import { project } from "../support/fixtures.ts";

const FAIL = "sh -c 'echo 1; exit 3'";

function runner(files = {}) {
  const repo = project(files);
  const { dir, env } = repo;
  repo.allow("make");
  for (const name of Object.keys(files)) if (name.startsWith("bin/")) chmodSync(join(dir, name), 0o755);
  const commands = new CommandRunner(dir, env);
  return (command) => commands.run(command, { timeoutMs: 30_000 });
}

test("a failure inside a pipeline is reported, and the pipeline's output and exit code stay the same", async () => {
  const run = runner({ "a file": "x\n" });
  const cases = [
    [`${FAIL} | tail -1`, "1", [[FAIL, true]]],
    [`${FAIL} 2>&1 | cat | tail`, "1", [[`${FAIL} 2>&1`, true]]],
    [`cd . && A='b c' ${FAIL} | grep -c 1`, "1", [[`A='b c' ${FAIL}`, false]]],
    [`echo "n: $(${FAIL} | tail -1)"`, "n: 1", [[FAIL, false]]],
    ["{ echo é; false; } | tail", "é", [["{ echo é; false; }", true]]],
    ["sh -c 'false | cat' | wc -l", "0", [["false", true]]],
    ['bash -c "false | cat"', "", [["false", true]]],
    ["sh <<EOF | tail\necho 2; exit 1\nEOF", "2", [["sh <<EOF", true]]],
    ["set -e; { false; echo on; } | cat", "", [["{ false; echo on; }", true]]],
    ["grep y 'a file' | wc -l", "0", []],
    ["git grep y | wc -l; ls *.none 2>/dev/null | wc -l", "0\n0", []],
    ["yes | head -1", "y", []],
    ["{ echo BrokenPipeError; false; } | head -1", "BrokenPipeError", []],
    ["if false | cat; then echo ran; fi; false | cat || true", "ran", []],
    ["echo 'a | b' `false | cat`", "a | b", []],
  ];
  for (const [command, output, stages] of cases) {
    const result = await run(command);
    const failed = result.failedStages.map((stage) => [stage.command, stage.filtered]);
    expect([result.code, result.output.trim(), failed], command).toEqual([0, output, stages]);
  }
  expect((await run("echo x | grep y")).code).toBe(1);
});

test("a check fails behind tail, also in an npm script, and keeps its meaning behind grep", async () => {
  const run = runner({ "package.json": JSON.stringify({ scripts: { test: `${FAIL} | tail -1` } }) });
  expect(failureOf("it", await run("npm test")).reason).toBe(
    `it failed: \`${FAIL}\` exited with code 3 inside a pipeline`,
  );
  expect(failureOf("it", await run(`${FAIL} | grep -q 1`))).toBeUndefined();
});

test("a failure that a pipe hides in the project's scripts and makefiles counts, and they run as before", async () => {
  const hides = `${FAIL} | tail -1`;
  const run = runner({
    "run.sh": `echo "$0 $# $1"\n${hides}\n`,
    "bin/outer": `#!/usr/bin/env bash\nset -eu\ncd "$(dirname "\${BASH_SOURCE[0]}")"\n./inner\n"$PWD/inner"\n`,
    "bin/inner": `#!/bin/sh -e\n${hides}\n`,
    "bin/run.sh": "echo another",
    "head.sh": "yes | head -1\n",
    "own.sh": `${hides}\necho \${PIPESTATUS[0]}\n`,
    "package.json": JSON.stringify({ scripts: { test: "sh run.sh", made: "make -s piped" } }),
    Makefile: `V := $(shell false | cat)\nT = tail -1\npiped:\n\t${FAIL} | $(T)\nscript:\n\tsh run.sh\nhead:\n\tyes | head -1\nname:\n\techo $(firstword $(MAKEFILE_LIST))\ndeep:\n\t$(MAKE) -C sub\n`,
    "sub/Makefile": `SHELL := /usr/bin/env bash\nall:\n\t[[ a ]] && ${hides}\n`,
  });
  for (const [command, output, failures] of [
    ["bash -e run.sh 'a b' c", "run.sh 2 a b\n1", 1],
    ["bin/outer", "1\n1", 2],
    ["npm test --silent", "run.sh 0 \n1", 1],
    ["make -s piped", "1", 1],
    ["make piped", `${hides}\n1`, 1],
    ["make -s script deep", "run.sh 0 \n1\n1", 2],
    ["npm run --silent made", "1", 1],
    ["make -s head; sh head.sh", "y\ny", 0],
    ["make -s name", "Makefile", 0],
    ["bash own.sh", "1\n3", 0],
    ['d=bin; cd "$d"; sh run.sh', "another", 0],
  ]) {
    const { code, output: printed, failedStages } = await run(command);
    const hidden = Array(failures).fill({ command: FAIL, code: 3, filtered: true });
    expect([code, printed.trim(), failedStages], command).toEqual([0, output, hidden]);
  }
});

test("a time limit does not count the time in which Pawl was suspended", ({ onTestFinished }) => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const expired = vi.fn();
  const timer = awakeTimer(2000, expired);
  vi.advanceTimersByTime(1000);
  vi.setSystemTime(Date.now() + 3_600_000);
  vi.advanceTimersByTime(900);
  expect(expired).not.toHaveBeenCalled();
  vi.advanceTimersByTime(400);
  expect(expired).toHaveBeenCalledOnce();
  expect(timer.stop()).toEqual({ suspended: true });
});
