import { tmpdir } from "node:os";
import { expect, test } from "vitest";
import { runShell } from "../../src/platform/output.ts";
import { isAlive } from "../support/scored.ts";

const options = { cwd: tmpdir(), env: { PATH: process.env.PATH } };

test("what a command leaves running is ended, in its group or out of it", async () => {
  const { output, code } = await runShell(
    "env -i sleep 600 & echo $!; bash --norc -c 'set -m; sleep 600 & echo $!'",
    options,
  );
  expect(code).toBe(0);
  expect(output.split("\n").map((pid) => isAlive(Number(pid)))).toEqual([false, false]);
});

test("endless output is cut to its end, and the time limit ends the command", async () => {
  const { output, timedOut } = await runShell("yes 'a line of output that never ends'", { ...options, timeoutMs: 300 });
  expect(timedOut).toBe(true);
  expect(output.length).toBeLessThanOrEqual(64 * 1024);
});
