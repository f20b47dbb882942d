import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CommandRunner } from "../../src/checkouts/executor.ts";
import { cpuTime, elapsedTime } from "../../src/measure/instruments/clock.ts";
import { instructionCount } from "../../src/measure/instruments/instructions.ts";
import { peakMemory } from "../../src/measure/instruments/memory.ts";
import { packageFile } from "../../src/platform/paths.ts";
import { project } from "../support/fixtures.ts";
import { until } from "../support/project.ts";
import { isAlive } from "../support/scored.ts";
import { metric } from "./simulation.ts";

const MEGABYTE = 1024 * 1024;

function sides(files = {}) {
  const place = project(files, { git: false });
  const options = ["a", "b"].map((name) => {
    mkdirSync(join(place.dir, name), { recursive: true });
    return { checkout: new CommandRunner(join(place.dir, name), place.env), timeoutMs: 60_000, spend() {} };
  });
  return { place, options };
}

const group = (command) => [metric("m", "minimize", { command })];
/** Uses at least this much processor time, however busy the machine is. */
const burn = (ms) => `node -e 'for (;;) { const t = process.cpuUsage(); if (t.user + t.system > ${ms}000) break; }'`;

test("processor time covers every process, also one that nobody waits for", async () => {
  // Such a process is only sampled, so it stays for a while after its work.
  const command = `({ ${burn(250)}; sleep 1; } &) | cat; ${burn(150)}`;
  const { scores } = await cpuTime.run(group(command), sides().options[0]);
  expect(scores.m).toBeGreaterThan(300);
});

test("a sleep counts in full in a sliced pair", async () => {
  const results = await elapsedTime.runSliced(group("sleep 0.3"), sides().options);
  expect(Math.max(...results.map(({ ms }) => ms))).toBeGreaterThan(250);
});

test("when one sliced side fails, the other still finishes", async () => {
  const { options, place } = sides({ "a/run.sh": "echo broken; exit 3", "b/run.sh": `${burn(100)}; touch done` });
  const [failed, finished] = await elapsedTime.runSliced(group("sh run.sh"), options, undefined);
  expect(failed).toMatchObject({ reason: "metric m exited with code 3", output: "broken" });
  expect(finished.scores.m).toBeGreaterThan(50);
  expect(existsSync(join(place.dir, "b", "done"))).toBe(true);
});

test("a process with a group of its own takes turns too", async () => {
  // Each side ends once it has seen the other stopped, or gone.
  const watch = `const fs = require("fs");
fs.writeFileSync("pid", String(process.pid));
const other = process.cwd().endsWith("a") ? "../b" : "../a";
const stat = () => { try { return fs.readFileSync("/proc/" + fs.readFileSync(other + "/pid") + "/stat", "utf8"); } catch { return ""; } };
let seen = "";
while (!seen.includes(") T ") && !fs.existsSync(other + "/saw")) seen = stat();
fs.writeFileSync("saw", seen);`;
  const { options, place } = sides({ "watch.cjs": watch });
  place.allow("timeout");
  await elapsedTime.runSliced(group("timeout 50 node ../watch.cjs"), options);
  expect(["a", "b"].map((name) => readFileSync(join(place.dir, name, "saw"), "utf8")).join()).toContain(") T ");
});

const SPIN = "echo $$ > pid; while :; do :; done";

/** The processes of both sides, once they run. */
async function spinning(place) {
  const pids = () =>
    ["a", "b"].map((name) => existsSync(join(place.dir, name, "pid")) && Number(place.read(`${name}/pid`)));
  await until(() => pids().every(Boolean));
  return pids();
}

test("an interrupt ends both sides of a sliced pair", async () => {
  const { options, place } = sides();
  const interrupt = new AbortController();
  const running = elapsedTime.runSliced(
    group(SPIN),
    options.map((side) => ({ ...side, signal: interrupt.signal })),
  );
  const pids = await spinning(place);
  interrupt.abort(new Error("interrupted"));
  await expect(running).rejects.toThrow("interrupted");
  expect(pids.filter(isAlive)).toEqual([]);
});

test("kill -9 during a sliced pair leaves no process, stopped or not", async () => {
  const { options, place } = sides();
  const script = `import { CommandRunner } from "./src/checkouts/executor.ts";
import { elapsedTime } from "./src/measure/instruments/clock.ts";
const dirs = ${JSON.stringify(options.map(({ checkout }) => checkout.dir))};
elapsedTime.runSliced(${JSON.stringify(group(SPIN))}, dirs.map((dir) => ({ checkout: new CommandRunner(dir, process.env) })));`;
  const child = spawn(process.execPath, ["--import=tsx", "--input-type=module", "-e", script], { cwd: packageFile() });
  place.children.push(child);
  const pids = await spinning(place);
  child.kill("SIGKILL");
  await until(() => !pids.some(isAlive));
  expect(pids.filter(isAlive)).toEqual([]);
});

test("memory is the peak of all processes together", async () => {
  const hold = `const fs = require("fs"), block = Buffer.alloc(${100 * MEGABYTE}, 1);
fs.writeFileSync(process.argv[2], "");
const wait = setInterval(() => fs.existsSync("1") && fs.existsSync("2") && setTimeout(() => clearInterval(wait, block), 500), 10);`;
  const { options } = sides({ "a/hold.cjs": hold });
  const { scores, unit } = await peakMemory.run(group("node hold.cjs 1 & node hold.cjs 2; wait"), options[0]);
  expect(unit).toBe("bytes");
  expect(scores.m / MEGABYTE).toBeGreaterThan(200);
  expect(scores.m / MEGABYTE).toBeLessThan(400);
});

test("without valgrind or perf, counting instructions says how to get them", async () => {
  const result = await instructionCount.run(group("true"), sides().options[0]);
  expect(result.cure).toContain("apt install valgrind");
});

test("perf's counts are added up over both kinds of core", async () => {
  const { options, place } = sides();
  const counts = "5000,,cpu_core/instructions/u,10,100.00,,\\n700,,cpu_atom/instructions/u,10,100.00,,\\n";
  const perf = `#!/bin/sh\nout=/dev/fd/2\nwhile [ "$1" != -- ]; do [ "$1" = -o ] && out=$2; shift; done; shift\n"$@"\nif [ $out = /dev/fd/2 ]; then printf '${counts}' >&2; else printf '${counts}' > "$out"; fi\n`;
  writeFileSync(join(place.bin, "perf"), perf, { mode: 0o755 });
  expect((await instructionCount.run(group("true"), options[0])).scores).toEqual({ m: 5700 });
});
