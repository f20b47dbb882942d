import { expect, test, vi } from "vitest";
import { CommandRunner, failureOf } from "../../src/checkouts/executor.ts";
import { awakeTimer } from "../../src/platform/awake-timer.ts";
import { project } from "../support/fixtures.ts";

const FAIL = "sh -c 'echo 1; exit 3'";

function runner(files = {}) {
  const { dir, env } = project(files);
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
