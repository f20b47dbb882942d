// A long night: 2,000 attempts with learning on. `claude` is a script that replays recorded streams, and at seeded
// random turns crashes, hangs or meets a usage limit. Pawl is killed again and again in the first and last 200 attempts.
// The 1,600 between are one process, so that a leak has time to show. The reflector is a scripted model.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { packageFile } from "../src/platform/paths.ts";
import { journalFaults, numbersIn, verdictsIn } from "../test/support/kills.ts";
import { startModelServer } from "../test/support/model-server.ts";
import { Project, until } from "../test/support/project.ts";
import { seeded } from "../test/support/random.ts";
import { isAlive, journalOf, scoredFiles } from "../test/support/scored.ts";
import { median, target } from "./figures.ts";
import { openFiles, residentMb } from "./processes.ts";

const ATTEMPTS = 2000;
const KILLED_FOR = 200;
/** Out of a hundred turns. */
const FATES = { crash: 3, "crash-after-edit": 3, hang: 1, limit: 1, work: 92 };

function installStandIn(repo, random) {
  const deck = Object.entries(FATES).flatMap(([fate, share]) => Array(share).fill(fate));
  const fates = Array.from({ length: 2 * ATTEMPTS }, () => deck[Math.floor(random() * deck.length)]);
  writeFileSync(join(repo.base, "fates"), `${fates.join("\n")}\n`);
  const stream = (name) => readFileSync(packageFile("test", "fixtures", "transcripts", `claude-${name}.jsonl`), "utf8");
  writeFileSync(join(repo.base, "work"), stream("success"));
  writeFileSync(join(repo.base, "limit"), stream("rate-limit").replace(/"resetsAt":\d+/g, '"resetsAt":1'));
  const script = `#!/bin/sh
    [ "$1" != auth ] || exec echo '{"loggedIn":true,"authMethod":"claude.ai"}'
    echo $$ >> ${repo.base}/pids
    fate=$(sed -n "$(wc -l < ${repo.base}/pids)p" ${repo.base}/fates)
    echo $fate >> ${repo.base}/met
    case $fate in crash) kill -9 $$;; hang) exec sleep 600;; limit) cat ${repo.base}/limit; exit 1;; esac
    echo $((PAWL_ATTEMPT % 10 ? -PAWL_ATTEMPT : PAWL_ATTEMPT)) > score.txt
    [ $fate = work ] || kill -9 $$
    cat ${repo.base}/work`;
  writeFileSync(join(repo.bin, "claude"), script, { mode: 0o755 });
}

class Night {
  announced = new Map();
  faults = [];
  kills = 0;

  constructor(
    readonly repo,
    readonly env,
    readonly random,
  ) {}

  get reached() {
    return Math.max(0, ...this.announced.keys());
  }

  start(attempts) {
    const flags = [
      "--agent",
      "claude-code",
      "--no-review",
      "--no-sandbox",
      "--agent-timeout",
      "2s",
      "--max-cost",
      "1000",
    ];
    return this.repo.start(["experiment", "run", ...flags, "--max-experiments", String(attempts)], { env: this.env });
  }

  async note(running, expected) {
    const { code, signal, stderr } = await running.done;
    if ((signal ?? code) !== expected) this.faults.push(`a run ended with ${signal ?? code}: ${stderr.slice(-500)}`);
    for (const [n, status] of verdictsIn(stderr)) this.announced.set(n, status);
  }

  async killUpTo(attempt) {
    while (this.reached < attempt && this.faults.length === 0) {
      const running = this.start(ATTEMPTS);
      await sleep(this.random() * 8000);
      running.child.kill("SIGKILL");
      this.kills++;
      await this.note(running, "SIGKILL");
    }
  }

  /** Samples the process each second. */
  async watchUpTo(attempt, tick) {
    const running = this.start(attempt - this.reached);
    const samples = [];
    const timer = setInterval(() => {
      const { pid } = running.child;
      if (isAlive(pid)) samples.push({ mb: residentMb(pid), files: openFiles(pid) });
      tick();
    }, 1000);
    await this.note(running, 0).finally(() => clearInterval(timer));
    return samples;
  }
}

function flat(label, values, unit) {
  const size = Math.floor(values.length / 4);
  const quarters = [0, 1, 2, 3].map((i) => median(values.slice(i * size, (i + 1) * size)));
  const figure = `${quarters.map((value) => value.toFixed(0)).join(", ")}${unit} by quarter`;
  target(label, figure, "the last within 20% of the second", quarters[3] <= 1.2 * quarters[1]);
}

export default async function () {
  const random = seeded(1);
  const repo = new Project(scoredFiles());
  const proposed = [];
  const server = await startModelServer(() => {
    if (random() > 0.1) return '{"operations":[]}';
    proposed.push(`Setting number ${proposed.length} has no effect on the score.`);
    return JSON.stringify({ operations: [{ op: "add", text: proposed.at(-1) }] });
  });
  try {
    installStandIn(repo, random);
    const night = new Night(repo, { PAWL_BASE_URL: `${server.url}/v1`, ANTHROPIC_API_KEY: "dummy" }, random);
    await night.killUpTo(KILLED_FOR);
    const [from, lessonsFrom] = [night.reached, proposed.length];
    const samples = await night.watchUpTo(ATTEMPTS - KILLED_FOR, () => server.requests.splice(0));
    const [to, learned] = [night.reached, proposed.slice(lessonsFrom)];
    await night.killUpTo(ATTEMPTS);
    await night.note(night.start(1), 0);

    const rows = await journalOf(repo);
    const faults = [...night.faults, ...journalFaults(repo, rows, night.announced)];
    const pids = numbersIn(join(repo.base, "pids")).slice(-500);
    await until(() => !pids.some(isAlive), 15_000).catch(() => faults.push("a process outlived its run"));
    const stored = new Set((await repo.json(["memory", "list", "--all"])).map(({ text }) => text));
    for (const text of learned) if (!stored.has(text)) faults.push(`a lesson was lost: ${text}`);
    for (const { n, status } of rows) {
      if (status === (n % 10 === 0 ? "discarded" : "kept")) faults.push(`attempt ${n} was ${status}`);
    }

    const met = readFileSync(join(repo.base, "met"), "utf8").split("\n");
    const tally = Object.keys(FATES).map((fate) => `${met.filter((other) => other === fate).length} ${fate}`);
    console.log(`${rows.length} attempts, ${night.kills} kills, ${stored.size} lessons. Turns: ${tally.join(", ")}`);
    const starts = rows.slice(from, to).map(({ startedAt }) => Date.parse(startedAt));
    flat(
      "memory",
      samples.map(({ mb }) => mb),
      " MB",
    );
    flat(
      "open files",
      samples.map(({ files }) => files),
      "",
    );
    flat(
      "time per attempt",
      starts.slice(1).map((start, i) => start - starts[i]),
      " ms",
    );
    for (const fault of faults) console.log(fault);
    target("broken promises", faults.length, "0", faults.length === 0);
  } finally {
    await server.close();
    repo.remove();
  }
}
