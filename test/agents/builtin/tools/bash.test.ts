import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { KEY_VARIABLES } from "../../../../src/models/providers.ts";
import { until } from "../../../support/project.ts";
import { isAlive } from "../../../support/scored.ts";
import { savedPath, workbench } from "./workbench.ts";

test("a command's output and exit code are stated, and short output touches no disk", async () => {
  const { call, spillDir } = workbench();
  expect(await call("bash", { command: "echo hi; cat" })).toEqual({
    output: "hi\n[The command exited with code 0]",
    failed: false,
  });
  expect(await call("bash", { command: "echo no >&2; exit 3" })).toEqual({
    output: "no\n[The command exited with code 3]",
    failed: true,
  });
  expect(existsSync(spillDir)).toBe(false);
});

test("no key of a provider or an agent reaches a command", async () => {
  const { call, repo } = workbench();
  for (const name of [...KEY_VARIABLES, "CLAUDE_CODE_OAUTH_TOKEN", "GEMINI_API_KEY", "GH_TOKEN", "PAWL_API_KEY"])
    repo.env[name] = "withheld";
  repo.env.DATABASE_URL = "passed";
  const { output } = await call("bash", { command: "env" });
  expect(output).toContain("DATABASE_URL=passed");
  expect(output).not.toContain("withheld");
});

test("a command is stopped at its time limit", async () => {
  expect(await workbench().call("bash", { command: "sleep 600", timeout: 0.05 })).toEqual({
    output: "[The command was stopped at its time limit of 50ms]",
    failed: true,
  });
});

test("what a command started ends with it, also when it is cancelled, and its output is kept", async () => {
  const { call, repo } = workbench();
  await call("bash", { command: "sleep 600 & echo $! > left" });
  const cancel = new AbortController();
  const running = call(
    "bash",
    { command: "echo so far; sleep 600 & echo $! > new; mv new cancelled; wait" },
    cancel.signal,
  );
  await until(() => existsSync(join(repo.dir, "cancelled")));
  cancel.abort();
  expect((await running).output).toBe("The call was cancelled.\nso far");
  for (const file of ["left", "cancelled"]) await until(() => !isAlive(Number(repo.read(file))));
});

test("long output shows both ends, and is saved whole", async () => {
  const { output } = await workbench().call("bash", { command: "seq 50000" });
  expect(output.length).toBeLessThanOrEqual(30_000);
  expect(output).toMatch(/^1\n2\n.*49999\n50000\n\[The whole/s);
  expect(readFileSync(savedPath(output), "utf8")).toBe(Array.from({ length: 50_000 }, (_, i) => `${i + 1}\n`).join(""));
});

test("endless output is stopped before it fills the disk", async () => {
  const { output, failed } = await workbench().call("bash", { command: "yes" });
  expect([failed, output.split("\n").at(-1)]).toEqual([true, expect.stringContaining("stopped after 32 MB")]);
  expect(statSync(savedPath(output)).size).toBeLessThan(33 * 2 ** 20);
});

test.each([
  ["sh -c 'echo a; exit 3' 2>&1 | tail -1", true, "exited with code 3, in `sh -c 'echo a; exit 3' 2>&1` before a pipe"],
  ["(echo passed; exit 4) | grep passed | head -1", true, "exited with code 4"],
  ["yes | head -1", false, "exited with code 0"],
  [`${process.execPath} -e 'setInterval(() => console.log(1))' | head -1`, false, "exited with code 0"],
  ["echo a | grep b | wc -l", false, "exited with code 0"],
  ["cat <<EOF | tr a b\na\nEOF", false, "b\n[The command exited with code 0]"],
])("a pipe hides no failure, and invents none: %s", async (command, failed, text) => {
  expect(await workbench().call("bash", { command })).toMatchObject({ failed, output: expect.stringContaining(text) });
});
