import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { until } from "./project.ts";
import { isAlive, journalOf, runArgs } from "./scored.ts";

/**
 * Kills a run at random instants, each time starting the same command again, and returns every broken promise.
 * The agent gains on odd attempts, commits on every third, and leaves a process outside its group on each.
 */
export async function killRepeatedly(repo, kills, random, longestWaitMs) {
  const [turns, pids] = [join(repo.base, "turns"), join(repo.base, "pids")];
  const agent = `
    echo $PAWL_ATTEMPT >> '${turns}'
    set -m; sleep 600 >/dev/null 2>&1 & echo $! $$ >> '${pids}'
    echo $((PAWL_ATTEMPT % 2 * PAWL_ATTEMPT)) > score.txt
    [ $((PAWL_ATTEMPT % 3)) != 0 ] || git commit -qam "Attempt $PAWL_ATTEMPT"`;
  const faults = [];
  const announced = new Map();

  for (let kill = 0; kill < kills; kill++) {
    const running = repo.start(runArgs(`exec bash -c "$AGENT"`, 1000), { env: { AGENT: agent } });
    // Most kills should land among the attempts, however slowly the machine starts up; some land before them.
    if (random() < 0.8) await until(() => running.stderr.includes("is working") || running.child.exitCode !== null);
    await sleep(random() * longestWaitMs);
    running.child.kill("SIGKILL");
    const { signal, stderr } = await running.done;
    if (signal !== "SIGKILL") faults.push(`a resumed run ended by itself: ${stderr}`);
    for (const [n, status] of verdictsIn(stderr)) announced.set(n, status);
  }
  await until(() => !numbersIn(pids).some(isAlive), 15_000).catch(() => faults.push("a process outlived its run"));
  await repo.json(runArgs(`exec bash -c "$AGENT"`, 1), { env: { AGENT: agent } });

  const rows = await journalOf(repo);
  faults.push(...journalFaults(repo, rows, announced));
  for (const { n, status } of rows) {
    if (status !== "interrupted" && (status === "kept") !== (n % 2 === 1)) faults.push(`attempt ${n} was ${status}`);
  }
  if (new Set(numbersIn(turns)).size !== numbersIn(turns).length) faults.push("an agent turn was paid for twice");
  return { faults, rows };
}

export function numbersIn(file) {
  return existsSync(file) ? readFileSync(file, "utf8").split(/\s+/).filter(Boolean).map(Number) : [];
}

/** The attempts that a run said it had finished, as `[n, status]`. */
export function verdictsIn(stderr) {
  return [...stderr.matchAll(/^#(\d+) (\w+):/gm)].map(([, n, status]) => [Number(n), status]);
}

/** Where the journal disagrees with the verdicts that were `announced`, with the refs, or with the branch. */
export function journalFaults(repo, rows, announced) {
  const faults = [];
  const refs = repo.git("for-each-ref", "--format=%(refname) %(objectname)", "refs/pawl/up/").split("\n");
  for (const [n, status] of announced)
    if (rows[n - 1]?.status !== status) faults.push(`finished attempt ${n} was lost`);
  for (const [i, row] of rows.entries()) {
    if (row.n !== i + 1) faults.push(`attempt ${i + 1} has no row`);
    if (!refs.includes(`${row.ref} ${row.commit}`)) faults.push(`attempt ${row.n} has no ref to its commit`);
  }
  const kept = rows.filter((row) => row.status === "kept").map((row) => row.commit);
  if (repo.git("rev-list", "--reverse", "main..pawl/up") !== kept.join("\n"))
    faults.push("branch and journal disagree");
  repo.git("fsck", "--connectivity-only");
  return faults;
}
