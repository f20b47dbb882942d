// No Mac is used: each test imitates one of its traits on this machine.
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { CommandRunner } from "../../src/checkouts/executor.ts";
import { collect } from "../../src/platform/output.ts";
import { removeFolder, shortTempDir } from "../../src/platform/paths.ts";
import { keepAwake, startShell } from "../../src/platform/process.ts";
import { project } from "../support/fixtures.ts";
import { until } from "../support/project.ts";
import { isAlive } from "../support/scored.ts";

/** The instruments as they load on a Mac. Test files share their modules, so these are copies that no other file gets. */
async function instrumentsWithoutProc() {
  vi.resetModules();
  const platform = vi.spyOn(process, "platform", "get").mockReturnValue("darwin");
  try {
    const { CAN_FOLLOW_PROCESSES } = await import("../../src/platform/process-tree.ts");
    expect(CAN_FOLLOW_PROCESSES).toBe(false);
    platform.mockRestore();
    const { cpuTime } = await import("../../src/measure/instruments/clock.ts");
    const { peakMemory } = await import("../../src/measure/instruments/memory.ts");
    return { cpu: cpuTime, memory: peakMemory };
  } finally {
    platform.mockRestore();
    vi.resetModules();
  }
}

/** As a Mac's prints, with hundredths of a second. */
const PS = `#!/bin/sh
cat /proc/[0-9]*/stat 2>/dev/null | sed 's/(.*)/x/' |
  awk '{ printf "%d %d %d %d 0:%05.2f x\\n", $1, $4, $5, $24 * 4, ($14 + $15) / 100 }'`;

/** A worker in a session of its own holds 200 MB and works for 400 ms. It is ended with the command, not waited for. */
const WORKER = `const block = Buffer.alloc(200 << 20, 1);
while (process.cpuUsage().user < 400_000);
setTimeout(() => console.log(block.length), 300);
setTimeout(() => {}, 60_000);`;
const PARENT = `require("child_process").spawn(process.execPath, ["worker.cjs"], { detached: true }).stdout.on("data", () => process.exit());`;

test.each([
  ["cpu", 390],
  ["memory", 200 << 20],
])("without /proc, %s counts a worker that left the group and is never waited for", async (name, least) => {
  const instrument = (await instrumentsWithoutProc())[name];
  const { dir, base, env } = project({ "worker.cjs": WORKER, "parent.cjs": PARENT }, { git: false });
  if (process.platform === "linux") writeFileSync(join(base, "ps"), PS, { mode: 0o755 });
  vi.stubEnv("PATH", `${base}:${process.env.PATH}`);
  onTestFinished(() => vi.unstubAllEnvs());
  const metrics = [{ name: "m", command: `${process.execPath} parent.cjs`, timeoutMs: 60_000 }];
  const { scores } = await instrument.run(metrics, { checkout: new CommandRunner(dir, env) });
  expect(scores.m).toBeGreaterThan(least);
});

test("a sandbox's temporary folder leaves room for a socket, though TMPDIR is as long as a Mac's", () => {
  const TMPDIR = join(project({}, { git: false }).base, "x".repeat(40));
  mkdirSync(TMPDIR);
  const dir = shortTempDir({ TMPDIR });
  onTestFinished(() => removeFolder(dir));
  expect(join(dir, "tmp/pytest-of-somebody/pytest-10/test_a_long_name_of_a_test0/server.sock").length).toBeLessThan(
    104,
  );
});

test("a command gets DYLD_LIBRARY_PATH, though the system takes it from the shell", async () => {
  const env = { PATH: process.env.PATH, DYLD_LIBRARY_PATH: "/it's here:$HOME" };
  const launcher = ["/usr/bin/env", "-u", "DYLD_LIBRARY_PATH"];
  const child = startShell(`${process.execPath} -p process.env.DYLD_LIBRARY_PATH`, { cwd: "/", env, launcher });
  expect((await collect(child)).output).toBe(env.DYLD_LIBRARY_PATH);
});

test("idle sleep is held off for as long as is asked, and no longer than Pawl lives", async () => {
  const repo = project({}, { git: false });
  const script = `#!/bin/sh\necho $$ "$@" > ${repo.dir}/new; /bin/mv ${repo.dir}/new ${repo.dir}/held; exec /bin/sleep 60`;
  writeFileSync(join(repo.bin, "caffeinate"), script, { mode: 0o755 });
  const platform = vi.spyOn(process, "platform", "get").mockReturnValue("darwin");
  const allowSleep = keepAwake(repo.env);
  platform.mockRestore();
  await until(() => existsSync(join(repo.dir, "held")));
  const [pid, ...args] = repo.read("held").trim().split(" ");
  expect(args).toEqual(["-i", "-w", String(process.pid)]);
  allowSleep();
  await until(() => !isAlive(Number(pid)));
});
