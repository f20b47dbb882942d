// What each sandbox adds to a command that does nothing, and whether confinement makes a time-sliced pair noisier.
// All contenders take turns.
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { checkoutSource } from "../src/checkouts/checkout.ts";
import { confine } from "../src/checkouts/confinement.ts";
import { CommandRunner, unconfined } from "../src/checkouts/executor.ts";
import { elapsedTime } from "../src/measure/instruments/clock.ts";
import { collect } from "../src/platform/output.ts";
import { startProcess } from "../src/platform/process.ts";
import { allowedCores } from "../src/platform/process-tree.ts";
import { findWorkspace } from "../src/platform/workspace.ts";
import { placesOf } from "../src/sandbox/places.ts";
import { Sandbox } from "../src/sandbox/sandbox.ts";
import { inSandboxRuntime } from "../src/sandbox/sandbox-runtime.ts";
import { Project } from "../test/support/project.ts";
import { median, target } from "./figures.ts";

const COMMANDS = 15;
const PAIRS = 120;
/** With 120 pairs a side, equal noise gives a ratio above this once in twenty times. */
const CHANCE = 1.28;

async function inTurns(times, contenders) {
  const values = contenders.map(() => []);
  for (let round = 0; round < times; round++) {
    for (const [index, contender] of contenders.entries()) values[index].push(await contender());
  }
  return values;
}

async function millisecondsOf(start) {
  const started = performance.now();
  const { code, output } = await collect(await start());
  if (code !== 0) throw new Error(output);
  return performance.now() - started;
}

export default async function () {
  const repo = new Project({ "a.txt": "" });
  repo.allow("bwrap", "socat");
  symlinkSync(rgPath, join(repo.bin, "rg"));
  const env = { ...repo.env, PATH: `${repo.bin}:/usr/bin:/bin` };
  const workspace = await findWorkspace(repo.dir, env);
  const dirs = ["a", "b"].map((name) => join(workspace.storeDir, name));
  for (const dir of dirs) mkdirSync(dir, { recursive: true });
  const criteria = { checkout: { link: [] }, metrics: [] };
  const source = await checkoutSource(workspace.repository, criteria.checkout, env, workspace.storeDir);
  const { executor } = await confine(source, criteria, workspace, { required: true });
  if (!executor) throw new Error(source.providedFiles.warnings.join("\n"));

  const options = { cwd: dirs[0], env };
  const places = placesOf(dirs[0], dirs[0], env, []);
  const sandbox = new Sandbox(places, { allowList: [], allowWrite: [], warn() {} }, env);
  const confinement = { places, writes: true, temp: env.TMPDIR, allowWrite: [] };
  const [program, ...args] = inSandboxRuntime(["true"], confinement, [], repo.base);
  const starts = [
    () => unconfined.start("true", options),
    () => executor.start("true", options),
    () => sandbox.start(["sh", "-c", "true"], true, options),
    () => startProcess(program, args, options),
  ];
  const times = await inTurns(
    COMMANDS,
    starts.map((start) => () => millisecondsOf(start)),
  );
  const [bare, confined, own, runtime] = times.map(median);
  const added = (ms) => `${(ms - bare).toFixed(0)} ms`;
  target("Confinement adds to a command", added(confined), "≤ 30 ms", confined - bare <= 30);
  console.log(`       An agent's sandbox adds ${added(own)}; sandbox-runtime's program would add ${added(runtime)}`);

  const command = "awk 'BEGIN { for (i = 0; i < 5000000; i++) x += i }'";
  const metrics = [{ name: "ms", command, timeoutMs: 60_000 }];
  const pairThrough = (through) => async () => {
    const sides = dirs.map((dir) => ({ checkout: new CommandRunner(dir, env, through), spend() {} }));
    const [a, b] = await elapsedTime.runSliced(metrics, sides, allowedCores().at(-1));
    return Math.abs(Math.log(a.scores.ms / b.scores.ms));
  };
  const [without, within] = (await inTurns(PAIRS, [unconfined, executor].map(pairThrough))).map(median);
  const figure = `${(100 * within).toFixed(2)}% confined, ${(100 * without).toFixed(2)}% not`;
  target(
    "The median difference within a pair",
    figure,
    `≤ ${CHANCE}×, which chance explains`,
    within <= CHANCE * without,
  );

  await sandbox.close();
  await repo.remove();
}
