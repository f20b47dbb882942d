// Attempts per hour with agents that sleep and an exact metric, from the first attempt's start to the last verdict.
// Each agent gets four turns, and every fourth attempt is a gain. The Temporal server and workers are real, on loopback.
import { execFileSync } from "node:child_process";
import { clusterOf, startTemporal } from "../test/real/cluster.ts";
import { Project } from "../test/support/project.ts";
import { journalOf, runArgs, scoredFiles } from "../test/support/scored.ts";
import { target } from "./figures.ts";
import { cpuMs, untilPrinted } from "./processes.ts";

const TURNS = 4;
const AGENT = "sleep 15; touch $([ $((PAWL_ATTEMPT % 4)) = 0 ] && echo gain || echo idle)-$PAWL_ATTEMPT.txt";

/** `prepare` gives the flags, and the processes whose time is counted beside the run's own. */
async function throughput(agents, prepare) {
  const repo = new Project({ ...scoredFiles("", "ls | grep -c gain"), "gain-0.txt": "" });
  try {
    const attempts = agents * TURNS;
    const { flags, others = {} } = await prepare(repo);
    const running = repo.start(runArgs(AGENT, attempts, ...flags));
    const groups = Object.entries({ run: [running.child.pid], ...others });
    const sampleAt = async (pattern, times) => {
      await untilPrinted(running, pattern, times);
      return { at: performance.now(), cpu: groups.map(([, pids]) => cpuMs(pids)) };
    };
    const first = await sampleAt(/is working/g, 1);
    const last = await sampleAt(/^#\d+ \w+:/gm, attempts);
    await running.done;

    const noOps = (await journalOf(repo)).filter(({ n }) => n % 4 !== 0);
    const perHour = (attempts * 3_600_000) / (last.at - first.at);
    const costs = groups.map(([name], i) => `${name} ${((last.cpu[i] - first.cpu[i]) / attempts).toFixed(0)} ms`);
    console.log(`${agents} at once: ${perHour.toFixed(0)} an hour. Processor time per attempt: ${costs.join(", ")}`);
    return { perHour, noOpsKept: noOps.filter(({ status }) => status === "kept").length / noOps.length };
  } finally {
    repo.remove();
  }
}

function compare(label, one, many, factor) {
  const ratio = many.perHour / one.perHour;
  target(`${label} against one`, `${ratio.toFixed(2)}×`, `≥ ${factor}×`, ratio >= factor);
  const shares = `${100 * many.noOpsKept}% against ${100 * one.noOpsKept}%`;
  target("no-ops kept", shares, "no more than serially", many.noOpsKept <= one.noOpsKept);
}

export default async function () {
  const inParallel = (agents) => throughput(agents, () => ({ flags: ["--parallel", String(agents)] }));
  compare("--parallel 8", await inParallel(1), await inParallel(8), 6);

  execFileSync(process.execPath, ["scripts/install-conda.js", "temporal"], { stdio: "inherit" });
  const server = await startTemporal();
  const onWorkers = (count) =>
    throughput(count, async (repo) => {
      const { flags, worker } = clusterOf(repo, server.address);
      const workers = await Promise.all(Array.from({ length: count }, () => worker()));
      return { flags, others: { server: [server.child.pid], workers: workers.map(({ child }) => child.pid) } };
    });
  try {
    compare("four Temporal workers", await onWorkers(1), await onWorkers(4), 3.5);
  } finally {
    await server.stop();
  }
}
